"""Cells a second from Ollama: a real run, beside the same requests one at a time in grid order.

    python -m benchmarks.prompt_cache [-n ITEMS] [--max-tokens N]

Needs `ollama` on PATH. The run is timed from its first request for a cell to its last record.
Order saves only the reading of prompts. This small model runs on to the limit of its reply, which
a model that writes one letter does not: `--max-tokens 1` stands for such a model.
"""

import argparse
import json
import os
import tempfile
import time
import urllib.request
from pathlib import Path

from grounding_meter_env import run
from grounding_meter_env.protocols.grounding.settings import GroundingSettings
from grounding_meter_env.runs.study import load_study
from tests.support.ollama import Ollama, serve_ollama


def real_run(ollama: Ollama, out: Path, items: int, max_tokens: int | None) -> float:
    access = {"model": ollama.model, "base_url": ollama.url, "max_tokens": max_tokens}
    if not run(n=items, out=out, **access)["complete"]:
        raise SystemExit("the run did not finish")
    # run.json is written just before the first cell is asked.
    return (out / "cells.jsonl").stat().st_mtime - (out / "run.json").stat().st_mtime


def one_at_a_time(url: str, bodies: list[dict]) -> float:
    began, headers = time.perf_counter(), {"Content-Type": "application/json"}
    for body in bodies:
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        with urllib.request.urlopen(request) as reply:
            reply.read()
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--max-tokens", type=int)
    parser.add_argument("-n", type=int, default=3)
    options = parser.parse_args()
    study = load_study(GroundingSettings(n=options.n))
    cells = [study.first_asks(cell)[0].messages for cell in study.cells()]
    with tempfile.TemporaryDirectory() as home, serve_ollama(Path(home), os.cpu_count()) as ollama:
        ours = real_run(ollama, out := Path(home) / "run", options.n, options.max_tokens)
        request = json.loads((out / "run.json").read_bytes())["setup"]["request"]
        bodies = [request | {"messages": messages} for messages in cells]
        naive = one_at_a_time(f"{ollama.url}/chat/completions", bodies)
    print(f"{len(cells)} cells, up to {request['max_tokens']} tokens a reply")
    print(f"grounding-meter run          {len(cells) / ours:5.1f} cells/s")
    print(f"one at a time, in grid order {len(cells) / naive:5.1f} cells/s")
    print(f"Ratio {naive / ours:.2f} (target 1.4)")


if __name__ == "__main__":
    main()
