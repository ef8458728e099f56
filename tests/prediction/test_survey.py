from types import SimpleNamespace

import numpy as np
import pytest
import torch

from leaflab.export.survey import kinds_of, survey
from leaflab.models.leafnet import Backbone, LeafNet


class LevellingOff(Backbone):
    """Each colour's score rises to a peak and then falls a little, as after label smoothing."""

    width, mean, std = 3, (0, 0, 0), (1, 1, 1)

    def feature_map(self, images):
        return images

    def embed(self, feature_map):
        return torch.sin(2 * feature_map.mean((2, 3)))


def test_a_class_is_hot_where_its_evidence_is_though_the_head_levels_off():
    model = LeafNet(LevellingOff(), {"disease": 3})
    model.heads["disease"].weight.data = torch.eye(3)
    diseases = [0, 1, 2] * 30

    def pixels(index):
        return np.tile(255 * np.eye(3, dtype=np.uint8)[diseases[index]], (32, 32, 1))

    torch.testing.assert_close(survey(model, pixels, diseases).heat_weights, torch.eye(3))


@pytest.mark.parametrize(
    ("plain", "busy", "marked", "lab"),
    [(100, 100, 0, 100), (100, 5, 0, 105), (5, 100, 0, 0), (2000, 40, 0, 2000), (95, 5, 50, 100)],
)
def test_a_few_odd_photos_make_no_kind_and_the_data_sets_marks_come_first(plain, busy, marked, lab):
    grounds = [(True, False)] * plain + [(False, False)] * busy + [(True, True)] * marked
    photos = [SimpleNamespace(plain=plain, field=field) for plain, field in grounds]
    assert kinds_of(photos).count("lab") == lab
