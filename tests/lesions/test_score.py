import subprocess
import sys
from datetime import date, datetime

import openpyxl
import pytest
from scipy import stats

from leaflab.cli import main
from leaflab.core.errors import LeaflabError
from leaflab.inference.prediction import Prediction
from leaflab.inference.predictor import Predictor
from leaflab.trials.dates import read_dates
from leaflab.trials.formulas import Tally, grade_values, progress, students_t


def test_the_worked_example_of_the_docs(make_model):
    tally = Tally(Predictor(make_model()).info)
    for share, grade in ((0, "0"), (0.08, "1"), (0.12, "2"), (0.15, "2"), (0.2, "2")):
        disease = "rust" if share else "healthy"
        tally.add(Prediction("ok", disease=disease, severity=grade, lesion_share=share))
    tally.add(Prediction("unknown", disease="rust", severity="3", lesion_share=0.9))
    found = tally.figures()
    assert (found["leaves"], found["declined"], found["incidence"]) == (5, 1, 0.8)
    shares = [found[name] for name in ("mean_share", "share_low", "share_high")]
    assert shares == pytest.approx([0.11, 0.0163, 0.2037], abs=1e-4)
    assert found["disease_index"] == pytest.approx(46.67, abs=0.01)

    seasons = [
        {"leaves": n, "mean_share": s} for n, s in ((5, 0.02), (0, None), (5, 0.11), (5, 0.2))
    ]
    assert progress([0, 3, 7, 21], seasons) == pytest.approx(
        {"dates": 3, "days": 21, "audpc_share": 262.5}
    )


@pytest.mark.parametrize("freedom", [1, 2, 4, 30, 5000])
def test_t_is_scipys(freedom):
    assert students_t(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-4)


def test_numbered_grades_keep_their_numbers():
    assert list(grade_values(["0", "1", "3", "9"]).values()) == [0, 1, 3, 9]
    assert list(grade_values(["none", "mild", "bad"]).values()) == [0, 1, 2]


@pytest.mark.parametrize(
    "text",
    [
        *("2026-05-31", "2026/5/31", "20260531", "2026-05-31 00:00:00", "2026年5月31日"),
        *("46173", "31.05.2026", "5/31/26", "31-May-26", "May 31, 2026", "2026-05-31T09:30:00Z"),
    ],
)
def test_spellings_of_a_date(text):
    assert read_dates({text: "row 2"}) == {text: date(2026, 5, 31)}


def test_another_row_settles_day_and_month_or_nothing_does():
    assert read_dates({"01/02/2026": "", "13/02/2026": ""})["01/02/2026"] == date(2026, 2, 1)
    for texts, cause in (
        (["01/02/2026"], "day or month"),
        (["13/02/2026", "02/14/2026"], "day or month"),
        (["2026-02-30"], "no date"),
        (["7", "2026-02-03"], "number of days"),
    ):
        with pytest.raises(LeaflabError, match=f"row 2.*{cause}"):
            read_dates(dict.fromkeys(texts, "row 2"))


@pytest.fixture
def score(tmp_path, make_model, draw_leaf):
    def run(photos, table=None, lesions=True):
        for name, share in photos.items():
            (file := tmp_path / "trial" / name).parent.mkdir(parents=True, exist_ok=True)
            (draw_leaf(share) if isinstance(share, int | float) else share).save(file)
        words = ["score", make_model(lesions), tmp_path / "trial", "--output", tmp_path / "t.xlsx"]
        if table:
            (tmp_path / "plots.csv").write_text(table)
            words += ["--plots", tmp_path / "plots.csv"]
        main(list(map(str, words)))
        sheets = {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(words[4])}
        return {
            title: [dict(zip(headings, row, strict=True)) for row in rows]
            for title, (headings, *rows) in sheets.items()
        }

    return run


@pytest.mark.parametrize(
    "folder", ["2026-05-{day}/{plot}", "{plot}/202605{day}", "{plot}_2026-05-{day}"]
)
def test_plots_and_dates_from_folders(score, draw_sheet, folder):
    leaves = {
        ("P10", "01"): 0,
        ("P10", "11"): 0.2,
        ("P2", "01"): draw_sheet([0, 0.1]),
        ("P2", "11"): 0.35,
    }
    book = score({f"{folder.format(plot=p, day=d)}/a.png": v for (p, d), v in leaves.items()})
    assert len(book["Leaves"]) == 5
    first = book["Plots"][0]
    assert [first[name] for name in ("plot", "date", "leaves", "incidence")] == [
        "P2",
        datetime(2026, 5, 1),
        2,
        0.5,
    ]
    areas = {row["plot"]: row["audpc_share"] for row in book["Progress"]}
    assert areas == pytest.approx({"P2": 200, "P10": 100}, abs=4)


def test_a_table_keeps_blocks_apart_and_accounts_for_every_photo(score, capsys):
    table = "File;Plot;Block\na;1;I\nb.png;1;II\nmore;1;II\nlost.png;1;I\n"
    book = score({"a.png": 0.3, "b.png": 0, "more/c.png": 0.05, "stray.png": 0}, table)
    found = [(row["block"], row["leaves"], row["declined"]) for row in book["Plots"]]
    assert found == [("I", 1, 1), ("II", 2, 0)] and "Progress" not in book
    assert [row["scored"] for row in book["Leaves"]] == [True, True, True, False, False]
    printed = capsys.readouterr().out
    assert "stray.png" in printed and "lost.png" in printed


def test_a_table_of_plots_alone_describes_the_folders(score):
    book = score({"day 0/A/a.png": 0, "day 7/A/a.png": 0.2}, "plot,variety\nA,Catuai\n")
    assert [(row["genotype"], row["day"]) for row in book["Plots"]] == [
        ("Catuai", 0),
        ("Catuai", 7),
    ]


def test_without_lesions_it_works_from_grades(score):
    book = score({"a.png": 0, "b.png": 0.3}, "file,plot,dai\na.png,A,0\nb.png,A,6\n", lesions=False)
    assert [row["disease_index"] for row in book["Plots"]] == pytest.approx([0, 100 / 3])
    assert book["Progress"][0]["audpc_index"] == pytest.approx(100)
    assert "mean_share" not in book["Plots"][0]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("file,plot\na.png,1\n", "fits x/a.png, y/a.png"),
        ("file,plot\nx/a.png,1\nx,2\n", "row 3 gives x/a.png a second plot"),
        ("file,plot\nx/a.png,\n", "row 2 lacks its plot"),
        ("file,plot,date\nx,1,2026-05-01\ny,1,\n", "none for plots.csv, row 3"),
        ("file,plot\nz.png,1\n", "names none of the photos"),
    ],
)
def test_an_unclear_table_is_refused(score, tmp_path, table, cause):
    with pytest.raises(SystemExit, match=cause):
        score({"x/a.png": 0, "y/a.png": 0}, table)
    assert not (tmp_path / "t.xlsx").exists()


def test_names_stay_text_and_a_users_workbook_stays(score, tmp_path):
    assert score({"=1+1\x07/a.png": 0})["Plots"][0]["plot"] == "=1+1\ufffd"
    assert openpyxl.load_workbook(tmp_path / "t.xlsx")["Plots"]["A2"].data_type == "s"
    (tmp_path / "t.xlsx").write_text("my notes")
    with pytest.raises(SystemExit, match="already there"):
        score({})
    assert (tmp_path / "t.xlsx").read_text() == "my notes"


def test_scoring_needs_no_training_library():
    code = "import sys, leaflab.commands.score; print(*{'torch', 'pydantic'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
