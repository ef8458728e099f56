import json

import pytest

from leaflab.core.errors import LeaflabError

PHOTOS = dict.fromkeys(["images/leaf 1.jpg", "images/2.jpg", "images/3.jpg"])
EXPECTED = {"images/leaf 1.jpg": "rust", "images/2.jpg": "leaf spot"}
NUMBERED = "image_id,label\nleaf 1.jpg,1\n2.jpg,0\n"


def diseases(listing):
    return {photo.path: photo.disease for photo in listing.photos}


def task(image, *choices, **more):
    result = {"from_name": "my choice", "type": "choices", "value": {"choices": list(choices)}}
    return {"data": {"image": image}, "annotations": [{"result": [result], **more}]}


def addressed(first, second):
    return {"export.csv": f"id,image,choice\n7,{first},rust\n8,{second},leaf spot\n"}


LABEL_STUDIO = [
    task("/data/upload/1/0a1b2c3d-leaf_1.jpg", "rust"),
    task("/data/local-files/?d=photos/images/2.jpg", "leaf spot"),
    task("3.jpg", "rust", was_cancelled=True) | {"predictions": task("", "rust")["annotations"]},
]
COCO = {
    "images": [{"id": n, "file_name": name} for n, name in enumerate(PHOTOS)],
    "categories": [{"id": 5, "name": "rust"}, {"id": 6, "name": "leaf spot"}],
    "annotations": [{"image_id": n // 2, "category_id": 5 + n // 2} for n in range(3)],
}
CVAT = """<annotations><meta/><image name="images/leaf 1.jpg"><tag label="rust"/></image>
<image name="2.jpg"><box label="leaf spot"/></image><image name="3.jpg"/></annotations>"""
LIST = "images/leaf 1.jpg 1\nimages/2.jpg 0\n"
EXPORTS = {
    "one column a class": {"train.csv": "image_id,rust,leaf spot\nleaf 1,1,0\n2,0,1\n3,0,0\n"},
    "Roboflow": {
        "_classes.csv": "filename, Unlabeled, leaf spot, rust\n"
        "leaf 1.jpg, 0, 0, 1\n2.jpg, 0, 1, 0\n3.jpg, 1, 0, 0"
    },
    "crosses": {"sheet.csv": "photo;notes;rust;leaf spot\nleaf 1;wet;x;\n2;;;X\n"},
    "Kaggle": {
        "train.csv": NUMBERED,
        "test.csv": "image_id\n3.jpg\n",
        "sample_submission.csv": "image_id,label\n3.jpg,0\n",
        "map.json": '{"0": "leaf spot", "1": "rust"}',
    },
    "names first": {"train.csv": NUMBERED, "map.json": '{"leaf spot": 0, "rust": 1}'},
    "id column": {"train.csv": "id,target\nleaf 1,rust\n2,leaf spot\n"},
    "other heading": {"t.csv": "id,Bild,label\n3,leaf 1.jpg,rust\n4,2.jpg,leaf spot\n"},
    "uploads": addressed("/data/upload/1/0a1b2c3d-leaf_1.jpg", "/data/upload/1/ffffffff-2.jpg"),
    "local files": addressed("/data/local-files/?d=x/leaf%201.jpg", "/data/local-files/?d=2.jpg"),
    "addresses": addressed("https://a.example/x/leaf%201.jpg?sig=a/b", "s3://bucket/images/2.jpg"),
    "Label Studio": {"export.json": json.dumps(LABEL_STUDIO)},
    "JSON-MIN": {"x.json": json.dumps([{"image": p, "choice": d} for p, d in EXPECTED.items()])},
    "JSON map": {"labels.json": json.dumps(EXPECTED)},
    "JSON lines": {
        "metadata.jsonl": "\n".join(
            json.dumps({"file_name": p, "label": d}) for p, d in EXPECTED.items()
        )
    },
    "COCO": {"annotations/instances.json": json.dumps(COCO)},
    "CVAT": {"annotations.xml": CVAT},
    "CVAT list": {"default.txt": "leaf 1 1\n2 0\n", "synsets.txt": "leaf spot\nrust\n"},
    "Paddle": {"train_list.txt": LIST, "label_list.txt": "0 leaf spot\n1 rust\n"},
    "list of names": {"list.txt": "images/leaf 1.jpg rust\nimages/2.jpg leaf spot\nimages/3.jpg"},
    "tabs": {"list.txt": "images/leaf 1.jpg\trust\nimages/2.jpg\tleaf spot\n"},
    "no headings": {"list.csv": "leaf 1,rust\n2,leaf spot\n"},
    "label first": {"list.csv": "rust;leaf 1.jpg\nleaf spot;2.jpg\n"},
}


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_is_read_as_it_comes(read, export, named):
    files = EXPORTS[export] | {"README.txt": 'An export, "as is".\n', "settings.json": "[1]"}
    listing = read(PHOTOS | files, file=next(iter(files)) if named else None)
    assert diseases(listing) == EXPECTED
    assert listing.labels.classes == ("leaf spot", "rust")
    assert [photo.path for photo in listing.unlabelled] == ["images/3.jpg"]


@pytest.mark.parametrize("file", [None, "_classes.csv"])
def test_a_table_in_each_part(read, file):
    files = {}
    for part, marks in {"train": "1,0", "valid": "0,1", "test": "0,1"}.items():
        table = f"filename,disease,healthy\n1.jpg,{marks}\n"
        files |= {f"{part}/1.jpg": None, f"{part}/_classes.csv": table}
    found = [(photo.given_split, photo.disease) for photo in read(files, file=file).photos]
    assert found == [("test", "healthy"), ("train", "disease"), ("val", "healthy")]


def test_lists_that_are_named_after_parts_give_them(read):
    listing = read(PHOTOS | {"train_list.txt": LIST, "val_list.txt": "images/3.jpg 0\n"})
    assert [photo.given_split for photo in listing.photos] == ["train", "val", "train"]


@pytest.mark.parametrize(
    ("table", "pair"),
    [
        ("file,rust,scab\n1,1,0\n2,0,1\n3,1,1\n4,1,1\n", "rust + scab"),
        ("file,labels\n1,rust\n2,scab\n3,rust scab\n4,scab rust\n", "rust scab"),
        (
            'file,choice\n1,rust\n2,scab\n3,"{""choices"":[""scab"",""rust""]}"\n4,scab + rust',
            "rust + scab",
        ),
    ],
)
def test_two_diseases_count_as_a_class_of_their_own(read, table, pair):
    listing = read([f"{number}.jpg" for number in range(1, 5)], table)
    assert [photo.disease for photo in listing.photos] == ["rust", "scab", pair, pair]
    assert f"the pair counts as its own class: {pair}." in listing.summary()


def test_a_slip_in_a_class_s_column_does_not_lose_the_class(read):
    files = [f"{number}.jpg" for number in range(1, 5)]
    table = "file,a,b,c,notes\n1,1.0,0,0,wet\n2,0,１,0\n3,0,0,1\n4,0,0,1\nTotal,1,1,2\n"
    assert [photo.disease for photo in read(files, table).photos] == list("abcc")
    with pytest.raises(LeaflabError, match="row 5: c is 'l'"):
        read(files, table.replace("4,0,0,1", "4,0,0,l"))


def test_flags_beside_a_label_are_no_classes(read):
    assert read(["1.jpg", "2.jpg"], "file,label,wet\n1,0,0\n2,1,0\n").labels.classes == ("0", "1")
    with pytest.raises(LeaflabError, match=r"set labels\.columns\.disease"):
        read([], "file,Krankheit,nass,alt\n1,Rost,1,1\n2,Schorf,0,1\n")


def test_numbered_folders_get_their_names_and_two_maps_stop(read):
    files = {"1/a.jpg": None, "2/b.jpg": None, "cat_to_name.json": '{"1": "rust", "2": "scab"}'}
    assert read(files).labels.classes == ("rust", "scab")
    files["german.json"] = '{"1": "Rost", "2": "Schorf"}'
    with pytest.raises(LeaflabError, match=r"set labels\.names .*cat_to_name.*german"):
        read(files)
    assert read(files, names="german.json").labels.classes == ("Rost", "Schorf")


def test_a_damaged_export_is_named(read):
    with pytest.raises(LeaflabError, match=r"export\.json is cut off"):
        read(PHOTOS | {"export.json": json.dumps(LABEL_STUDIO)[:-9]})
