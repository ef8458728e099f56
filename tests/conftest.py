import os
import shutil

import pytest

import leaflab  # noqa: F401  (turns the libraries' usage reports off before they are imported)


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
