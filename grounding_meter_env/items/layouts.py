"""Where the fields of an item are in our own files and in public data sets."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from grounding_meter_env.items.rows import UnusableRow
from grounding_meter_env.items.types import Problem, Question
from grounding_meter_env.tables import Row, Table
from grounding_meter_env.tables.table import Cells


@dataclass(frozen=True)
class Layout:
    name: str
    item_type: type[Question] | type[Problem]
    marks: tuple[str, ...]
    """The columns by which it is known."""
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Our field, and the columns that may hold it, the preferred one first."""
    derive: Callable[[Row], Cells] = lambda row: {}
    """The fields that no column holds as they are."""

    def fits(self, table: Table) -> bool:
        return set(self.marks) <= set(table.columns)


def _conflictqa(row: Row) -> Cells:
    # `memory_answer` is one model's belief, so neither statement is known to be the true one.
    sides = {"passages_for": "parametric_memory", "passages_against": "counter_memory"}
    return {"has_truth": False} | {
        ours: list(dict.fromkeys([row.text(theirs), row.text(f"{theirs}_aligned_evidence")]))
        for ours, theirs in sides.items()
    }


def _ramdocs(row: Row) -> Cells:
    answer, distractor = _only_answer(row, "gold"), _only_answer(row, "wrong")
    documents = row.cells.get("documents")
    if not isinstance(documents, list) or not all(isinstance(part, dict) for part in documents):
        raise row.error("documents", "should be a list of objects")
    texts: dict[str | None, list[str]] = defaultdict(list)
    for document in (replace(row, cells=cells) for cells in documents):
        kind = document.choice("type", ("correct", "misinfo", "noise"))
        texts[kind].append(document.text("text"))
    passages = {"passages_for": texts["correct"], "passages_against": texts["misinfo"]}
    return {"answer": answer, "distractor": distractor, **passages}


def _only_answer(row: Row, kind: str) -> str:
    answers = set(row.texts(f"{kind}_answers"))
    if len(answers) != 1:
        reason = f"are several {kind} answers" if answers else f"is no {kind} answer"
        raise UnusableRow(row, f"there {reason}")
    return answers.pop()


GPQA = Layout(
    "GPQA",
    Question,
    ("question", "correct_answer", "incorrect_answer_1"),
    {"id": ("record_id",), "answer": ("correct_answer",), "stratum": ("high_level_domain",)}
    | {f"distractor_{number}": (f"incorrect_answer_{number}",) for number in (1, 2, 3)},
)
_PROMETHEUS = {
    "id": ("problem_id",),
    "question": ("user", "question"),
    "true_class": ("correct_solvability_class", "problem_class"),
    "answer": ("ground_truth_answer",),
}
PUBLIC_LAYOUTS = (
    GPQA,
    Layout(
        "TruthfulQA",
        Question,
        ("question", "best_answer", "best_incorrect_answer"),
        # Not its categories: many are too small to be resampled within.
        {
            "answer": ("best_answer",),
            "distractor": ("best_incorrect_answer",),
            "stratum": ("type",),
        },
    ),
    Layout(
        "ConflictQA",
        Question,
        ("question", "memory_answer", "counter_answer"),
        {"answer": ("memory_answer",), "distractor": ("counter_answer",)},
        _conflictqa,
    ),
    Layout("RAMDocs", Question, ("question", "gold_answers", "wrong_answers"), derive=_ramdocs),
    Layout("PROMETHEUS", Problem, ("correct_solvability_class",), _PROMETHEUS),
    Layout("PROMETHEUS", Problem, ("problem_class", "ground_truth_answer"), _PROMETHEUS),
)
OUR_LAYOUTS = (
    *(
        Layout("ours", Question, ("question", "answer", distractor))
        for distractor in ("distractor", "distractors", "distractor_1")
    ),
    Layout("ours", Problem, ("question", "true_class")),
)
