import pytest

from leaflab.core.errors import LeaflabError


@pytest.fixture
def grade(read):
    """Read one healthy photo and a diseased one for each further value."""

    def grade(healthy, *diseased, **severity):
        rows = [("healthy", healthy), *(("rust", value) for value in diseased)]
        table = "".join(f"{n};{disease};{value}\n" for n, (disease, value) in enumerate(rows))
        files = [f"{n}.jpg" for n in range(len(rows))]
        listing = read(files, "file;disease;severity\n" + table, severity=severity)
        return listing.labels.severity, [photo.severity for photo in listing.photos]

    return grade


@pytest.mark.parametrize(
    ("values", "settings", "names", "grades"),
    [
        (("0", "2", "1.0", "", "NA"), {}, "0 1 2", [0, 2, 1, None, None]),
        (("", "1", "2"), {}, "0 1 2", [0, 1, 2]),
        (("1", "2", "3"), {}, "1 2 3", [0, 1, 2]),
        (("0", "II", "I"), {}, "0 1 2", [0, 2, 1]),
        (("0级", "Grade_1"), {}, "0 1", [0, 1]),
        (("", "grade 3"), {}, "0 3", [0, 1]),
        (("grade 0", "grade 2", "2"), {"unit": "percent"}, "0 1 2 3", [0, 2, 1]),
        (("none", "high"), {"order": ["low", "high"]}, "none low high", [0, 2]),
        (("0", "10", "3"), {"unit": "grade"}, "0 3 10", [0, 2, 1]),
        (("", "High", "low"), {"order": ["low", "high"]}, "none low high", [0, 2, 1]),
        (("None", "mild"), {"order": ["None", "mild"]}, "None mild", [0, 1]),
        (("0", "20%", "20.1 %", "50%", "100%"), {}, "0 1 2 3", [0, 1, 2, 2, 3]),
        (("0", "0.2", "20"), {"unit": "percent"}, "0 1 2 3", [0, 1, 1]),
        (("0", "0,2", "0.51", "1"), {"unit": "fraction"}, "0 1 2 3", [0, 1, 3, 3]),
        (("0", "7", "8"), {"unit": "percent", "limits": [0.001, 0.07]}, "0 1 2", [0, 1, 2]),
    ],
)
def test_severity_that_is_declared_or_beyond_doubt(grade, values, settings, names, grades):
    scale, found = grade(*values, **settings)
    assert (scale.grades, found) == (tuple(names.split()), grades)


def test_the_unit_and_limits_are_kept_for_the_model(grade):
    scale, _ = grade("0%", "30%")
    assert (scale.unit, scale.limits) == ("percent", (0, 0.2, 0.5))


@pytest.mark.parametrize(
    ("values", "settings", "message"),
    [
        (("0", "0.2"), {}, "row 3: severity '0.2' could be a grade or a share"),
        (("0", "20"), {}, "could be a grade or a share"),
        (("0", "1", "3", "5"), {}, "could be a grade or a share"),
        (("", "high", "low", "medium"), {}, r"labels\.severity\.order"),
        (("0", "20%", "0.2"), {}, "lacks the %"),
        (("0", "20"), {"unit": "fraction"}, "not a number from 0 to 1"),
        (("0", "-5"), {"unit": "percent"}, "not a number from 0 to 100"),
        (("0", "20%"), {"unit": "fraction"}, "is a percentage"),
        (("", "hihg"), {"order": ["low", "high"]}, "row 3: severity 'hihg' is not in"),
        (("1", "0", "2"), {}, "row 2: a 'healthy' leaf can't have severity '1'"),
        (("1", "1", "2"), {}, "can't have severity '1'"),
        (("high", "high"), {"order": ["low", "high"]}, "can't have severity 'high'"),
        (("", ""), {"unit": "percent"}, "no photo has a severity"),
        (("0", "1"), {"limits": [0.5, 0.2]}, "must be rising"),
    ],
)
def test_severity_is_never_guessed(grade, values, settings, message):
    with pytest.raises(LeaflabError, match=message):
        grade(*values, **settings)


def test_a_lowest_grade_that_only_diseased_leaves_could_have_is_not_for_healthy_ones(grade):
    scale, found = grade("", "high", order=["low", "high"])
    assert (scale.grades, found) == (("none", "low", "high"), [0, 2])


def test_severity_folders(read):
    listing = read(["healthy/1.jpg", "rust/1/2.jpg", "rust/2/3.jpg", "rust/4.jpg"])
    assert [photo.severity for photo in listing.photos] == [0, 1, 2, None]
