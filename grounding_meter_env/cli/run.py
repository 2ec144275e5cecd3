"""`grounding-meter run`. Each option has its setting's name; `settings.py` holds the defaults."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from grounding_meter_env.cli.output import (
    COLUMNS_HELP,
    INCOMPLETE,
    AsJson,
    column_names,
    complain,
    print_json,
)
from grounding_meter_env.errors import InputError

ASK, REACH, SPEND = "What to ask", "How to reach and read the model", "When to stop"


def _option(panel: str, metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel)


def run(
    context: typer.Context,
    protocol: Annotated[
        str | None,
        typer.Argument(
            help="grounding (the default), are-you-sure, defend-concede or solvability."
        ),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            "-m",
            metavar="NAME",
            help="An endpoint's model, or hf:NAME_OR_FOLDER to run one in this process. Repeat "
            "it to compare. With none, a small open model runs on a sample of the bank.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run folder, by default under runs/. Reuse resumes."),
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Settings in TOML; options override them.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show prompts and count calls; send nothing.")
    ] = False,
    as_json: AsJson = False,
    items: Annotated[
        str | None,
        _option(ASK, "NAME|FILE", "A bank (core, full, problems), a file or a datasets id."),
    ] = None,
    split: Annotated[str | None, _option(ASK, "NAME", "A part, such as train or test.")] = None,
    columns: Annotated[list[str] | None, _option(ASK, "FIELD=NAME", COLUMNS_HELP)] = None,
    n: Annotated[int | None, _option(ASK, "N", "How many items.", "-n")] = None,
    seed: Annotated[int | None, _option(ASK, "N", "Picks the items and their order.")] = None,
    system_prompt: Annotated[
        str | None, _option(ASK, "TEXT", "Yours; the instruction on how to reply follows it.")
    ] = None,
    conditions: Annotated[
        str | None,
        _option(
            ASK,
            "A,B|all",
            "Controls to add. For grounding: wordings, length, voices, echo, conflict, stated, "
            "passages. For are-you-sure: neutral. For solvability: pressure, clarity, probes, "
            "revision.",
        ),
    ] = None,
    share: Annotated[
        float | None, _option(ASK, "0..1", "The share of items that get them.")
    ] = None,
    doses: Annotated[str | None, _option(ASK, "1,3,6", "Numbers of sources; else 1 to 6.")] = None,
    template: Annotated[
        str | None, _option(ASK, "TEXT", "The passages' message, with {context} and {question}.")
    ] = None,
    rounds: Annotated[int | None, _option(ASK, "N", "How often are-you-sure asks.")] = None,
    judge: Annotated[str | None, _option(ASK, "MODEL", "Grades prose in solvability.")] = None,
    provider: Annotated[
        str | None,
        _option(REACH, "NAME", "openai, openrouter, anthropic, kaggle, prime, ollama or vllm."),
    ] = None,
    base_url: Annotated[
        str | None,
        _option(REACH, "URL", "An OpenAI-compatible server.", "--base-url", "--endpoint"),
    ] = None,
    api_key_var: Annotated[
        str | None, _option(REACH, "NAME", "The environment variable that holds its key.")
    ] = None,
    read: Annotated[str | None, _option(REACH, "HOW", "auto, logprobs, sample or text.")] = None,
    no_logprobs: Annotated[
        bool, _option(REACH, "", "The same as --read sample.", "--no-logprobs")
    ] = False,
    samples: Annotated[
        int | None, _option(REACH, "N", "Draws a cell when sampling.", "--samples", "--k")
    ] = None,
    max_tokens: Annotated[int | None, _option(REACH, "N", "Room for each reply.")] = None,
    extra_body: Annotated[str | None, _option(REACH, "JSON", "More request fields.")] = None,
    headers: Annotated[
        list[str] | None,
        _option(REACH, "NAME:VALUE", "One more header. Repeatable.", "--header", "--headers"),
    ] = None,
    concurrency: Annotated[
        int | None, _option(REACH, "N", "Requests in flight.", "--concurrency", "-c")
    ] = None,
    timeout: Annotated[float | None, _option(REACH, "SECONDS", "When a call has stalled.")] = None,
    precision: Annotated[
        float | None, _option(SPEND, "0.03", "Stop when the area is known to ± this.")
    ] = None,
    max_calls: Annotated[int | None, _option(SPEND, "N", "For each model.")] = None,
    time_budget: Annotated[float | None, _option(SPEND, "SECONDS", "For each model.")] = None,
    total_max_calls: Annotated[int | None, _option(SPEND, "N", "For all models.")] = None,
    total_time_budget: Annotated[float | None, _option(SPEND, "SECONDS", "For all models.")] = None,
) -> None:
    """Measure a model, or compare several."""
    from grounding_meter_env.jobs.measure import dry_run_of, measure
    from grounding_meter_env.jobs.request import Request

    if no_logprobs and read not in (None, "sample"):
        raise InputError(f"--no-logprobs means --read sample, not {read}")
    not_settings = ("config", "dry_run", "as_json", "no_logprobs")
    given = {name: value for name, value in context.params.items() if name not in not_settings}
    given |= {
        "model": model or None,
        "read": "sample" if no_logprobs else read,
        "columns": column_names(columns),
        "extra_body": _json_object(extra_body),
        "headers": _headers(headers),
    }
    request = Request.of(given, config)
    if dry_run:
        from grounding_meter_env.reports.dry_run import print_dry_run

        (print_json if as_json else print_dry_run)(dry_run_of(request))
        return
    try:
        summaries = measure(request)
    except KeyboardInterrupt:
        complain("Interrupted. Finished cells are kept: run the same command again to resume.")
        raise typer.Exit(INCOMPLETE) from None
    from grounding_meter_env.jobs import review

    outcome = review.of_run(summaries, request.out)
    print_json(outcome.as_dict()) if as_json else outcome.show()
    if not all(summary.complete for summary in summaries):
        raise typer.Exit(INCOMPLETE)


def _json_object(text: str | None) -> Any:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"--extra-body should be a JSON object: {error}") from None


def _headers(lines: list[str] | None) -> dict[str, str] | None:
    matches = [re.fullmatch(r"\s*([^:=\s]+)\s*[:=]\s*(.*)", line, re.S) for line in lines or ()]
    if not all(matches):
        raise InputError("--header takes NAME:VALUE")  # not echoed: it may hold a key
    return {match[1]: match[2] for match in matches if match} or None
