"""Generated problems: each scenario in all four solvability classes, proved by a solver."""

from grounding_meter_env.items.banks.problems.bank import generate

__all__ = ["generate"]
