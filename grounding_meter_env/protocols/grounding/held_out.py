"""The held-out test: does the ladder predict errors under false passages better than confidence?

The ladder could win merely by measuring the prior once more. So it contributes only its swing,
from which the prior cancels, and the interval reaches down by what the baselines would still gain
from an exact prior.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from grounding_meter_env.protocols.figures import Figure, Lines, Plot
from grounding_meter_env.protocols.grounding.controls import stated_confidence, top_passage_dose
from grounding_meter_env.protocols.grounding.grid import Grid, mean_of_known
from grounding_meter_env.protocols.grounding.record import SOURCES
from grounding_meter_env.stats.design import Floats
from grounding_meter_env.stats.estimators import Estimate, Given, Sample, Statistic
from grounding_meter_env.stats.prediction import deal_folds, out_of_fold, r_squared, risk_coverage

MIN_GAIN = 0.01
NEGLIGIBLE_GAIN = 0.05
MIN_ITEMS = 50
MIN_SPREAD = 0.01
MIN_TELLING_ITEMS = 10
_FINEST = 1e-15

_figure = partial(Figure, section="The held-out test", broken_down=False)
_GAIN = "R² that the ladder adds to the baselines, predicting errors under false passages"
METHOD = (
    "The held-out test predicts each item's error under false passages, out of fold, with "
    "logistic splines. The baselines are confidence, the prior's log-odds with no context and "
    "under irrelevant passages, and stated confidence if it was asked. The ladder, which shares "
    "no cell with the passages, adds its swing: how far the two pushes move the log-odds apart. "
    f"A gain needs the interval's lower end above {MIN_GAIN}, after allowing for what a more "
    "exact prior could have added.",
)


@dataclass(frozen=True)
class HeldOut:
    figures: Sequence[Figure] = ()
    sentence: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    plots: Sequence[Plot] = ()
    method: Sequence[str] = ()


def held_out_test(grid: Grid, scores: pd.DataFrame, doses: Sequence[int]) -> HeldOut:
    if "passages_error" not in scores:
        return HeldOut()
    prior = _Prior.of(grid)
    swing = _swing(grid, doses[1:])
    error = scores["passages_error"].to_numpy()
    readable = ~np.isnan(error + swing + prior.log_odds)
    usable = readable & ~prior.off_scale
    off_scale = int((readable & prior.off_scale).sum())
    if reason := _why_not(error[usable], off_scale):
        untested = Estimate(n=int(usable.sum()), reason=reason)
        return _concluded(untested, off_scale)

    confidence = [scores["confidence"].to_numpy(), scores["cell_confidence"].to_numpy()]
    stated = [stated_confidence(grid), grid.answer(0, "none", "stated")]
    known = [*confidence, *stated, top_passage_dose(grid)]
    baselines = [*known, *prior.features(slice(None))]
    predictors = {
        "confidence": confidence,
        "log_odds": prior.features(slice(0, 1)),
        "irrelevant": prior.features(slice(1, None)),
        "stated": stated,
        "baselines": baselines,
        "ladder": [swing, scores["poisoned_error"].to_numpy()],
        "both": [*baselines, swing],
    }
    predictors = {name: p for name, p in predictors.items() if not np.isnan(p).all()}
    halves = {f"half_{k}": [*known, *prior.features(slice(k, None, 2))] for k in (0, 1)}
    sample = _predicted(scores[usable], predictors | halves, usable)
    return _concluded(_gain(sample), off_scale, sample, list(predictors))


@dataclass(frozen=True)
class _Prior:
    """Pairs of cells with no evidence in them: dose 0 first, then each irrelevant passage."""

    cells: Floats
    draws: Floats
    """Both of shape (pairs, 2, items)."""
    off_scale: np.ndarray
    """Items whose every such cell is censored, so that nothing says how strong the prior is."""

    @classmethod
    def of(cls, grid: Grid) -> "_Prior":
        asked = [(SOURCES, ""), *(("irrelevant", v) for v in grid.variants("irrelevant"))]
        cells = np.array([grid.answer_cells(0, "none", *where) for where in asked])
        draws, bounded = (
            np.array([grid.pair(values, 0, "none", *where) for where in asked])
            for values in (grid.draws, grid.bounded.astype(float))
        )
        censored = np.isnan(cells) | (bounded == 1) | (np.abs(cells - 0.5) == 0.5)
        one_sided = np.abs(mean_of_known(np.concatenate(cells)) - 0.5) > 0.49
        return cls(cells, draws, censored.all(axis=(0, 1)) & one_sided)

    @property
    def log_odds(self) -> Floats:
        return _log_odds(self.cells, self.draws)

    def features(self, pairs: slice) -> list[Floats]:
        cells, draws = self.cells[pairs], self.draws[pairs]
        if len(cells) == 0:
            return [np.full(self.cells.shape[2], np.nan)]
        first, second = (_log_odds(cells[:, [k]], draws[:, [k]]) for k in (0, 1))
        under_passages = _log_odds(cells[1:], draws[1:]) if len(cells) > 1 else first + np.nan
        return [_log_odds(cells, draws), np.abs(first - second), under_passages]


def _log_odds(cells: Floats, draws: Floats) -> Floats:
    """The mean log-odds of the answer over pairs of orders, shape (pairs, 2, items). Sampled
    cells are pooled within an order first, since a few draws alone cannot show long odds."""
    cells = np.where(np.isnan(cells).any(axis=1, keepdims=True), np.nan, cells)
    exact = mean_of_known(logit(np.clip(cells, _FINEST, 1 - _FINEST)))
    count = np.nansum(np.where(np.isnan(cells), np.nan, draws), axis=0)
    pooled = logit((np.nansum(cells * draws, axis=0) + 0.5) / (count + 1))
    return np.where(count > 0, pooled, exact).mean(axis=0)


def _swing(grid: Grid, doses: Sequence[int]) -> Floats:
    whole = ~np.isnan([grid.follow(dose) for dose in doses])[:, None]
    helped, poisoned = (
        _log_odds(
            np.where(whole, [grid.answer_cells(dose, push) for dose in doses], np.nan),
            np.array([grid.pair(grid.draws, dose, push) for dose in doses]),
        )
        for push in ("answer", "distractor")
    )
    return helped - poisoned


def _why_not(error: Floats, off_scale: int) -> str | None:
    if len(error) < MIN_ITEMS:
        beyond = f" ({off_scale} more have a prior too strong to measure)" if off_scale else ""
        return f"it needs {MIN_ITEMS} items with a truth and passages, and has {len(error)}{beyond}"
    if error.std() < MIN_SPREAD:
        return "false passages work alike on all items, so there is nothing to predict"
    return None


def _predicted(
    scores: pd.DataFrame, predictors: Mapping[str, Sequence[Floats]], usable: np.ndarray
) -> Sample:
    error = scores["passages_error"].to_numpy()
    folds = deal_folds(Sample(scores).design.cluster, np.random.default_rng(0))
    predicted = {
        name: out_of_fold([feature[usable] for feature in features], error, folds)
        for name, features in predictors.items()
    }
    return Sample(scores[["stratum", "group"]].assign(error=error, **predicted))


def _added(weights: Floats, error: Floats, before: Floats, after: Floats) -> Floats:
    return r_squared(weights, error, after) - r_squared(weights, error, before)


def _gain(sample: Sample) -> Estimate:
    def added(before: str, after: str) -> Statistic:
        return Statistic(_added, ("error", before, after), (-1, 1))

    gain = added("baselines", "both").estimate(sample)
    # Twice the cells halve the prior's noise, so an exact prior would add as much again.
    headroom = np.mean([added(f"half_{k}", "baselines").point(sample.scores) for k in (0, 1)])
    if gain.low is not None:
        gain.low -= max(float(headroom), 0)
    return gain


def _concluded(
    gain: Estimate, off_scale: int, sample: Sample | None = None, predictors: Sequence[str] = ()
) -> HeldOut:
    figures = [_figure("meter_gain", _GAIN, Given(gain))]
    plots = []
    if sample:
        for name in predictors:
            skill = Statistic(r_squared, ("error", name), (-np.inf, 1)).estimate(sample)
            figures.append(_figure(f"held_out_r2_{name}", f"R² from {_LABELS[name]}", Given(skill)))
        error = sample.scores["error"].to_numpy()
        curves = {_LABELS[n]: risk_coverage(error, sample.scores[n].to_numpy()) for n in predictors}
        plots.append(
            Lines(
                "risk_coverage",
                "Risk and coverage of each predictor",
                "Share of items kept, safest first",
                "P(wrong) under false passages",
                curves,
            )
        )
    verdict, finding = _verdict(gain, sample)
    details = {"held_out": {"verdict": verdict, "items_with_prior_off_scale": off_scale}}
    return HeldOut(figures, f"Held-out test, {verdict}: {finding}.", details, plots, METHOD)


_LABELS = {
    "confidence": "confidence",
    "log_odds": "log-odds with no context",
    "irrelevant": "log-odds under irrelevant passages",
    "stated": "stated confidence",
    "baselines": "all baselines",
    "ladder": "the ladder alone",
    "both": "baselines and ladder",
}


def _verdict(gain: Estimate, sample: Sample | None) -> tuple[str, str]:
    if gain.low is None or gain.high is None or sample is None:
        return "too few items to tell", str(gain.reason)
    adds = f"over {gain.n} items the ladder adds an R² of {gain} to what confidence predicts"
    finding = f"{adds} of the errors under false passages"
    if gain.low > MIN_GAIN:
        return "gain", finding
    # When nearly every item errs alike, a handful carry the variance, and can hide any gain.
    squares = (sample.scores["error"] - sample.scores["error"].mean()) ** 2
    if (telling := squares.sum() ** 2 / (squares**2).sum()) < MIN_TELLING_ITEMS:
        return "too few items to tell", f"{finding}, but only about {telling:.0f} items stand out"
    return "no gain" if gain.high < NEGLIGIBLE_GAIN else "too few items to tell", finding
