"""Attention over a tree of pieces that is packed into one sequence, without padding."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import transformers
from torch.nn.functional import scaled_dot_product_attention

NAME = 'sdv_prro_tree'
# Runs up to this long are padded apart from longer ones.
SHORT_RUN = 8
Runs = list[list[int]]


class KeyValues:
    """Each layer's key and value of every node, `[nodes, heads, width]`, written by position."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._stores: dict[tuple[int, str], torch.Tensor] = {}

    def write(self, name: tuple[int, str], nodes: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
        """Store the states of `nodes`, and return those of all nodes."""
        store = self._stores.get(name, states[:0])
        if len(store) < self.capacity:
            grown = states.new_empty(self.capacity, *states.shape[1:])
            grown[: len(store)] = store
            store = self._stores[name] = grown
        return store.index_copy_(0, nodes, states)


@dataclass
class Block:
    """Runs of new nodes, each of which attends to one path from the root."""

    # [runs, longest run]: places in the packed sequence.
    queries: torch.Tensor
    # [runs, longest path]: nodes.
    paths: torch.Tensor
    # [runs, 1, longest run, longest path]
    visible: torch.Tensor


class AttentionPlan:
    """What each new node attends to in one pass. A run lists new nodes, each the parent of the next."""

    def __init__(
        self, runs: Runs, paths: np.ndarray, depths: np.ndarray, cache: KeyValues, device: torch.device
    ) -> None:
        sizes = np.array([len(run) for run in runs])
        starts = np.cumsum(sizes) - sizes
        self.cache = cache
        self.layer = 0
        self.nodes = torch.as_tensor(np.concatenate(runs), device=device)
        self.blocks = []
        # Where each node's result lies among the padded results of all blocks.
        results, offset = np.empty(len(depths), np.int64), 0
        for chosen in (sizes <= SHORT_RUN, sizes > SHORT_RUN):
            if not chosen.any():
                continue
            steps = np.arange(sizes[chosen].max())
            queries = starts[chosen, None] + np.minimum(steps, sizes[chosen, None] - 1)
            visible = np.arange(depths[queries].max() + 1) <= depths[queries][:, None, :, None]
            arrays = queries, paths[chosen, : visible.shape[-1]], visible
            self.blocks.append(Block(*(torch.as_tensor(array, device=device) for array in arrays)))
            is_real = steps < sizes[chosen, None]
            results[queries[is_real]] = offset + np.flatnonzero(is_real)
            offset += queries.size
        self.results = torch.as_tensor(results, device=device)


def _attend(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    tree_plan: AttentionPlan,
    scaling: float | None = None,
    **kwargs: Any,
) -> tuple[torch.Tensor, None]:
    """Takes `[1, heads, nodes, width]` and returns `[1, nodes, heads, width]`, as transformers expects."""
    query, key, value = (states[0].transpose(0, 1).to(value.dtype) for states in (query, key, value))
    tree_plan.layer += 1
    keys = tree_plan.cache.write((tree_plan.layer, 'keys'), tree_plan.nodes, key)
    values = tree_plan.cache.write((tree_plan.layer, 'values'), tree_plan.nodes, value)
    results = [
        scaled_dot_product_attention(
            _gather(query, block.queries),
            _gather(keys, block.paths),
            _gather(values, block.paths),
            block.visible,
            scale=scaling,
            enable_gqa=query.shape[1] != key.shape[1],
        )
        for block in tree_plan.blocks
    ]
    padded = torch.cat([result.transpose(1, 2).flatten(0, 1) for result in results])
    return padded.index_select(0, tree_plan.results)[None], None


def _gather(states: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
    """[runs, heads, length, width]"""
    return states.index_select(0, index.flatten()).unflatten(0, index.shape).transpose(1, 2)


transformers.AttentionInterface.register(NAME, _attend)
