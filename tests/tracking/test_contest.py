"""What it takes to become the champion."""

import numpy as np
import pytest
from PIL import Image
from scipy.stats import binomtest

from leaflab.core.errors import LeaflabError
from leaflab.core.likeness import look_of
from leaflab.core.records import PlacedPhoto
from leaflab.tracking.contest import Trial, fair_photos, verdict
from leaflab.tracking.paired import paired
from leaflab.tracking.stage import Register, failed_gates


def photo(name, split, group=None, copy_of=None, look=""):
    return PlacedPhoto(
        **dict.fromkeys(("source", "path", "digest", "disease"), name),
        **dict.fromkeys(("width", "height"), 1),
        group=group or name,
        copy_group=copy_of or name,
        split=split,
        look=look,
    )


def trials(name, both=0, ours=0, theirs=0, old=True, shots=1):
    """Leaves of one class that both models, only the new one, or only the champion get right."""
    outcomes = [(True, True)] * both + [(True, False)] * ours + [(False, True)] * theirs
    leaves = enumerate(outcomes)
    return [Trial(("disease", name), f"{name}{i}", *each, old) for i, each in leaves] * shots


OLD = [trial for name in "abcd" for trial in trials(name, both=20)]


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


def test_a_photo_that_the_champion_learned_stays_out_when_its_file_was_saved_again():
    def look(seed, side):
        blotches = np.random.default_rng(seed).integers(0, 255, (8, 8, 3), np.uint8)
        return look_of(np.asarray(Image.fromarray(blotches).resize((side, side))))

    photos = [photo("stripped", "val", look=look(0, 200)), photo("new", "val", look=look(1, 200))]
    fair = fair_photos(photos, photos, [], ["the digest before", look(0, 288)])
    assert [photo.path for photo in fair] == ["new"]


@pytest.mark.parametrize(
    ("more", "wins", "words"),
    [
        (trials("e", 16, ours=4), True, "clearly, by 4.0 points of accuracy, ahead of"),
        (trials("e", 18, ours=2), False, "may be luck"),
        (trials("e", 19, ours=1, shots=25), False, "may be luck"),
        (trials("e", 20), False, "level with"),
        (trials("e", 17, theirs=3) + trials("new", ours=1, old=False), False, "behind"),
        (trials("e", 19, theirs=1) + trials("new", ours=1, old=False), False, "behind"),
        (trials("e", 20) + trials("new", ours=1, old=False), True, "both know, it is level"),
        (
            trials("e", 14, theirs=6) + trials("new", ours=20, old=False),
            True,
            "both know, it is clearly, by 6.0 points of accuracy, behind",
        ),
    ],
)
def test_a_champion_wins_on_evidence(more, wins, words):
    won, reason = verdict(OLD + more, "version 1")
    assert (won, words in reason) == (wins, True), reason


def test_with_a_photo_for_each_leaf_the_test_is_the_sign_test():
    first, second = [1] * 9 + [0] * 2 + [1] * 39, [0] * 9 + [1] * 2 + [1] * 39
    found = paired(first, second, range(50))
    assert (found.difference, found.p) == pytest.approx((7 / 50, binomtest(9, 11).pvalue))
    assert 0 <= found.low < found.difference < found.high < 0.3
    assert paired(first * 5, second * 5, [*range(50)] * 5) == pytest.approx(found)


@pytest.mark.parametrize("part", ["test", "field"])
def test_test_photos_gate_nothing(part):
    with pytest.raises(LeaflabError, match="choose from: val, field_val"):
        Register.read({"gates": {part: {"disease": {"accuracy": 0.5}}}})


def test_a_gate_set_to_null_is_off():
    gates = {"val": {"disease": {"accuracy": None, "macro_f1": 0.5}}}
    assert Register.read({"gates": gates}).thresholds == {"val.disease.macro_f1": 0.5}


def test_a_gate_on_an_error_is_a_ceiling():
    gates = {"val.lesions.share_error": 0.1}
    assert failed_gates({"val": {"lesions": {"share_error": 0.05}}}, gates) == []
    assert "above its gate" in failed_gates({"val": {"lesions": {"share_error": 0.2}}}, gates)[0]
