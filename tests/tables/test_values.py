import datetime as dt
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grounding_meter_env.tables import values
from grounding_meter_env.tables.number_formats import shown_date, shown_number


@pytest.mark.parametrize("name", ["true_class", " True Class ", "TRUE-CLASS", "trueClass"])
def test_column_names_are_normalised(name):
    assert values.normalise(name) == "true_class"


@pytest.mark.parametrize(
    ("text", "number"),
    [("0,75", 0.75), ("75%", 0.75), ("7,1 %", 0.071), ("1,5E-07", 1.5e-7), ("−１", -1), (".5", 0.5)]
    + [(text, None) for text in ("", " ", "NA", "#N/A", "nan", "null", None, float("nan"))],
)
def test_numbers(text, number):
    assert values.as_decimal(text) == number


@pytest.mark.parametrize("text", ["inf", "1e999", "1,234.5", "0_1", "about 1", "#DIV/0!", True, []])
def test_what_is_no_number(text):
    with pytest.raises(ValueError, match="should"):
        values.as_decimal(text)


@settings(derandomize=True, deadline=None)
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_decimal_comma_loses_no_digit(number):
    assert values.as_decimal(repr(number).replace(".", ",")) == number


def test_booleans():
    assert {values.as_boolean(cell) for cell in ("TRUE", "yes", "1", "1,0", "WAHR", True)} == {True}
    assert {values.as_boolean(cell) for cell in ("False", "n", "0.0", 0, False)} == {False}
    assert values.as_boolean("") is None
    for cell in ("2", "maybe"):
        with pytest.raises(ValueError, match="true or false"):
            values.as_boolean(cell)


@pytest.mark.parametrize(
    ("cell", "texts"),
    [
        ('["a", "b, c"]', ("a", "b, c")),
        ("['a', \"it's\"]", ("a", "it's")),
        ("['a' 'b'\n \"it's ' 'c\"]", ("a", "b", "it's ' 'c")),
        ("[1.10, 7]", ("1.10", "7")),
        ("[1] Smith says so [2]", ("[1] Smith says so [2]",)),
        ("[]", ()),
        (["a", None, " "], ("a",)),
    ],
)
def test_lists(cell, texts):
    assert values.as_texts(cell) == texts


@pytest.mark.parametrize(
    "cell", ["['a', 1.10]", "['a' ... 'z']", '["a", "b"', "[“a”, “b”]", '[["a"]]', "[" * 5000]
)
def test_a_broken_list_is_not_taken_for_one_text(cell):
    with pytest.raises(ValueError, match=r"should be|nested"):
        values.as_texts(cell)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text()))
def test_a_list_reads_the_same_written_out(texts):
    expected = values.as_texts(texts)
    assert values.as_texts(json.dumps(texts)) == expected
    assert values.as_texts(list(expected)) == expected


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (7, "000", "007"),
        (1.1, "0.00", "1.10"),
        (1807.0, "General", "1807"),
        (0.1 + 0.2, "General", "0.3"),
        (0.125, "0%", "13%"),
        (3559, "#,##0", "3,559"),
        (2.5, "0.0#", "2.5"),
        (-5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "($5.00)"),
        (-5, "0.0", "-5.0"),
        (12, "#,##0.00\\ [$€-407]", "12.00 €"),
        (3, '0" kg"', "3 kg"),
        (0.5, "# ?/?", None),
        (5000, "0.00E+00", None),
        (5000, '#,##0,"k"', None),
    ],
)
def test_what_a_spreadsheet_shows_for_a_number(value, code, shown):
    assert shown_number(value, code) == shown


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("mm-dd-yy", "1829-07-02"),
        ("d mmmm yyyy", "2 July 1829"),
        ("[$-409]mmm\\ d\\,\\ yyyy;@", "Jul 2, 1829"),
        ("dd/mm/yyyy hh:mm", "02/07/1829 15:04"),
        ("h:mm AM/PM", "3:04 PM"),
        ("[h]:mm", None),
    ],
)
def test_what_a_spreadsheet_shows_for_a_date(code, shown):
    assert shown_date(dt.datetime(1829, 7, 2, 15, 4), code) == shown
