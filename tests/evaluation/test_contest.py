import pytest

from leaflab.core.errors import LeaflabError
from leaflab.core.records import PlacedPhoto
from leaflab.tracking.stage import Register
from leaflab.tracking.versions import fair_photos, macro_f1_by_name


def photo(name, split, group=None, copy_of=None):
    return PlacedPhoto(
        **dict.fromkeys(("source", "path", "digest", "disease"), name),
        **dict.fromkeys(("width", "height"), 1),
        group=group or name,
        copy_group=copy_of or name,
        split=split,
    )


def test_fair_photos_are_validation_photos_that_favour_neither_model():
    photos = [
        photo("ours", "train"),
        photo("both", "train"),
        photo("theirs", "val"),
        photo("sibling of theirs", "val", group="theirs"),
        photo("sibling of ours", "val", group="ours"),
        photo("sibling of both", "val", group="both"),
        photo("copy of both", "val", group="both", copy_of="both"),
        photo("new", "val"),
        photo("new in the field", "field_val"),
        photo("test", "test"),
        photo("field", "field"),
    ]
    fair = fair_photos(photos, photos, ["ours", "both"], ["theirs", "both", "since deleted"])
    assert [photo.path for photo in fair] == ["sibling of both", "new", "new in the field"]


def test_a_class_or_task_that_a_model_lacks_counts_against_it():
    assert macro_f1_by_name([("rust", "rust"), ("new", "retired")]) == 0.5
    assert macro_f1_by_name([("mild", None), ("severe", None)]) == 0


@pytest.mark.parametrize("part", ["test", "field"])
def test_test_photos_gate_nothing(part):
    with pytest.raises(LeaflabError, match="choose from: val, field_val"):
        Register.read({"gates": {part: {"disease": {"accuracy": 0.5}}}})


def test_a_gate_set_to_null_is_off():
    gates = {"val": {"disease": {"accuracy": None, "macro_f1": 0.5}}}
    assert Register.read({"gates": gates}).thresholds == {"val.disease.macro_f1": 0.5}
