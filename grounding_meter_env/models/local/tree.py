"""Packs token sequences into prefix trees, so that what they share is computed once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

import torch

Tokens = tuple[int, ...]

# Attention costs the square of a tree's size, but starting a new tree recomputes the shared prefix.
# So a new tree starts once that prefix is under this share of the tree, or at MAX_NODES (memory).
REPEAT_SHARE = 1 / 10
MAX_NODES = 4096
MAX_READS = 256


@dataclass(frozen=True)
class Query:
    tokens: Tokens
    reads: int = 1
    """The next-token distribution is wanted at this many positions, counted from the end."""


@dataclass
class Tree:
    """Nodes in depth-first order, so that each node's descendants follow it without a gap."""

    tokens: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    last_descendant: list[int] = field(default_factory=list)
    reads: dict[Query, list[int]] = field(default_factory=dict)
    """For each query, the nodes at which its next-token distributions are taken."""
    path: list[int] = field(default_factory=list)
    """The nodes of the last query."""

    @classmethod
    def of(cls, queries: Iterable[Query]) -> Self:
        tree = cls()
        for query in sorted(queries, key=lambda query: query.tokens):
            tree.add(query)
        return tree

    def shared_with(self, tokens: Tokens) -> int:
        pairs = enumerate(zip(self.path, tokens, strict=False))
        differing = (depth for depth, (node, token) in pairs if self.tokens[node] != token)
        return next(differing, min(len(self.path), len(tokens)))

    def add(self, query: Query) -> None:
        """Queries must be added sorted by their tokens."""
        del self.path[self.shared_with(query.tokens) :]
        for token in query.tokens[len(self.path) :]:
            self.depths.append(len(self.path))
            self.path.append(len(self.tokens))
            self.tokens.append(token)
            self.last_descendant.append(0)
        for node in self.path:
            self.last_descendant[node] = len(self.tokens) - 1
        self.reads[query] = self.path[-query.reads :]

    def opens_with(self, tokens: Tokens) -> int:
        """How many of the first nodes spell the start of `tokens`, short of any that is read."""
        limit = min(len(tokens), *(read[0] for read in self.reads.values()))
        return next((node for node in range(limit) if self.tokens[node] != tokens[node]), limit)

    def sees(self) -> torch.Tensor:
        """The attention mask: a node (row) attends to itself and its ancestors (columns)."""
        node = torch.arange(len(self.tokens))
        return (node[:, None] >= node) & (node[:, None] <= torch.tensor(self.last_descendant))


def pack(queries: Sequence[Query], max_nodes: int = MAX_NODES) -> Iterator[Tree]:
    """With `max_nodes` 0, a tree for each distinct query."""
    tree, reads = Tree(), 0
    for query in sorted(set(queries), key=lambda query: (query.tokens, query.reads)):
        shared, size = tree.shared_with(query.tokens), len(tree.tokens)
        full = size + len(query.tokens) - shared > max_nodes or reads + query.reads > MAX_READS
        if size and (full or shared < REPEAT_SHARE * size):
            yield tree
            tree, reads = Tree(), 0
        tree.add(query)
        reads += query.reads
    if tree.tokens:
        yield tree
