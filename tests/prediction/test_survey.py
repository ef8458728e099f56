from types import SimpleNamespace

import numpy as np
import torch

from leaflab.export.strangeness import survey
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
    classes = ["red", "green", "blue"]
    photos = [SimpleNamespace(disease=name) for name in classes * 30]

    def pixels(photo):
        return np.tile(255 * np.eye(3, dtype=np.uint8)[classes.index(photo.disease)], (4, 4, 1))

    torch.testing.assert_close(survey(model, photos, classes, pixels).heat_weights, torch.eye(3))
