"""What the commands share: exit statuses, and what goes to which stream."""

import json
import re
import sys
from typing import Annotated, Any

import typer

from grounding_meter_env.errors import InputError
from grounding_meter_env.reports.text import plain

INCOMPLETE, BAD_INPUT, GATE_FAILED = 1, 2, 3

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on stdout.")]
COLUMNS_HELP = "Our field for one of the file's columns, as question=Prompt. Repeatable."


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2, allow_nan=False))


def complain(message: str) -> None:
    print(plain(message), file=sys.stderr)


def column_names(given: list[str] | None) -> dict[str, str] | None:
    """`question=Prompt,answer=Gold`, where a comma with no `=` after it is part of a name."""
    pairs = [pair for text in given or () for pair in re.split(r",\s*(?=\w+=)", text)]
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"--columns takes FIELD=COLUMN, not {pair!r}")
    return {
        name.strip(): column.strip() for name, _, column in (p.partition("=") for p in pairs)
    } or None
