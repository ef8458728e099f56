import shutil
from pathlib import Path

import numpy as np
import pytest
from ruamel.yaml import YAML
from sklearn.linear_model import Ridge

from leaflab.core.errors import LeaflabError
from leaflab.core.records import PlacedPhoto, write_table
from leaflab.core.settings import merged, read_params
from leaflab.core.workspace import Workspace
from leaflab.review import ranking
from leaflab.review.decisions import Decision
from leaflab.review.features import NETWORK, WIDTH, features_of
from leaflab.review.gather import gather
from leaflab.review.server import Change
from leaflab.sources.catalogue import list_photos
from leaflab.sources.corrections import read_corrections
from leaflab.sources.remote import Locator
from leaflab.sources.stage import FetchSettings
from tests.review.conftest import CLASSES


def review_of(farm, *folders, **changes):
    return gather(Workspace(farm.root), [farm.root / name for name in folders], changes, False)


def paths(review, queue):
    return [review.photos[card.digest].path for card in review.queues[queue]]


def decide(review, digest, **after):
    before = Decision.of(review.table.read().get(digest))
    review.decide(Change(digest=digest, before=before, after=Decision(**after)))


def make_project(farm, photos="photos"):
    params = read_params(Path(__file__).parents[2] / "params.yaml")
    params = merged(params, {"dataset": "own", "photos": photos})
    YAML().dump(params, farm.root / "params.yaml")
    return FetchSettings.read(params)


def test_held_out_scores_are_those_of_fits_without_the_photo_and_without_its_leaf():
    random = np.random.default_rng(0)
    features, labels = random.normal(size=(30, 50)).astype("f"), random.integers(0, 3, 30)
    leaves = np.arange(30) // 4
    scores, _ = ranking.held_out_scores(features, labels, leaves.tolist(), features[:0])
    padded = np.c_[features, np.ones(30)]
    for photo in range(30):
        fits = [
            Ridge(ranking.PENALTY, fit_intercept=False).fit(padded[kept], np.eye(3)[labels[kept]])
            for kept in (np.arange(30) != photo, leaves != leaves[photo])
        ]
        expected = np.mean([fit.predict(padded)[photo] for fit in fits], 0)
        assert scores[photo] == pytest.approx(expected, abs=0.02)


def test_the_first_picks_cover_every_kind_that_has_no_label_yet():
    random = np.random.default_rng(0)
    kinds = np.repeat(range(5), [20, 10, 8, 6, 6])
    rows = (random.normal(size=(5, 40))[kinds] + 0.05 * random.normal(size=(50, 40))).astype("f")
    order = ranking.worth_labelling(rows, rows[:0], None)
    assert sorted(order) == list(range(50))
    assert sorted(kinds[order[:5]]) == [0, 1, 2, 3, 4]
    assert sorted(kinds[ranking.worth_labelling(rows, rows[:20], None)[:4]]) == [1, 2, 3, 4]


def test_a_test_photo_is_in_no_queue_however_wrong_its_label(farm):
    make_project(farm)
    assert paths(review_of(farm), "wrong")[0].endswith("wrong.png")
    digest = farm.add("photos/=rust/tested.png", 0)
    names = dict.fromkeys(("source", "path", "disease", "group", "copy_group"), "x")
    placed = PlacedPhoto(**names, digest=digest, width=1, height=1, split="test")
    write_table(farm.root / "data/split.jsonl", [placed])
    review = review_of(farm)
    assert len(review.queues["wrong"]) == 19
    assert digest not in {card.digest for cards in review.queues.values() for card in cards}


def test_a_notebooks_confirmed_rows_are_labels_and_its_guesses_are_not(farm):
    make_project(farm)
    for index in range(3):
        farm.add(f"notebook/photos/{index}.png", 2)
    rows = "photos/0.png,=rust,x\nphotos/1.png,,blight\nphotos/2.png,,blight\n"
    (farm.root / "notebook/notebook.csv").write_text("file,disease,guess\n" + rows, "utf-8-sig")
    shutil.make_archive(farm.root / "notebook", "zip", farm.root / "notebook")
    review = review_of(farm, "notebook.zip")
    assert "notebook.zip/photos/0.png" in paths(review, "wrong")
    assert [card.guess for card in review.queues["unlabelled"]] == ["=rust", "=rust"]


def test_folders_by_day_are_no_classes(farm):
    make_project(farm)
    for day in ("monday", "tuesday"):
        farm.add(f"new/{day}/0.png", 1)
    assert len(review_of(farm, "new").queues["unlabelled"]) == 2


def test_the_pipeline_reads_what_the_review_decides(farm):
    make_project(farm)
    labelled, guessed = farm.add("new/a.png", 0), farm.add("new/b.png", 0)
    review = review_of(farm, "new")
    wrong, excluded = (card.digest for card in review.queues["wrong"][:2])
    decide(review, wrong, disease="=RUST")
    decide(review, excluded, exclude=True)
    decide(review, labelled, disease="canker")

    settings = make_project(farm, ["photos", "new"])
    listing = list_photos(settings, Locator.open(Workspace(farm.root), None))
    labels = {photo.digest: photo.disease for photo in listing.photos}
    assert (labels[wrong], labels[labelled], len(labels)) == ("=rust", "canker", 19)
    assert not {excluded, guessed} & set(labels)


def test_a_table_edited_in_a_spreadsheet_keeps_its_own_columns_and_rows(farm):
    review = review_of(farm, "photos")
    wrong, other = (card.digest for card in review.queues["wrong"][:2])
    farm.table.write_text(
        f"Checked in May\nNote;Disease;File;id\nby PCR;x;old.png;id-{wrong}\n;spot;gone.png;\n",
        "utf-8-sig",
    )
    decide(review, wrong, disease=CLASSES[1])
    decide(review, other, exclude=True)
    decide(review, other)
    lines = farm.table.read_text("utf-8-sig").splitlines()
    assert lines[:3] == [
        "Checked in May",
        "Note,Disease,File,id,severity,exclude,was",
        ",spot,gone.png,,,,",
    ]
    assert lines[3].startswith(f"by PCR,{CLASSES[1]},")
    assert len(read_corrections(farm.table)) == 2


def test_a_faulty_table_is_named_and_never_overwritten(farm):
    review = review_of(farm, "photos")
    farm.table.write_text(text := "path,disease,exclude\na.png,rust,perhaps\n")
    with pytest.raises(LeaflabError, match="row 2: exclude is 'perhaps'"):
        decide(review, review.queues["wrong"][0].digest, exclude=True)
    assert farm.table.read_text() == text


def test_identical_files_with_two_labels_wait_for_a_person(farm):
    shutil.copy(farm.root / "photos/=rust/0.png", farm.root / "photos" / CLASSES[0] / "copy.png")
    assert [card.guess for card in review_of(farm, "photos").queues["unlabelled"]] == ["=rust"]


def test_features_are_made_once_and_follow_the_photo(farm, tmp_path):
    import timm
    from safetensors.torch import save_file

    (weights := tmp_path / "mirror/weights").mkdir(parents=True)
    save_file(timm.create_model(NETWORK).state_dict(), weights / f"{NETWORK}.safetensors")
    (tmp_path / "broken.jpg").write_bytes(b"no photo")
    files = {"aa": farm.root / "photos/=rust/0.png", "bb": tmp_path / "broken.jpg"}
    made = features_of(files, tmp_path / "fresh", weights.parent)
    assert [row.shape for row in made.values()] == [(WIDTH,)]
    assert (features_of({"aa": Path("moved")}, tmp_path / "fresh", None)["aa"] == made["aa"]).all()
