"""The plainest environment for `prime eval run`: one turn, and an exact match."""

import json
from pathlib import Path

import verifiers as vf
from datasets import Dataset


def correct(completion) -> float:
    return float(completion[-1]["content"] == "A")


def load_environment() -> vf.Environment:
    prompts = json.loads(Path("prompts.json").read_bytes())
    dataset = Dataset.from_dict({"prompt": prompts})
    return vf.SingleTurnEnv(eval_dataset=dataset, rubric=vf.Rubric(funcs=[correct]))
