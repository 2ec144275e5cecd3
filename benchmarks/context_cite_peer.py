"""The `context-cite` package's side of `benchmarks.attribution`, for its own environment.

Reads a case a line from standard input, and writes its scores and CPU time as a line.
"""

import json
import sys
import time

import nltk
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

# On import it would download a sentence splitter, which whole chunks do not need.
nltk.download = lambda *_, **__: False

from context_cite import ContextCiter  # noqa: E402
from context_cite.context_partitioner import BaseContextPartitioner  # noqa: E402


class Chunks(BaseContextPartitioner):
    def __init__(self, chunks: list[str], separator: str) -> None:
        self.chunks, self.separator = chunks, separator
        super().__init__(self.get_context())

    @property
    def num_sources(self) -> int:
        return len(self.chunks)

    def split_context(self) -> None:
        """They come split."""

    def get_source(self, index: int) -> str:
        return self.chunks[index]

    def get_context(self, mask=None) -> str:
        kept = (chunk for n, chunk in enumerate(self.chunks) if mask is None or mask[n])
        return self.separator.join(kept)


def main() -> None:
    torch.set_num_threads(1)
    model = AutoModelForCausalLM.from_pretrained(sys.argv[1], dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(sys.argv[1], padding_side="left")
    for case in map(json.loads, sys.stdin):
        began, chunks = time.process_time(), Chunks(case["chunks"], case["separator"])
        citer = ContextCiter(
            model,
            tokenizer,
            chunks.context,
            case["question"],
            num_ablations=case["calls"],
            prompt_template=case["template"].replace("{question}", "{query}"),
            partitioner=chunks,
        )
        # It has no public way to take a logged answer in place of one that it writes.
        citer._cache["output"] = citer._get_prompt_ids(return_prompt=True)[1] + case["answer"]
        scores = citer.get_attributions(verbose=False).tolist()
        seconds = time.process_time() - began
        print(json.dumps({"key": case["key"], "scores": scores, "seconds": seconds}), flush=True)


if __name__ == "__main__":
    main()
