import copy
import io
import itertools
import subprocess
import sys
from pathlib import Path

import onnxruntime
import pytest
import timm
import torch
import torchvision

from leaflab.core.errors import LeaflabError
from leaflab.core.settings import read_params
from leaflab.models.blocks.do_conv import fold_do_convs
from leaflab.models.blocks.sandglass import Sandglass
from leaflab.models.leafnet import count_macs, count_parameters
from leaflab.models.names import network_names
from leaflab.models.registry import build_model
from leaflab.training.optimizers import freeze_first_layers

MODELS = read_params(Path(__file__).parents[2] / "params.yaml")["models"]
ENTRIES = {name: entry for name, entry in MODELS.items() if "network" in entry}
FIVE = [
    "sa_shufflenetv2",
    "pyconv_do_resnet50",
    "sg_ica_mobilenetv3",
    "se_multiresnet50",
    "lse_resnet50",
]
# One of each kind that timm has and the entries lack: channels last, and tokens at a fixed size.
OTHER_TIMM = ["test_mambaout", "deit_tiny_distilled_patch16_224"]
TEN = {"disease": 10}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def build(name, tasks=TEN):
    entry = ENTRIES.get(name, {"network": "timm", "options": {"name": name}})
    return build_model(entry["network"], entry.get("options", {}), tasks)


def pixels(model, photos=2, rows=2, columns=3):
    side = model.backbone.size_multiple
    return torch.randint(256, (photos, rows * side, columns * side, 3), dtype=torch.uint8)


def woken(model):
    """Layers that start at zero hide what lies behind them until the first step."""
    for parameter in model.parameters():
        if not parameter.any():
            torch.nn.init.normal_(parameter, std=0.05)
    return model


def without_gradient(model, logits):
    sum(values.square().sum() for values in logits.values()).backward()
    return [n for n, p in model.named_parameters() if p.grad is None or not p.grad.any()]


@pytest.mark.parametrize("name", [*ENTRIES, *OTHER_TIMM])
def test_shapes_and_a_gradient_for_every_parameter(name):
    model = woken(build(name, {"disease": 7, "severity": 4})).eval()
    feature_map = model.feature_map(pixels(model))
    photos, _, rows, columns = feature_map.shape
    assert photos == 2 and 2 <= rows <= columns
    logits = model.classify(model.backbone.embed(feature_map))
    assert {task: x.shape for task, x in logits.items()} == {"disease": (2, 7), "severity": (2, 4)}
    assert without_gradient(model, logits) == []
    with torch.no_grad():
        assert model.embed(pixels(model, 1, 1, 1)).shape == (1, model.backbone.width)


@pytest.mark.parametrize("name", [*FIVE[:4], "mobilenext", "shufflenetv2_x1", "test_vit"])
def test_the_maps_end_with_the_one_that_the_heads_see(name):
    model = build(name).eval()
    batch = pixels(model)
    with torch.no_grad():
        maps = model.maps(batch)
        assert len(maps) >= 4 and torch.equal(maps[-1], model.feature_map(batch))


def test_a_project_can_add_the_network_that_the_docs_show(tmp_path):
    page = (Path(__file__).parents[2] / "docs/models.md").read_text("utf-8")
    (tmp_path / "networks").mkdir()
    (tmp_path / "networks/tiny.py").write_text(page.split("```python")[1].split("```")[0])
    code = (
        "import torch; from leaflab.models.registry import build_model;"
        "model = build_model('tiny', {'width': 32}, {'disease': 3});"
        "print(model(torch.zeros(2, 32, 32, 3))['disease'].shape)"
    )
    assert b"[2, 3]" in subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name", ["coat_lite_tiny", "crossvit_tiny_240", "pit_ti_224", "inception_v3"]
)
def test_a_timm_network_of_an_odd_kind_learns_and_exports(name):
    model, file = build(name), io.BytesIO()
    batch = pixels(model, rows=1, columns=2)
    model(batch)["disease"].square().sum().backward()
    assert next(model.backbone.net.parameters()).grad.any()
    with torch.no_grad():
        names = {"input_names": ["pixels"], "dynamic_axes": {"pixels": {0: "photos"}}}
        torch.onnx.export(model.eval(), (batch[:1],), file, opset_version=17, dynamo=False, **names)
        expected = model.outputs(batch, model.maps(batch))["disease"].numpy()
    (exported,) = onnxruntime.InferenceSession(file.getvalue()).run(None, {"pixels": batch.numpy()})
    assert exported == pytest.approx(expected, abs=1e-3, rel=1e-3)


def test_every_network_has_an_entry():
    assert {entry["network"] for entry in ENTRIES.values()} == set(network_names())


@pytest.mark.parametrize("name", FIVE[:4])
def test_layers_that_start_at_zero_come_to_life(name):
    model = build(name)
    optimizer = torch.optim.Adam(model.parameters())
    start = copy.deepcopy(model.state_dict())
    for _ in range(3):
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16):
            logits = model(pixels(model, 2, 2, 2))
        logits["disease"].float().square().sum().backward()
        optimizer.step()
    weights = {n: p for n, p in model.named_parameters() if not n.endswith("bias")}
    assert [n for n, p in weights.items() if torch.equal(p, start[n])] == []


@pytest.mark.parametrize(
    "network, options",
    [
        ("shufflenetv2", ["sa_stage", "lfn", "rfb", "spd_conv"]),
        ("mobilenetv3_small", ["sandglass", "ica", "elu"]),
    ],
)
def test_every_ablation_is_another_working_network(network, options):
    layouts = set()
    for choice in itertools.product([False, True], repeat=len(options)):
        model = woken(build_model(network, dict(zip(options, choice, strict=True)), TEN)).eval()
        assert without_gradient(model, model(pixels(model))) == []
        layouts.add(repr(model))
    assert len(layouts) == 2 ** len(options)


@pytest.mark.parametrize(
    "network, make_base",
    [
        ("shufflenetv2", lambda: torchvision.models.shufflenet_v2_x0_5(num_classes=10)),
        ("resnet50", lambda: timm.create_model("resnet50", num_classes=10)),
        ("mobilenetv3_small", lambda: timm.create_model("mobilenetv3_small_100", num_classes=10)),
    ],
)
def test_with_every_option_off_a_network_is_its_base(network, make_base):
    model, base = build_model(network, {}, TEN), woken(make_base())
    for ours, theirs in zip(model.parameters(), base.parameters(), strict=True):
        ours.data.copy_(theirs)
    batch = pixels(model, photos=4)
    expected = base((batch.permute(0, 3, 1, 2) - model.mean) / model.std)
    assert torch.allclose(model(batch)["disease"], expected, atol=1e-3)


def test_a_vit_at_its_own_size_gives_timms_tokens():
    backbone = woken(build("test_vit")).backbone.eval()
    images = torch.randn(1, 3, 160, 160)
    tokens = backbone.net.forward_features(images)
    expected = torch.cat([tokens[:, 1:].mean(1), tokens[:, 0]], dim=1)
    assert torch.allclose(backbone.embed(backbone.feature_map(images)), expected, atol=1e-5)


def test_sa_shufflenetv2_has_the_published_size():
    model = build("sa_shufflenetv2")
    assert count_parameters(model) == pytest.approx(348_154, rel=0.03)
    assert count_macs(model, 224, 224) < 45e6
    assert count_parameters(build("shufflenetv2")) == 352_042


def test_sg_ica_mobilenetv3_has_the_published_cost():
    model = build("sg_ica_mobilenetv3")
    assert count_parameters(model) < count_parameters(build("mobilenetv3_small"))
    assert count_macs(model, 224, 224) <= 1.1 * 65.1e6


@pytest.mark.parametrize("ica", [False, True])
def test_wide_shortcuts_stand_wherever_the_base_has_one_within_the_published_cost(ica):
    model = build_model(
        "mobilenetv3_small", {"sandglass": True, "wide_shortcuts": True, "ica": ica}, TEN
    )
    ours = [block.has_shortcut for block in model.modules() if isinstance(block, Sandglass)]
    base = timm.create_model("mobilenetv3_small_100").blocks[:-1]
    assert ours == [block.has_skip for stage in base for block in stage] and sum(ours) == 6
    assert count_macs(model, 224, 224) <= 65.1e6


@pytest.mark.parametrize("options", [{"attention": "se"}, {"pyconv": True, "do_conv": True}])
def test_added_blocks_learn_among_frozen_ones(options):
    model = build_model("resnet50", options, TEN)
    model.backbone.pretrained = True
    freeze_first_layers(model, 0.5)
    first = model.backbone.net.layer1[0]
    assert not first.conv1.weight.requires_grad
    assert all(weight.requires_grad for weight in (first.se or first.conv2).parameters())


def test_two_halving_steps_are_no_strided_convolution():
    """That would be linear up to its last activation."""
    stem = build_model("shufflenetv2", {"spd_conv": True, "spd_steps": 2}, TEN).backbone.stem.eval()
    stem[-1][-1][-1] = torch.nn.Identity()
    x = torch.randn(1, 3, 8, 8)
    assert stem(x).shape == (1, 24, 2, 2) and not torch.allclose(stem(x), -stem(-x), atol=1e-3)


@pytest.mark.parametrize(
    "network, options, parameters, first_weight",
    [
        ("shufflenetv2", ["sa_stage", "lfn", "rfb", "spd_conv"], 351_346, "stem.1.0.weight"),
        (
            "mobilenetv3_small",
            ["sandglass", "ica", "elu"],
            1_128_080,
            "net.blocks.0.layers.1.0.weight",
        ),
    ],
)
def test_the_options_in_saved_weights_still_build_their_network(
    network, options, parameters, first_weight
):
    model = build_model(network, dict.fromkeys(options, True), TEN)
    assert count_parameters(model) == parameters and first_weight in model.backbone.state_dict()


def test_multiply_adds_include_attention_and_counting_changes_nothing():
    model = build("test_vit")
    model.heads.eval()
    patches, tokens, width, layers = 4, 5, 64, 6
    layer = tokens * (4 + 2 * 3) * width**2 + 2 * tokens**2 * width
    assert count_macs(model, 32, 32) == patches * 768 * width + layers * layer + 2 * width * 10
    assert model.backbone.training and not model.heads.training


def test_a_folded_network_equals_the_unfolded_one():
    model = woken(build("pyconv_do_resnet50")).eval()
    batch = pixels(model)
    unfolded = model(batch)["disease"]
    assert (fold_do_convs(model)(batch)["disease"] - unfolded).abs().max() < 1e-5
    plain = build_model("resnet50", {"pyconv": True}, TEN)
    assert count_parameters(model) == count_parameters(plain)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name", ["sa_shufflenetv2", "sg_ica_mobilenetv3", "test_vit", "test_mambaout"]
)
def test_an_oblong_input_exports_to_onnx(name):
    model, file = woken(build(name)), io.BytesIO()
    batch = pixels(model, photos=5)
    with torch.no_grad():
        # Until its batch norms are set, a fresh network answers all photos alike.
        torch.optim.swa_utils.update_bn([batch], model)
        names = {"input_names": ["pixels"], "dynamic_axes": {"pixels": {0: "photos"}}}
        torch.onnx.export(model.eval(), (batch[:2],), file, opset_version=17, dynamo=False, **names)
        expected = model(batch)["disease"].numpy()
    (exported,) = onnxruntime.InferenceSession(file.getvalue()).run(None, {"pixels": batch.numpy()})
    assert abs(exported - expected).max() < 0.01 * expected.std(0).mean()


@pytest.mark.parametrize(
    "network, options, choices",
    [
        ("resnet", {}, "choose from: mobilenetv3_small, mobilenext, resnet50"),
        ("resnet50", {"pyconf": True}, "choose from: attention, pyconv, do_conv"),
        ("resnet50", {"attention": "eca"}, "'none', 'se' or 'cbam'"),
        ("shufflenetv2", {"lfn": "maybe"}, "valid boolean"),
        ("torchvision", {"name": "alexnt"}, "'alexnet', 'googlenet'"),
        ("timm", {}, "name: this setting is missing"),
        ("timm", {"name": "resnet5o"}, "resnet50"),
        ("timm", {"name": "resnet18.a9_in1k"}, "resnet18.a1_in1k"),
    ],
)
def test_a_slip_gets_one_line_with_the_choices(network, options, choices):
    with pytest.raises(LeaflabError) as error:
        build_model(network, options, TEN)
    assert choices in str(error.value) and "\n" not in str(error.value)


def test_names_are_checked_without_torch():
    code = "import sys, leaflab.models.names as n; n.check_network('timm'); print(*sys.modules)"
    assert b"torch" not in subprocess.check_output([sys.executable, "-c", code]).split()
