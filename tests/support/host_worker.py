"""Runs many evaluations in one host process, which takes seconds to start.

Each line of standard input is a job. Each answer is a line of JSON: the averages that the host
showed and what it printed, or the error that stopped it.
"""

import asyncio
import contextlib
import io
import json
import logging
import re
import signal
import sys
from pathlib import Path

from tests.support import trainers
from tests.support.charts import draw_each_chart_once
from tests.support.faults import shorten_waits


async def interruptible(evaluation):
    """Ctrl-C ends in this cancellation too, but Python loses one that lands in a finalizer."""
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, asyncio.current_task().cancel)
    return await evaluation


def v0(job, printed):
    import verifiers as vf

    handler = logging.StreamHandler(printed)
    environment = vf.load_environment("grounding-meter", **job["arguments"])
    environment.logger.addHandler(handler)
    evaluation = environment.evaluate(
        client=vf.ClientConfig(api_base_url=job["url"]),
        model=job["model"],
        sampling_args=job["sampling"],
        num_examples=job["rows"] or -1,
        rollouts_per_example=job["rollouts"],
        max_concurrent=32,
        results_path=Path(job["folder"]),
        save_results=job["save"],
    )
    try:
        return asyncio.run(interruptible(evaluation))["metadata"]["avg_metrics"]
    finally:
        environment.logger.removeHandler(handler)


def v1(job, printed):
    from verifiers.v1.cli.eval.runner import run_eval
    from verifiers.v1.configs.cli.eval import EvalConfig

    folder = Path(job["folder"])
    config = EvalConfig(
        env={"taskset": {"id": "grounding-meter", **job["arguments"]}},
        client={"base_url": job["url"]},
        model=job["model"],
        sampling=job["sampling"],
        select={"limit": job["rows"], "skip": job["skip"]},
        num_rollouts=job["rollouts"],
        max_concurrent=32,
        output_dir=folder.parent,
        run={"name": folder.name},
        push=False,
    )
    if (folder / "traces.jsonl").exists():  # as `vf-eval @ eval.json --resume` does
        saved = json.loads((folder / "configs/resolved/eval.json").read_bytes())
        config = EvalConfig(**saved, resume=True)
    try:
        asyncio.run(interruptible(run_eval(config)))
    except SystemExit as stop:
        if stop.code:  # 0 is "nothing to resume"
            raise
    return dashboard_averages(printed.getvalue())


def dashboard_averages(screen):
    """The rewards and metrics in the last frame of `vf-eval`'s dashboard."""
    rows = re.search(r"^rewards (.*?)^(?:usage|time) ", screen, re.M | re.S)
    pairs = re.findall(r"([a-z]\w+)\s+(-?\d+\.\d+)", rows[1] if rows else "")
    return {name: float(value) for name, value in pairs}


if __name__ == "__main__":
    evaluate = {"v0": v0, "v1": v1}[sys.argv[1]]
    shorten_waits()
    draw_each_chart_once()
    for line in sys.stdin:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            try:
                job = json.loads(line)
                work = getattr(trainers, sys.argv[1]) if "steps" in job else evaluate
                answer = {"shown": work(job, printed)}
            except asyncio.CancelledError:
                answer = {"shown": {}}
            except (Exception, SystemExit) as error:
                answer = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(answer | {"printed": printed.getvalue()}), flush=True)
