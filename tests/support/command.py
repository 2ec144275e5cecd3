"""The real command, in a process of its own."""

import json
import signal
import subprocess
import sys

COMMAND = [sys.executable, "-m", "grounding_meter_env"]


def meter(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def start(*arguments):
    command = [*COMMAND, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, preexec_fn=_heed_ctrl_c, **pipes)


def _heed_ctrl_c():
    """A shell's background job ignores it, and so would its children."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def records_in(folder):
    lines = (folder / "cells.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def values(summary):
    return {name: metric["value"] for name, metric in summary["metrics"].items()}
