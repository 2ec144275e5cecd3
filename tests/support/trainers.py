"""Drives each host as a trainer does, for host_worker.py. Each gives what a trainer would keep."""

import asyncio
import json
import logging
from contextlib import contextmanager


@contextmanager
def _logged(logger, printed):
    logger.addHandler(handler := logging.StreamHandler(printed))
    try:
        yield
    finally:
        logger.removeHandler(handler)


def v0(job, printed):
    import verifiers as vf
    from verifiers.clients import resolve_client

    environment = vf.load_environment("grounding-meter", **job["arguments"])
    kind = "openai_chat_completions" + "_token" * bool(job["tokenizer"])

    async def train(rows):
        client = resolve_client(vf.ClientConfig(api_base_url=job["url"], client_type=kind))
        outputs = [
            await environment.run_rollout(
                row, client, "scripted", sampling, state_columns=["trajectory"]
            )
            for sampling in job["steps"]
            for row in rows
        ]
        await environment.close_connections()
        return outputs

    with _logged(environment.logger, printed):
        training, evaluated = environment.get_dataset(), environment.get_eval_dataset()
        outputs = asyncio.run(train(training.select(range(job["rows"])).to_list()))
    return {
        "rewards": [output["reward"] for output in outputs],
        "metrics": [output["metrics"] for output in outputs],
        "trained_tokens": [
            [
                token
                for step in steps
                if step["tokens"]
                for token in step["tokens"]["completion_ids"]
            ]
            for steps in (output["trajectory"] for output in outputs)
        ],
        "order": [json.loads(info)["row"]["number"] for info in training["info"]],
        "training": [prompt[-1]["content"] for prompt in training["prompt"]],
        "evaluated": [prompt[-1]["content"] for prompt in evaluated["prompt"]],
    }


def v1(job, printed):
    import verifiers.v1 as vf
    from verifiers.v1.utils.loaders import load_environment, resolve_env_config

    taskset = {"id": "grounding-meter", **job["arguments"]}
    environment = load_environment(resolve_env_config({"taskset": taskset}))
    client = vf.EvalClientConfig(base_url=job["url"])
    if job["tokenizer"]:
        client = vf.TrainClientConfig(base_url=job["url"], renderer_model_name=job["tokenizer"])

    async def train(tasks):
        traces = []
        async with environment.serving():
            for sampling in job["steps"]:
                context = vf.ModelContext("scripted", client, vf.SamplingConfig(**sampling))
                for task in tasks:
                    traces += (await environment.run_episode(task, context)).traces
        return traces

    with _logged(logging.getLogger("verifiers.grounding_meter"), printed):
        traces = asyncio.run(train(list(environment.taskset.take(job["rows"]))))
    return {
        "rewards": [trace.reward for trace in traces],
        "metrics": [dict(trace.metrics) for trace in traces],
        "trained_tokens": [
            [
                token
                for branch in trace.branches
                for token, sampled in zip(branch.token_ids, branch.sampled_mask, strict=True)
                if sampled
            ]
            for trace in traces
        ],
    }
