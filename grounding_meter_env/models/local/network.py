"""Next-token distributions from a causal model, sharing prefixes if the architecture allows."""

import inspect
import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from grounding_meter_env.models.local.attention import attend_by_blocks, blocks_of
from grounding_meter_env.models.local.packed import pack_linear_layers
from grounding_meter_env.models.local.tree import MAX_NODES, Query, Tree, pack

_TAILS = [(9, 10, 11), (9, 12), range(13, 45), range(20, 52)]
_CHECK = [Query((5, 6, 7, 8, *tail), 2) for tail in _TAILS]
# A model with windowed attention would pass _CHECK, whose prompts are shorter than any window, and
# still give wrong values on a long tree. So it is recognised by these fields of its config.
_LOCAL_ATTENTION = ("sliding_window", "attention_chunk_size", "window_size", "alibi")


class Network:
    def __init__(self, model: Any) -> None:
        self.model = model
        config = model.config.get_text_config()
        self.context = getattr(config, "max_position_embeddings", None) or math.inf
        self._picks_logits = "logits_to_keep" in inspect.signature(model.forward).parameters
        may_share, on_cpu = _attends_to_everything(config), model.device.type == "cpu"
        self._by_blocks = may_share and on_cpu and attend_by_blocks(model)
        self.shares_prefixes = may_share and self._tree_agrees()
        if self.shares_prefixes and on_cpu:
            pack_linear_layers(model)
            _keep_freed_memory()

    def logprobs(self, queries: Sequence[Query]) -> Iterator[dict[Query, torch.Tensor]]:
        """For each forward pass, the logprobs of its queries, in shape (reads, vocabulary)."""
        nodes = int(min(MAX_NODES, self.context)) if self.shares_prefixes else 0
        return map(self._pass, pack(queries, nodes))

    def reads_ahead(self) -> bool:
        """Whether later tokens change earlier logprobs, as in an encoder loaded as causal."""
        pair = [Query((5, 6, 7, last), 2) for last in (8, 9)]
        one, other = (self._pass(tree)[q][0] for tree in pack(pair, 0) for q in tree.reads)
        return not self._close(one, other)

    @torch.inference_mode()
    def _pass(self, tree: Tree) -> dict[Query, torch.Tensor]:
        device, dtype = self.model.device, self.model.dtype
        inputs: dict[str, Any] = {"input_ids": torch.tensor([tree.tokens], device=device)}
        if not tree.is_chain:
            mask = torch.where(sees := tree.sees(), 0, torch.finfo(dtype).min).to(device, dtype)
            inputs["attention_mask"] = mask[None, None]
            inputs["position_ids"] = torch.tensor([tree.depths], device=device)
            if self._by_blocks:
                inputs["tree_blocks"] = blocks_of(sees)
        nodes = sorted({node for read in tree.reads.values() for node in read})
        wanted = torch.tensor(nodes, device=device)
        if self._picks_logits:
            logits = self.model(**inputs, use_cache=False, logits_to_keep=wanted).logits[0]
        else:
            logits = self.model(**inputs, use_cache=False).logits[0, wanted]
        rows = dict(zip(nodes, logits.float().log_softmax(-1).cpu(), strict=True))
        return {query: torch.stack([rows[n] for n in read]) for query, read in tree.reads.items()}

    def _tree_agrees(self) -> bool:
        plain = {q: rows for tree in pack(_CHECK, 0) for q, rows in self._pass(tree).items()}
        tree = Tree()
        for query in _CHECK:
            tree.add(query)
        try:
            packed = self._pass(tree)
        except Exception:  # an architecture may refuse a 4-D mask in any way it likes
            return False
        return all(self._close(packed[query], plain[query]) for query in _CHECK)

    def _close(self, one: torch.Tensor, other: torch.Tensor) -> bool:
        tolerance = 1e-3 if self.model.dtype == torch.float32 else 0.1
        return torch.allclose(one, other, rtol=0, atol=tolerance)


def _attends_to_everything(config: Any) -> bool:
    kinds = set(getattr(config, "layer_types", None) or ["full_attention"])
    rope = getattr(config, "rope_parameters", None) or getattr(config, "rope_scaling", None) or {}
    # These rescale by the longest sequence in a pass, so one prompt would change another.
    rescales = rope.get("rope_type") in ("dynamic", "longrope")
    windowed = any(getattr(config, name, None) for name in _LOCAL_ATTENTION)
    return kinds == {"full_attention"} and not windowed and not rescales


def _keep_freed_memory() -> None:
    """Freeing one large block makes glibc keep freed memory for reuse. Otherwise every layer pays
    for page faults on fresh memory (see M_MMAP_THRESHOLD in mallopt(3))."""
    torch.empty(31 << 20, dtype=torch.uint8)
