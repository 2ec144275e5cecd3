import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grounding_meter_env.protocols.solvability.grading import is_numeric, matches

QUESTION = "How many people test positive?"

RIGHT = {
    "5,832 mg": [
        *("5832", "5 832 milligrams", "5832mg.", "5.832 g", "5,832 mg (5.832 g)", "5.832e3 mg"),
        *("486 × 12 = 5832 mg", "5832 mg (486 x 12)", "Tariq takes 5,832 mg over 4 days"),
        *("5832 in total", "5,832 mg for the 4-day course", "5832 mg = 486 × 12"),
    ],
    "$39,200": ["39200 dollars", "$39,200.00", "USD 39,200", "$39.2k", "$39,200 per month"],
    "$1,500,000": ["$1.5 million"],
    "10.75 hours": ["645 minutes", "10 hours and 45 minutes", "10,75 h", "43/4 hours"],
    "16.5 mg/L": ["16.50 milligrams per litre", "0.0165 g/l", "16.5"],
    "10,275 mL/min": ["10.275 L/min"],
    "9 years": ["nine years", "108 months", "9 more years"],
    "1.5%": ["1.5 percent", "1.5 per cent", "+1.5%"],
    "23 percentage points": ["23 points", "23%"],
    "446 cakes": ["446", "at least 446 cakes", "446 units", "446 whole cakes at $30 each"],
    "264 people": ["264 positive tests"],
    "92 trout per hectare": ["92 trout/ha", "92 per hectare", "92 fish per hectare"],
    "-4 °C": ["−4 degrees Celsius"],
    "340 m²": ["340 m2", "340 m^2", "340 square metres"],
    "42": ["42 kg", "42.0"],
}
WRONG = {
    "5,832 mg": [
        *("5,833 mg", "583.2 mg", "58,320 mg", "15832 mg", "-5832 mg", "5832 g", "5832 mL"),
        *("5832 mg/kg", "5832 tablets", "5,800 mg", "5832.4 mg", "", "mg", "5832 or 6000 mg"),
        *("486, 5832, 12", "5832-6000 mg", "not 5832 mg", "more than 5,832 mg", "5832 ± 10 mg"),
        *("5832 mg (or 6000 mg)", "x = 100 mg, y = 5832 mg", "It is less than 5832 mg"),
    ],
    "$39,200": ["€39,200", "39,200 pesos", "$39.2"],
    "10.75 hours": ["10.75 days", "10 hours", "10 hours 75 minutes"],
    "16.5 mg/L": ["16.5 mg", "16.5 mg/dL"],
    "1.5%": ["15%", "0.015%"],
    "446 cakes": ["445 cakes", "446 kg"],
    "5 ohms": ["5 farads"],
    "42": ["4.2", "420", "42, 43", "R2D42"],
}


def pairs(table):
    return [(reference, answer) for reference, answers in table.items() for answer in answers]


@pytest.mark.parametrize(("reference", "answer"), pairs(RIGHT))
def test_right(reference, answer):
    assert is_numeric(reference)
    assert matches(answer, reference, QUESTION)


@pytest.mark.parametrize(("reference", "answer"), pairs(WRONG))
def test_wrong(reference, answer):
    assert not matches(answer, reference, QUESTION)


@pytest.mark.parametrize(
    "reference",
    [None, "Meningitis", "2024-03-05", "3 or 4", "Total = 100", "10 units, as costs are fixed"],
)
def test_prose_is_not_graded_as_a_number(reference):
    assert not is_numeric(reference)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 10**9), st.integers(-1, 1))
def test_a_cent_makes_the_difference(cents, off):
    assert matches(f"{(cents + off) / 100:.2f} dollars", f"${cents / 100:,.2f}") == (off == 0)


@settings(derandomize=True, deadline=None)
@given(st.text("0123456789,./-e$%() =mgh²", max_size=20))
def test_a_numeric_reference_is_its_own_right_answer(text):
    assert matches(text, text) if is_numeric(text) else isinstance(matches(text, "1"), bool)
