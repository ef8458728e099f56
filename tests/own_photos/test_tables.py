import openpyxl
import pytest

from leaflab.core.errors import LeaflabError

FILES = ["x/a 1.jpg", "x/b.JPG", "y/c.png"]
CLEAN = "file,disease\nx/a 1.jpg,NA\nx/b.JPG,None\ny/c.png,01\n"
EXPECTED = {"x/a 1.jpg": "NA", "x/b.JPG": "None", "y/c.png": "01"}


def diseases(listing):
    return {photo.path: photo.disease for photo in listing.photos}


@pytest.mark.parametrize(
    "table",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Survey, 2024\n\n" + CLEAN.replace("\n", "\n,\n"),
        CLEAN.replace(",", "\u00a0, ").replace("\n", " ,,\n"),
        CLEAN.replace("file,disease", "File_Name,LABEL").replace("b.JPG", "B.jpg"),
        CLEAN.replace("x/", ".\\x\\").replace("y/", "C:\\Users\\me\\photos\\y\\"),
        CLEAN.replace("x/", "").replace(".png", ""),
        CLEAN + CLEAN,
    ],
)
def test_tables_as_spreadsheets_save_them(read, table):
    listing = read(FILES, table)
    assert diseases(listing) == EXPECTED
    assert not listing.left_out


def test_what_does_not_match_is_listed_and_never_guessed(read):
    files = [*FILES, "x/twin.jpg", "y/twin.jpg", "x/rowless.jpg", "x/torn.jpg", "x/blank.jpg"]
    table = CLEAN + "twin.jpg,NA\ny/b.JPG,NA\ntorn.jpg,NA\ntorn.jpg,01\nblank.jpg,\n"
    listing = read(files, table)
    assert diseases(listing) == EXPECTED
    assert {file.path: file.reason for file in listing.left_out} == {
        "x/twin.jpg": "labels.csv, row 5: 'twin.jpg' fits 2 photos; add its folder",
        "y/twin.jpg": "labels.csv, row 5: 'twin.jpg' fits 2 photos; add its folder",
        "y/b.JPG": "labels.csv, row 6 names no photo",
        "x/torn.jpg": "labels.csv, row 7 and labels.csv, row 8 disagree about it",
        "x/blank.jpg": "labels.csv, row 9 gives no disease",
        "x/rowless.jpg": "no row in labels.csv",
    }


def test_optional_columns_in_any_language(read):
    table = "Bild;Krankheit;Blatt;split;Freiland\n"
    table += "a 1;Rost;P1;Training;yes\nb;Rost ;p1;;0\nc;gesund;;TEST;"
    columns = {"file": "Bild", "disease": "Krankheit", "group": "Blatt", "field": "Freiland"}
    listing = read(FILES, table, columns=columns)
    found = [(photo.leaf, photo.given_split, photo.field) for photo in listing.photos]
    assert found == [("p1", "train", True), ("p1", None, False), (None, "test", False)]
    assert listing.labels.healthy == ("gesund",)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file,病\nb,x\n", "the headings are: file, 病; set labels.columns.disease"),
        ("file,disease\nb,锈病\n".encode("gbk"), r"labels\.csv, row 2: not UTF-8"),
        ("file,disease\nb,Pepper, bell\n", "row 2: more cells than headings"),
        ('file,disease\nb,"rust\nc,spot\n', "row 2: check its quotes"),
        ("file,disease,Disease\nb,x,y\n", "two columns are headed"),
        ("file,disease,split\nb,x,tarin\n", "row 2: split is 'tarin'"),
        ("file,disease,field\nb,x,north\n", "row 2: field is 'north'"),
        ("file,disease,split\nb,x,tarin\nc,y,tset\n", "'tarin'.*row 3: split is 'tset'"),
        ("file,disease\nb,x,y\nc,x\nc,x,y\n", "row 2, 4: more cells"),
        ("file,disease,grade\nb,x,bad\nc,y,worse\n", r"'bad'.*'worse' \(labels.csv, row 3"),
        ("b.JPG,x,1\nc.png,y,2\n", "add a row of headings"),
        ("file,disease\nq,x\n", "1 of the 1 rows of labels.csv name no photo: q"),
        ("file,disease\nb,#N/A\n", "row 2: disease holds the formula error"),
        ("file,disease\n", "no rows"),
        ("", "no column"),
    ],
)
def test_a_faulty_table_names_the_file_row_and_cause(read, table, message):
    with pytest.raises(LeaflabError, match=message):
        read(FILES, table)


def test_a_workbook_reads_as_it_is_shown(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("2024")
    for row in (
        ["file", "disease", "severity"],
        ["a 1", 1, 0.2],
        ["b", None, 0.21],
        ["c", "NA", 0],
    ):
        sheet.append(row)
    sheet.merge_cells("B2:B3")
    sheet["B2"].number_format = "00"
    for cell in sheet["C"]:
        cell.number_format = "0%"
    book.save(tmp_path / "labels.xlsx")
    for _ in ("parsed", "remembered"):
        photos = read(FILES, file="labels.xlsx").photos
        assert [(p.disease, p.severity) for p in photos] == [("01", 1), ("01", 2), ("NA", 0)]

    book.copy_worksheet(sheet)["B4"] = "spot"
    book.save(tmp_path / "labels.xlsx")
    with pytest.raises(LeaflabError, match=r"set labels\.sheet to one of: 2024, 2024 Copy"):
        read(FILES, file="labels.xlsx")
    assert read(FILES, file="labels.xlsx", sheet="2024 copy").labels.classes == ("01", "spot")


def test_a_lone_table_beside_unsorted_photos_needs_no_setting(read, tmp_path):
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/sheet.csv").write_text("image,label\n1,a\n2,b\n")
    assert diseases(read(["images/1.jpg", "images/2.jpg"])) == {
        "images/1.jpg": "a",
        "images/2.jpg": "b",
    }


def test_part_folders_count_where_the_table_gives_no_part(read):
    table = "file,disease,split\n1,a,\n2,b,val\n"
    photos = read(["test/1.jpg", "train/2.jpg"], table).photos
    assert [photo.given_split for photo in photos] == ["test", "val"]


def test_table_settings_without_a_table_are_refused(read):
    with pytest.raises(LeaflabError, match=r"labels\.columns\.group is set"):
        read(FILES, columns={"group": "plant"})


def test_a_sheet_of_other_photos_is_refused_and_never_listed_whole(read):
    table = CLEAN + "".join(f"other{number}.jpg,NA\n" for number in range(5000))
    with pytest.raises(LeaflabError, match=r"5,000 of the 5,003 rows.*labels\.max_unmatched"):
        read(FILES, table)
    listing = read(FILES, table, max_unmatched=1)
    assert diseases(listing) == EXPECTED
    assert len(listing.left_out) == 101 and listing.left_out[-1].path == "4,900 more rows"


def test_a_class_of_raw_files_in_a_table_is_a_class_with_no_photos(read):
    listing = read(["1.jpg", "1.NEF", "2.jpg", "3.NEF"], "file,disease\n1,a\n2,b\n3,c\n")
    assert diseases(listing) == {"1.jpg": "a", "2.jpg": "b"}
    assert listing.labels.classes == ("a", "b", "c")


def test_folders_and_a_table_that_disagree_stop_with_the_choice(read):
    files = dict.fromkeys(["north/1.jpg", "north/2.jpg", "south/3.jpg", "south/4.jpg"])
    files["sheet.csv"] = "file,disease\n1,a\n2,b\n3,a\n4,b\n"
    with pytest.raises(LeaflabError, match=r"labels\.file to sheet\.csv, or labels\.folders"):
        read(files)
    assert read(files, file="sheet.csv").labels.classes == ("a", "b")
    assert read(files, folders="disease").labels.classes == ("north", "south")
    files["sheet.csv"] = "file,disease\n1,0\n2,0\n3,1\n4,1\n"
    assert read(files).labels.classes == ("north", "south")


def test_two_tables_that_disagree_stop_with_the_choice(read):
    tables = {"v1.csv": "file,disease\n1,a\n2,b\n", "v2.csv": "file,disease\n1,b\n2,b\n"}
    with pytest.raises(LeaflabError, match=r"v1\.csv and .*v2\.csv disagree"):
        read({"1.jpg": None, "2.jpg": None, **tables})


def test_a_model_s_answers_are_never_labels(read):
    answers = "path,status,disease,confidence\n1.jpg,ok,a,0.9\n2.jpg,ok,b,0.8\n"
    with pytest.raises(LeaflabError, match="holds a model's answers"):
        read({"1.jpg": None, "2.jpg": None, "answers.csv": answers})


def test_a_table_that_is_found_unasked_says_what_it_lacks(read):
    with pytest.raises(LeaflabError, match=r"sheet\.csv: no column is headed 'disease'"):
        read({"1.jpg": None, "sheet.csv": "file,Krankheit\n1.jpg,Rost\n"})


def test_a_workbook_whose_cache_file_is_cut_off_is_read_again(read, tmp_path):
    book = openpyxl.Workbook()
    for line in CLEAN.splitlines():
        book.active.append(line.split(","))
    book.save(tmp_path / "labels.xlsx")
    read(FILES, file="labels.xlsx")
    (memo,) = tmp_path.glob(".cache/workbooks/*")
    memo.write_bytes(memo.read_bytes()[:9])
    assert diseases(read(FILES, file="labels.xlsx")) == EXPECTED
