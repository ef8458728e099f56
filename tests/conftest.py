import os
import shutil

import pytest

import leaflab  # noqa: F401  (turns the libraries' usage reports off before they are imported)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests share slow fixtures, so they run in one process."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


@pytest.fixture(scope="module")
def browser():
    """A real Chromium: the one on the PATH, or else Playwright's own."""
    from playwright.sync_api import Error, sync_playwright

    with sync_playwright() as playwright:
        try:
            chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        except Error:
            if os.environ.get("CI"):
                raise
            pytest.skip("no Chromium: install it, or run `playwright install chromium`")
        yield chromium
        chromium.close()
