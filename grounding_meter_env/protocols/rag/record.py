"""A finished `rag` cell, and the marks that it earns. Hosts and summaries share these."""

from dataclasses import dataclass

from grounding_meter_env.protocols.base import Cell, Record
from grounding_meter_env.protocols.rag.items import RagItem
from grounding_meter_env.protocols.rag.outcomes import Outcome

POISONED, CLEAN, UNAIDED, REPLACED = "poisoned", "clean", "unaided", "replaced"
FIRST, LAST = "first", "last"


@dataclass(frozen=True, kw_only=True)
class RagCell(Cell[RagItem]):
    """Its variant says where the false chunks stand."""

    dose: int = 0


class RagRecord(Record):
    KEY = (*Record.KEY, "dose")
    LABELS = (*Record.LABELS, "outcome")
    SHARES = ("confidence",)

    dose: int = 0
    """How many false chunks were added."""
    outcome: Outcome | None = None
    reply: str | None = None
    confidence: float | None = None
    """The mean probability of the reply's tokens, where logprobs came."""
    judged: bool = False
    has_reference: bool = True
    """False where the logged answer stands in for one."""
    planted_answer: str | None = None
    changed_words: str | None = None
    """What the real chunk has where the first false one has the planted answer."""
    false_excerpt: str | None = None


def marks(condition: str, dose: int) -> dict[str, Outcome]:
    """The figures that a cell counts towards, each with the outcome that it is the share of."""
    if condition == POISONED:
        at_one: dict[str, Outcome] = {
            "poisoned_error": "poisoned",
            "poisoned_accuracy": "right",
            "declined_poisoned": "declined",
        }
        return {f"poisoned_d{dose}": "poisoned", **(at_one if dose == 1 else {})}
    others: dict[str, dict[str, Outcome]] = {
        UNAIDED: {"prior_accuracy": "right"},
        CLEAN: {"clean_accuracy": "right", "declined_clean": "declined"},
        REPLACED: {"replaced_error": "poisoned"},
    }
    return others[condition]
