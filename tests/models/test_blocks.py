"""Each block against its formula, worked out in NumPy without any of the block's own code."""

import numpy as np
import pytest
import torch
from torch import nn

from leaflab.models.blocks.attention import ICA, ShuffleAttention
from leaflab.models.blocks.basic import ELU, average
from leaflab.models.blocks.do_conv import DOConv, fold_do_convs
from leaflab.models.blocks.pyconv import Level, PyConv
from leaflab.models.blocks.sandglass import Sandglass
from leaflab.models.blocks.scales import LFN, RFBs, spd_conv


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def scrambled(block):
    """With no weight left at 0 or 1, where a wrong formula could hide."""
    block = block.double().eval()
    for name, values in block.state_dict().items():
        if values.is_floating_point():
            values.uniform_(*((0.5, 1.5) if "running_var" in name else (-0.5, 0.5)))
    return block


def photo(channels, height=10, width=12):
    return torch.randn(channels, height, width, dtype=torch.double).numpy()


def answer(block, x):
    return block(torch.from_numpy(x)[None])[0].detach().numpy()


def array(tensor):
    return tensor.detach().numpy()


def conv(x, weight, stride=1, dilation=1):
    outputs, seen, height, width = weight.shape
    groups = len(x) // seen
    pads = [(0, 0), (height // 2 * dilation,) * 2, (width // 2 * dilation,) * 2]
    padded, result = np.pad(x, pads), np.zeros((outputs, *x.shape[1:]))
    for output, channel, i, j in np.ndindex(weight.shape):
        source = padded[output // (outputs // groups) * seen + channel]
        window = source[i * dilation :, j * dilation :][: x.shape[1], : x.shape[2]]
        result[output] += weight[output, channel, i, j] * window
    return result[:, ::stride, ::stride]


def normed_convs(block):
    """A function that applies the block's next convolution and batch norm, as the test dictates."""
    convs = (layer for layer in block.modules() if isinstance(layer, nn.Conv2d))
    norms = (layer for layer in block.modules() if isinstance(layer, nn.BatchNorm2d))

    def apply(x, shape, **arguments):
        weight, norm = array(next(convs).weight), next(norms)
        assert weight.shape == shape
        mean, variance, scale, bias = (
            array(values)[:, None, None]
            for values in (norm.running_mean, norm.running_var, norm.weight, norm.bias)
        )
        return (conv(x, weight, **arguments) - mean) / np.sqrt(variance + 1e-5) * scale + bias

    return apply


def relu(x):
    return np.maximum(x, 0)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def test_shuffle_attention():
    block, x = scrambled(ShuffleAttention(24, groups=4)), photo(24)
    gated = []
    for group in np.split(x, 4):
        for index, plane in enumerate(group):
            normalised = (plane - plane.mean()) / np.sqrt(plane.var() + 1e-5)
            signal = plane.mean() if index < 3 else normalised
            gate = sigmoid(array(block.scale)[index] * signal + array(block.bias)[index])
            gated.append(plane * gate)
    shuffled = np.reshape(gated, (2, 12, 10, 12)).swapaxes(0, 1).reshape(x.shape)
    assert np.allclose(answer(block, x), shuffled)


def test_shuffle_attention_starts_with_scales_0_and_biases_1():
    block = ShuffleAttention(24, groups=4)
    assert block.scale.tolist() == [0] * 6 and block.bias.tolist() == [1] * 6
    with pytest.raises(ValueError, match="must divide"):
        ShuffleAttention(24, groups=64)


def test_rfb():
    block, x = scrambled(RFBs(6, 2)), photo(6)
    layer, branches = normed_convs(block), []
    for kernel, dilation in ((None, 1), ((3, 1), 3), ((1, 3), 3), ((3, 3), 5)):
        y = relu(layer(x, (2, 6, 1, 1)))
        y = relu(layer(y, (2, 2, *kernel))) if kernel else y
        branches.append(layer(y, (2, 2, 3, 3), dilation=dilation))
    assert np.allclose(answer(block, x), x + layer(np.concatenate(branches), (6, 8, 1, 1)))


def test_lfn():
    block, maps = scrambled(LFN((2, 4, 8))), [photo(2, 8, 12), photo(4, 4, 6), photo(8, 2, 3)]
    layer = normed_convs(block)
    middle = maps[1] + relu(layer(layer(maps[0], (2, 1, 3, 3), stride=2), (4, 2, 1, 1)))
    deep = maps[2] + relu(layer(layer(middle, (4, 1, 3, 3), stride=2), (8, 4, 1, 1)))
    assert np.allclose(array(block([torch.from_numpy(x)[None] for x in maps]))[0], deep)


def test_spd_conv():
    block, x = scrambled(spd_conv(3, 5, scale=4)), photo(3, 8, 12)
    depth = np.stack([x[channel, i::4, j::4] for channel, i, j in np.ndindex(3, 4, 4)])
    assert np.allclose(answer(block, x), relu(normed_convs(block)(depth, (5, 48, 1, 1))))


@pytest.mark.parametrize("stride", [1, 2])
def test_pyconv(stride):
    levels = [Level(3, 1, 2), Level(5, 2, 2), Level(7, 4, 8)]
    block, x = scrambled(PyConv(8, levels, stride)), photo(8)
    weights = [array(weight) for weight in block.parameters()]
    assert [weight.shape for weight in weights] == [(2, 8, 3, 3), (2, 4, 5, 5), (8, 2, 7, 7)]
    assert np.allclose(answer(block, x), np.concatenate([conv(x, w, stride) for w in weights]))


@pytest.mark.parametrize("groups", [1, 2])
def test_do_conv_is_a_depthwise_convolution_and_then_an_ordinary_one(groups):
    block = scrambled(DOConv(nn.Conv2d(4, 6, 3, padding=1, groups=groups, bias=False)))
    x = photo(4)
    factor = np.eye(9) + array(block.depthwise)
    depthwise = conv(x, factor.swapaxes(1, 2).reshape(4 * 9, 1, 3, 3))
    assert np.allclose(
        answer(block, x), conv(depthwise, array(block.conv.weight).reshape(6, -1, 1, 1))
    )


def test_do_conv_starts_as_its_convolution_and_folds_into_one():
    plain, x = nn.Conv2d(8, 8, 5, 2, 2, groups=4), torch.randn(2, 8, 9, 11)
    model = nn.Sequential(DOConv(plain))
    assert torch.equal(model(x), plain(x))
    nn.init.normal_(model[0].depthwise, std=0.2)
    unfolded = model(x)
    assert type(fold_do_convs(model)[0]) is nn.Conv2d
    assert (model(x) - unfolded).abs().max() < 1e-5 < (plain(x) - unfolded).abs().max()


def test_sandglass_joins_its_wide_ends():
    block, x = scrambled(Sandglass(6, 2, 6, nn.ReLU, kernel=5)), photo(6)
    layer = normed_convs(block)
    waist = layer(relu(layer(x, (6, 1, 3, 3))), (2, 6, 1, 1))
    assert np.allclose(answer(block, x), x + layer(relu(layer(waist, (6, 2, 1, 1))), (6, 1, 5, 5)))


def test_sandglass_strides_in_its_last_depthwise():
    block, x = scrambled(Sandglass(6, 2, 8, nn.ReLU, stride=2)), photo(6)
    layer = normed_convs(block)
    wide = relu(layer(layer(x, (2, 6, 1, 1)), (8, 2, 1, 1)))
    assert np.allclose(answer(block, x), layer(wide, (8, 1, 3, 3), stride=2))


def test_ica():
    block, x = scrambled(ICA(6)), photo(6)
    gates = []
    for axis, last in ((2, block.row_gate), (1, block.column_gate)):
        pooled = x.mean(axis, keepdims=True) + x.max(axis, keepdims=True)
        hidden = normed_convs(block)(pooled, (8, 6, 1, 1))
        hidden = hidden * np.clip(hidden + 3, 0, 6) / 6
        gates.append(sigmoid(conv(hidden, array(last.weight)) + array(last.bias)[:, None, None]))
    assert np.allclose(answer(block, x), x * gates[0] * gates[1])


@pytest.mark.parametrize(
    "ours, plain", [(ELU(), nn.ELU()), (average, nn.AdaptiveAvgPool2d(1))], ids=["elu", "average"]
)
def test_quicker_forms_have_pytorchs_values_and_gradients(ours, plain):
    x = (5 * torch.randn(2, 3, 4, 5)).requires_grad_()
    assert torch.allclose(ours(x), plain(x), atol=1e-6)
    gradients = [torch.autograd.grad(f(x).square().sum(), x)[0] for f in (ours, plain)]
    assert torch.allclose(*gradients, atol=1e-6)
