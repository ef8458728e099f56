import copy

import pytest
import torch
from torch import nn

from leaflab.training.depthwise import speed_up_depthwise


@pytest.mark.parametrize("size", [(1, 1), (2, 4), (7, 7), (10, 13)])
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("kernel", [3, 5, 7])
def test_outputs_and_gradients_equal_pytorchs(kernel, stride, size):
    torch.manual_seed(0)
    plain = nn.Conv2d(6, 6, kernel, stride, kernel // 2, groups=6)
    quick = copy.deepcopy(plain)
    speed_up_depthwise(quick)
    assert type(quick) is not nn.Conv2d
    images = torch.randn(3, 6, *size).contiguous(memory_format=torch.channels_last)
    images.requires_grad_()

    def results(layer):
        output = layer(images)
        return output, *torch.autograd.grad(output.sin().sum(), [images, *layer.parameters()])

    torch.testing.assert_close(results(quick), results(plain), atol=1e-4, rtol=1e-4)


def test_other_convolutions_are_left_alone():
    layers = nn.Sequential(
        nn.Conv2d(6, 6, 3, padding=1),
        nn.Conv2d(6, 6, 3, padding=2, dilation=2, groups=6),
        nn.Conv2d(6, 12, 3, padding=1, groups=6),
    )
    speed_up_depthwise(layers)
    assert all(type(layer) is nn.Conv2d for layer in layers)
