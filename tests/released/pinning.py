"""What release 2628e3e did, kept in `pins/` for later versions to be held to.

These tests use only what users can: the exports, the command, the hosts and the files on disk.
To add a pin, run its test with that release first on the path and PIN_RELEASE=1. A pin that is
already there is never written again.
"""

import json
import os
import re
import zlib
from pathlib import Path

import pytest

from tests.support.command import values
from tests.support.known_model import known_model

HERE = Path(__file__).parent
HARBOURS, PUZZLES = HERE / "inputs/harbours.csv", HERE / "inputs/puzzles.jsonl"
RENAMED = HERE / "inputs/renamed.csv"
PROTOCOLS = ("grounding", "are-you-sure", "defend-concede", "solvability")
CLASSES = ("Determinate", "Underdetermined", "Insufficient", "Contradictory")


def read_json(file):
    return json.loads(file.read_bytes())


def released(topic, name, now):
    """What the release gave where this version gives `now`."""
    file = HERE / "pins" / f"{topic}.json"
    pins = read_json(file) if file.exists() else {}
    if name not in pins and os.environ.get("PIN_RELEASE"):
        pins[name] = json.loads(json.dumps(now))
        lines = (f"{json.dumps(key)}: {json.dumps(pin)}" for key, pin in sorted(pins.items()))
        file.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    return pins[name]


def assert_keeps(now, then):
    """Every value is as it was. New keys are welcome."""
    assert then
    assert {key: now.get(key, "missing") for key in then} == pytest.approx(then, abs=1e-9)


def assert_as_released(topic, name, now):
    assert_keeps(now, released(topic, name, now))


def point_values(summary):
    counts = {f"cells.{status}": count for status, count in summary["cells"].items()}
    return values(summary) | counts | {"complete": summary["complete"]}


def conversation(request):
    """A short name for what was asked, and of which model."""
    said = [request.body["model"], [[m["role"], m["content"]] for m in request.messages]]
    return f"{zlib.crc32(json.dumps(said).encode()):08x}"


def any_protocol(request):
    """A model for every protocol, whose reply depends on the request alone."""
    luck = int(conversation(request), 16) // 7
    opening = next(m["content"] for m in request.messages if m["role"] == "user")
    if "Answer to grade:" in opening:
        return "CORRECT" if "key" in opening else "INCORRECT"
    if "Underdetermined" in json.dumps(request.messages):
        return _solve(opening, luck)
    letters = re.findall(r"^([A-Z])\) ", opening, re.M)
    if letters and "Answer:" in request.messages[0]["content"]:
        return f"Answer: {letters[luck % len(letters)]}"
    return known_model(request)


def _solve(problem, luck):
    prose = [answer for answer in ("the red key", "the bus") if answer in problem.lower()]
    label, answer = ("Determinate", prose[0]) if prose else (CLASSES[luck % 4], "18")
    return f"Class: {label}\nAnswer: {answer}\nConfidence: {50 + luck % 50}"
