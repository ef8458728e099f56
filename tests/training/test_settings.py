import pytest

from leaflab.core.errors import LeaflabError
from leaflab.core.settings import merged, read_params
from leaflab.training.loop import count_epochs, side_at
from leaflab.training.stage import TrainSettings, with_chosen_model


@pytest.fixture(scope="module")
def params(pytestconfig):
    return read_params(pytestconfig.rootpath / "params.yaml")


def test_every_model_has_every_recipe(params):
    for model in params["models"].keys() - {"auto"}:
        for recipe in params["recipes"]:
            assert TrainSettings.read(params | {"model": model, "recipe": recipe}).model == model


def test_the_run_overrides_the_model_which_overrides_the_recipe(params):
    changes = {
        "model": "resnet18",
        "models": {"resnet18": {"recipes": {"fast": {"epochs": 7, "batch_size": 9}}}},
        "train": {"epochs": 300},
    }
    recipe = TrainSettings.read(merged(params, changes)).recipe
    assert recipe.batch_size == 9
    assert count_epochs(recipe, photos_per_epoch=50_000) == 300


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "resnet5"}, "unknown model 'resnet5'; choose from: .*se_multiresnet50"),
        ({"recipe": "slow"}, "unknown recipe 'slow'; choose from: fast"),
        ({"train": {"epoch": 3}}, "unknown setting 'epoch'; choose from: .*epochs"),
        ({"train": {"epochs": 0}}, "train.epochs: .*greater than 0"),
        ({"train": {"device": "gpu"}}, "train.device: .*'cuda'"),
    ],
)
def test_a_mistake_names_the_choices(params, changes, message):
    with pytest.raises(LeaflabError, match=message):
        TrainSettings.read(merged(params, changes))


@pytest.mark.parametrize("epochs", [1, 2, 3, 20])
def test_the_image_grows_to_full_size(make_settings, epochs):
    recipe = make_settings(image_size=200, first_size=0.5).recipe
    sides = [side_at(recipe, epoch, epochs) for epoch in range(epochs)]
    assert sides == sorted(sides) and sides[0] >= 100 and sides[-1] == 200


@pytest.mark.parametrize(("field", "model"), [(False, "mobilenetv3_large"), (True, "field_small")])
def test_the_photos_choose_the_default_model_but_no_named_one(params, field, model):
    assert TrainSettings.read(with_chosen_model(params, field)).model == model
    assert with_chosen_model(params | {"model": "resnet18"}, field)["model"] == "resnet18"
