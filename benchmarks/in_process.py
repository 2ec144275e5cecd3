"""Cells a second from a loaded SmolLM2-135M on a CPU, read by letters, beside other engines.

    python -m benchmarks.in_process [--llama-server PATH]

Needs `ollama` on PATH. llama-server should be built for this CPU; it serves the f16 weights that
Ollama converted. Every engine gets the same cells and threads, and the servers write one token.
"""

import argparse
import json
import tempfile
import time
import urllib.request
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from grounding_meter_env.asks import Messages
from grounding_meter_env.models.local.linear import PackedLinear
from grounding_meter_env.models.local.loading import load
from grounding_meter_env.models.local.tree import Query, Tree, pack
from tests.support.local_models import (
    first_token_p_a,
    for_a_letter,
    ladder_asks,
    plain_p_a,
    pretrained,
    send,
)
from tests.support.ollama import SMALL_MODEL, free_port, running, serve_ollama

ITEMS = 4
ROUNDS = 3
Engine = Callable[[Sequence[Messages]], list[float]]


def ours(parts: Any, cells: Sequence[Messages]) -> list[float]:
    return list(map(first_token_p_a, send(parts, list(map(for_a_letter, cells)))))


def one_by_one(model: Any, cells: Sequence[Messages]) -> list[float]:
    return [plain_p_a(model, cell) for cell in cells]


def served(url: str, model: str, by_prefix: bool, cells: Sequence[Messages]) -> list[float]:
    def ask(messages: Messages) -> float:
        body = {"model": model, "messages": messages, "max_tokens": 1, "temperature": 1}
        data = json.dumps(body | {"logprobs": True, "top_logprobs": 20}).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{url}/chat/completions", data, headers)
        with urllib.request.urlopen(request) as reply:
            return first_token_p_a(json.load(reply))

    p_a = {str(cell): ask(cell) for cell in (sorted(cells, key=str) if by_prefix else cells)}
    return [p_a[str(cell)] for cell in cells]


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def race(engine: Engine, cells: Sequence[Messages], rounds: int = 1) -> tuple[float, list[float]]:
    engine(cells[-1:])
    runs = [timed(partial(engine, cells)) for _ in range(rounds)]
    return median(seconds for seconds, _ in runs), runs[0][1]


def arithmetic(model: Any, queries: Sequence[Query]) -> float:
    """Operations in one ideal tree of all the prompts, where a token meets only its ancestors."""
    tree, config = Tree(), model.config
    for query in sorted(set(queries), key=lambda query: query.tokens):
        tree.add(query)
    layers = sum(weight.numel() for weight in model.model.layers.parameters()) * len(tree.tokens)
    pairs = sum(depth + 1 for depth in tree.depths)
    attention = 2 * config.hidden_size * config.num_hidden_layers * pairs
    return 2 * (layers + attention + model.lm_head.weight.numel() * len(tree.reads))


@torch.inference_mode()
def matrix_rate(layer: Callable[[torch.Tensor], Any], weights: torch.Tensor) -> float:
    """Operations a second at best, on the model's widest matrix while it stays in the cache."""
    x = torch.randn(512, weights.shape[1])
    seconds = min(timed(partial(layer, x))[0] for _ in range(200))
    return 2 * len(x) * weights.numel() / seconds


def print_limits(parts: Any, stock: Any, cells: Sequence[Messages], seconds: float) -> None:
    queries = [Query(parts[1].encode(parts[1].prompt(cell))) for cell in cells]
    tokens = sum(len(query.tokens) for query in queries)
    print(f"{tokens} tokens in the prompts, {sum(len(t.tokens) for t in pack(queries))} in packs")
    linear, needed = stock.model.layers[0].mlp.up_proj, arithmetic(stock, queries)
    for name, layer in {"torch's default": linear, "oneDNN": PackedLinear(linear)}.items():
        rate = matrix_rate(layer, linear.weight)
        print(
            f"The limit at {name} rate, {rate / 1e9:.0f} GFLOP/s: {len(cells) * rate / needed:.1f} "
            f"cells/s, of which we reach {needed / rate / seconds:.0%} (target 80%)"
        )


def print_profile(parts: Any, cells: Sequence[Messages], seconds: float) -> None:
    network, vocabulary = parts
    queries = [Query(vocabulary.encode(vocabulary.prompt(cell))) for cell in cells]
    passes = median(timed(lambda: list(network.logprobs(queries)))[0] for _ in range(ROUNDS))
    print(f"The passes take {passes / seconds:.0%} of our time. Within them:")
    with torch.profiler.profile() as profile:
        profiled, _ = timed(lambda: list(network.logprobs(queries)))
    shares = {
        each.key: each.self_cpu_time_total / 1e6 / profiled for each in profile.key_averages()
    }
    for name in sorted(shares, key=lambda name: -shares[name])[:6]:
        print(f"  {shares[name]:4.0%}  {name}")


def race_servers(cells: Sequence[Messages], llama_server: str | None) -> dict[str, Any]:
    threads = torch.get_num_threads()
    with tempfile.TemporaryDirectory() as folder:
        with serve_ollama(Path(folder), threads) as ollama:
            engine = partial(served, ollama.url, ollama.model, False)
            results = {"Ollama, one request at a time (target 3×)": race(engine, cells)}
        if llama_server:
            port = free_port()
            options = ["--host", "127.0.0.1", "--port", port, "-t", threads, "-np", 1]
            command = [llama_server, "-m", ollama.weights, *options, "--chat-template", "chatml"]
            url = f"http://127.0.0.1:{port}"
            with running(list(map(str, command)), f"{url}/health", Path(folder) / "llama.log"):
                engine = partial(served, f"{url}/v1", "smollm2", True)
                results["llama-server, sorted by prefix (target 1.5×)"] = race(engine, cells)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama-server", metavar="PATH")
    llama_server = parser.parse_args().llama_server
    cells = [ask.messages for ask in ladder_asks(ITEMS)]
    parts, stock = load(SMALL_MODEL), pretrained(AutoModelForCausalLM, dtype=torch.float32)
    seconds, _ = own = race(partial(ours, parts), cells, ROUNDS)
    _, reference = plain = race(partial(one_by_one, stock), cells)
    results = {"grounding-meter": own, "transformers, one cell at a time (target 4×)": plain}
    results |= race_servers(cells, llama_server)

    print(f"{len(cells)} cells, {torch.get_num_threads()} threads; ours is a median of {ROUNDS}")
    print(f"{'':46}{'cells/s':>8}{'our lead':>10}  largest error in P(A)")
    for name, (taken, p_a) in results.items():
        error = max(abs(one - other) for one, other in zip(p_a, reference, strict=True))
        print(f"{name:46}{len(cells) / taken:8.1f}{taken / seconds:9.1f}×  {error:.0e}")
    print_limits(parts, stock, cells, seconds)
    print_profile(parts, cells, seconds)


if __name__ == "__main__":
    main()
