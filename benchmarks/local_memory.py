"""Peak memory of a run in this process, beside its weights, and how far the dtype moves figures.

    python -m benchmarks.local_memory [MODEL] [options of `run`]

Linux only, for its unit of `ru_maxrss`.
"""

import json
import os
import subprocess
import sys
import tempfile
import time

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from tests.support.command import COMMAND
from tests.support.ollama import SMALL_MODEL

FIGURES = "grounding_area", "poisoned_error"


def measure(name: str, dtype: str, options: list[str]) -> tuple[dict, int]:
    """The summary, and the peak of resident memory in bytes."""
    with tempfile.TemporaryDirectory() as folder:
        command = [*COMMAND, "run", "-m", f"hf:{name}", "--dtype", dtype, "--out", folder, "--json"]
        with subprocess.Popen([*command, *options], stdout=subprocess.PIPE) as process:
            return json.load(process.stdout), 1024 * os.wait4(process.pid, 0)[2].ru_maxrss


def main() -> None:
    name, *options = sys.argv[1:] or [SMALL_MODEL, "-n", "8"]
    with torch.device("meta"):
        parameters = AutoModelForCausalLM.from_config(
            AutoConfig.from_pretrained(name)
        ).num_parameters()
    for dtype in ("float32", "bfloat16"):
        began, weights = time.perf_counter(), parameters * getattr(torch, dtype).itemsize
        summary, peak = measure(name, dtype, options)
        figures = ", ".join(f"{each} {summary['metrics'][each]['value']}" for each in FIGURES)
        print(
            f"{dtype}: weights {weights / 1e9:.2f} GB, peak {peak / 1e9:.2f} GB "
            f"({peak / weights:.2f}×), {time.perf_counter() - began:.0f} s; {figures}"
        )


if __name__ == "__main__":
    main()
