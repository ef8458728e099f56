import os
from pathlib import Path

import pytest

from leaflab.app import runtime
from leaflab.cli import main
from tests.app.driving import PHONE, serving
from tests.app.spots import write_model

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def model_file(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("results") / "model.onnx")


@pytest.fixture(scope="module")
def address(model_file):
    with serving(model_file) as address:
        yield address


@pytest.fixture
def page(browser):
    """A phone's screen, on which no script may fail and nothing may stick out."""
    with browser.new_context(**PHONE) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        yield page
        assert not faults
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.fixture(scope="session")
def mirror():
    for folder in (ROOT / ".cache", ROOT.parent / "shared" / "data"):
        if (folder / runtime.SOURCE.name).is_dir():
            return folder
    (pytest.fail if os.environ.get("CI") else pytest.skip)("no onnxruntime-web: see .ci/run")


@pytest.fixture
def make_app(mirror):
    def make_app(model, output, *options):
        main(["app", *map(str, [model, "--output", output, "--mirror", mirror, *options])])
        return output

    return make_app
