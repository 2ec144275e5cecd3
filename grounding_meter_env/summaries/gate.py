"""Decides whether a later run is worse than the first, for `--fail-if-worse`."""

import math

from pydantic import BaseModel

from grounding_meter_env.errors import InputError
from grounding_meter_env.stats.paired import POWER
from grounding_meter_env.summaries.comparison import (
    Comparison,
    declared_figures,
    directed_figures,
    unknown_figure,
)
from grounding_meter_env.summaries.differences import Difference, family
from grounding_meter_env.summaries.numbers import interval_of, number, value_of


class Gate(BaseModel):
    figure: str
    margin: float | None
    passed: bool
    reason: str


def gate(comparison: Comparison, figure: str, margin: float | None = None) -> Gate:
    """A later run fails if it is worse beyond noise, and by more than the margin.

    The figure was chosen beforehand, so the test is corrected only for the number of later runs.
    """
    declared = declared_figures(comparison.summaries)
    if figure not in declared:
        raise unknown_figure(figure, declared)
    if declared[figure].better is None:
        raise InputError(f"'{figure}' is neither better high nor low; {directed_figures(declared)}")
    if margin is not None and not 0 <= margin < math.inf:
        raise InputError(f"the margin should be a number of 0 or more, not {margin}")

    first = next(iter(comparison.runs))
    later = {pair: match for pair, match in comparison.matches.items() if pair[0] == first}
    differences, skipped = family(later, [declared[figure]])
    verdicts = [_judged(difference, margin or 0.0) for difference in differences]
    faults = _unfit(comparison) or [
        *(f"{figure} of {each.b} cannot be compared: {each.reason}." for each in skipped),
        *(reason for passed, reason in verdicts if not passed),
    ]
    reasons = faults or [reason for _, reason in verdicts]
    return Gate(figure=figure, margin=margin, passed=not faults, reason=" ".join(reasons))


def _unfit(comparison: Comparison) -> list[str]:
    return [
        f"{label} is {'incomplete' if run.valid else 'not valid'}."
        for label, run in comparison.runs.items()
        if not (run.valid and run.complete)
    ]


def _judged(difference: Difference, margin: float) -> tuple[bool, str]:
    a, b, estimate = difference.a, difference.b, difference.estimate
    size = (
        f"on {difference.figure.name}: {value_of(estimate, True)} ({interval_of(estimate, True)})"
    )
    worse = difference.verdict == "worse"
    if worse and -difference.gain > margin:
        return False, f"{b} is worse than {a} {size}."
    smallest = difference.detectable
    power = (
        "There are too few items to find any difference reliably."
        if smallest is None
        else f"The smallest difference found {POWER:.0%} of the time is {number(smallest, 3)}."
    )
    if margin and (smallest is None or smallest > margin):
        return False, f"{b} and {a} are too small to detect a margin of {margin:g} {size}. {power}"
    if worse:
        return True, f"{b} is worse than {a}, but within the margin of {margin:g}, {size}."
    return True, f"{b} is not worse than {a} beyond noise {size}. {power}"
