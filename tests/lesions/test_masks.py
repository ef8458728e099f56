import base64
import io
import json
import shutil

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco

from leaflab.core.errors import LeaflabError
from leaflab.core.files import digest_of
from leaflab.core.lesion_store import LesionStore
from leaflab.core.lesions import CLEAR, share_of
from leaflab.core.records import Labels, ListedPhoto
from leaflab.core.workspace import Workspace
from leaflab.sources.bracol import cropped_alike
from leaflab.sources.demo import draw_leaf, read_demo
from leaflab.sources.lesion_masks import with_masks
from leaflab.sources.listing import Listing
from leaflab.sources.severity import grade_of_share

TRUTH = np.zeros((40, 60), np.uint8)
TRUTH[5:35, 10:50], TRUTH[10:20, 15:27] = 1, 2
LEAF, SPOT = [[10, 5], [50, 5], [50, 35], [10, 35]], [[15, 10], [27, 10], [27, 20], [15, 20]]
BRACOL = np.uint8([(0, 0, 0), (0, 176, 0), (255, 0, 0)])
PHOTO = np.uint8([(230, 230, 230), (50, 120, 40), (150, 80, 30)])[TRUTH]


def paletted(codes, colours):
    picture = Image.fromarray(codes)
    picture.putpalette(np.uint8(colours).tobytes())
    return picture


def labelme(*shapes, size=(60, 40)):
    shapes = [{"label": label, "points": points, **dict(more)} for label, points, *more in shapes]
    return {"shapes": shapes, "imageWidth": size[0], "imageHeight": size[1]}


def coco_file(lesion):
    return {
        "images": [
            {"id": 1, "file_name": "C:\\photos\\a.png", "width": 60, "height": 40},
            {"id": 2, "file_name": "b.png", "width": 60, "height": 40},
        ],
        "categories": [{"id": 7, "name": "Rust"}, {"id": 8, "name": "leaf"}],
        "annotations": [
            {"image_id": 1, "category_id": 7, "segmentation": lesion},
            {"image_id": 1, "category_id": 8, "segmentation": [np.ravel(LEAF).tolist()]},
        ],
    }


def painted_piece():
    content = io.BytesIO()
    Image.new("1", (12, 10), 1).save(content, "PNG")
    return ("shape_type", "mask"), ("mask", base64.b64encode(content.getvalue()).decode())


PACKED = coco.encode(np.asfortranarray(TRUTH == 2))["counts"].decode()
RUNS = [610, *[10, 30] * 11, 10, 20 + 33 * 40]


@pytest.fixture
def read(tmp_path):
    def run(masks, photos=None, folder="masks"):
        photos = {"rust/a.png": PHOTO, "rust/b.png": PHOTO, "healthy/c.png": PHOTO} | (photos or {})
        for root, files in (("photos", photos), (folder, masks)):
            for name, content in files.items():
                (file := tmp_path / root / name).parent.mkdir(parents=True, exist_ok=True)
                if isinstance(content, dict):
                    file.write_text(json.dumps(content), "utf-8-sig")
                elif isinstance(content, bytes):
                    file.write_bytes(content)
                else:
                    (Image.fromarray(content) if isinstance(content, np.ndarray) else content).save(
                        file
                    )
        listed = [
            ListedPhoto(
                source="own",
                path=name,
                disease=name.split("/")[0],
                digest=digest_of((tmp_path / "photos" / name).read_bytes()),
            )
            for name in photos
        ]
        labels = Labels(classes=("healthy", "rust"), healthy=("healthy",))
        listing, workspace = (
            Listing(listed, labels, {"own": tmp_path / "photos"}),
            Workspace(tmp_path),
        )
        run.listing = with_masks(listing, tmp_path / folder, workspace)
        store = LesionStore.open(workspace)
        return {p.path: store.map(p, TRUTH.shape) for p in run.listing.photos if p.lesions}

    return run


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a_mask.png", BRACOL[TRUTH]),
        ("train/A.PNG", TRUTH),
        ("rust/a.png", TRUTH.astype(np.uint16)),
        ("a.png", np.dstack([TRUTH] * 3)),
        ("a.png", paletted(TRUTH, [0, 0, 0, 128, 0, 0, 0, 128, 0])),
        ("a.png", paletted(2 - TRUTH, BRACOL[::-1])),
        (
            "a.png",
            np.dstack(
                [
                    BRACOL[TRUTH] | (TRUTH == 0)[..., None] * np.uint8(255),
                    np.uint8(255) * (TRUTH > 0),
                ]
            ),
        ),
        ("a.png", TRUTH == 2),
        ("a.tif", np.uint8(255) * (TRUTH == 2)),
        ("a.png.png", np.uint8(TRUTH == 2)),
        ("a.json", labelme(("lesion", SPOT), ("Leaf", LEAF))),
        ("a.json", labelme(("病斑", SPOT))),
        ("a.json", labelme(("rust", SPOT[::2], *painted_piece()))),
        ("all.json", coco_file([np.ravel(SPOT).tolist()])),
        ("all.json", coco_file({"size": [40, 60], "counts": PACKED})),
        ("all.json", coco_file({"size": [40, 60], "counts": RUNS})),
    ],
)
def test_every_format_gives_the_same_map(read, name, content):
    found = read({name: content})
    assert list(found) == ["rust/a.png"] and (found["rust/a.png"] == TRUTH).all()
    assert read.listing.labels.lesions


def test_labelme_files_may_lie_beside_the_photos(read):
    found = read({"rust/b.json": labelme(("spot", SPOT))}, folder="photos")
    assert list(found) == ["rust/b.png"]


def test_ones_are_leaf_among_indexed_masks(read):
    assert share_of(read({"a.png": TRUTH, "b.png": TRUTH.clip(0, 1)})["rust/b.png"]) == 0


def test_a_busy_ground_leaves_the_outline_open(read):
    field = {"rust/b.png": np.random.default_rng(0).integers(256, size=PHOTO.shape, dtype=np.uint8)}
    found = read({"a.png": TRUTH == 2, "b.png": TRUTH == 2}, field)["rust/b.png"]
    assert (found == np.where(TRUTH == 2, 2, CLEAR)).all()
    with pytest.raises(LeaflabError, match="draw the leaves too"):
        read({"b.png": TRUTH == 2}, field, "others")


@pytest.mark.parametrize("drawn", [TRUTH, np.rot90(TRUTH).copy()])
def test_a_mask_follows_the_cameras_turn(read, drawn):
    exif, content = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PHOTO)).save(content, "JPEG", exif=exif)
    assert (read({"d.png": drawn}, {"rust/d.jpg": content.getvalue()})["rust/d.jpg"] == TRUTH).all()


def test_all_faulty_masks_are_refused_by_name(read):
    with pytest.raises(LeaflabError) as error:
        read({"a.png": TRUTH[::2, ::2], "b.png": PHOTO, "c.png": TRUTH > 0})
    for fault in ("a.png: is 30 × 20 pixels", "b.png: has 3 unknown colours", "c.png: marks much"):
        assert fault in str(error.value)


@pytest.mark.parametrize(
    ("masks", "cause"),
    [
        ({"a.json": labelme(("ruler", SPOT))}, "a.json: has the unknown label 'ruler'"),
        ({"a.json": labelme(("spot", SPOT[::2], ("shape_type", "rectangle")))}, "no area"),
        ({"a.json": labelme(("spot", SPOT), size=(10**6, 10**6))}, "a.json: is 1000000"),
        ({"a.json": labelme(("spot", [[0, 0], [1e9, 0], [5, 5]]))}, "far outside"),
        ({"a.json": b'{"shapes": ['}, "a.json is no whole"),
        ({"all.json": coco_file([])}, "a box without an outline"),
        ({"all.json": coco_file({"size": [40, 60], "counts": [5, 9999]})}, "damaged outline"),
        ({"all.json": coco_file({"size": [40, 60], "counts": [5, 9]})}, "damaged outline"),
        ({"a.png": b"text"}, "a.png: not a"),
        ({"a.png": TRUTH, "a_mask.png": TRUTH}, "already has the mask"),
        ({"a.png": 0 * TRUTH}, "no mask marks a lesion"),
        ({"z.png": TRUTH}, "such as z.png"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused(read, masks, cause):
    with pytest.raises(LeaflabError, match=cause):
        read(masks)


def test_namesakes_need_their_folders(read):
    with pytest.raises(LeaflabError, match="fits both"):
        read({"a.png": TRUTH}, {"healthy/a.png": PHOTO})
    assert list(read({"rust/a.png": TRUTH}, {"healthy/a.png": PHOTO}, "nested")) == ["rust/a.png"]


def test_edits_strays_and_a_lost_cache(read, tmp_path):
    read({"a.png": TRUTH, "z.png": TRUTH})
    assert [stray.path for stray in read.listing.left_out] == ["z.png"]
    assert (read({"a.png": TRUTH[::-1]})["rust/a.png"] == TRUTH[::-1]).all()
    for folder in (tmp_path / ".cache" / "lesions").glob("??"):
        shutil.rmtree(folder)
    assert (read({})["rust/a.png"] == TRUTH[::-1]).all()


def test_a_mask_is_carried_onto_a_crop_of_its_photo():
    photo, _, drawn = draw_leaf("blight", np.random.default_rng(1))
    whole = Image.fromarray(photo.clip(0, 255).astype(np.uint8))
    box = np.add(Image.fromarray(drawn).getbbox(), (2, -1, -2, 1)).tolist()
    crop = np.asarray(whole.resize((160, 100), box=box))
    expected = Image.fromarray(drawn).resize((256, 256), Image.Resampling.NEAREST, box)
    assert (cropped_alike(drawn, np.asarray(whole), crop) == expected).mean() > 0.98
    assert cropped_alike(drawn, np.asarray(whole), 255 - crop) is None


def test_the_demos_grades_follow_from_its_masks(tmp_path):
    listing, store = (
        read_demo([0, 0.2, 0.5], Workspace(tmp_path)),
        LesionStore.open(Workspace(tmp_path)),
    )
    grades = [
        grade_of_share(share_of(store.map(p, (128, 128))), [0, 0.2, 0.5]) for p in listing.photos
    ]
    assert grades == [photo.severity for photo in listing.photos] and set(grades) == {0, 1, 2, 3}
