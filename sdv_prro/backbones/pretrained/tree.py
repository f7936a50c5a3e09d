"""The text of many rows as one tree, so that a shared start goes through the model once."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from sdv_prro.backbones.pretrained.attention import AttentionPlan, KeyValues, Runs
from sdv_prro.backbones.pretrained.network import Network

ROOT = -1
# Pieces in one pass without gradients. On a CPU, more would push the activations out of its caches.
PASS_PIECES = {'cpu': 512}
ACCELERATOR_PASS_PIECES = 8192


class TextTree:
    """A node is a piece after its ancestors. `extend` only records text; `logits` runs the model.

    With gradients on, call `logits` only once.
    """

    def __init__(self, network: Network, expected_nodes: int = 0) -> None:
        self._network = network
        self._nodes: dict[tuple[int, int], int] = {}
        self._parents: list[int] = []
        self._pieces: list[int] = []
        self._depths: list[int] = []
        self._computed = {ROOT}
        self._cache = KeyValues(expected_nodes)

    def extend(self, node: int, pieces: Sequence[int]) -> int:
        """The node that follows `node` by `pieces`."""
        for piece in pieces:
            parent, node = node, self._nodes.setdefault((node, piece), len(self._parents))
            if node == len(self._parents):
                self._parents.append(parent)
                self._pieces.append(piece)
                self._depths.append(0 if parent == ROOT else self._depths[parent] + 1)
        return node

    def logits(self, nodes: np.ndarray, pieces: np.ndarray) -> torch.Tensor:
        """The logit of each piece after its node, on the CPU."""
        network = self._network
        parents, written, depths = np.array(self._parents), np.array(self._pieces), np.array(self._depths)
        if len(parents) > self._cache.capacity:
            self._cache.capacity = max(len(parents), self._cache.capacity * 3 // 2)
        results, places = [], []
        for runs in self._passes(np.unique(nodes).tolist()):
            new = np.concatenate(runs)
            paths = _paths(np.array([run[-1] for run in runs]), parents, depths)
            place = np.full(len(parents), -1)
            place[new] = np.arange(len(new))
            asked = np.flatnonzero(place[nodes] >= 0)
            kept, rows = np.unique(place[nodes[asked]], return_inverse=True)
            if network.is_packed:
                plan = AttentionPlan(runs, paths, depths[new], self._cache, network.device)
                logits = network.packed(written[new], depths[new], kept, plan)
            else:
                run_of = np.repeat(np.arange(len(runs)), [len(run) for run in runs])
                logits = network.padded(written[paths])[run_of[kept], depths[new[kept]]]
            results.append(logits[rows, pieces[asked]])
            places.append(asked)
        return torch.cat(results).cpu()[np.argsort(np.concatenate(places))].double()

    def _passes(self, wanted: list[int]) -> Iterator[Runs]:
        """Runs of the nodes still to compute, in passes. No run needs a later pass."""
        limit = PASS_PIECES.get(self._network.device.type, ACCELERATOR_PASS_PIECES)
        self._computed.difference_update(wanted)
        runs: Runs = []
        size = 0
        # Deepest first, which makes the runs long and few.
        for node in sorted(wanted, key=self._depths.__getitem__, reverse=True):
            run = []
            while node not in self._computed:
                self._computed.add(node)
                run.append(node)
                node = self._parents[node]
            if not run:
                continue
            runs.append(run[::-1])
            # A short run still reads its whole path, from the cache or through the model.
            path = self._depths[run[0]] + 1
            size += max(len(run), path // 16) if self._network.is_packed else path
            if size >= limit and not torch.is_grad_enabled():
                yield runs
                runs, size = [], 0
        if runs:
            yield runs


def _paths(tips: np.ndarray, parents: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """[tips, longest path]: the nodes from the root to each tip, padded with the tip."""
    paths = np.empty((len(tips), depths[tips].max() + 1), np.int64)
    for depth in reversed(range(paths.shape[1])):
        tips = paths[:, depth] = np.where(depths[tips] > depth, parents[tips], tips)
    return paths
