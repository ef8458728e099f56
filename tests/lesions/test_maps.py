import numpy as np
import pytest
from scipy import ndimage

from leaflab.core.lesion_regions import regions
from leaflab.core.lesion_scores import concordance, lesion_metrics, overlap, shares
from leaflab.core.lesions import Measure, grade_evidence, lesion_overlay, measure, upright_map


def logits_of(found):
    return np.eye(3, dtype=np.float32)[found].transpose(2, 0, 1)


def oval(middle=100):
    y, x = np.mgrid[:100, :200]
    return (((x - middle) / 100) ** 2 + ((y - 49.5) / 50) ** 2 <= 1).astype(np.uint8)


@pytest.mark.parametrize("filled", [0, 0.1, 0.4, 0.6, 1])
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (60, 70)])
def test_regions_are_scipys(filled, shape):
    marked = np.random.default_rng(0).random(shape) < filled
    expected, _ = ndimage.label(marked, np.ones((3, 3)))
    numbers, areas = regions(marked)
    assert (numbers == expected).all()
    assert areas.tolist() == np.bincount(expected.ravel())[1:].tolist()


def test_a_speck_adds_to_the_share_but_is_not_counted():
    found = oval()
    found[40:50, 50:60] = found[50:55, 60:64] = found[30:35, 120:130] = found[70, 100] = 2
    assert measure(logits_of(found)) == Measure(171 / oval().sum(), 2)


def test_a_leaf_may_touch_the_frame_but_not_cross_it():
    assert measure(logits_of(oval())) == Measure(0, 0)
    for turns in range(4):
        assert measure(logits_of(np.rot90(oval(70), turns))) == Measure(fault="cut_off")
    assert measure(logits_of(0 * oval())) == Measure(fault="no_leaf")


def test_the_evidence_is_for_the_grade_that_holds_the_share():
    limits = [0.001, 0.05, 0.1, 0.15]
    best = [grade_evidence(share, limits).argmax() for share in (0, 0.02, 0.07, 0.125, 0.6)]
    assert best == [0, 1, 2, 3, 4]
    assert grade_evidence(0.05, limits)[1] == pytest.approx(
        grade_evidence(0.05, limits)[2], abs=0.05
    )


def test_a_standing_photo_gets_its_map_and_overlay_upright():
    truth = np.rot90(oval()).copy()
    truth[20:40, 40:50] = 2
    pixels = np.full((200, 100, 3), 90, np.uint8)
    found = upright_map(logits_of(np.rot90(truth)), pixels)
    assert (found == truth).all()
    picture = np.asarray(lesion_overlay(pixels, found))
    assert (picture[truth == 2] != 90).all() and (picture[100, 50] == 90).all()


def test_concordance_falls_for_a_shift():
    assert concordance([1, 2, 3], [1, 2, 3]) == pytest.approx(1)
    assert concordance([1, 2, 3], [2, 3, 4]) == pytest.approx((4 / 3) / (4 / 3 + 1))


def test_figures_of_a_worked_example():
    truth = np.uint8([[0, 1, 1, 2, 2, 255], [3, 3, 3, 3, 2, 3]])
    found = np.uint8([[0, 1, 1, 1, 2, 2], [0, 1, 1, 2, 2, 1]])
    counts = list(map(overlap, truth, found, strict=True))
    assert list(map(shares, counts)) == [(0.5, 0.25), (0.2, 0.4)]
    figures = lesion_metrics(counts, [0, 0.002])
    assert (figures["iou"], figures["leaf_iou"]) == (2 / 4, 5 / 7)
    assert figures["share_error"] == pytest.approx(0.225)
    assert figures["healthy_share"] == 0.001
    assert lesion_metrics([]) == {} and "concordance" not in lesion_metrics(counts[:1])
