import shutil
from pathlib import Path

import pytest

from leaflab.core.errors import LeaflabError
from leaflab.core.files import digest_of
from leaflab.core.workspace import Workspace
from leaflab.sources.catalogue import describe, list_photos
from leaflab.sources.remote import Locator
from leaflab.sources.stage import FetchSettings

FARM = ["healthy/1.jpg", "rust/1/2.jpg", "rust/2/3.jpg", "scab/1/4.jpg"]


def fetch_settings(photos, dataset="own", mirror=None, crop=None, **labels):
    given = {"dataset": dataset, "photos": photos, "mirror": mirror, "crop": crop}
    return FetchSettings.parse({**given, "name": None, "labels": labels})


@pytest.fixture
def listed(tmp_path):
    def listed(photos, **options):
        settings = fetch_settings(photos, **options)
        listing = list_photos(settings, Locator.open(Workspace(tmp_path), settings.mirror))
        for photo in listing.photos:
            file = listing.locations[photo.source] / photo.path
            assert digest_of(file.read_bytes()) == photo.digest
        return listing

    return listed


def answers(listing, field="disease"):
    return {photo.path: getattr(photo, field) for photo in listing.photos}


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    ("second", "site"), [("south", "south"), ("b/north", "b/north"), ("b/rust", "b/rust")]
)
def test_a_second_folder_leaves_the_first_as_it_was(write, listed, second, site, zipped):
    write(FARM, "north")
    folder = write(["Healthy/1.jpg", "Healthy/2.jpg", "mildew/3.jpg"], second)
    if zipped:
        second = str(Path(shutil.make_archive(str(folder), "zip", folder.parent, folder.name)))
    before, after = listed("north"), listed(["north", second])
    assert after.photos[:4] == [p.model_copy(update={"site": "north"}) for p in before.photos]
    assert [(p.path, p.disease, p.site) for p in after.photos[5:]] == [
        (f"{site}/Healthy/2.jpg", "healthy", site),
        (f"{site}/mildew/3.jpg", "mildew", site),
    ]
    assert f"Sites: north (4), {site} (3)." in after.summary()


@pytest.mark.parametrize(
    "rows", ["1,a,\n2,b,\nsouth/1.jpg,c,\n", "1,a,north\n2,b,North\n1,c,south\n"]
)
def test_one_table_for_sites_whose_cameras_use_the_same_names(write, listed, rows):
    write(["x/1.jpg", "x/2.jpg"], "north")
    write(["1.jpg", "2.jpg"], "south")
    write({"labels.csv": "file,disease,site\n" + rows}, ".")
    listing = listed(["north", "south"], file="labels.csv")
    assert answers(listing) == {"x/1.jpg": "a", "x/2.jpg": "b", "south/1.jpg": "c"}
    assert list(answers(listing, "site").values()) == ["north", "north", "south"]


def test_a_table_goes_to_the_site_that_it_fits_best_or_else_stops(write, listed):
    write(["a/1.jpg", "b/3.jpg"], "north")
    write(["1.jpg", "2.jpg"], "south")
    write({"labels.csv": "file,disease\n1,b\n2,a\n"}, ".")
    assert list(answers(listed(["north", "south"], file="labels.csv")).values()) == list("abba")
    write(["b/2.jpg"], "north")
    with pytest.raises(LeaflabError, match="fit north and south alike"):
        listed(["north", "south"], file="labels.csv")


def test_each_site_has_its_own_layout_headings_and_plants(write, listed):
    write({"1.jpg": None, "2.jpg": None, "t.csv": "file,Rost,group\n1,a,1\n2,b,2\n"}, "north")
    write({"1.jpg": None, "t.csv": "file,disease,group\n1,b,1\n"}, "south")
    listing = listed(["north", "south"], columns={"disease": "Rost"})
    assert answers(listing, "leaf") == {"1.jpg": "1", "2.jpg": "2", "south/1.jpg": "south/1"}


@pytest.mark.parametrize(
    ("photos", "message"),
    [(["north", "north/rust"], "overlap"), (["north", "x", "y"], "x, .*y does not exist")],
)
def test_sites_that_cannot_be_used(write, listed, photos, message):
    write(FARM, "north")
    with pytest.raises(LeaflabError, match=message):
        listed(photos)


def test_the_crop_is_known_or_set(tmp_path):
    cases = [fetch_settings(None, "maize"), fetch_settings(["a", "b"], crop="fig")]
    found = [describe(settings, [], Workspace(tmp_path)) for settings in cases]
    assert [(dataset.name, dataset.crop) for dataset in found] == [("maize", "maize"), ("a", "fig")]


def test_corrections_change_only_the_photos_that_they_name(write, listed):
    write([*FARM, "healthy/5.jpg", "rust/1/6.jpg"], "north")
    write(["7.jpg", "8.jpg"], "new")
    renamed = digest_of(b"north/rust/2/3.jpg")
    rows = ["1.jpg,Rust.,,,", f"old name.jpg,healthy,,,id-{renamed}", "4.jpg,,,yes,"]
    rows += ["6.jpg,,2,,", "new/7.jpg,mildew,1,,", "gone.jpg,rust,,,"]
    write({"corrections.csv": "\n".join(["path,disease,severity,exclude,id", *rows])}, ".")
    listing = listed(["north", "new"])
    assert [(p.disease, p.severity) for p in listing.photos] == [
        *(("rust", None), ("healthy", 0), ("rust", 1), ("rust", 2), ("healthy", 0), ("mildew", 1))
    ]
    assert listing.labels.classes == ("healthy", "mildew", "rust")
    assert [file.path for file in listing.left_out] == ["new/8.jpg", "scab/1/4.jpg"]
    assert listing.notes[-1] == (
        "corrections.csv: 3 photos relabelled, 1 newly labelled, 1 excluded. "
        "New classes: mildew. Rows that fit no photo: gone.jpg."
    )


def test_corrections_alone_can_label_a_folder(write, listed):
    write(["1.jpg", "2.jpg", "3.jpg"], "new")
    with pytest.raises(LeaflabError, match="leaflab review"):
        listed("new")
    write({"corrections.csv": "path,disease,severity\n1,fine,\n2,rust,1\n"}, ".")
    listing = listed("new", healthy="fine")
    assert answers(listing, "severity") == {"1.jpg": 0, "2.jpg": 1}
    assert (listing.labels.healthy, listing.labels.grades) == (("fine",), ("0", "1"))


def test_corrections_lie_over_a_built_in_data_set(write, listed):
    names = ["Tomato___Leaf_Mold/1.jpg", "Tomato___healthy/2.jpg", "Tomato___healthy/3.jpg"]
    write(names, "mirror/plantvillage/raw/color")
    write({"corrections.csv": "path,disease\n2.jpg,leaf mold\n"}, ".")
    listing = listed(None, dataset="tomato", mirror="mirror")
    assert [photo.disease for photo in listing.photos].count("Tomato___Leaf_Mold") == 2


def test_a_correction_to_an_unknown_grade_is_refused(write, listed):
    write(FARM, "north")
    write({"corrections.csv": "path,disease,severity\n2,,7\n3,,bad\n"}, ".")
    with pytest.raises(LeaflabError, match=r"'7' \(2\), 'bad' \(3\) is none of the grades 0, 1, 2"):
        listed("north")


@pytest.mark.parametrize(("label", "found"), [('"rust","2"', [("rust", 2, "plot 4")]), (",", [])])
def test_a_phone_notebook_gives_only_what_the_scout_confirmed(write, listed, label, found):
    write(FARM, "north")
    table = (
        "\ufefffile,disease,severity,site,guess,guess_status,guess_confidence,guess_severity\r\n"
    )
    table += f'"photos/a.jpg",{label},"plot 4","scab","ok",1,"0"\r\n'
    folder = write({"notebook.csv": table, "photos/a.jpg": None}, "notebook")
    listing = listed(["north", shutil.make_archive(str(folder), "zip", folder)])
    assert [(p.disease, p.severity, p.site) for p in listing.photos[4:]] == found
    assert len(listing.unlabelled) == 1 - len(found)
