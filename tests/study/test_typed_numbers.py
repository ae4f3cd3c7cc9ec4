import pytest

import blr_core as blr
from blr_core.study.typed_numbers import entries_text, number_text, read_entries, read_number


@pytest.mark.parametrize(
    ("text", "mark", "value"),
    [
        ("0,5", ".", 0.5),
        (" −1,25 ", None, -1.25),
        ("1,234", ".", 1234),
        ("1,234", ",", 1.234),
        ("1.234", ",", 1.234),
        ("1.234,5", ".", 1234.5),
        ("$1 200", ".", 1200),
        ("1e-3", ",", 0.001),
        ("  ", ".", None),
    ],
)
def test_numbers_as_people_type_them(text, mark, value):
    assert read_number(text, mark) == value


@pytest.mark.parametrize("text", ["two", "nan", "inf", "1e999", "1,2,3", "-"])
def test_what_is_no_number_is_refused(text):
    with pytest.raises(blr.InputError, match="not a number"):
        read_number(text)


def test_what_a_box_shows_reads_back_exactly():
    for value in (0.1 + 0.2, 1e-17, 1234.0, 7.125, -1e22):
        assert read_number(number_text(value), ",") == value
    matrix = [[1 / 3, 0.5], [0.5, 2e-9]]
    assert read_entries(entries_text(matrix), "precision").tolist() == matrix
