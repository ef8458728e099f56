import pytest
import torch

from leaflab.models.registry import build_model
from leaflab.training.teacher import Student, hint_loss

SA_SHUFFLENET = "shufflenetv2", dict.fromkeys(("sa_stage", "lfn", "rfb", "spd_conv"), True)
MOBILENET = "timm", {"name": "mobilenetv3_large_100"}
TRANSFORMER = "timm", {"name": "test_vit"}


def network(family, options):
    torch.manual_seed(0)
    return build_model(family, options, {"disease": 3})


@pytest.mark.parametrize(
    ("kind", "widths"),
    [
        (SA_SHUFFLENET, [48, 96, 1024]),
        (MOBILENET, [40, 112, 960]),
        (TRANSFORMER, [64, 64, 128]),
    ],
)
def test_the_maps_are_those_between_stages_and_the_answers_stay(kind, widths):
    model, pixels = network(*kind).eval(), torch.randint(255, (2, 64, 96, 3))
    maps = model.maps(pixels)
    assert model.map_widths()[-3:] == widths
    assert maps[-1].shape == model.feature_map(pixels).shape
    assert torch.equal(model.outputs(pixels, maps)["disease"], model(pixels)["disease"])


@pytest.mark.parametrize("kind", [MOBILENET, TRANSFORMER])
def test_hints_alone_teach_the_first_layer(kind):
    teacher, model = network(*kind).eval(), network(*SA_SHUFFLENET)
    student, pixels = (
        Student(model, teacher.map_widths()).train(),
        torch.randint(255, (4, 64, 64, 3)),
    )
    with torch.no_grad():
        maps = teacher.maps(pixels)
    hint_loss(student(pixels)[1], maps).backward()
    assert next(model.parameters()).grad.any()
    assert all(weight.grad.any() for weight in student.guessers.parameters())


def test_a_guess_of_the_mean_misses_all_of_the_variance():
    maps = [5 + torch.randn(8, 2, 4, 4) * torch.tensor([1, 100]).view(2, 1, 1)]
    assert hint_loss([torch.zeros(8, 2, 4, 4)], maps).item() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(("share", "kept"), [(0, 35), (0.35, 22), (0.999, 1)])
def test_a_transformer_skips_patches_in_training_only(share, kept):
    model, pixels = network(*TRANSFORMER), torch.randint(255, (2, 80, 112, 3))
    whole = model.eval()(pixels)["disease"]
    model.backbone.drop_patches = share
    assert model.train().feature_map(pixels)[0, 0].numel() == kept
    assert torch.equal(model.eval()(pixels)["disease"], whole)
