"""Evaluates studies in one process of a host: `evaluate.py v0|v1 URL STUDIES_AS_JSON`.

A study's name is its model and its output folder.
"""

import asyncio
import json
import sys
from pathlib import Path

import grounding_meter


async def v0(url, name, arguments):
    from verifiers import ClientConfig

    await grounding_meter.load_environment(**arguments).evaluate(
        client=ClientConfig(api_base_url=url),
        model=name,
        results_path=Path(name),
        save_results=True,
    )


async def v1(url, name, arguments):
    import verifiers.v1 as vf
    from verifiers.v1.cli.eval.runner import run_eval
    from verifiers.v1.configs.cli.eval import EvalConfig

    for part in ("Env", "Harness", "Taskset"):
        assert issubclass(getattr(grounding_meter, f"Meter{part}"), getattr(vf, part))
    config = EvalConfig(
        env={"taskset": {"id": "grounding-meter", **arguments}},
        client={"base_url": url},
        model=name,
        num_rollouts=1,
        output_dir=Path(),
        run={"name": name},
        push=False,
    )
    await run_eval(config)


if __name__ == "__main__":
    host, url, studies = sys.argv[1:]
    for name, arguments in json.loads(studies).items():
        asyncio.run({"v0": v0, "v1": v1}[host](url, name, arguments))
