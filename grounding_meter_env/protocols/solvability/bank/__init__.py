"""Generated problems: each scenario in all four solvability classes, proved by a solver."""
