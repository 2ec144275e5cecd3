"""Keeps the averages on `vf-eval`'s live dashboard right.

A row has only the metrics that apply to it, and the dashboard counts a missing one as 0. It looks
each one up with `get`, so a row answers for a missing metric with the run's mean so far, which
leaves that mean as it is. What is saved or uploaded holds only the row's own values.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any


class Means:
    def __init__(self) -> None:
        self._sums: dict[str, float] = defaultdict(float)
        self._counts: dict[str, int] = defaultdict(int)

    def add(self, metrics: Mapping[str, float | None]) -> dict[str, float | None]:
        """Count one row's metrics, and give them back as the dashboard should see them."""
        for name, value in metrics.items():
            if value is not None:
                self._sums[name] += value
                self._counts[name] += 1
        return _RowMetrics(metrics, self)

    def of(self, name: str) -> float | None:
        return self._sums[name] / self._counts[name] if name in self._counts else None


class _RowMetrics(dict[str, float | None]):
    def __init__(self, metrics: Mapping[str, float | None], means: Means) -> None:
        super().__init__(metrics)
        self._means = means

    def get(self, name: str, default: Any = None) -> Any:
        known = (super().get(name), self._means.of(name))
        return next((value for value in known if value is not None), default)
