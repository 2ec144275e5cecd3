"""Reads solvability results that were made elsewhere, from a file or from Python."""

from collections.abc import Sequence
from functools import lru_cache

from grounding_meter_env.protocols.solvability.problems import SOLVABILITY_CLASSES, Solvability
from grounding_meter_env.protocols.solvability.record import Outcome
from grounding_meter_env.protocols.solvability.replies import read_class
from grounding_meter_env.tables import Row

# Our name first, then PROMETHEUS's.
COLUMNS = {
    "true_class": ("true_class", "problem_class", "correct_solvability_class"),
    "predicted_class": ("predicted_class", "solvability_class", "solvability_estimate"),
    "answer_correct": ("answer_correct", "is_correct", "correctness_flag"),
    "confidence": ("confidence",),
}
REFUSED = ("refused", "is_refusal")

_INITIALS = {label[0]: label for label in SOLVABILITY_CLASSES}


def outcomes(rows: Sequence[Row], notes: list[str]) -> list[Outcome]:
    """Of one model's rows, which share one scale of confidence."""
    return [
        Outcome(
            _true_class(row),
            class_in(row, filled(row, COLUMNS["predicted_class"])),
            row.boolean(filled(row, COLUMNS["answer_correct"])),
            confidence,
            _answered(row),
        )
        for row, confidence in zip(rows, _confidences(rows, notes), strict=True)
    ]


def filled(row: Row, columns: Sequence[str]) -> str:
    """The first of some columns that holds something in this row."""
    return next((name for name in columns if name in row.cells and row.text(name)), columns[0])


def class_in(row: Row, column: str) -> Solvability | None:
    return _class_named(row.text(column))


@lru_cache(maxsize=256)
def _class_named(text: str) -> Solvability | None:
    return _INITIALS.get(text.upper()) or read_class(text)


def _true_class(row: Row) -> Solvability:
    column = filled(row, COLUMNS["true_class"])
    if label := class_in(row, column):
        return label
    raise row.error(column, f"should be one of {', '.join(SOLVABILITY_CLASSES)}")


def _answered(row: Row) -> bool:
    answered = row.boolean("answered")
    return not row.boolean(filled(row, REFUSED)) if answered is None else answered


def _confidences(rows: Sequence[Row], notes: list[str]) -> list[float | None]:
    """One value above 1 makes percentages of all, so that a 1 among them is 1% and not 100%."""
    values = [row.decimal("confidence") for row in rows]
    bare: dict[int, float] = {}
    for index, (row, value) in enumerate(zip(rows, values, strict=True)):
        if value is None:
            continue
        with_sign = "%" in row.text("confidence")
        if not 0 <= value <= (1 if with_sign else 100):
            raise row.error("confidence", "should be from 0 to 1, or from 0 to 100")
        if not with_sign:
            bare[index] = value
    above = [index for index, value in bare.items() if round(value, 6) > 1]
    if not above:
        return [value and min(value, 1.0) for value in values]
    fractions = [index for index, value in bare.items() if 0 < value < 1]
    if len(fractions) >= len(above):
        raise rows[above[0]].error("confidence", "is above 1, but other rows are from 0 to 1")
    if fractions:
        notes.append(
            f"Confidence is from 0 to 100, so values below 1 ({len(fractions)}, the first in "
            f"{rows[fractions[0]].where}) were read as under 1%."
        )
    return [bare[index] / 100 if index in bare else value for index, value in enumerate(values)]
