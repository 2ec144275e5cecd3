"""Keeps the averages on `vf-eval`'s live dashboard right.

A row has only the metrics that apply to it, and the dashboard counts a missing one as 0. It looks
each one up with `get`, so a row answers for a missing metric with the run's mean so far, which
leaves that mean as it is. What is saved or uploaded holds only the row's own values.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

Metrics = Mapping[str, float | None]


class Means:
    def __init__(self) -> None:
        self._means: dict[str, float] = {}
        self._counts: Counter[str] = Counter()

    def add(self, metrics: Metrics) -> dict[str, float | None]:
        """Count one row's metrics, and give them back as the dashboard should see them."""
        measured = {name: value for name, value in metrics.items() if value is not None}
        self._counts.update(measured.keys())
        for name, value in measured.items():
            mean = self._means.get(name, 0.0)
            self._means[name] = mean + (value - mean) / self._counts[name]
        return _RowMetrics(measured, self._means)


class _RowMetrics(dict[str, float | None]):
    def __init__(self, own: Metrics, means: Metrics) -> None:
        super().__init__(own)
        self._means = means

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else self._means.get(name, default)
