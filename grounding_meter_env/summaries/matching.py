"""Lines two runs up item by item, and sets one's figures against the other's."""

from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from grounding_meter_env.protocols.figures import Figure
from grounding_meter_env.stats.estimators import Given, Mean, Sample
from grounding_meter_env.stats.paired import (
    Contrast,
    Pair,
    contrast_estimates,
    contrast_means,
    contrast_statistics,
)
from grounding_meter_env.summaries.summary import Summary, slack


@dataclass(frozen=True)
class Match:
    a: Summary
    b: Summary

    @property
    def paired(self) -> bool:
        return self.a.results.paired and self.b.results.paired

    @cached_property
    def same_ids(self) -> pd.Index:
        return self.a.analysis.scores.index.intersection(self.b.analysis.scores.index).sort_values()

    @cached_property
    def shared(self) -> pd.Index:
        """Items with one id and, as far as both runs say, one content."""
        a, b = (run.analysis.scores.loc[self.same_ids, "fingerprint"] for run in (self.a, self.b))
        return self.same_ids[(a.isna() | b.isna() | (a == b)).to_numpy()]

    @cached_property
    def used(self) -> pd.Index:
        """The shared items that both runs have some score for."""
        return self.shared[self.shared.isin(_scored(self.a)) & self.shared.isin(_scored(self.b))]

    def contrast(self, name: str) -> Contrast | str:
        """b − a for one figure, or why there is none."""
        if not (self.a.valid and self.b.valid):
            return "a run is not valid"
        a, b = figure_named(self.a, name), figure_named(self.b, name)
        if a is None or b is None:
            return "only one of the runs has it"
        if _definition(a) != _definition(b):
            return "it does not mean the same in both runs"
        return self._contrast(a) or self._why_none(name)

    def _why_none(self, name: str) -> str:
        for estimate in (self.a.metrics[name], self.b.metrics[name]):
            if estimate.value is None:
                return f"it is null in a run ({estimate.reason})"
        return "too few items have it in both runs to give it an interval"

    def _contrast(self, figure: Figure) -> Contrast | None:
        estimator = figure.estimator
        if isinstance(estimator, Given):
            return contrast_estimates(self.a.metrics[figure.name], self.b.metrics[figure.name])
        if self._pair.a.empty or any(run.biased(figure.name) for run in (self.a, self.b)):
            return None
        if isinstance(estimator, Mean):
            found = contrast_means(estimator, self._pair)
        else:
            found = contrast_statistics(estimator, self._pair)
        if found is None:
            return None
        a_below, a_above = slack(figure, found.a, self._extremes(self.a))
        b_below, b_above = slack(figure, found.b, self._extremes(self.b))
        return replace(found, slack=(b_below + a_above, b_above + a_below))

    @cached_property
    def _pair(self) -> Pair:
        a, b = self.a.analysis.scores, self.b.analysis.scores
        if self.paired:
            a, b = self._matched(a), self._matched(b)
            # A table from elsewhere may lack what the other run knows of the items.
            labels = {name: max(a[name], b[name], key=pd.Series.nunique) for name in _DESIGN}
            return Pair(a, b, Sample(pd.DataFrame(labels)))
        a, b = _apart(a, "a:"), _apart(b, "b:")
        rows = pd.concat([a[_DESIGN], b[_DESIGN]])
        return Pair(a.reindex(rows.index), b.reindex(rows.index), Sample(rows))

    def _extremes(self, run: Summary) -> list[pd.DataFrame]:
        return [self._matched(each) if self.paired else each for each in run.analysis.extremes]

    def _matched(self, scores: pd.DataFrame) -> pd.DataFrame:
        scores = scores.loc[self.used]
        known = {name: scores[name].where(rows) for name, rows in self._known_to_both.items()}
        return scores.assign(**known)

    @cached_property
    def _known_to_both(self) -> dict[str, pd.Series]:
        """For each score, the items that count. A gap in one run alone must not pass for a
        difference, as it would if the readings that it lost were the hard ones."""
        a, b = (run.analysis.scores.loc[self.used].notna() for run in (self.a, self.b))
        both = a & b.reindex(columns=a.columns, fill_value=False)
        needs = {name: [name] for name in _columns(self.a) & _columns(self.b)}
        for figure in self.a.analysis.figures:
            if figure.given and figure.name in needs:
                needs[figure.name] = list(figure.given)
        return {name: both[columns].all(axis="columns") for name, columns in needs.items()}


_DESIGN = ["stratum", "group"]


def figure_named(summary: Summary, name: str) -> Figure | None:
    return next((figure for figure in summary.analysis.figures if figure.name == name), None)


def _definition(figure: Figure) -> object:
    return figure.basis, type(figure.estimator), getattr(figure.estimator, "columns", None)


def _scored(summary: Summary) -> pd.Index:
    """By scores and not by status: a protocol may well score an unreadable answer, as wrong."""
    scores = summary.analysis.scores
    return scores.index[scores[sorted(_columns(summary))].notna().any(axis="columns")]


def _columns(summary: Summary) -> set[str]:
    """The scores that figures read."""
    named = (getattr(figure.estimator, "columns", ()) for figure in summary.analysis.figures)
    return {name for names in named for name in ([names] if isinstance(names, str) else names)}


def _apart(scores: pd.DataFrame, prefix: str) -> pd.DataFrame:
    """With ids, strata and groups that the other run cannot have."""

    def renamed(name: object) -> str:
        return f"{prefix}{name}"

    labels = {name: scores[name].map(renamed, na_action="ignore") for name in _DESIGN}
    return scores.assign(**labels).rename(index=renamed)
