"""How often a sampled share's interval holds the exact one, and how wide it is.

    python -m benchmarks.share_coverage

Only chunks with a share are counted, since the others' intervals nearly always hold.
"""

import numpy as np

from tests.support.games import ACTIVE, GAMES, by_definition, shares_of

SAMPLES = 200


def measured(game, chunks: int, calls: int) -> tuple[float, float]:
    exact = np.array(by_definition(game, ACTIVE))
    found = np.array([shares_of(game, chunks, calls, seed)[:ACTIVE] for seed in range(SAMPLES)])
    _, low, high = found[:, exact != 0].transpose(2, 0, 1)
    held = (low <= exact[exact != 0]) & (exact[exact != 0] <= high)
    return held.mean(), (high - low).mean() / 2


if __name__ == "__main__":
    for chunks, calls in ((7, 64), (10, 64), (20, 64), (20, 512), (50, 114)):
        coverage, margin = np.array([measured(game, chunks, calls) for game in GAMES.values()]).T
        print(
            f"{chunks} chunks, {calls} calls: coverage {coverage.min():.2f} to "
            f"{coverage.max():.2f}, margin ±{margin.min():.2f} to ±{margin.max():.2f}"
        )
