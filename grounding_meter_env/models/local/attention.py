"""Attention over a prefix tree, in blocks of tokens that each attend only to their ancestors.

One dense mask gives the same values, but spends most of its time on pairs that are masked out.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from transformers import AttentionInterface, AttentionMaskInterface

_NAME = "sdpa_over_a_tree"
_ROWS = 64
_sdpa = AttentionInterface()["sdpa"]


class Block(NamedTuple):
    rows: slice
    columns: torch.Tensor
    mask: torch.Tensor


def blocks_of(sees: torch.Tensor) -> list[Block]:
    blocks = []
    for start in range(0, len(sees), _ROWS):
        rows = slice(start, start + _ROWS)
        columns = sees[rows].any(0).nonzero().flatten()
        mask = torch.where(sees[rows, columns], 0, -torch.inf)
        blocks.append(Block(rows, columns, mask[None, None]))
    return blocks


def attend_by_blocks(model: Any) -> bool:
    """Try to make the model accept `tree_blocks`. Calls without that argument are unchanged."""
    if not model.is_backend_compatible() or model.config._attn_implementation != "sdpa":
        return False
    AttentionInterface.register(_NAME, _attend)
    AttentionMaskInterface.register(_NAME, AttentionMaskInterface()["sdpa"])
    model.set_attn_implementation(_NAME)
    return True


def _attend(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    tree_blocks: Sequence[Block] = (),
    **options: Any,
) -> tuple[torch.Tensor, None]:
    if not tree_blocks:
        return _sdpa(module, query, key, value, attention_mask, **options)
    key, value, parts = key.contiguous(), value.contiguous(), []
    for rows, columns, mask in tree_blocks:
        seen = key.index_select(2, columns), value.index_select(2, columns)
        parts.append(_sdpa(module, query[:, :, rows], *seen, mask, **options)[0])
    return torch.cat(parts, dim=1), None
