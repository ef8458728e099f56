import json
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect

from leaflab.sources.corrections import read_corrections
from tests.review.conftest import CLASSES


def saved(farm):
    return {
        row.path.rpartition("/")[2]: "excluded" if row.exclude else row.disease
        for row in read_corrections(farm.table)
    }


def opened(browser, address, **options):
    page = browser.new_page(**options)
    page.goto(address)
    page.wait_for_selector("figure")
    return page


def name_of(page, index):
    return page.locator("figure small").nth(index).inner_text().rpartition("/")[2]


def test_decisions_by_keyboard_outlast_a_reload_a_second_tab_and_a_kill(farm, start, browser):
    photos = {file: file.read_bytes() for file in farm.root.rglob("*.png")}
    process, address = start("photos")
    page, stale = opened(browser, address), opened(browser, address)
    stale.evaluate("window.onfocus = null")
    first = page.locator("figure").first
    assert first.inner_text().split("\n") == [
        "Early blight",
        "Guess: =rust",
        f"photos/{CLASSES[0]}/wrong.png",
    ]
    assert CLASSES[1] in page.inner_text("#classes")
    assert not farm.table.exists()  # a guess is no label

    page.keyboard.press("2")
    expect(first).to_contain_text("Was Early blight")
    page.keyboard.press("x")
    page.keyboard.press("u")
    expect(page.locator("#saved")).to_contain_text("saved in")
    expect(page.locator("figure").nth(1)).to_have_attribute("aria-selected", "true")
    expect(page.locator("figure.decided")).to_have_count(1)
    assert saved(farm) == {"wrong.png": "=rust"}

    page.keyboard.press("Enter")
    page.reload()  # without waiting for the answer
    expect(page.locator("#saved")).to_contain_text("saved in")
    page.evaluate("window.onfocus()")
    expect(page.locator("figure.decided")).to_have_count(2)

    stale.keyboard.press("x")
    expect(stale.locator("#problem")).to_contain_text("decided in another tab")
    stale.locator("figure").nth(5).click()
    stale.keyboard.press("x")
    expect(stale.locator("figure.excluded")).to_have_count(1)

    process.kill()
    process.wait()
    page.keyboard.press("x")
    expect(page.locator("#problem")).to_contain_text("Not saved")
    expect(page.locator("figure.decided")).to_have_count(2)
    assert [row.exclude for row in read_corrections(farm.table)] == [False, False, True]
    assert read_corrections(farm.table)[0].disease == "=rust"
    assert "'=rust" in farm.table.read_text()

    (farm.root / "photos" / CLASSES[0] / "wrong.png").rename(farm.root / "photos/=rust/new.png")
    page = opened(browser, start("photos")[1] + "#decided")
    assert name_of(page, 2) == "new.png"
    assert sorted(map(bytes, photos.values())) == sorted(
        file.read_bytes() for file in farm.root.rglob("*.png")
    )


def test_new_photos_are_labelled_by_touch_before_any_class_exists(farm, start, browser):
    for index in range(6):
        farm.add(f"new/{index}.png", index % 2)
    screen = {"viewport": {"width": 390, "height": 800}, "has_touch": True}
    page = opened(browser, start("new")[1], **screen)
    picks = [name_of(page, index) for index in range(2)]
    assert {int(name[0]) % 2 for name in picks} == {0, 1}  # one of each kind
    assert page.locator("#confirm").is_disabled()

    page.locator("figure").first.tap()
    expect(page.locator("#zoom img")).to_have_js_property("naturalWidth", 40)
    page.tap("#enlarge")
    for count, name in enumerate(("叶霉病", "spot"), 1):
        page.tap("#other")
        page.fill("#name", name)
        page.tap("text=Label the photo")
        expect(page.locator("figure.decided")).to_have_count(count)
    assert page.locator("#classes button").all_inner_texts() == ["叶霉病", "spot"]  # as they came
    page.tap("#rank")
    expect(page.locator("figure")).to_have_count(4)
    third = name_of(page, 0)
    page.tap("text=Confirm guess")
    expect(page.locator("figure.decided")).to_have_count(1)

    labels = dict(zip(picks, ("叶霉病", "spot"), strict=True))
    alike = next(name for name in picks if int(name[0]) % 2 == int(third[0]) % 2)
    assert saved(farm) == labels | {third: labels[alike]}
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_only_the_page_can_write(farm, start):
    address = start("photos")[1]
    origin = address.rsplit("/", 2)[0]
    with urllib.request.urlopen(address + "state") as answer:
        digest = next(iter(json.load(answer)["photos"]))
    change = {"digest": digest, "before": {}, "after": {"disease": "blight"}}

    def post(url, body=change, **headers):
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        return urllib.request.urlopen(request).status

    for status, url, body, headers in [
        (404, f"{origin}/decide", change, {"Origin": origin}),
        (403, f"{address}decide", change, {}),
        (403, f"{address}decide", change, {"Origin": "http://other.example"}),
        (400, f"{address}decide", change, {"Origin": "http://x.example", "Host": "x.example"}),
        (404, f"{address}decide", change | {"digest": "0" * 32}, {"Origin": origin}),
        (400, f"{address}decide", change | {"after": {"severity": "9"}}, {"Origin": origin}),
        (400, f"{address}decide", [], {"Origin": origin}),
        (413, f"{address}decide", "x" * 10_000, {"Origin": origin}),
    ]:
        with pytest.raises(urllib.error.HTTPError, match=str(status)):
            post(url, body, **headers)
    assert not farm.table.exists()
    assert post(f"{address}decide", Origin=origin) == 200


def test_photos_past_the_first_page_are_picked_with_the_labels_so_far(farm, start, browser):
    for index in range(90):
        farm.add(f"new/{index}.png", index % 3)
    page = opened(browser, start("photos", "new")[1])
    shown = page.locator("figure small").all_inner_texts()
    page.locator("figure").last.click()
    with page.expect_response("**/rank"):
        page.keyboard.press("Enter")
    expect(page.locator("figure")).to_have_count(80)
    expect(page.locator("figure").nth(60)).to_have_attribute("aria-selected", "true")
    now = page.locator("figure small").all_inner_texts()
    assert (now[:60], len(set(now)), len(saved(farm))) == (shown, 80, 1)
