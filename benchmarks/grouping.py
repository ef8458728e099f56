"""How well copies and neighbouring frames are kept on one side of the split, and what is plain.

python benchmarks/grouping.py DATA_FOLDER
"""

import argparse
import random
import re
import shutil
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from altered_copies import ALTERATIONS, shot_again
from PIL import Image

from leaflab.audit.ground import is_plain
from leaflab.audit.inspection import Inspection
from leaflab.audit.stage import AuditSettings
from leaflab.core.pixels import load_photo
from leaflab.core.records import AuditedPhoto, PlacedPhoto
from leaflab.core.settings import merged, read_params
from leaflab.core.store import PhotoStore
from leaflab.core.workspace import Workspace
from leaflab.sources.own import read_own
from leaflab.sources.stage import LabelSettings
from leaflab.split.placement import may_show_a_training_leaf, place_photos
from leaflab.split.stage import SplitSettings

PARAMS = read_params(Path(__file__).parents[1] / "params.yaml")
PLANTED = 300
SEEDS = range(5)


def audited(folder: Path) -> list[AuditedPhoto]:
    workspace, settings = Workspace(folder.parent), AuditSettings.read(PARAMS)
    listing = read_own(folder, LabelSettings.read(PARAMS), workspace)
    store = PhotoStore(workspace.cache / "pixels", {"own": str(folder)}, settings.photo_size)
    return Inspection.of(listing.photos, store).findings(settings.min_side).photos


def placed(photos: list[AuditedPhoto], **split: object) -> list[PlacedPhoto]:
    return place_photos(photos, SplitSettings.read(merged(PARAMS, {"split": split})))[0]


def neighbours_in_training(photos: list[PlacedPhoto]) -> int:
    """The test photos with a frame within 3, read from the names without leaflab."""
    frames = {
        photo: (photo.disease, found[1], float(found[2]))
        for photo in photos
        if (found := re.search(r"___(.*?) (\d+(?:\.\d+)?)\b[^/]*$", photo.path.split("/")[-1]))
    }
    trained = defaultdict(list)
    for photo, (disease, series, number) in frames.items():
        if photo.split == "train":
            trained[disease, series].append(number)
    test = [frames.get(photo, ("", "", 0)) for photo in photos if photo.split == "test"]
    return sum(any(abs(n - f[2]) <= 3 for n in trained[f[:2]]) for f in test)


def measure_frames(photos: list[AuditedPhoto]) -> None:
    for by in ("leaf", "photo"):
        for seed in SEEDS:
            split = placed(photos, by=by, seed=seed)
            said = sum(photo.split == "test" for photo in may_show_a_training_leaf(split))
            print(
                f"by {by}, seed {seed}: of {sum(photo.split == 'test' for photo in split)} test "
                f"photos, {neighbours_in_training(split)} have a frame within 3 in training, "
                f"and leaflab counts {said}"
            )


def measure_many_shots(source: Path, folder: Path) -> None:
    """8 to 20 leaves a class, each shot 10 to 25 times, numbered without a gap."""
    rng, leaf_of = random.Random(2), {}
    for disease in sorted(source.iterdir()):
        (folder / disease.name).mkdir(parents=True)
        files = sorted(disease.iterdir(), key=lambda file: file.name.split("___")[-1])
        count = rng.randint(8, 20)
        for file in files[7 :: len(files) // count][:count]:
            with Image.open(file) as image:
                for _ in range(rng.randint(10, 25)):
                    path = f"{disease.name}/IMG_{len(leaf_of):04}.jpg"
                    shot_again(image.convert("RGB"), rng).save(folder / path)
                    leaf_of[path] = file
    photos = audited(folder)
    groups = Counter(leaf for leaf, _ in {(leaf_of[photo.path], photo.group) for photo in photos})
    print(f"leaves in several groups: {sum(n > 1 for n in groups.values())} of {len(groups)}")


def measure_planted(folder: Path, originals: list[AuditedPhoto]) -> None:
    rng, sources = random.Random(0), {}
    for number, source in enumerate(rng.sample(originals, PLANTED)):
        kind = list(ALTERATIONS)[number % len(ALTERATIONS)]
        path = f"{source.disease}/{''.join(rng.choices('abcdefghijklmnopqrstuvwxyz', k=12))}.jpg"
        with Image.open(folder / source.path) as image:
            copy = ALTERATIONS[kind](image.convert("RGB"), rng)
        copy.save(folder / path, quality=rng.randint(40, 90))
        sources[path] = source.path, kind

    photos = audited(folder)
    group = {photo.path: photo.group for photo in photos}
    missed = Counter(kind for path, (of, kind) in sources.items() if group[path] != group[of])
    print(f"planted copies in their source's group: {PLANTED - missed.total()} of {PLANTED}")
    print(f"missed: {dict(missed)}")
    shares = Counter((photo.group, photo.disease) for photo in photos)
    classes_of, sizes = Counter(g for g, _ in shares), Counter(photo.disease for photo in photos)
    print(
        f"groups that mix classes: {sum(n > 1 for n in classes_of.values())} of {len(classes_of)}"
    )
    largest = max(count / sizes[disease] for (_, disease), count in shares.items())
    print(f"largest group: {largest:.1%} of its class")


def measure_plain(data: Path) -> None:
    for pattern in (
        "plantvillage/raw/color/Tomato*/*",
        "plantvillage/raw/color/Corn*/*",
        "bracol/classification/dataset/**/*.jpg",
        "plantdoc/*/*/*",
        "chilli/*/*",
    ):
        plain = [is_plain(load_photo(file, 288)) for file in sorted(data.glob(pattern))[::3]]
        print(f"on a plain ground in {pattern}: {sum(plain)} of {len(plain)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    measure_plain(data)
    colour = data / "plantvillage/raw/color"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "tomato")
        for disease in colour.glob("Tomato*"):
            (folder / disease.name).mkdir(parents=True)
            for file in disease.iterdir():
                shutil.copyfile(file, folder / disease.name / file.name)
        photos = audited(folder)
        measure_frames(photos)
        measure_many_shots(folder, Path(scratch, "shots"))
        measure_planted(folder, photos)


if __name__ == "__main__":
    main()
