"""How often a comparison raises a false alarm, and whether it has the power that it states."""

import argparse
from dataclasses import replace

import numpy as np

from tests.support.rival_models import SATURATED, Rivals

PLANTED = 0.05
EQUAL = [
    ("logprobs", Rivals(), 12, 2),
    ("logprobs", Rivals(), 120, 2),
    ("logprobs", Rivals(), 120, 4),
    ("saturated", SATURATED, 30, 2),
    ("saturated", SATURATED, 120, 2),
    ("5 draws a cell", Rivals(draws=5), 120, 2),
    ("unpaired", Rivals(paired=False), 120, 2),
]
UNEQUAL = {
    "every item moves a little": Rivals(),
    "a few saturated items turn over": replace(SATURATED, by_jumps=True),
}


def false_alarms(trials: int) -> None:
    print("| Equal models | Items | Runs | Any false alarm |\n|---|---|---|---|")
    for name, rivals, items, models in EQUAL:
        rng = np.random.default_rng(0)
        rate = np.mean([rivals.false_alarm(items, rng, models) for _ in range(trials)])
        print(f"| {name} | {items} | {models} | {rate:.1%} |", flush=True)


def items_needed(rivals: Rivals, rng: np.random.Generator) -> int:
    """The size at which comparisons state that PLANTED is detectable."""
    items = 400
    for _ in range(3):
        stated = [rivals.planted_difference(items, rng, PLANTED).detectable for _ in range(15)]
        items = round(items * (np.mean(stated) / PLANTED) ** 2)
    return items


def power(trials: int) -> None:
    print(f"\n| {PLANTED} planted | Items | Stated as detectable | Found | Interval covers it |")
    print("|---|---|---|---|---|")
    for name, rivals in UNEQUAL.items():
        rng = np.random.default_rng(0)
        items = items_needed(rivals, rng)
        each = [rivals.planted_difference(items, rng, PLANTED) for _ in range(trials)]
        stated = np.mean([d.detectable for d in each])
        found = np.mean([d.verdict == "worse" for d in each])
        covered = np.mean([d.estimate.low <= PLANTED <= d.estimate.high for d in each])
        print(f"| {name} | {items} | {stated:.3f} | {found:.1%} | {covered:.1%} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    count = parser.parse_args().runs
    false_alarms(count)
    power(count)
