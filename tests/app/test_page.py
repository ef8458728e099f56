"""The page in a real browser. What both engines share is tried on both."""

import json
from contextlib import ExitStack
from dataclasses import replace

import pytest
from PIL import Image
from playwright.sync_api import expect

from leaflab.app.words import read_words
from leaflab.inference.model_info import FAILED_GATES_KEY
from tests.app.driving import PHONE, choose, hosting, port_of, serving
from tests.app.spots import (
    BLACK,
    BORDERLINE,
    HEALTHY,
    INFO,
    LAB,
    LEAVES,
    MARKUP,
    RED,
    RUST,
    WHITE,
    encoded,
    leaf_image,
    whole_leaf,
    write_model,
)


@pytest.fixture(params=["serve", "app"])
def visit(request, page, tmp_path):
    """Opens the page of a model with the given changes."""
    with ExitStack() as stack:

        def visit(**changes):
            model = write_model(tmp_path / "model.onnx", **changes)
            if request.param == "serve":
                page.goto(stack.enter_context(serving(model)))
            else:
                site = request.getfixturevalue("make_app")(model, tmp_path / "site")
                page.goto(stack.enter_context(hosting(site)))

        yield visit


def says(page, **texts):
    for name, text in texts.items():
        expect(page.locator(f"#{name}")).to_contain_text(text)


def test_each_kind_of_answer_explains_itself(page, visit):
    visit(metadata={FAILED_GATES_KEY: "too weak"})
    says(page, synthetic="synthetic leaves", failed_gates="failed its quality checks")
    colour = "getComputedStyle(verdict).backgroundColor"

    choose(page, LEAVES[HEALTHY])
    says(page, headline="Healthy", verdict="No disease found")
    expect(page.locator("#severity")).to_have_count(0)
    healthy_colour = page.evaluate(colour)

    choose(page, LEAVES[RUST])
    expect(page.locator("#headline")).to_have_text("Leaf rust")
    says(page, confidence="over 99 %", severity="2 of 3: 20 to 50 % of the leaf")
    says(page, severity="Confidence in this grade: 54 %")
    assert page.evaluate(colour) != healthy_colour

    choose(page, BORDERLINE)
    says(page, headline="Not sure", detail="The best guess has 56 %, and this model needs 90 %")
    expect(page.locator("#guesses li")).to_have_text(["Leaf rust56 %", "Healthy43 %"])

    choose(page, WHITE)
    says(page, headline="No leaf found", detail="Move closer")
    says(page, knows="knows bean leaves. It learned from single leaves on a plain background")
    choose(page, BLACK)
    says(page, headline="too dark", detail="daylight")

    choose(page, LEAVES[MARKUP])
    expect(page.locator("#headline")).to_have_text(MARKUP)
    choose(page, b"no photo at all")
    says(page, detail="This file can't be opened as a photo")


def test_a_model_file_of_the_first_format(page, visit):
    first = ("model", "dataset", "synthetic", "classes", "healthy", "grades", "photo_size")
    fields = {name: getattr(INFO, name) for name in (*first, "height", "width")}
    fields |= {"lowest_diseased_grade": 1, "format_version": 1, "temperatures": LAB.temperatures}
    fields |= {"unsure_below": 0.9, "unknown_above": 5}
    visit(format_version=1, metadata={"leaflab": json.dumps(fields)})
    choose(page, LEAVES[RUST])
    expect(page.locator("#severity")).to_have_text("2 of 3Confidence in this grade: 54 %")
    choose(page, BORDERLINE)
    expect(page.locator("#guesses li")).to_have_count(3)
    choose(page, WHITE)
    says(page, headline="Unlike the photos", knows="“beans”")


def test_the_photo_enlarges_and_its_heat_map_lies_on_the_spot(page, visit):
    visit()
    choose(page, encoded(leaf_image(RED).rotate(-90, expand=True)))  # the spot is at the top right
    expect(page.locator(".heat")).to_be_hidden()
    page.check("#show-heat")
    greens = """layer => {
        const context = document.createElement("canvas").getContext("2d");
        context.drawImage(layer, 0, 0);
        const corners = [[0, 0], [3, 0], [0, 7], [3, 7]];
        return corners.map(([x, y]) => context.getImageData(x, y, 1, 1).data[1] > 200);
    }"""
    assert page.locator(".heat").evaluate(greens) == [False, True, False, False]
    page.click("#picture")
    page.click("#zoom")
    enlarged = page.locator("#viewer img").first
    expect(enlarged).to_have_js_property("naturalWidth", 320)
    assert enlarged.bounding_box()["width"] == 3 * 360
    page.go_back()
    expect(page.locator("#viewer")).to_be_hidden()
    says(page, headline="Leaf rust")


def test_lesions_are_measured_and_marked(page, visit):
    visit(lesions=True, kinds=[replace(LAB, unsure_below=0.5)])
    choose(page, encoded(whole_leaf(4)))
    says(page, headline="Leaf rust", lesions="Number of lesions: 4", severity="1 of 3")
    assert float(page.inner_text("#lesions").split()[0]) == pytest.approx(4 * 1.6, abs=1)
    expect(page.locator(".mask")).to_be_visible()
    choose(page, encoded(whole_leaf(2)))
    says(page, headline="Not sure", detail="yet it also finds lesions")
    choose(page, LEAVES[RUST])
    says(page, headline="Leaf rust", cut_off="photograph it whole")
    expect(page.locator("#lesions, .mask")).to_have_count(0)


def test_the_server_answers_for_each_leaf_of_a_sheet(page, tmp_path):
    sheet = Image.new("RGB", (800, 800), "white")
    for top, spots in [(40, 0), (440, 4)]:
        sheet.paste(whole_leaf(spots), (80, top))
    kinds = [replace(LAB, unsure_below=0.6)]
    with serving(write_model(tmp_path / "model.onnx", lesions=True, kinds=kinds)) as address:
        page.goto(address)
        choose(page, encoded(sheet))
    says(page, headline="2 leaves")
    expect(page.locator("#leaves li")).to_contain_text(["1. Healthy0.0 %", "2. Leaf rust"])
    expect(page.locator(".box")).to_have_text(["1", "2"])


def test_high_confidence_beside_not_sure_is_explained(page, tmp_path):
    model = write_model(tmp_path / "model.onnx", kinds=[replace(LAB, unsure_above=-99)])
    with serving(model) as address:
        page.goto(address)
        choose(page, LEAVES[RUST])
        says(page, headline="Not sure", guesses="over 99 %", detail="unusual for the model")


def test_a_photo_that_the_browser_cannot_show_comes_back_from_the_server(page, address):
    page.goto(address)
    choose(page, encoded(leaf_image(RED), "TIFF"))
    says(page, headline="Leaf rust")
    expect(page.locator("#picture img").first).to_have_js_property("naturalWidth", 640)


def test_a_failed_send_is_kept_and_a_restart_shows_the_new_model(page, tmp_path, model_file):
    with serving(write_model(tmp_path / "real.onnx", synthetic=False, crop="pea")) as address:
        page.goto(address)
        choose(page, LEAVES[HEALTHY])
        says(page, subject="pea")
        expect(page.locator("#synthetic")).to_have_count(0)
    choose(page, LEAVES[RUST])
    says(page, detail="can't be reached")
    expect(page.locator("#picture")).to_be_visible()
    with serving(model_file, port_of(address)):
        page.click("#retry")
        says(page, headline="Leaf rust", subject="bean", synthetic="synthetic leaves")
    page.locator("#entries button").last.click()
    says(page, headline="Healthy", earlier="an earlier model, spots (pea)")


def test_a_silent_server_is_given_up_and_no_photo_is_dropped(page, address):
    page.clock.install()
    page.goto(address)
    unanswered = []
    page.route("**/predict*", lambda route: unanswered.append(route), times=1)
    with page.expect_request("**/predict*"):
        choose(page, LEAVES[RUST], wait=False)
    choose(page, LEAVES[HEALTHY], wait=False)
    page.clock.fast_forward(31_000)
    says(page, headline="Healthy")
    page.locator("#entries button").last.click()
    says(page, detail="did not answer in time")
    page.click("#retry")
    says(page, headline="Leaf rust")


def test_a_phone_uses_the_token_of_its_link(page, model_file):
    page.set_extra_http_headers({"X-Forwarded-For": "192.0.2.7"})
    with serving(model_file, token="first") as address:
        page.goto(f"{address}/?token=first")
        choose(page, LEAVES[HEALTHY])
        says(page, headline="Healthy")
    with serving(model_file, port_of(address), token="second"):
        choose(page, LEAVES[RUST])
        says(page, detail="Scan the code on the computer again")
        page.goto(f"{address}/?token=second")
        expect(page.locator("#entries li")).to_contain_text(["Leaf rust", "Healthy"])


def test_a_dropped_photo(page, address):
    page.goto(address)
    expect(page.locator("main")).to_be_visible()
    dropped = page.evaluate_handle(
        """bytes => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "leaf.png"));
            return transfer;
        }""",
        list(LEAVES[RUST]),
    )
    page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    says(page, headline="Leaf rust")


def test_the_owners_words_in_each_language(browser, model_file, tmp_path):
    (tmp_path / "words.csv").write_text(
        "class,language,name,advice\nbean,zh,菜豆,\nLeaf rust,zh,锈病,<i>请联系农技站</i>\n"
        f"{RUST},sw,Kutu,Mwite afisa\n",
        "utf-8",
    )
    with (
        serving(model_file, words=read_words(tmp_path / "words.csv", INFO)) as address,
        browser.new_context(**PHONE | {"locale": "zh-CN"}) as context,
    ):
        page = context.new_page()
        page.goto(address)
        choose(page, LEAVES[HEALTHY])
        expect(page.locator("#advice")).to_have_count(0)
        choose(page, LEAVES[RUST])
        says(page, subject="菜豆", headline="锈病", advice="<i>请联系农技站</i>")
        says(page, severity="2 级（最高 3 级）：占叶面积的 20% 至 50%")
        page.select_option("#language", "sw")
        page.reload()
        page.locator("#entries button").first.click()
        says(page, headline="Kutu", advice="Mwite afisa", verdict="Problem found")


def test_the_style_needs_nothing_that_older_phones_lack(page, address):
    page.goto(address)
    rules = page.evaluate("[...document.styleSheets[0].cssRules].map(rule => rule.cssText).join()")
    assert not [new for new in ("light-dark(", ":has(", "dvh", "color-mix(") if new in rules]
    colour = "getComputedStyle(document.querySelector('.primary')).backgroundColor"
    light = page.evaluate(colour)
    page.emulate_media(color_scheme="dark")
    assert len({light, page.evaluate(colour), "rgba(0, 0, 0, 0)"}) == 3
