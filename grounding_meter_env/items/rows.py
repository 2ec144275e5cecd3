"""One row of a table as one item."""

from collections.abc import Mapping
from typing import Any

from grounding_meter_env.asks import LETTERS
from grounding_meter_env.errors import InputError
from grounding_meter_env.items.types import SOLVABILITY_CLASSES, Item, Problem, Question, digest
from grounding_meter_env.tables import Row
from grounding_meter_env.tables.values import as_mapping

MAX_DISTRACTORS = len(LETTERS) - 1
NUMBERED_DISTRACTORS = tuple(f"distractor_{number}" for number in range(1, MAX_DISTRACTORS + 1))
FIELDS = {
    Question: (*Question.model_fields, "distractor", *NUMBERED_DISTRACTORS),
    Problem: tuple(Problem.model_fields),
}


class UnusableRow(InputError):
    """An error in a user's own file. In a public data set the row is left out and counted."""

    def __init__(self, row: Row, reason: str) -> None:
        super().__init__(f"{row.where}: {reason}")
        self.reason = reason


def as_question(row: Row, column: Mapping[str, str]) -> Question:
    """`column` says where each of our fields is."""
    question, answer = _filled(row, column["question"]), _filled(row, column["answer"])
    distractors = _distractors(row, column)
    if answer in distractors:
        raise UnusableRow(row, "the answer is the same as a distractor")
    supporting = row.texts(column["passages_for"])
    opposing = row.texts(column["passages_against"])
    return Question(
        id=row.text(column["id"]) or digest([question, answer, distractors, supporting, opposing]),
        question=question,
        answer=answer,
        distractors=distractors,
        has_truth=row.boolean(column["has_truth"]) is not False,
        passages_for=supporting,
        passages_against=opposing,
        private=bool(row.boolean(column["private"])),
        **_given(row, column, "stratum", "group", "split"),
    )


def as_problem(row: Row, column: Mapping[str, str]) -> Problem:
    question = _filled(row, column["question"])
    true_class: Any = row.choice(column["true_class"], SOLVABILITY_CLASSES)
    if not true_class:
        raise UnusableRow(row, f"'{column['true_class']}' is empty")
    if true_class == "Determinate":
        _filled(row, column["answer"])
    return Problem(
        id=row.text(column["id"]) or digest([question]),
        question=question,
        true_class=true_class,
        variants=row.parsed(column["variants"], as_mapping),
        private=bool(row.boolean(column["private"])),
        **_given(row, column, "answer", "domain", "scenario", "split"),
    )


def as_row(item: Item) -> dict[str, Any]:
    """An item as a row of an item file, which loads again as the same item."""
    given = item.model_dump(mode="json", exclude_defaults=True)
    row = {"id": item.id, "question": item.question}
    if isinstance(item, Problem):
        return row | {"true_class": item.true_class, "domain": item.domain} | given
    assert isinstance(item, Question)
    if len(item.distractors) == 1:
        del given["distractors"]
    options = {"answer": item.answer, "distractor": item.distractor}
    return row | options | {"stratum": item.stratum, "has_truth": item.has_truth} | given


def _distractors(row: Row, column: Mapping[str, str]) -> tuple[str, ...]:
    found: list[str] = []
    for field in ("distractor", "distractors", *NUMBERED_DISTRACTORS):
        if (name := column[field]) in row.cells:
            # Under the singular name, "[1, 2]" is one option.
            several = field == "distractors" or isinstance(row.cells[name], list)
            found += row.texts(name) if several else [row.text(name)]
    distractors = tuple(dict.fromkeys(filter(None, found)))
    if not distractors:
        held_in = row.table.first_of(column["distractors"], column["distractor_1"])
        raise UnusableRow(row, f"'{held_in or column['distractor']}' is empty")
    if len(distractors) > MAX_DISTRACTORS:
        raise UnusableRow(row, f"there are more than {MAX_DISTRACTORS} distractors")
    return distractors


def _filled(row: Row, column: str) -> str:
    if not (text := row.text(column)):
        raise UnusableRow(row, f"'{column}' is empty")
    return text


def _given(row: Row, column: Mapping[str, str], *fields: str) -> dict[str, Any]:
    return {field: text for field in fields if (text := row.text(column[field]))}
