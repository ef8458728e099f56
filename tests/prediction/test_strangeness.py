import pytest
import torch

from leaflab.export.strangeness import Strangeness


def features(photos, spread, seed):
    """Two classes, each a cloud of its own."""
    noise = torch.randn(photos, 64, generator=torch.Generator().manual_seed(seed))
    return spread * noise + torch.arange(photos)[:, None] % 2


@pytest.fixture(scope="module")
def strangeness():
    views = [features(1000, 1, seed) for seed in (0, 1)]
    return Strangeness(views, torch.arange(1000) % 2, parameters=10_000)


def test_usual_photos_score_about_zero(strangeness):
    scores = strangeness([features(500, 1, seed) for seed in (2, 3)])
    assert scores.median().item() == pytest.approx(0, abs=0.2)
    assert (scores > 2).float().mean() < 0.02


def test_straying_in_both_views_is_stranger_than_straying_further_in_one(strangeness):
    both = strangeness([features(500, 1.3, 2), features(500, 1.3, 3)])
    one = strangeness([features(500, 1.4, 2), features(500, 1, 3)])
    assert both.median() > 2 > one.median()
