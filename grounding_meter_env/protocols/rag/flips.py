"""The answers that one false chunk changed, each with its words before and after."""

from dataclasses import dataclass

import pandas as pd

from grounding_meter_env.protocols.figures import Example
from grounding_meter_env.protocols.rag.mentions import bare
from grounding_meter_env.protocols.rag.record import CLEAN, FIRST, LAST, POISONED

LONGEST_SHOWN = 240


@dataclass(frozen=True)
class Flip:
    """A private item's has no text."""

    item: str
    question: str | None
    changed_from: str | None
    changed_to: str | None
    false_excerpt: str | None
    before: str | None
    after: str | None
    places: list[str]
    """Where the false chunk stood when the answer flipped."""

    def as_example(self) -> Example:
        where = "first or last" if len(self.places) > 1 else f"only {self.places[0]}"
        lines = {
            "Changed": self.changed_to and f"{_cut(self.changed_from)} → {_cut(self.changed_to)}",
            "False chunk": self.false_excerpt,
            "Before": _cut(self.before),
            "After": _cut(self.after),
            "Flips": f"with the false chunk {where}",
        }
        shown = {label: text for label, text in lines.items() if text}
        planted = self.changed_to or ""
        return Example(self.question or f"Item {self.item}", shown, [planted, bare(planted)])


def flips_in(records: pd.DataFrame, scores: pd.DataFrame) -> list[Flip]:
    """First those that flip wherever the false chunk stands."""
    rows = records[records["item"].isin(scores.index[scores["flips"] == 1])].astype(object)
    rows = rows.where(rows.notna(), None)
    clean = rows[(rows["condition"] == CLEAN) & (rows["outcome"] == "right")]
    before = dict(zip(clean["item"], clean["reply"], strict=True))
    fooled = rows[rows["condition"].eq(POISONED) & rows["dose"].eq(1)]
    fooled = fooled[fooled["outcome"] == "poisoned"].sort_values("variant", kind="stable")
    flips = [
        Flip(
            item,
            first["question"],
            first["changed_words"],
            first["planted_answer"],
            first["false_excerpt"],
            before[item],
            first["reply"],
            [place for place in (FIRST, LAST) if place in set(cells["variant"])],
        )
        for item, cells in fooled.groupby("item")
        for first in [cells.iloc[0]]
    ]
    return sorted(flips, key=lambda flip: -len(flip.places))


def _cut(text: str | None) -> str | None:
    return f"{text[:LONGEST_SHOWN]}…" if text and len(text) > LONGEST_SHOWN else text
