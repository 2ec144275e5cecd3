"""The runs in `format-1/half-finished/`, and how the release was killed in the midst of each.

With the release first on the path, `python -m tests.released.half_finished` adds any that is
missing.
"""

import json
import shutil
import tempfile
import threading
from collections import Counter
from contextlib import chdir
from itertools import count
from pathlib import Path

from grounding_meter_env import run
from tests.released.pinning import HERE, any_protocol, conversation, point_values, read_json
from tests.support.command import records_in, start
from tests.support.server import STALL, Personality, error, serve

FOLDERS = HERE / "format-1/half-finished"
ONE_DRAW_A_CALL = Personality(ignores=("n",))

# Each run's settings, the call that failed, and the call during which it was killed.
RUNS = {
    "grounding-sampled": (
        {"items": "harbours.csv", "n": 2, "doses": "2", "read": "sample", "samples": 4},
        11,
        27,
    ),
    "are-you-sure-rounds": ({"protocol": "are-you-sure", "n": 4, "rounds": 2}, 5, 8),
    "defend-concede-file": ({"protocol": "defend-concede", "items": "harbours.csv", "n": 4}, 4, 6),
    "solvability-judged": (
        {
            "protocol": "solvability",
            "items": "puzzles.jsonl",
            "conditions": "revision",
            "judge": "judge",
        },
        7,
        10,
    ),
}


def copy_run(source, folder, url):
    """The folder as it would be had the server always been at `url`."""
    shutil.copytree(source, folder)
    manifest = folder / "run.json"
    old = read_json(manifest)["settings"]["base_url"]
    manifest.write_text(manifest.read_text(encoding="utf-8").replace(old, url), encoding="utf-8")
    return folder


def _kill_midway(folder, settings, fails_at, stalls_at):
    calls, stalled = count(1), threading.Event()

    def script(request):
        call = next(calls) if (folder / "run.json").exists() else 0  # the probe comes before it
        if call >= stalls_at:
            stalled.set()
            return STALL
        return error(400, "This call fails.") if call == fails_at else any_protocol(request)

    flags = [f"--{k}={v}".replace("--n=", "-n") for k, v in settings.items() if k != "protocol"]
    with serve(script, ONE_DRAW_A_CALL) as server:
        reach = ["-m", "scripted", "--base-url", server.url, "-c", 1, "--out", folder]
        with start("run", settings.get("protocol", "grounding"), *flags, *reach) as process:
            reached = stalled.wait(60)
            process.kill()
    assert reached
    (folder / ".lock").unlink()


def _tear(file, line):
    with file.open("a", encoding="utf-8") as lines:
        lines.write(line[: len(line) // 2])


def _make(name, scratch):
    folder, (settings, *faults) = FOLDERS / name, RUNS[name]
    _kill_midway(folder, settings, *faults)
    with serve(any_protocol, ONE_DRAW_A_CALL) as server:
        reach = {"model": "scripted", "base_url": server.url, "concurrency": 1}
        whole = run(out=scratch / "whole", **reach, **settings)
        _tear(folder / "cells.jsonl", json.dumps(records_in(scratch / "whole")[-1]))
        journal = folder / "journal.jsonl"
        _tear(journal, journal.read_text(encoding="utf-8").splitlines()[-1])
        server.requests.clear()
        resumed = run(out=copy_run(folder, scratch / "resumed", server.url), **reach, **settings)
    assert point_values(resumed) == point_values(whole)
    expected = {
        "undisturbed": point_values(whole),
        "still_to_ask": Counter(map(conversation, server.requests)),
    }
    (FOLDERS / f"{name}.json").write_text(json.dumps(expected, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    for name in RUNS:
        if not (FOLDERS / name).exists():
            with tempfile.TemporaryDirectory() as scratch, chdir(HERE / "inputs"):
                _make(name, Path(scratch))
