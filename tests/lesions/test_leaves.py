import numpy as np
import pytest
from PIL import Image, ImageDraw

from leaflab.inference.predictor import Predictor

SHARES = [0.3, 0, 0.05, 0.2, 0.12, 0.4, 0.02, 0.08]


@pytest.fixture(scope="module")
def answers(make_model, tmp_path_factory):
    predictor, file = Predictor(make_model()), tmp_path_factory.mktemp("sheet") / "sheet.png"

    def answer(photo):
        photo.save(file, compress_level=0)
        return predictor.predict_leaves(file)

    return answer


@pytest.mark.parametrize("count", [2, 5, 8])
def test_each_leaf_gets_its_own_answer_in_reading_order(answers, draw_sheet, count):
    found = answers(draw_sheet(SHARES[:count]))
    assert [leaf.leaf for leaf in found] == list(range(1, count + 1))
    assert [leaf.lesion_share for leaf in found] == pytest.approx(SHARES[:count], abs=0.01)
    assert [(leaf.disease, leaf.severity) for leaf in found[:2]] == [
        ("rust", "3"),
        ("healthy", "0"),
    ]


def test_a_lone_leaf_is_answered_as_a_whole_photo(answers, draw_leaf):
    (found,) = answers(draw_leaf(0.15))
    assert (found.leaf, found.lesions, found.severity) == (None, 1, "2")
    assert found.lesion_share == pytest.approx(0.15, abs=0.005)


def test_shadows_a_ruler_and_crumbs_are_no_leaves(answers, draw_sheet):
    sheet = draw_sheet([0.1, 0.2])
    ImageDraw.Draw(sheet).rectangle((900, 40, 960, 360), (20, 20, 20))
    ImageDraw.Draw(sheet).ellipse((1050, 100, 1070, 120), (60, 130, 40))
    shaded = np.asarray(sheet) * np.linspace(0.75, 1, sheet.width)[:, None]
    assert len(answers(Image.fromarray(shaded.astype(np.uint8)))) == 2


def test_a_close_neighbour_is_not_measured_too(answers, draw_leaf):
    sheet = Image.new("RGB", (384, 350), (235, 235, 235))
    sheet.paste(draw_leaf(0.9))
    sheet.paste(draw_leaf(0).crop((0, 18, 384, 192)), (0, 175))
    assert [leaf.lesion_share for leaf in answers(sheet)] == pytest.approx([0.9, 0], abs=0.01)


def test_a_leaf_that_leaves_the_sheet_gets_no_share(answers, draw_sheet):
    found = answers(draw_sheet([0.1, 0.2, 0.3]).crop((150, 0, 1200, 400)))
    assert [leaf.reason for leaf in found] == ["cut_off", None, None]
    assert found[0].lesion_share is None


def test_bare_paper_is_no_sure_answer(answers):
    (found,) = answers(Image.new("RGB", (300, 200), (235, 235, 235)))
    assert (found.status, found.reason, found.lesion_share) == ("unsure", "no_leaf", None)


def test_a_leaf_that_is_declined_for_its_wide_frame_is_looked_at_closer(make_model, draw_leaf):
    predictor = Predictor(make_model())
    run = predictor.session.run

    def wary_of_paper(pixels):
        return run(pixels) | {"strangeness": 2 * (pixels > 200).mean()}

    predictor.session.run = wary_of_paper
    wide = np.pad(draw_leaf(0.15), ((60, 20), (30, 130), (0, 0)), "edge")
    found = predictor.predict(wide, lesion_map=True)
    assert (found.status, found.lesion_share) == ("ok", pytest.approx(0.15, abs=0.005))
    assert ((found.lesion_map == 2) == (wide[..., 0] == 190)).mean() > 0.995
    assert predictor.predict(wide[:, 220:]).status == "unknown"


@pytest.mark.parametrize(("liking", "looks"), [(-1, "closer"), (1, "whole")])
def test_the_look_that_is_more_like_the_training_photos_counts(
    make_model, draw_leaf, liking, looks
):
    predictor = Predictor(make_model())
    run, seen = predictor.session.run, []

    def judging_the_paper(pixels):
        seen.append(-liking * (pixels > 200).mean() / 9)
        return run(pixels) | {"strangeness": seen[-1]}

    predictor.session.run = judging_the_paper
    found = predictor.predict(np.pad(draw_leaf(0.15), ((60, 20), (30, 130), (0, 0)), "edge"))
    assert found.strangeness == dict(zip(("whole", "closer"), seen, strict=True))[looks]
