name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    env:
      PYTHON: python
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0  # the upgrade test installs the first release from the history
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: constraints.txt
      - uses: actions/setup-node@v6  # its npm fetches the phone app's runtime
        with:
          node-version: 26
      - if: runner.os == 'Windows'
        run: choco install make --no-progress
      - run: .ci/run
