"""The adapter for verifiers v0, which `prime eval run` uses up to prime 0.7.7."""

import asyncio
import json
import shlex
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

import verifiers as vf
from datasets import Dataset
from verifiers.types import Response, ResponseMessage, TimeSpan, TrajectoryStep, Usage
from verifiers.utils.message_utils import normalize_messages

from grounding_meter_env.asks import Message, Messages, assistant
from grounding_meter_env.calls import Reply
from grounding_meter_env.errors import InputError
from grounding_meter_env.hosts.rollouts import (
    REWARD,
    RolloutResult,
    RolloutRunner,
    model_settings_for,
)
from grounding_meter_env.hosts.rows import Arguments, StudyRows, TaskRow
from grounding_meter_env.hosts.verdict import Verdict, announce, conclude, saved_in
from grounding_meter_env.models.endpoint import from_client, like_client
from grounding_meter_env.protocols.results import Results
from grounding_meter_env.reading.replies import choices_of, written
from grounding_meter_env.reading.servers import SERVER_FIELDS, server_warnings
from grounding_meter_env.runs.sources.host_output import INFO_KEY, SavedRollout, as_results

_NOT_SAVED = (
    "The host did not save these rollouts, so they cannot be resumed or compared. "
    "To keep them, run with --save-results."
)

RunnerKey = tuple[Any, str, str]
"""The host's client, the model and the sampling settings."""


class MeterRubric(vf.Rubric):
    def __init__(self) -> None:
        super().__init__(funcs=[self.final_correctness], weights=[1.0])

    async def final_correctness(self, state: vf.State) -> float:
        # The host needs a number even from a rollout that ended in an error.
        return state["scores"].get(REWARD, 0.0)

    @vf.cleanup
    async def keep_only_what_was_measured(self, state: vf.State) -> None:
        """Set on the state directly: a metric function would give every row a value, and the host
        averages over the rows that have one."""
        state["metrics"] = state["scores"]


class MeterEnvironment(vf.Environment):
    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self.study_rows = StudyRows(Arguments.of(arguments))
        self._runners: dict[RunnerKey, RolloutRunner] = {}
        super().__init__(dataset=self._dataset, eval_dataset=self._dataset, rubric=MeterRubric())

    async def evaluate(self, *args: Any, **kwargs: Any) -> Any:
        given = signature(super().evaluate).bind(*args, **kwargs).arguments
        folder, saved = given.get("results_path"), given.get("save_results", False)
        try:
            outputs = await super().evaluate(*args, **kwargs)
        except BaseException:
            _conclude_early(folder if saved else None)
            raise
        # In a thread, since other evaluations may still be running on this loop.
        await asyncio.to_thread(_conclude, outputs, saved)
        return outputs

    async def generate(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        """The only hook that learns which rows the host selected, and whose log the user sees."""
        inputs = list(inputs)
        rows = self.study_rows.rows([each["example_id"] for each in inputs])
        inputs = [each | {"info": _info(row)} for each, row in zip(inputs, rows, strict=True)]
        try:
            outputs = await super().generate(inputs, *args, **kwargs)
        finally:
            await self._close([key for key in self._runners if key[0].client.is_closed()])
        for warning in dict.fromkeys(_warnings(outputs["outputs"])):
            self.logger.warning(warning)
        return outputs

    async def rollout(
        self, input: Any, client: Any, model: str, sampling_args: dict[str, Any] | None = None
    ) -> vf.State:
        state = await self.init_state(input, client, model, sampling_args)
        runner = self._runner(state["client"], model, sampling_args or {})
        timing = state["timing"]
        timing.generation.start = time.time()
        result = await runner.run(TaskRow(**state["info"]["row"]))
        timing.generation.end = time.time()
        timing.model.spans.append(TimeSpan(start=timing.generation.start, end=time.time()))
        self._keep(result, state)
        return state

    @vf.teardown
    async def close_connections(self) -> None:
        await self._close(list(self._runners))

    async def _close(self, keys: list[RunnerKey]) -> None:
        for runner in [self._runners.pop(key) for key in keys]:
            await runner.close()

    def _dataset(self) -> Dataset:
        rows = self.study_rows.rows()
        prompts = [list(self.study_rows.prompt(row)) for row in rows]
        return Dataset.from_dict({"prompt": prompts, "info": [_info(row) for row in rows]})

    def _runner(self, client: Any, model: str, sampling: dict[str, Any]) -> RolloutRunner:
        key = (client, model, json.dumps(sampling, sort_keys=True))
        if key not in self._runners:
            if not hasattr(client.client, "chat"):
                raise InputError(
                    "grounding-meter needs an OpenAI-compatible endpoint: "
                    "pass --api-client-type openai_chat_completions"
                )
            model_settings = model_settings_for(self.study_rows, sampling)
            # A client that a program made itself may do anything, so it is used as it is.
            transport = (like_client if client.config else from_client)(client.client)
            self._runners[key] = RolloutRunner(self.study_rows, model, model_settings, transport)
        return self._runners[key]

    def _keep(self, result: RolloutResult, state: vf.State) -> None:
        for messages, reply in result.turns:
            state["trajectory"].append(step := _step(messages, reply, state))
            self.increment_state_usage_from_response(state, step["response"])
        state.update(
            scores=result.scores,
            completion=normalize_messages(_conversation(result)[len(state["prompt"]) :]),
            error=vf.ModelError(result.error) if result.error else None,
            stop_condition="has_error" if result.error else "cell_finished",
            is_completed=True,
        )
        state["info"] = {INFO_KEY: result.saved.model_dump(mode="json")}


def _conclude(outputs: Mapping[str, Any], saved: bool) -> None:
    folder = Path(outputs["metadata"]["path_to_save"])
    if saved:
        conclude(partial(saved_in, folder), folder)
        return

    def read() -> Results:
        rollouts = [SavedRollout(**each["info"][INFO_KEY]) for each in outputs["outputs"]]
        return as_results(str(folder), rollouts)

    # Even when it saves no results, the host usually makes the folder for its logs.
    conclude(read, folder if folder.is_dir() else None, [_NOT_SAVED])


def _conclude_early(folder: Path | None) -> None:
    if folder is None:
        announce(
            Verdict(notes=["The evaluation stopped early, with no verdict.", _NOT_SAVED]), None
        )
        return
    resume = f"To finish the run, add to the same command: --resume {shlex.quote(str(folder))}"
    conclude(partial(saved_in, folder), folder, [resume])


def _info(row: TaskRow) -> str:
    # As text, since a dataset would force one schema on every row's arguments.
    return json.dumps({"row": row.model_dump(mode="json", exclude_defaults=True)})


def _warnings(outputs: list[dict[str, Any]]) -> Iterator[str]:
    for output in outputs:
        manifest = output["info"][INFO_KEY]["manifest"]
        yield from manifest["warnings"]
        yield from (manifest["setup"] or {}).get("warnings", [])
        if output["error"]:
            yield output["error"]["message"]
    records = [output["info"][INFO_KEY]["record"] for output in outputs]
    fields = SERVER_FIELDS.values()
    yield from server_warnings({f: Counter(r[f] for r in records if r.get(f)) for f in fields})


def _text(reply: Reply) -> str:
    return next((written(choice).text for choice in choices_of(reply)), None) or ""


def _conversation(result: RolloutResult) -> list[Message]:
    """Every turn in order, without the messages that a turn repeats from the one before."""
    shown: list[Message] = []
    before: Messages = ()
    for messages, reply in result.turns:
        turn = (*messages, assistant(_text(reply)))
        repeated = max(n for n in range(len(turn)) if turn[:n] == before[:n])
        shown += turn[repeated:]
        before = turn
    return shown


def _step(messages: Messages, reply: Reply, state: vf.State) -> TrajectoryStep:
    usage = reply.get("usage") or {}
    asked, wrote = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
    message = ResponseMessage(content=_text(reply), finish_reason=None, is_truncated=False)
    response = Response(
        id=str(reply.get("id")),
        created=int(time.time()),
        model=state["model"],
        usage=Usage(
            prompt_tokens=asked,
            reasoning_tokens=0,
            completion_tokens=wrote,
            total_tokens=asked + wrote,
        ),
        message=message,
    )
    return TrajectoryStep(
        prompt=normalize_messages(list(messages)),
        completion=[message],
        response=response,
        tokens=None,
        reward=None,
        advantage=None,
        is_truncated=False,
        trajectory_id=state["trajectory_id"],
        extras={},
    )
