"""Time and memory of `items --audit` on yes/no items, whose few answers narrow nothing down.

    python -m benchmarks.audit_scale

Each audit is the whole command in a process of its own. Times are processor time (Linux only).
"""

import json
import os
import subprocess
import sys
import tempfile
from itertools import accumulate, product
from pathlib import Path
from random import Random
from string import ascii_lowercase

SIZES = (12_500, 50_000)
VOCABULARY = ["".join(letters) for letters in product(ascii_lowercase, repeat=3)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))
PREAMBLE = " ".join(VOCABULARY[:40])
SHAPES = {
    "prose": lambda rng, n: " ".join(rng.choices(VOCABULARY, cum_weights=ZIPF, k=6 + n % 35)),
    "a short template": lambda rng, n: f"Is {n // 250} greater than {n % 250 + 1000}?",
    "a long template, one name": lambda rng, n: f"{PREAMBLE}, is mill {n} open?",
    "a long template, two names": lambda rng, n: f"{PREAMBLE}, {n // 250} or {n % 250 + 1000}?",
    "all near copies": lambda rng, n: f"{PREAMBLE} {' '.join(rng.sample(VOCABULARY, 2))}?",
}


def write_items(path: Path, shape: str, size: int) -> None:
    rng = Random(0)
    with path.open("w", encoding="utf-8") as file:
        for n in range(size):
            answer, distractor = rng.sample(["yes", "no"], 2)
            row = {"id": n, "question": SHAPES[shape](rng, n), "answer": answer}
            print(json.dumps(row | {"distractor": distractor}), file=file)


def measure(path: Path) -> tuple[float, float]:
    """Seconds and megabytes."""
    command = [sys.executable, "-m", "grounding_meter_env", "items", str(path), "--audit"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"the audit of {path} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for shape in SHAPES:
            for size in SIZES:
                write_items(path := Path(folder) / "items.jsonl", shape, size)
                seconds, megabytes = measure(path)
                print(f"{shape:28} {size:7,} items {seconds:5.1f} s {megabytes:5.0f} MB")


if __name__ == "__main__":
    main()
