"""Cells a second through the real command against a slow endpoint, and the wait for its first call.

    python -m benchmarks.endpoint_throughput

The scripted server runs in this process and each client in its own. Rates are timed at the server,
from the first request of the grid to the last reply, beside the plain `openai` client sending the
same requests and doing nothing with the replies.
"""

import asyncio
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from tests.support.known_model import known_model
from tests.support.server import Request, Server, serve

LATENCY = 0.1
IN_FLIGHT = 64
ITEMS = 240
CELLS = 26 * ITEMS
ROUNDS = 3
LIMIT = IN_FLIGHT / LATENCY
OTHER_CANDIDATES = (1e-4,) * 18  # real replies list twenty


@contextmanager
def timed_server() -> Iterator[tuple[Server, list[float]]]:
    """A slow server, and the times at which it answers."""
    answered: list[float] = []

    def script(request: Request) -> tuple[float, ...] | str:
        answered.append(time.perf_counter())
        if isinstance(p_a := known_model(request), str):
            return p_a
        return (0.99 * p_a, 0.99 * (1 - p_a), *OTHER_CANDIDATES)

    with serve(script, latency=LATENCY) as server:
        yield server, answered


def timed(command: list[str]) -> tuple[float, float, list[Request]]:
    """The rate, the seconds until the first request, and the requests."""
    with timed_server() as (server, answered):
        launched = time.perf_counter()
        subprocess.run([*command, server.url], check=True, stdout=subprocess.DEVNULL)
    seconds = answered[-1] - answered[-CELLS] + LATENCY
    return CELLS / seconds, answered[0] - LATENCY - launched, server.requests[-CELLS:]


def one_round(folder: Path) -> dict[str, tuple[float, float]]:
    items, out, bodies = folder / "items.jsonl", folder / "run", folder / "bodies.json"
    rows = (
        {
            "question": f"Which port serves isle {n}?",
            "answer": f"Vell {n}",
            "distractor": f"Sarn {n}",
        }
        for n in range(ITEMS)
    )
    items.write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    command = str(Path(sys.executable).with_name("grounding-meter"))
    options = ["-m", "scripted", "--items", str(items), "-c", str(IN_FLIGHT), "--out", str(out)]
    rate, wait, requests = timed([command, "run", *options, "--json", "--base-url"])
    if (records := len((out / "cells.jsonl").read_bytes().splitlines())) != CELLS:
        raise SystemExit(f"{records} records were written, not {CELLS}")
    bodies.write_text(json.dumps([request.body for request in requests]), encoding="utf-8")
    peer = timed([sys.executable, "-m", __spec__.name, str(bodies)])
    return {"grounding-meter run": (rate, wait), "openai[aiohttp] alone": peer[:2]}


async def plain_client(bodies: str, url: str) -> None:
    import openai

    waiting = iter(json.loads(Path(bodies).read_text(encoding="utf-8")))
    transport = openai.DefaultAioHttpClient()
    async with openai.AsyncOpenAI(base_url=url, api_key="none", http_client=transport) as client:

        async def work() -> None:
            for body in waiting:
                await client.chat.completions.create(**body)

        await asyncio.gather(*(work() for _ in range(IN_FLIGHT)))


def main() -> None:
    rounds = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            rounds.append(one_round(Path(folder)))
    print(f"{CELLS} cells, {IN_FLIGHT} in flight, {LATENCY} s latency; median of {ROUNDS} rounds")
    for name in rounds[0]:
        rate, wait = map(median, zip(*(each[name] for each in rounds), strict=True))
        print(f"{name:24}{rate:4.0f} cells/s ({rate / LIMIT:.0%}), first request in {wait:.2f} s")


if __name__ == "__main__":
    if sys.argv[1:]:
        asyncio.run(plain_client(*sys.argv[1:]))
    else:
        main()
