"""`leaflab app`: what it writes, and that it works with no network."""

import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from leaflab.app import runtime
from leaflab.cli import main
from tests.app.driving import PHONE, choose, export, hosting, port_of
from tests.app.spots import HEALTHY, LEAVES, RUST, write_model


def test_offline_after_one_visit_and_a_restart_and_through_an_update(
    browser, make_app, model_file, tmp_path
):
    def start_browser():
        return browser.browser_type.launch_persistent_context(
            tmp_path / "profile", executable_path=shutil.which("chromium"), **PHONE
        )

    site, asked = make_app(model_file, tmp_path / "host" / "beans"), []
    with hosting(site.parent, asked=asked) as address, start_browser() as phone:
        page = phone.new_page()
        page.goto(f"{address}/beans/")
        expect(page.locator("#offline")).to_contain_text("Ready")
        assert not phone.new_cdp_session(page).send("Page.getInstallabilityErrors")[
            "installabilityErrors"
        ]
        page.fill("#plot", "North")
        choose(page, LEAVES[RUST])
        page.click("#confirm")
        expect(page.locator("#verdict")).to_contain_text("Confirmed by you")
        before = export(page, tmp_path / "before.zip")
    assert {line.removeprefix("GET /beans/") for line in asked} <= {
        "",
        *(file.name for file in site.iterdir()),
    }

    with start_browser() as phone:
        phone.set_offline(True)
        page = phone.new_page()
        page.goto(f"{address}/beans/index.html")
        choose(page, LEAVES[HEALTHY])
        expect(page.locator("#entries li")).to_contain_text(["HealthyNorth", "Leaf rustNorth"])
        expect(page.locator("#offline")).to_contain_text("Ready")

        phone.set_offline(False)
        renamed = {"classes": [HEALTHY, "rust", "blight"], "model": "newer"}
        make_app(write_model(tmp_path / "newer.onnx", **renamed), site)
        asked.clear()
        with hosting(site.parent, port_of(address), asked):
            page.reload()
            with page.expect_navigation():
                page.click("#update")
        assert not [line for line in asked if line.endswith(".wasm")]
        choose(page, LEAVES[RUST])
        after = export(page, tmp_path / "after.zip")
    assert after[:1] == before
    assert [row["guess"] for row in after] == [RUST, HEALTHY, "rust"]
    assert len(list(site.glob("*.onnx"))) == 1


def test_a_single_file_opens_from_disk_and_asks_for_nothing(page, make_app, model_file, tmp_path):
    file, asked = make_app(model_file, tmp_path / "我的 beans.html", "--single-file"), []
    page.context.set_offline(True)
    page.on("request", lambda request: asked.append(request.url[:5]))
    page.goto(file.as_uri())
    choose(page, LEAVES[RUST])
    page.reload()
    expect(page.locator("#entries li")).to_contain_text(["Leaf rust"])
    assert set(asked) <= {"file:", "data:", "blob:"}


def test_it_takes_the_int8_copy_of_this_model_only(make_app, tmp_path):
    model = write_model(tmp_path / "model.onnx")

    def shipped(*options):
        return next(make_app(model, tmp_path / "site", *options).glob("*.onnx")).read_bytes()

    copy = write_model(tmp_path / "int8" / "model.onnx", metadata={"precision": "int8"})
    assert shipped() == copy.read_bytes() != model.read_bytes()
    assert shipped("--full-precision") == model.read_bytes()
    write_model(copy, weights="of an earlier training")
    assert shipped() == model.read_bytes()


def test_it_overwrites_only_what_it_wrote(make_app, model_file, tmp_path):
    for name in ("index.html", "CNAME"):
        (tmp_path / name).write_text("mine")
    for output, options in [
        (tmp_path, []),
        (tmp_path / "index.html", []),
        (tmp_path / "index.html", ["--single-file"]),
        (tmp_path / "CNAME", []),
    ]:
        with pytest.raises(SystemExit, match=r"index\.html|CNAME"):
            make_app(model_file, output, *options)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine", "mine"]
    (tmp_path / "index.html").unlink()
    make_app(model_file, tmp_path)
    assert (tmp_path / "CNAME").read_text() == "mine"


def test_the_projects_mirror_is_used_and_checked(model_file, tmp_path, monkeypatch):
    (folder := tmp_path / "usb" / runtime.SOURCE.name).mkdir(parents=True)
    for name in runtime.SOURCE.holds:
        (folder / name).write_text("another version")
    (tmp_path / "params.yaml").write_text("mirror: usb")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=f"damaged or not from onnxruntime-web {runtime.VERSION}"):
        main(["app", str(model_file), "--output", "site"])
    assert not (tmp_path / "site").exists()


def test_both_commands_work_without_the_libraries_for_training(model_file, mirror, tmp_path):
    absent = ["torch", "pydantic", "onnx", "mlflow", "dvc", "jinja2", "ruamel", "cv2", "scipy"]
    script = f"import sys; sys.modules.update(dict.fromkeys({absent})); "
    script += "import leaflab.commands.serve, leaflab.cli; leaflab.cli.main()"
    words = ["app", model_file, "--output", tmp_path, "--mirror", mirror]
    subprocess.run([sys.executable, "-c", script, *words], check=True)
    assert (tmp_path / "index.html").exists()
