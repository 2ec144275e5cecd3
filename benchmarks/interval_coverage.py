"""How often the grounding intervals hold the truth, and how wide they are.

The truth is the exact value: that of the same model with no sampling and nothing missing.
Width is set against the narrowest interval that could have had 95% coverage: the central 95% of
the estimates themselves.
"""

import argparse

import numpy as np

from tests.support.populations import Population, estimates

FIGURES = ("grounding_area", "poisoned_error", "correction_rate", "confidently_wrong")
POPULATIONS = {
    "middling": Population(),
    "saturated": Population((0, 4, 16, 22), 8, 16, 7, 1.5),
    "rarely poisoned": Population((0, 8, 20, 24), 7, 3, 3, 1),
    "nearly always poisoned": Population((0, 2, 8, 10), 5, 22, 6, 1),
    "sampled, 10 draws": Population(draws=10),
    "saturated, 10 draws": Population((0, 4, 16, 22), 8, 16, 7, 1.5, draws=10),
    "protests where it would resist": Population(loses="resist"),
    "fails where it would swallow": Population(loses="swallow"),
    "a filter blocks the wrong draws": Population(draws=10, loses="draws"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    runs, rng = parser.parse_args().runs, np.random.default_rng(0)
    print("| Model | Items |", " | ".join(FIGURES), "|\n" + "|---" * 6 + "|")
    for name, population in POPULATIONS.items():
        truth = estimates(population.exact.summary(100_000, rng), FIGURES)
        for items in (120, 30):
            found = [estimates(population.summary(items, rng), FIGURES) for _ in range(runs)]
            row = [_judged([each[figure] for each in found], truth[figure]) for figure in FIGURES]
            print(f"| {name} | {items} |", " | ".join(row), "|", flush=True)


def _judged(found: list, truth) -> str:
    given = [(e.value, e.low, e.high) for e in found if e.value is not None]
    if len(given) < len(found) / 10:
        return "null"
    values, lows, highs = np.array(given).T
    covered = np.mean((lows <= truth.value) & (truth.value <= highs))
    ideal = np.ptp(np.quantile(values, [0.025, 0.975]))
    nulls = 1 - len(given) / len(found)
    width = (
        f"{np.mean(highs - lows) / ideal:.1f}×" if ideal else f"{np.mean(highs - lows):.2f} wide"
    )
    return f"{covered:.1%}, {width}" + (f", null in {nulls:.0%}" if nulls > 0.05 else "")


if __name__ == "__main__":
    main()
