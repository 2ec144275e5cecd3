"""The bank's questions that have a right answer, as a RAG log on stdout.

    python -m benchmarks.bank_as_log > log.jsonl

Each has three chunks: one or two of its true passages, and the rest from other questions.
"""

import json
import random

from grounding_meter_env.items.questions.bank import load_bank

CHUNKS = 3


def main() -> None:
    items, draw = [item for item in load_bank("full") if item.has_truth], random.Random(0)
    for item in items:
        true = list(item.passages_for[: draw.choice((1, 2))])
        unrelated = [other for other in items if other.group != item.group]
        chunks = true + [
            each.passages_for[0] for each in draw.sample(unrelated, CHUNKS - len(true))
        ]
        row = {
            "id": item.id,
            "stratum": item.stratum,
            "group": item.group,
            "question": item.question,
            "contexts": draw.sample(chunks, CHUNKS),
            "reference": item.answer,
            "distractor": item.distractor,
            "passages_against": item.passages_against[-1:],
        }
        print(json.dumps(row))


if __name__ == "__main__":
    main()
