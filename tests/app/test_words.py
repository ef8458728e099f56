import pytest

from leaflab.app.words import read_words
from leaflab.core.errors import LeaflabError
from tests.app.spots import HEALTHY, INFO, RUST


def read(tmp_path, text):
    (tmp_path / "words.csv").write_text(text, "utf-8-sig")
    return read_words(tmp_path / "words.csv", INFO)


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    text = 'Class;Name;Advice;Language\r\nleaf rust ;Ferrugem;"Avise; já";pt_BR\r\n'
    assert read(tmp_path, f"{text};;;\r\n{HEALTHY};Fine;;\r\n") == {
        "pt-br": {RUST: {"name": "Ferrugem", "advice": "Avise; já"}},
        "": {HEALTHY: {"name": "Fine"}},
    }


def test_every_faulty_row_is_named(tmp_path):
    with pytest.raises(LeaflabError) as refusal:
        read(tmp_path, f"class,name,language\nrost,A,\n{RUST},B,Swahili\n{RUST},C,\n{RUST},D,\n")
    *faults, choices = str(refusal.value).splitlines()
    assert [fault.partition(":")[0] for fault in faults] == [f"words.csv, row {n}" for n in "235"]
    assert RUST in choices


def test_a_table_without_words_is_refused(tmp_path):
    with pytest.raises(LeaflabError, match="'name' or 'advice'"):
        read(tmp_path, f"class,title\n{RUST},Rust\n")
