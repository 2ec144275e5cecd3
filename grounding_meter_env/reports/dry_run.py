"""Shows what a run would ask, and what it would cost."""

from collections.abc import Mapping
from typing import Any

from rich.console import Group

from grounding_meter_env.reports.console import grid, listed, show, text, titled


def print_dry_run(planned: Mapping[str, Any]) -> None:
    blocks = []
    for sample in planned["samples"]:
        where = ", ".join(f"{k} {v}" for k, v in sample.items() if k != "messages" and v != "")
        turns = [[text(m["role"], "dim"), m["content"]] for m in sample["messages"]]
        blocks.append(titled(where, grid("lw", turns)))
    totals = (
        "{items:,} items make {cells:,} cells. Read by {read}, that is {calls:,} calls and about "
        "{prompt_tokens:,} prompt tokens for each model, besides a few probes. Nothing was sent."
    ).format(**planned)
    show([*blocks, Group(listed(planned["warnings"], "!", "yellow"), text(totals, "bold"))], None)
