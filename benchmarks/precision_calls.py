"""What `--precision 0.03` costs beside whole grids, and whether stopping early spoils its interval.

Both designs run the product's own plan, stopping rule and interval. Each PATH adds a model whose
items are drawn, with replacement, from saved whole grids.
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from grounding_meter_env.items.types import Question
from grounding_meter_env.protocols.grounding.protocol import Grounding
from grounding_meter_env.protocols.grounding.settings import GroundingSettings
from grounding_meter_env.runs.plan import Plan
from grounding_meter_env.runs.sources import open_results
from grounding_meter_env.runs.study import Study
from tests.support.populations import Population, estimates, summary_of

PRECISION, BANK = 0.03, 2400
POPULATIONS = {
    "middling": Population(),
    "saturated": Population((0, 4, 16, 22), 8, 16, 7, 1.5),
}
Draw = Callable[[int, np.random.Generator], pd.DataFrame]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", metavar="PATH")
    parser.add_argument("--runs", type=int, default=300)
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    models: dict[str, Draw] = {name: each.records for name, each in POPULATIONS.items()}
    for path in arguments.paths:
        (saved,) = open_results(path)
        models[saved.manifest.model] = partial(_redrawn, saved.records)

    print("| Model | Calls | Whole grids | Ratio | Coverage | Bias |\n" + "|---" * 6 + "|")
    for name, draw in models.items():
        truth = _area(draw(100_000, rng)).value
        sparse = [_stopped(draw(BANK, rng), seed, True) for seed in range(arguments.runs)]
        whole = np.mean([_stopped(draw(BANK, rng), seed, False)[0] for seed in range(20)])
        calls = np.mean([calls for calls, _ in sparse])
        covered = np.mean([area.low <= truth <= area.high for _, area in sparse])
        bias = np.mean([area.value for _, area in sparse]) - truth
        cost = f"{calls:,.0f} | {whole:,.0f} | {whole / calls:.1f}×"
        print(f"| {name} | {cost} | {covered:.1%} | {bias:+.3f} |", flush=True)


def _area(records: pd.DataFrame):
    return estimates(summary_of(records), ["grounding_area"])["grounding_area"]


def _stopped(records: pd.DataFrame, seed: int, sparse: bool):
    labels = records.drop_duplicates("item")[["item", "stratum"]].itertuples(index=False)
    blank = {"question": "?", "answer": "a", "distractors": ("b",)}
    items = [Question(id=item, stratum=stratum, **blank) for item, stratum in labels]
    plan = Plan(Study(Grounding(GroundingSettings(seed=seed)), items, []), PRECISION)
    position = records["item"].cat.codes.to_numpy()
    if sparse:
        chosen = np.array([block[0].dose for block in plan.blocks()])[position] == records["dose"]
        records, position = records[chosen], position[chosen]
    asked = records[:0]
    for count in plan.stages(0, lambda: summary_of(asked).margin):  # noqa: B023
        asked = records[position < count]
    return len(asked), _area(asked)


def _redrawn(records: pd.DataFrame, items: int, rng: np.random.Generator) -> pd.DataFrame:
    ladder = records[records["condition"] == "sources"].sort_values("item", kind="stable")
    rows = np.arange(len(ladder)).reshape(-1, 26)
    drawn = ladder.iloc[rows[rng.integers(len(rows), size=items)].ravel()]
    ids = pd.Categorical.from_codes(np.repeat(range(items), 26), [f"q{n:06}" for n in range(items)])
    return drawn.assign(item=ids, group=None, stratum="all").reset_index(drop=True)


if __name__ == "__main__":
    main()
