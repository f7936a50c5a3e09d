"""A column's spellings as a tree of choices, and the probabilities that the choices give its tokens."""

import itertools
import math
from collections import deque

import numpy as np
import scipy.sparse
import torch

from sdv_prro.backbones.pretrained.spelling import Spelling

# To apply weights to tokens, the model is run in advance at this many forks. The others use token shares.
LOOKAHEAD_FORKS = 32
# The child of an edge that settles the token.
SETTLED = -1


class Trie:
    """*Forks*, where spellings part, joined by *edges*. Fork 0 is the root.

    The model is run only at forks, with a softmax over their edges' first pieces. An edge becomes a
    *leaf* as soon as all spellings below it mean one token; a token with several spellings has several.
    Scores are `[rows, edges]` tensors on the CPU.
    """

    def __init__(self, spellings: list[list[Spelling]]) -> None:
        # What is written into the row for each token.
        self.written = [options[0] for options in spellings]
        # The pieces from the start of the cell to each fork.
        self.stems: list[Spelling] = []
        edges: list[tuple[int, int, int, int]] = []
        paths: list[list[int]] = []
        entries = sorted((spelling, token) for token, options in enumerate(spellings) for spelling in options)
        waiting: deque[tuple[list[tuple[Spelling, int]], list[int]]] = deque([(entries, [])])
        while waiting:
            entries, path = waiting.popleft()
            first, last = entries[0][0], entries[-1][0]
            depth = next((i for i, pair in enumerate(zip(first, last)) if pair[0] != pair[1]), len(first) - 1)
            self.stems.append(first[:depth])
            for piece, group in itertools.groupby(entries, key=lambda entry: entry[0][depth]):
                below, longer = list(group), [*path, len(edges)]
                if all(token == below[0][1] for _, token in below):
                    edges.append((len(self.stems) - 1, piece, SETTLED, below[0][1]))
                    paths.append(longer)
                else:
                    edges.append((len(self.stems) - 1, piece, len(self.stems) + len(waiting), -1))
                    waiting.append((below, longer))
        self.fork, self.piece, self.child, self.token = np.array(edges).T.copy()
        self.leaf_token = self.token[self.child == SETTLED]
        # One entry for each edge on the way to each leaf.
        self.path_leaf = np.repeat(np.arange(len(paths)), [len(path) for path in paths])
        self.path_edge = np.concatenate(paths)
        # [tokens, forks]: whether the fork is on the way to the token.
        places = self.leaf_token[self.path_leaf], self.fork[self.path_edge]
        self._on_path = scipy.sparse.csr_array((np.ones(len(self.path_edge), bool), places))
        heaviest = np.argsort(-self._on_path.sum(axis=0), kind='stable')[:LOOKAHEAD_FORKS]
        self._tokens_below = {int(fork): self._on_path[:, [fork]].nonzero()[0] for fork in heaviest}
        self.is_looked_ahead = torch.as_tensor(np.isin(self.fork, heaviest))
        # Added to the model's logits; learned by calibration.
        self.bias = torch.zeros(len(edges), dtype=torch.float64)
        self.set_shares(np.ones(len(spellings)))

    def set_shares(self, shares: np.ndarray) -> None:
        """Derive `prior`, the log probability of each edge at its fork, from the shares of the tokens."""
        self.shares = np.maximum(np.asarray(shares, float), 1e-12)
        per_leaf = (self.shares / np.bincount(self.leaf_token))[self.leaf_token]
        self.prior = self.normalize(self._sum_below(torch.as_tensor(np.log(per_leaf))[None]))[0]

    def forks_to(self, tokens: np.ndarray) -> np.ndarray:
        """[rows, forks]: the forks on the way to each row's token."""
        return self._on_path[tokens].toarray()

    def forks_tilted_by(self, weights: np.ndarray) -> np.ndarray:
        """[rows, forks]: the look-ahead forks below which the weights differ."""
        tilted = np.zeros((len(weights), len(self.stems)), bool)
        for fork, tokens in self._tokens_below.items():
            tilted[:, fork] = (weights[:, tokens] != weights[:, tokens[:1]]).any(axis=1)
        return tilted

    def normalize(self, scores: torch.Tensor) -> torch.Tensor:
        """The log softmax at each fork. A fork without an open edge stays closed."""
        totals = _log_sum_by(scores, self.fork, len(self.stems))
        return scores - totals.nan_to_num(neginf=0.0)[:, self.fork]

    def token_log_probs(self, choices: torch.Tensor) -> torch.Tensor:
        """[rows, tokens], from the log probability of each edge at its fork."""
        return _log_sum_by(self._leaf_log_probs(choices), self.leaf_token, len(self.written))

    def mean_log_weights(self, choices: torch.Tensor, weights: np.ndarray) -> torch.Tensor:
        """The log of the mean weight below each edge, which is the tilt that the edge must get."""
        leaves = self._leaf_log_probs(torch.where(self.is_looked_ahead, choices, self.prior))
        log_weights = torch.as_tensor(weights[:, self.leaf_token], dtype=leaves.dtype).log()
        return self._sum_below(leaves + log_weights) - self._sum_below(leaves)

    def _leaf_log_probs(self, choices: torch.Tensor) -> torch.Tensor:
        zeros = choices.new_zeros(len(choices), len(self.leaf_token))
        return zeros.index_add(1, torch.as_tensor(self.path_leaf), choices[:, self.path_edge])

    def _sum_below(self, leaves: torch.Tensor) -> torch.Tensor:
        return _log_sum_by(leaves[:, self.path_leaf], self.path_edge, len(self.fork))


def _log_sum_by(values: torch.Tensor, groups: np.ndarray, count: int) -> torch.Tensor:
    """`logsumexp` over each group of columns."""
    index = torch.as_tensor(groups)
    peaks = values.new_full((len(values), count), -math.inf)
    peaks = peaks.scatter_reduce(1, index.expand_as(values), values.detach(), 'amax').nan_to_num(neginf=0.0)
    return torch.zeros_like(peaks).index_add(1, index, (values - peaks[:, index]).exp()).log() + peaks
