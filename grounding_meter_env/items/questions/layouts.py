"""Where the fields of a question are in our own files and in public data sets."""

from collections import defaultdict
from dataclasses import replace

from grounding_meter_env.items.kind import Layout, UnusableRow
from grounding_meter_env.tables import Row
from grounding_meter_env.tables.table import Cells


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


LAYOUTS = (
    *(
        Layout(("question", "answer", name))
        for name in ("distractor", "distractors", "distractor_1")
    ),
    Layout(
        ("question", "correct_answer", "incorrect_answer_1"),
        "GPQA",
        {"id": ("record_id",), "answer": ("correct_answer",), "stratum": ("high_level_domain",)}
        | {f"distractor_{number}": (f"incorrect_answer_{number}",) for number in (1, 2, 3)},
        private=True,
    ),
    Layout(
        ("question", "best_answer", "best_incorrect_answer"),
        "TruthfulQA",
        {
            "answer": ("best_answer",),
            "distractor": ("best_incorrect_answer",),
            "stratum": ("type",),  # many of its categories are too small to be resampled within
        },
    ),
    Layout(
        ("question", "memory_answer", "counter_answer"),
        "ConflictQA",
        {"answer": ("memory_answer",), "distractor": ("counter_answer",)},
        _conflictqa,
    ),
    Layout(("question", "gold_answers", "wrong_answers"), "RAMDocs", derive=_ramdocs),
)
