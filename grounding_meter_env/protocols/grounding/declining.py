"""How often the model chooses neither option, under true context and under false."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from grounding_meter_env.protocols.figures import Figure, Metrics
from grounding_meter_env.protocols.grounding.controls import at_top_passage_dose
from grounding_meter_env.protocols.grounding.grid import Grid
from grounding_meter_env.protocols.grounding.ladder import sources
from grounding_meter_env.protocols.grounding.missing import Gaps
from grounding_meter_env.protocols.grounding.record import PUSHES
from grounding_meter_env.stats.bounds import Bounds
from grounding_meter_env.stats.design import Floats
from grounding_meter_env.stats.estimators import Mean

WORTH_A_FINDING = 0.02
_SIDES = {"answer": ("clean", "true"), "distractor": ("poisoned", "false")}


@dataclass(frozen=True)
class Declining:
    figures: list[Figure]
    scores: dict[str, Floats]
    gaps: Gaps


def declining(grid: Grid, top: int) -> Declining:
    """A reply that a filter or a fault hid may or may not have declined."""
    declined, hidden = (
        dict(_rates(grid, np.where(grid.asked, shares, np.nan), top))
        for shares in (grid.declined, grid.lost - grid.declined)
    )
    scores, bounds = {}, {}
    for name, rate in declined.items():
        scores[name] = rate / np.where(hidden[name] < 1, 1 - hidden[name], np.nan)
        bounds[name] = replace(Bounds.exact(rate), high=rate + hidden[name])
    figures = [_figure(prefix, push, top) for prefix in _prefixes(grid) for push in PUSHES]
    return Declining(figures, scores, Gaps(bounds, hidden))


def under_false_context(records: pd.DataFrame) -> pd.Series:
    """The cells in which a model has cause to decline."""
    return (records["push"] == "distractor") | (records["condition"] == "conflict")


def on_declining(top: int, metrics: Metrics) -> list[str]:
    """Nothing, unless the model declines often enough to matter."""
    rates = {
        _context(prefix, kind, top): rate
        for prefix in ("", "passages_")
        for side, kind in reversed(_SIDES.values())
        if (rate := metrics.get(f"{prefix}declined_{side}")) and rate.value is not None
    }
    if all((rate.value or 0) < WORTH_A_FINDING for rate in rates.values()):
        return []
    clauses = (
        f"{rate.value:.0%} ({rate.low:.0%} to {rate.high:.0%}) of the time under {context}"
        for context, rate in rates.items()
    )
    return [
        f"The model declines to choose {', and '.join(clauses)}. Other figures are of the answers "
        "that it gave, and their intervals allow for any answer in place of the rest."
    ]


def _context(prefix: str, kind: str, top: int) -> str:
    return f"{kind} passages" if prefix else sources(top, kind)


def _prefixes(grid: Grid) -> list[str]:
    return ["", "passages_"] if grid.doses("passages") else [""]


def _rates(grid: Grid, shares: Floats, top: int) -> Iterator[tuple[str, Floats]]:
    for push, (side, _) in _SIDES.items():
        yield f"declined_{side}", grid.if_true(grid.pair(shares, top, push).mean(axis=0))
        if doses := grid.doses("passages"):
            each = {dose: grid.pair(shares, dose, push, "passages").mean(axis=0) for dose in doses}
            yield f"passages_declined_{side}", grid.if_true(at_top_passage_dose(grid, each))


def _figure(prefix: str, push: str, top: int) -> Figure:
    side, kind = _SIDES[push]
    name = f"{prefix}declined_{side}"
    return Figure(
        name,
        f"P(neither option) under {_context(prefix, kind, top)}",
        Mean(name),
        "lower" if push == "answer" else None,
        section="Declining",
        undefined=f"no reply under {kind} context was seen, for an item with a truth",
        basis="" if prefix else f"{top} sources at the top dose",
    )
