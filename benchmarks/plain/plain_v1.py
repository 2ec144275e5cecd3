"""The plainest environment for `vf-eval`: one turn, and an exact match.

The stock harnesses start a process for each rollout, which would be too easy to beat. This one
calls from the host's own process, on one client.
"""

import json
from functools import cache
from pathlib import Path

import openai
import verifiers.v1 as vf

__all__ = ["PlainHarness", "PlainTaskset"]


class PlainTask(vf.Task[vf.TaskData]):
    @vf.reward(weight=1.0)
    async def correct(self, trace: vf.Trace) -> float:
        return float(trace.last_reply == "A")


class PlainTaskset(vf.Taskset[PlainTask, vf.TasksetConfig]):
    def load(self):
        for prompt in json.loads(Path("prompts.json").read_bytes()):
            yield PlainTask(vf.TaskData(prompt=prompt), self.config.task)


@cache
def client(endpoint: str) -> openai.AsyncOpenAI:
    transport = openai.DefaultAioHttpClient()
    return openai.AsyncOpenAI(base_url=endpoint, api_key="unused", http_client=transport)


class PlainHarness(vf.Harness[vf.HarnessConfig]):
    EXECUTES_CODE = False
    NEEDS_CONTAINER = False

    async def launch(self, ctx, trace, runtime, endpoint, secret, mcp_urls, data):
        await client(endpoint).chat.completions.create(
            model=ctx.model,
            messages=[{"role": each.role, "content": each.content} for each in data.prompt],
            extra_headers={"Authorization": f"Bearer {secret}"},
        )
        return vf.ProgramResult(exit_code=0, stdout="", stderr="")
