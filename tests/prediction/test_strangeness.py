import numpy as np
import pytest
import torch

from leaflab.export.cues import cues_of
from leaflab.export.strangeness import Strangeness
from leaflab.export.survey import Survey, retaken
from leaflab.inference.camera import CAMERA_CHANGES, blurred, relit
from leaflab.inference.prediction import ALL_REASONS

CENTRES = 2 * torch.randn(5, 64, generator=torch.Generator().manual_seed(9))
# Two classes in the lab, the first also in the field, and a broad class of only six photos.
DISEASES, KINDS = torch.tensor([0, 1, 0, 2]), torch.tensor([0, 0, 1, 0])
COUNTS, BREADTHS = torch.tensor([100, 100, 100, 6]), torch.tensor([1, 1, 1, 1.6, 1])


def views(clusters, seed):
    noise = torch.randn(2, len(clusters), 64, generator=torch.Generator().manual_seed(seed))
    return list(CENTRES[clusters] + BREADTHS[clusters, None] * noise)


def photo(seed, leaf=(70, 140, 50), ground=(150, 150, 155)):
    pixels = np.full((96, 96, 3), ground, float)
    pixels[20:76, 20:76] = leaf
    grain = np.random.default_rng(seed).normal(0, 8, (96, 96, 1))
    return (pixels + grain).clip(0, 255).astype(np.uint8)


def cues(photos):
    return torch.cat([cues_of(torch.tensor(np.array(pixels))[None]) for pixels in photos])


@pytest.fixture(scope="module")
def strangeness():
    clusters = torch.arange(4).repeat_interleave(COUNTS)
    seen = cues(retaken(photo(n), n) if n % 2 else photo(n) for n in range(len(clusters)))
    found = Survey(views(clusters, 0), seen, {}, None)
    leaves = torch.arange(len(clusters))
    return Strangeness(found, DISEASES[clusters], KINDS[clusters], leaves, 10_000)


def judge(strangeness, cluster, pixels=None):
    seen = cues([photo(999) if pixels is None else pixels]).expand(200, -1)
    return strangeness(views(torch.full((200,), cluster), 1), seen)


@pytest.mark.parametrize("cluster", range(4))
def test_new_photos_of_any_class_and_kind_are_usual_however_few_it_had(strangeness, cluster):
    scores, kinds, _ = judge(strangeness, cluster)
    assert (scores <= strangeness.held_out.quantile(0.97)).float().mean() > 0.75
    assert (kinds.argmax(1) == KINDS[cluster]).all()


@pytest.mark.parametrize("change", CAMERA_CHANGES)
def test_an_ordinary_change_of_camera_falls_short_in_no_cue(strangeness, change):
    changed = judge(strangeness, 0, CAMERA_CHANGES[change](photo(999)))[0]
    assert (changed - judge(strangeness, 0)[0]).max() < 0.1


@pytest.mark.parametrize(
    ("pixels", "reason"),
    [
        (photo(0), "other_crop"),
        (photo(0, ground=(60, 150, 40)), "unfamiliar"),
        (photo(0, leaf=(200, 40, 40)), "no_leaf"),
        (np.full((96, 96, 3), 255, np.uint8), "no_leaf"),
        (blurred(photo(0), 6), "blurred"),
        (relit(photo(0), 0.15), "dark"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_strange_photo_gets_its_reason(strangeness, pixels, reason):
    strangeness.unknown_above[:] = judge(strangeness, 4)[0].median() - 1
    scores, _, reasons = judge(strangeness, 4, pixels)
    assert scores.median() > strangeness.held_out.max()
    assert ALL_REASONS[reasons.mean(0).argmax()] == reason


def test_some_other_crops_show_what_to_decline_of_another():
    """Crops differ in a few features, by less than the own crop's photos vary in the rest."""
    crop = torch.cat([2.2 * torch.ones(3), torch.zeros(61)])
    clusters = torch.arange(3).repeat_interleave(100)
    seen = cues([photo(0)]).expand(300, -1)
    own = Survey(views(clusters, 0), seen, {}, None)
    others = Survey([view + crop for view in views(clusters, 2)], seen, {}, None)

    def let_through(other_crops):
        numbers = DISEASES[clusters], KINDS[clusters], torch.arange(300)
        strangeness = Strangeness(own, *numbers, 10_000, other_crops)
        limit = strangeness(views(clusters, 3), seen)[0].quantile(0.85)
        scores = strangeness([view + crop for view in views(clusters, 4)], seen)[0]
        return (scores <= limit).float().mean()

    assert let_through(others) < 0.05 < 0.3 < let_through(None)


def test_a_leaf_on_a_plain_ground_is_also_retaken_on_a_sheet():
    retakes = [retaken(photo(0), seed) for seed in range(40)]
    assert (
        4
        < sum(
            pixels[:4, :4].std((0, 1)).max() < 1 and pixels.size > 96 * 96 * 3 for pixels in retakes
        )
        < 16
    )
