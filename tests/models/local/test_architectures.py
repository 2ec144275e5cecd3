"""The tree is right or it is not used: either way, the values are those of the plain pass."""

import random

import pytest
import torch

from grounding_meter_env.models.local.network import Network
from grounding_meter_env.models.local.tree import Query
from tests.support.local_models import plain_logprobs, tiny_model

WINDOW = 48  # longer than any prompt of the check at load
RESCALED = {"rope_type": "dynamic", "factor": 4.0, "rope_theta": 1e4}

SHARING = {
    "llama": ("llama", {}),
    "biases": ("qwen2", {}),
    "normed heads": ("qwen3", {"head_dim": 8}),
    "learned positions": ("gpt2", {}),
    "parallel blocks": ("gpt_neox", {}),
    "experts": ("mixtral", {"num_local_experts": 4}),
}
NOT_SHARING = {
    "sliding window": ("mistral", {"sliding_window": WINDOW}),
    "some layers sliding": ("gemma2", {"sliding_window": WINDOW, "head_dim": 8}),
    "recurrent": ("mamba", {}),
    "convolutions": ("lfm2", {"layer_types": ["conv", "full_attention"]}),
    "alibi": ("bloom", {}),
    "alibi by a switch": ("falcon", {"alibi": True}),
    "alibi in a table": ("mpt", {}),
    "rescaled positions": ("llama", {"rope_parameters": RESCALED, "max_position_embeddings": 96}),
}


def branching_queries():
    def tokens(count, generator=random.Random(0)):  # noqa: B008
        return tuple(generator.choices(range(3, 64), k=count))

    trunk, bough = tokens(WINDOW + 10), tokens(12)
    tails = [(), bough, bough + tokens(9), bough + tokens(20), tokens(25)]
    return [Query(trunk + tail, reads) for reads, tail in enumerate(tails, 1)]


@pytest.mark.parametrize("name", SHARING | NOT_SHARING)
def test_values_are_those_of_the_plain_pass(name):
    kind, settings = (SHARING | NOT_SHARING)[name]
    model, queries = tiny_model(kind, **settings), branching_queries()
    expected = {query: plain_logprobs(model, query.tokens, query.reads) for query in queries}
    network = Network(model)
    passes = list(network.logprobs(queries))
    got = {query: rows for passed in passes for query, rows in passed.items()}
    torch.testing.assert_close(got, expected, rtol=0, atol=1e-4)
    assert len(passes) == (1 if name in SHARING else len(queries))
