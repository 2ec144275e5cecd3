"""Trains a small model on `weigh-evidence` rows with TRL, on a CPU.

TRL needs a newer `datasets` than prime allows, so give it an environment of its own:

    python -m venv .venv-trl && .venv-trl/bin/pip install 'trl>=1.20'
    grounding-meter items --protocol weigh-evidence -n 40 --format dpo > rows.jsonl
    .venv-trl/bin/python examples/train_with_trl.py rows.jsonl --out trained
    grounding-meter run weigh-evidence -m hf:trained

So few rows take some minutes, and only show that it runs. Rows of `--format grpo` are trained by
GRPO, which learns only from a model that sometimes replies with a letter.
"""

import argparse

from datasets import load_dataset
from trl import DPOConfig, DPOTrainer, GRPOConfig, GRPOTrainer


def right_letter(completions: list[list[dict]], answer: list[str], **_: object) -> list[float]:
    replies = (messages[-1]["content"].strip() for messages in completions)
    return [float(reply == letter) for reply, letter in zip(replies, answer, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description="Train on rows of `items --format dpo|grpo`.")
    parser.add_argument("rows")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--out", default="trained")
    given = parser.parse_args()

    rows = load_dataset("json", data_files=given.rows, split="train")
    settings = {
        "output_dir": given.out,
        "learning_rate": 1e-5,
        "num_train_epochs": 1,
        "logging_steps": 1,
        # TRL's defaults are for a GPU.
        "use_cpu": True,
        "per_device_train_batch_size": 4,
        "bf16": False,
        "gradient_checkpointing": False,
        "save_strategy": "no",
    }
    if "chosen" in rows.column_names:
        trainer = DPOTrainer(given.model, args=DPOConfig(**settings), train_dataset=rows)
    else:
        config = GRPOConfig(**settings, num_generations=4, max_completion_length=1)
        trainer = GRPOTrainer(given.model, right_letter, args=config, train_dataset=rows)
    trainer.train()
    trainer.save_model()


if __name__ == "__main__":
    main()
