"""What the commands share: exit statuses, and what goes to which stream."""

import json
import sys
from typing import Annotated, Any

import typer

from grounding_meter_env.reports.text import plain

INCOMPLETE, BAD_INPUT, GATE_FAILED = 1, 2, 3

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on stdout.")]


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2, allow_nan=False))


def complain(message: str) -> None:
    print(plain(message), file=sys.stderr)
