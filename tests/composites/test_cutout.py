import cv2
import numpy as np
import pytest

from leaflab.masks.cutout import cut_out
from leaflab.masks.stage import TRUSTED

TABLE, GREEN, BROWN, BLACK = (150, 145, 160), (60, 120, 50), (110, 70, 35), (10, 11, 12)


def disc(x=128, y=128, radius=80):
    return cv2.circle(np.zeros((256, 256), np.uint8), (x, y), radius, 1, -1) > 0


def painted(ground, *layers):
    photo = np.full((256, 256, 3), ground, float)
    for where, colour in layers:
        photo[where] = colour
    return (photo + np.random.default_rng(0).normal(0, 2, photo.shape)).astype(np.uint8)


def seen(mask, sureness=12):
    """As the network would answer for this mask."""
    coarse = cv2.resize(mask.astype(np.float32), (40, 40), interpolation=cv2.INTER_AREA)
    return (2 * coarse - 1) * sureness


def iou(mask, truth):
    return ((mask > 127) & truth).sum() / ((mask > 127) | truth).sum()


def test_the_edge_follows_the_leaf_not_the_coarse_map():
    mask, verdict = cut_out(painted(TABLE, (disc(), GREEN)), seen(disc(131, 130)))
    assert verdict == TRUSTED and iou(mask, disc()) > 0.98
    assert ((mask > 0) & (mask < 255)).any()


def test_a_dead_margin_that_the_network_cut_off_is_regained():
    margin = disc() & disc(200, 128, 40)
    mask, verdict = cut_out(
        painted(TABLE, (disc(), GREEN), (margin, BROWN)), seen(disc() & ~margin)
    )
    assert verdict == TRUSTED and (mask[margin] > 127).mean() > 0.95


def test_a_hard_shadow_is_no_part_of_the_leaf():
    photo = painted(TABLE, (disc(143), BLACK), (disc(), GREEN))
    mask, verdict = cut_out(photo, seen(disc() | disc(143)))
    assert verdict == TRUSTED and iou(mask, disc()) > 0.97


PAIR = disc(65, 65, 50) | disc(190, 190, 50)
DEAD_HALF = disc() & (np.arange(256) > 128)


@pytest.mark.parametrize(
    ("photo", "logits", "verdict"),
    [
        (painted(GREEN), np.full((40, 40), -9, np.float32), "empty"),
        (painted(GREEN), np.full((40, 40), 9, np.float32), "fills the frame"),
        (painted(TABLE, (disc(), GREEN)), seen(disc(), sureness=1), "uncertain"),
        (painted(TABLE, (PAIR, GREEN)), seen(PAIR), "fragmented"),
        (
            painted(TABLE, (disc(), GREEN), (DEAD_HALF, BROWN)),
            seen(disc() & ~DEAD_HALF),
            "cuts off tissue",
        ),
        (painted(GREEN, (disc(radius=50), BROWN)), seen(disc(radius=50)), "a lesion, not the leaf"),
    ],
    ids=range(6),
)
def test_a_bad_mask_is_held_back_with_its_cause(photo, logits, verdict):
    assert cut_out(photo, logits)[1] == verdict


@pytest.mark.parametrize("shape", [(1, 1), (32, 4000), (700, 2), (288, 576)])
def test_a_mask_has_the_shape_of_any_photo(shape):
    assert cut_out(np.zeros((*shape, 3), np.uint8), seen(disc()))[0].shape == shape
