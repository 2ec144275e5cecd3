import pytest

from grounding_meter_env import compare
from grounding_meter_env.errors import InputError
from grounding_meter_env.summaries.comparison import compare_summaries
from grounding_meter_env.summaries.gate import gate
from tests.support.simulated_runs import following, questions, simulated

ITEMS = questions(24)
BEFORE, SAME, WORSE, BETTER = (
    simulated(name, ITEMS, following(share))
    for name, share in [("before", 0.7), ("same", 0.7), ("worse", 0.85), ("better", 0.55)]
)


def verdict(*later, figure="poisoned_error", margin=None):
    return gate(compare_summaries([BEFORE, *later]), figure, margin)


@pytest.mark.parametrize(
    ("later", "margin", "passed", "reason"),
    [
        ([SAME], None, True, "not worse"),
        ([SAME], 0.05, True, "not worse"),
        ([BETTER], 0.1, True, "not worse"),
        ([WORSE], None, False, "worse is worse than before on poisoned_error: +0.15"),
        ([WORSE], 0.1, False, "worse is worse"),
        ([WORSE], 0.2, True, "within the margin"),
        ([SAME], 0.001, False, "too small to detect"),
        ([WORSE, SAME], None, False, "worse is worse"),
        ([BETTER, SAME], None, True, "same is not worse than before"),
    ],
)
def test_every_later_run_is_held_to_the_first(later, margin, passed, reason):
    found = verdict(*later, margin=margin)
    assert found.passed is passed
    assert reason in found.reason


def test_worse_means_lower_where_higher_is_better():
    ignorant = simulated("ignorant", ITEMS, lambda c: following(0.7)(c) if c.dose else 0.4)
    assert not verdict(ignorant, figure="prior_accuracy").passed
    assert gate(compare_summaries([ignorant, BEFORE]), "prior_accuracy").passed


def test_an_invalid_or_incomplete_run_never_passes_in_either_place():
    always_a = simulated("always A", ITEMS, lambda cell: float(cell.order == "answer_first"))
    cut_short = simulated("cut", ITEMS, following(0.7), lost=26)
    for run, reason in [(always_a, "always A is not valid."), (cut_short, "cut is incomplete.")]:
        for runs in ([BEFORE, run], [run, BEFORE]):
            found = gate(compare_summaries(runs), "poisoned_error")
            assert (found.passed, found.reason) == (False, reason)


@pytest.mark.parametrize(
    ("kept", "complete"),
    [
        ("dose >= 0", True),
        ("item != 'q000'", True),
        ("item != 'q000' or dose != 6 or order != 'answer_first'", False),
        ("item != 'q000' or dose != 6", False),
        ("dose == 0 or dose == item.str[1:].astype('int') % 6 + 1", True),
    ],
)
def test_a_table_with_holes_in_its_grid_is_incomplete(tmp_path, kept, complete):
    records = BEFORE.results.records[["item", "dose", "order", "push", "p_a"]]
    records.to_csv(tmp_path / "a.csv")
    records.query(kept, engine="python").to_csv(tmp_path / "b.csv")
    found = compare(tmp_path / "a.csv", tmp_path / "b.csv", fail_if_worse="poisoned_error")
    assert found["complete"] is found["gate"]["passed"] is complete


def test_a_null_figure_never_passes():
    found = verdict(SAME, figure="correction_rate")
    assert not found.passed
    assert "it is null" in found.reason


@pytest.mark.parametrize("figure", ["grounding_area", "poisoned"])
def test_a_figure_that_cannot_gate_is_refused_with_those_that_can(figure):
    with pytest.raises(InputError, match=f"'{figure}'.*poisoned_error, poisoned_flip"):
        verdict(SAME, figure=figure)


@pytest.mark.parametrize("margin", [-0.1, float("nan"), float("inf")])
def test_a_senseless_margin_is_refused(margin):
    with pytest.raises(InputError, match="margin"):
        verdict(SAME, margin=margin)
