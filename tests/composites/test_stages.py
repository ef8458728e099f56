import pickle
import shutil
from dataclasses import replace
from pathlib import Path
from threading import get_ident

import numpy as np
import pytest
import torch
from PIL import Image

from leaflab.composites.choose import plan_masks
from leaflab.composites.stage import Composite, CompositeSummary
from leaflab.core.devices import choose_device
from leaflab.core.errors import LeaflabError
from leaflab.core.records import PlacedPhoto, read_table, write_table
from leaflab.core.settings import merged, read_params
from leaflab.core.store import PhotoStore
from leaflab.core.workspace import Workspace
from leaflab.masks import network
from leaflab.masks.stage import TRUSTED, MaskVerdict, MaskWeights
from leaflab.masks.store import MaskStore
from pipeline import audit, composite, fetch, segment, split

PROJECT = Path(__file__).parents[2]
SHARED = PROJECT.parent / "shared/data"
FRESH = {"dataset": "demo", "photos": None, "name": None, "mirror": None, "split": {"file": None}}
PARAMS = merged(read_params(PROJECT / "params.yaml"), FRESH | {"composite": {"backgrounds": 3}})
ALL = (fetch, audit, split, segment, composite)


def run(root, stages, **changes):
    workspace = Workspace(root, root / "data", root / "results")
    for stage in stages:
        stage.run(merged(PARAMS, changes), workspace)
    return workspace


def open_masks(workspace):
    return MaskStore.open(workspace, PhotoStore.open(workspace, PARAMS["audit"]["photo_size"]))


@pytest.fixture(scope="module")
def demo_root(tmp_path_factory):
    return run(tmp_path_factory.mktemp("demo"), ALL).root


@pytest.fixture
def demo(demo_root, tmp_path):
    return run(shutil.copytree(demo_root, tmp_path / "project"), ())


def test_no_composite_comes_from_a_validation_or_test_group(demo):
    photos = read_table(demo.data / "split.jsonl", PlacedPhoto)
    pasted = {row.leaf.digest for row in read_table(demo.data / "composites.jsonl", Composite)}
    groups = {photo.group for photo in photos if photo.digest in pasted}
    assert len(pasted) == sum(photo.split == "train" for photo in photos)
    assert groups.isdisjoint(photo.group for photo in photos if photo.split != "train")


def test_the_summary_and_sheet_come_again_the_same_without_the_cache(demo):
    outputs = [demo.data / "composite-summary.json", demo.results / "composites.jpg"]
    before = [file.read_bytes() for file in outputs]
    shutil.rmtree(demo.cache / "masks")
    run(demo.root, [composite])
    assert [file.read_bytes() for file in outputs] == before
    summary = CompositeSummary.load(outputs[0])
    assert 0 < summary.ssim < 1 and 5 < summary.psnr < 40


def test_zero_backgrounds_plan_nothing(demo):
    run(demo.root, (fetch, segment, composite), composite={"backgrounds": 0})
    assert (demo.data / "composites.jsonl").read_text().split() == []
    assert Image.open(demo.results / "composites.jpg").format == "JPEG"


def test_broken_and_labelled_photos_are_no_backgrounds(demo):
    (folder := demo.root / "scenes").mkdir()
    (folder / "broken.jpg").write_text("no photo")
    photo = read_table(demo.data / "split.jsonl", PlacedPhoto)[0]
    shutil.copy(open_masks(demo).photos.file(photo), folder / "leaf.jpg")
    with pytest.raises(LeaflabError, match=r"no usable photo \(broken.jpg"):
        run(demo.root, (fetch, composite), composite={"folder": "scenes"})
    Image.new("RGB", (50, 40), "brown").save(folder / "soil.png")
    run(demo.root, (fetch, composite), composite={"folder": "scenes"})
    plan = read_table(demo.data / "composites.jsonl", Composite)
    assert {scene.path for row in plan for scene in row.backgrounds} == {"soil.png"}


def test_wrong_weights_get_a_plain_error(tmp_path):
    (tmp_path / "u2netp.pth").write_text("<html>")
    with pytest.raises(LeaflabError, match="not the weights of u2netp"):
        network.SaliencyNet("u2netp", tmp_path / "u2netp.pth", choose_device("cpu"))


@pytest.mark.skipif(not SHARED.exists(), reason="needs real photos and U²-Net's weights")
def test_real_masks_match_references_and_are_computed_once(tmp_path, monkeypatch):
    references = SHARED / "bracol/segmentation/dataset"
    for number, file in enumerate(sorted((references / "images/test").iterdir())[:10]):
        (folder := tmp_path / "photos" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, folder)
    own = {"dataset": "own", "photos": "photos", "mirror": str(SHARED)}
    workspace = run(tmp_path, ALL, **own, split={"by": "photo"})
    masks, photos = open_masks(workspace), read_table(workspace.data / "split.jsonl", PlacedPhoto)
    assert {m.verdict for m in read_table(workspace.data / "masks.jsonl", MaskVerdict)} == {TRUSTED}
    first = [masks.mask(photo) for photo in photos]
    for photo, mask in zip(photos, first, strict=True):
        reference = Image.open(references / f"annotations/test/{Path(photo.path).stem}_mask.png")
        truth, found = np.asarray(reference.convert("RGB")).max(2) > 80, mask > 127
        assert (truth & found).sum() / (truth | found).sum() > 0.9

    shutil.rmtree(masks.folder)
    masks.ensure(photos[-1:])
    assert np.array_equal(masks.mask(photos[-1]), first[-1])
    masks.ensure(photos)
    monkeypatch.delattr(network, "SaliencyNet")
    run(tmp_path, ALL, **own, split={"by": "photo", "seed": 1}, composite={"backgrounds": 1})


def test_a_cut_off_mask_is_made_again(demo):
    before = (demo.results / "composites.jpg").read_bytes()
    for file in open_masks(demo).folder.glob("*/*.png"):
        file.write_bytes(file.read_bytes()[:-30])
    run(demo.root, (segment, composite))
    assert (demo.results / "composites.jpg").read_bytes() == before


def test_a_class_without_masks_is_pasted_through_borrowed_ones(demo):
    photos = read_table(demo.data / "split.jsonl", PlacedPhoto)
    bare = {photo.digest for photo in photos if photo.disease == "healthy"}
    verdicts = read_table(demo.data / "masks.jsonl", MaskVerdict)
    write_table(demo.data / "masks.jsonl", [row for row in verdicts if row.digest not in bare])
    run(demo.root, [composite])
    plan, masks = read_table(demo.data / "composites.jsonl", Composite), open_masks(demo)
    assert len(plan) == sum(photo.split == "train" for photo in photos)
    row = next(row for row in plan if row.leaf.digest in bare)
    in_a_loader_process = pickle.loads(pickle.dumps(plan_masks(plan, photos, masks)))
    assert np.array_equal(in_a_loader_process(row.leaf), masks.mask(row.outline))


def test_masks_obey_the_device_and_use_mps_from_one_thread(demo, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    weights = MaskWeights(network="u2netp", digest="")
    masks = replace(open_masks(demo), folder=demo.root / "new", weights=weights, device="cuda")
    photo = read_table(demo.data / "split.jsonl", PlacedPhoto)[0]
    with pytest.raises(LeaflabError, match=r"train\.device is cuda"):
        masks.ensure([photo.model_copy(update={"mask": None})])
    with network.batch_threads(torch.device("mps")) as map_batches:
        assert set(map_batches(lambda _: get_ident(), range(9))) == {get_ident()}


def test_a_recipe_sets_its_own_composites(demo):
    own = {PARAMS["recipe"]: {"composite": {"backgrounds": 0}}}
    run(demo.root, (fetch, composite), recipes=own)
    assert (
        "in the recipe" in CompositeSummary.load(demo.data / "composite-summary.json").off_because
    )
