"""The scout's notebook, from the first photo to the next model."""

import sys
from datetime import datetime, timedelta
from pathlib import Path

from playwright.sync_api import expect

from leaflab.core.files import digest_of
from leaflab.core.records import PlacedPhoto, read_table
from leaflab.core.tables import unguard_cell
from leaflab.models.registry import load_weights
from tests.app.driving import PHONE, choose, export, port_of, serving
from tests.app.spots import BORDERLINE, HEALTHY, LEAVES, MARKUP, RUST, WHITE, write_model
from tests.pipeline.project import QUICK, ROOT, Project, draw_classes, draw_photo


def label(page, disease):
    page.select_option("#label", disease)
    expect(page.locator("#verdict")).to_contain_text("by you")


def test_only_what_the_scout_gave_is_a_label(browser, address, tmp_path):
    place = {"geolocation": {"latitude": -1.25, "longitude": 36.8}, "timezone_id": "Asia/Kolkata"}
    with browser.new_context(**PHONE, **place, permissions=["geolocation"]) as context:
        page = context.new_page()
        page.goto(address)
        page.fill("#plot", '=东区, "3"')
        choose(page, LEAVES[RUST], button="#camera")
        page.click("#confirm")
        expect(page.locator("#verdict")).to_contain_text("Confirmed by you")
        page.check("#locate")
        choose(page, BORDERLINE, button="#camera")
        expect(page.locator("#card")).to_contain_text("-1.25000, 36.80000")
        label(page, MARKUP)
        page.select_option("#label_grade", "3")
        choose(page, LEAVES[HEALTHY], WHITE, b"no photo")  # from the gallery, so from anywhere
        page.fill("#entry-plot", "South")
        page.press("#entry-plot", "Enter")
        expect(page.locator("#entries")).to_contain_text("South")
        page.reload()
        rows = export(page, tmp_path / "notebook.zip")

    assert [row["photo"] for row in rows] == [LEAVES[RUST], BORDERLINE, LEAVES[HEALTHY], WHITE]
    assert [(row["disease"], row["severity"], row["latitude"]) for row in rows] == [
        (RUST, "", ""),
        (f"'{MARKUP}", "grade 3", "-1.25"),
        ("", "", ""),
        ("", "", ""),
    ]
    assert [row["guess_status"] for row in rows] == ["ok", "unsure", "ok", "unknown"]
    assert [unguard_cell(row["site"]) for row in rows[1:3]] == ['=东区, "3"', "South"]
    taken = datetime.fromisoformat(rows[0]["date"])
    assert taken.utcoffset() == timedelta(hours=5.5)
    assert abs(taken - datetime.now().astimezone()) < timedelta(minutes=10)


def test_each_crop_is_exported_apart(page, model_file, tmp_path):
    with serving(model_file) as address:
        page.goto(address)
        choose(page, LEAVES[RUST])
    with serving(write_model(tmp_path / "peas.onnx", dataset="peas", crop="pea"), port_of(address)):
        choose(page, LEAVES[HEALTHY])
    expect(page.locator(".export")).to_contain_text(["bean: 1 in all", "pea: 1 in all"])
    assert [row["photo"] for row in export(page, tmp_path / "peas.zip", 1)] == [LEAVES[HEALTHY]]


def test_deleting_asks_first_and_reaches_another_tab(page, address):
    page.goto(address)
    other = page.context.new_page()
    other.goto(address)
    expect(other.locator("main")).to_be_visible()
    choose(page, LEAVES[RUST], LEAVES[HEALTHY])
    page.click("#clear")  # and declined
    expect(other.locator("#entries li")).to_contain_text(["Healthy", "Leaf rust"])
    page.once("dialog", lambda question: question.accept())
    page.click("#remove")
    expect(other.locator("#entries li")).to_have_count(1)
    page.reload()
    expect(page.locator("#entries li")).to_have_count(1)
    expect(page.locator("#entries li")).to_contain_text("Healthy")


def test_a_full_phone_still_answers_and_exports_and_says_so(page, address, tmp_path):
    session = page.context.new_cdp_session(page)
    session.send("Storage.overrideQuotaForOrigin", {"origin": address, "quotaSize": 100_000})
    page.goto(address)
    photo = LEAVES[RUST].ljust(500_000)
    choose(page, photo)
    expect(page.locator("#headline")).to_have_text("Leaf rust")
    expect(page.locator("#unsaved")).to_contain_text("Export the notebook")
    assert [row["photo"] for row in export(page, tmp_path / "notebook.zip")] == [photo]


def test_photos_that_were_waiting_survive_closing_the_page(page, address):
    first = page.context.new_page()
    first.goto(address)
    first.route("**/predict*", lambda route: None)
    with first.expect_request("**/predict*"):
        choose(first, LEAVES[RUST], LEAVES[HEALTHY], wait=False)
    first.close()
    page.goto(address)
    # The one in hand may be what closed the page, so it waits to be asked for.
    expect(page.locator("#entries li")).to_contain_text(["Healthy", "No answer yet"])
    page.locator("#entries button").last.click()
    page.click("#retry")
    expect(page.locator("#headline")).to_have_text("Leaf rust")


def test_an_exported_notebook_goes_into_a_project_and_is_trained_on(page, tmp_path):
    draw_classes(tmp_path / "photos", [RUST, HEALTHY])
    taken = [tmp_path / f"{name}.png" for name in "abcdefgh"]
    for photo in taken:
        draw_photo(photo, 2)
    with serving(write_model(tmp_path / "model.onnx", grades=[])) as address:
        page.goto(address)
        for number, photo in enumerate(taken):
            choose(page, photo.read_bytes())
            if number < 6:  # the project has no photo of this class yet
                label(page, MARKUP)
        rows = export(page, tmp_path / "notebook.zip")

    scripts, source = Path(sys.executable).parent, {"PYTHONPATH": str(ROOT / "src")}
    init = ["-m", "leaflab", "init", "project", "--photos", "photos", "notebook.zip"]
    Project(tmp_path, scripts).run("python", *init, **source)
    project = Project(tmp_path / "project", scripts)
    project.change_settings(QUICK)
    project.run("dvc", "repro", "train", **source)

    card = load_weights(project.folder / "results" / "weights.safetensors")[1]
    assert set(card.labels.classes) == {RUST, HEALTHY, MARKUP}
    placed = read_table(project.folder / "data" / "split.jsonl", PlacedPhoto)
    parts = {photo.digest: photo.split for photo in placed}
    digests = [digest_of(row["photo"]) for row in rows]
    assert [digest in parts for digest in digests] == [True] * 6 + [False] * 2
    trained = {digest for digest in digests if parts.get(digest) == "train"}
    assert trained == set(digests) & set(card.learned_from) != set()
