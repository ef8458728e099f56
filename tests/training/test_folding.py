import copy

import pytest
import torch
from torch import nn

from leaflab.models.leafnet import Backbone, LeafNet
from leaflab.models.registry import build_model
from leaflab.training.depthwise import speed_up_depthwise
from leaflab.training.folding import fold_norms

NETWORKS = [
    ("timm", {"name": "mobilenetv3_small_050"}),
    ("shufflenetv2", {"sa_stage": True, "lfn": True, "rfb": True}),
]


class Shortcut(Backbone):
    """Its convolution's output also goes past the norm."""

    width = 4

    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4)

    def feature_map(self, images):
        found = self.conv(images)
        return found.tanh() + self.norm(found)


def assert_alike(plain, training):
    torch.manual_seed(0)
    for norm in (layer for layer in plain.modules() if isinstance(layer, nn.BatchNorm2d)):
        for values in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
            nn.init.uniform_(values, 0.5, 1)
    folded = copy.deepcopy(plain.train(training))
    speed_up_depthwise(folded)
    fold_norms(folded)
    pixels = torch.randint(256, (3, 64, 64, 3), dtype=torch.uint8)

    def results(model):
        logits = model(pixels)["disease"]
        return logits, *torch.autograd.grad(logits.square().sum(), [*model.parameters()])

    torch.testing.assert_close(results(folded), results(plain), atol=2e-2, rtol=2e-2)
    torch.testing.assert_close(folded.state_dict(), plain.state_dict(), atol=1e-4, rtol=1e-4)
    return sum(hasattr(layer, "folded_norm") for layer in folded.modules())


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize(("network", "options"), NETWORKS)
def test_outputs_gradients_and_statistics_stay_the_same(network, options, training):
    torch.manual_seed(0)
    assert assert_alike(build_model(network, options, {"disease": 3}), training) > 30


def test_a_convolution_with_another_use_is_left_alone():
    assert assert_alike(LeafNet(Shortcut(), {"disease": 3}), training=False) == 0
