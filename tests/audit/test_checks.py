import os
import shutil
from pathlib import Path

import pytest

from leaflab.audit.expectations import SurveyedFile, check_photos
from leaflab.audit.stage import AuditSettings
from leaflab.cli import main

MARKUP = "a&amp;b 锈" if os.name == "nt" else "<img src=x> & 锈"


@pytest.mark.parametrize(
    ("counts", "sides", "classes", "failures"),
    [
        ((50, 50), [None] * 5 + [31] * 4, "ab", []),
        ((50, 50), [None] * 6, "ab", ["6 of 100 are unreadable, such as 0.jpg"]),
        ((50, 50), [31] * 6, "ab", ["6 of 100 are smaller, such as 0.jpg"]),
        ((5, 95), [None] * 5, "ab", ["'a' has 0"]),
        ((5, 501), [], "ab", ["'b' has 501 and 'a' has 5"]),
        ((5, 5), [], "a", ["5 of 10 have another, such as 5.jpg", "there are 1"]),
        (
            (1, 1),
            [None] * 2,
            "ab",
            ["2 of 2 are unreadable, such as 0.jpg", "'a' has 0, 'b' has 0"],
        ),
    ],
)
def test_each_expectation_names_its_cause(params, counts, sides, classes, failures):
    diseases = ["a"] * counts[0] + ["b"] * counts[1]
    files = [
        SurveyedFile(f"{n}.jpg", disease, sides[n] if n < len(sides) else 32)
        for n, disease in enumerate(diseases)
    ]
    checks = check_photos(files, classes, AuditSettings.read(params))
    assert [check.found for check in checks if not check.passed] == failures


@pytest.fixture
def messy(add, tmp_path):
    folder = tmp_path / "photos"
    for letter in "abcdefghijklmnopqrstuvwxyz":
        add(f"healthy/{letter}.jpg")
        add(f"{MARKUP}/{letter}.jpg")
    add("healthy/icon.png", side=8)
    shutil.copy(folder / "healthy/a.jpg", folder / "healthy/again.jpg")
    shutil.copy(folder / "healthy/b.jpg", folder / MARKUP / "wrong.jpg")
    (folder / "healthy/empty.jpg").touch()
    (folder / "healthy/cut.jpg").write_bytes((folder / "healthy/c.jpg").read_bytes()[:800])
    return folder


def test_the_page_shows_the_findings_and_the_folder_is_untouched(
    messy, browser, monkeypatch, capsys
):
    def state():
        return {file: file.stat().st_mtime_ns for file in (messy, *messy.rglob("*"))}

    before = state()
    monkeypatch.chdir(messy)
    main(["audit", "."])
    assert state() == before

    headline, _, file = next(
        line for line in capsys.readouterr().out.splitlines() if " See " in line
    ).partition(" See ")
    assert headline.startswith("54 photos in 2 classes and 52 groups")
    page = browser.new_page()
    page.goto(Path(file).as_uri())
    assert MARKUP in page.inner_text("#classes")
    assert page.locator("#checks .good").count() == 6
    assert page.locator("#copies img").count() == page.locator("#conflicts img").count() == 2
    assert page.locator("h2").all_inner_texts()[:3] == [
        *("What needs your attention", "Copies with conflicting labels", "Left out")
    ]
    assert "healthy\nhealthy/b.jpg" in page.locator("#conflicts figcaption").all_inner_texts()
    assert "chance is 50.0 %" in page.inner_text("#probe")
    for reason in ("the file is empty", "cut off", "below audit.min_side"):
        assert reason in page.inner_text("#left-out")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    shutil.rmtree(Path(file).parent)


def test_a_failed_expectation_stops_with_its_cause_and_leaves_the_page(messy, monkeypatch):
    monkeypatch.chdir(messy.parent)
    with pytest.raises(SystemExit, match=r"audit\.max_unreadable.* 2 of 57 are unreadable"):
        main(["audit", "photos", "-S", "audit.max_unreadable=0.02"])
    assert "The audit failed" in Path("photos-audit.html").read_text(encoding="utf-8")


@pytest.mark.skipif(os.name == "nt", reason="links need privileges")
def test_broken_links_count_as_unreadable(messy, monkeypatch):
    (messy / "healthy/gone.jpg").symlink_to("nowhere")
    monkeypatch.chdir(messy.parent)
    with pytest.raises(SystemExit, match=r"but 3 of 58 are unreadable, such as [^;]*$"):
        main(["audit", "photos"])


def test_a_mistyped_setting_lists_the_choices(messy):
    with pytest.raises(SystemExit, match="unknown setting 'minside'; choose from: photo_size"):
        main(["audit", str(messy), "-S", "audit.minside=3"])


def test_an_unrelated_page_is_not_overwritten(messy, tmp_path):
    (notes := tmp_path / "notes.html").write_text("mine")
    with pytest.raises(SystemExit, match=r"notes\.html"):
        main(["audit", str(messy), "-o", str(notes)])
    assert notes.read_text() == "mine"


def test_imbalance_only_warns_and_the_page_stays_small(messy, monkeypatch, capsys):
    for number in range(3000):
        (messy / f"healthy/notes-{number}.cr2").touch()
    monkeypatch.chdir(messy.parent)
    main(["audit", "photos", "-S", "audit.max_imbalance=1.01", "-S", "audit.min_side=8"])
    assert "times as large as another" in capsys.readouterr().out
    assert Path("photos-audit.html").stat().st_size < 150_000


def test_empty_classes_and_those_of_raw_files_fail(messy, monkeypatch):
    (messy / "mildew").mkdir()
    (messy / "scab").mkdir()
    (messy / "scab/IMG_1.CR2").write_bytes(b"raw")
    monkeypatch.chdir(messy.parent)
    with pytest.raises(SystemExit, match="'mildew' has 0, 'scab' has 0"):
        main(["audit", "photos"])
