"""Write a batch of rows, column by column, inside each column's trie."""

import math

import numpy as np
import torch

from sdv_prro.backbones.pretrained.memory import advice_on_memory
from sdv_prro.backbones.pretrained.tree import ROOT, TextTree
from sdv_prro.backbones.pretrained.trie import SETTLED, Trie

CALIBRATION_ROUNDS = 4
# A fork that fewer rows reach says too little about the model's bias there.
CALIBRATION_MIN_ROWS = 8


def edge_queries(
    tree: TextTree, trie: Trie, prompts: np.ndarray, forks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The node and the piece of each edge of `forks`, `[prompts, forks]`, in the order of `nonzero`."""
    nodes = np.zeros(forks.shape, np.int64)
    shared = len(trie.stems[0])
    nodes[forks] = [tree.extend(int(prompts[i]), trie.stems[j][shared:]) for i, j in zip(*forks.nonzero())]
    rows, edges = forks[:, trie.fork].nonzero()
    return nodes[rows, trie.fork[edges]], trie.piece[edges]


def updated_choices(
    trie: Trie, choices: torch.Tensor, forks: np.ndarray, logits: torch.Tensor
) -> torch.Tensor:
    """`choices`, with the model's log probabilities in place at `forks`."""
    asked = torch.as_tensor(forks[:, trie.fork])
    return torch.where(asked, trie.normalize(choices.masked_scatter(asked, logits) + trie.bias), choices)


def next_prompts(
    tree: TextTree, tries: list[Trie], column: int, prompts: np.ndarray, tokens: np.ndarray
) -> np.ndarray:
    """The prompts of the next column: each row's value, then the forced text up to the next choice."""
    trie = tries[column]
    shared = len(trie.stems[0])
    forced = tries[column + 1].stems[0] if column + 1 < len(tries) else ()
    pairs = zip(prompts.tolist(), tokens.tolist())
    return np.array([tree.extend(node, trie.written[token][shared:] + forced) for node, token in pairs])


class TrieCursor:
    """The `Cursor` of a language model. Rows with the same text so far share one prompt."""

    def __init__(self, tree: TextTree, tries: list[Trie], rows: int) -> None:
        self._tree, self._tries = tree, tries
        self._enter(0, np.full(rows, tree.extend(ROOT, tries[0].stems[0])))

    def draw(self, weights: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        """Draw each row's token for the next column."""
        return self._walk(self._tilts(weights), rng, calibrate=False)

    def draw_calibrated(self, rng: np.random.Generator) -> np.ndarray:
        """Draw, first moving the trie's bias at each fork towards the trie's token shares."""
        return self._walk(self._tilts(None), rng, calibrate=True)

    def log_prob(self, tokens: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """The log probability with which `draw` would give `tokens`."""
        trie = self._trie
        tilts = self._tilts(weights)
        self._query(trie.forks_to(tokens))
        log_probs = trie.token_log_probs(trie.normalize(self._choices[self._prompt_of] + tilts))
        return log_probs.numpy()[np.arange(len(tokens)), tokens]

    def advance(self, tokens: np.ndarray) -> None:
        """Write `tokens`, drawn or not, and move to the next column."""
        if self._column + 1 < len(self._tries):
            prompts = next_prompts(
                self._tree, self._tries, self._column, self._prompts[self._prompt_of], tokens
            )
            self._enter(self._column + 1, prompts)

    def _enter(self, column: int, prompts: np.ndarray) -> None:
        self._column, self._trie = column, self._tries[column]
        self._prompts, self._prompt_of = np.unique(prompts, return_inverse=True)
        # [prompts, edges]: the model's log probabilities at queried forks, and the prior elsewhere.
        self._choices = self._trie.prior.repeat(len(self._prompts), 1)
        self._queried = np.zeros((len(self._prompts), len(self._trie.stems)), bool)

    def _query(self, forks: np.ndarray) -> None:
        """Run the model, in one call, at those of `[rows, forks]` that it has not yet been run at."""
        rows, columns = forks.nonzero()
        new = np.zeros_like(self._queried)
        new[self._prompt_of[rows], columns] = True
        new &= ~self._queried
        if not new.any():
            return
        with torch.no_grad(), advice_on_memory('sample_rows'):
            logits = self._tree.logits(*edge_queries(self._tree, self._trie, self._prompts, new))
        self._choices = updated_choices(self._trie, self._choices, new, logits)
        self._queried |= new

    def _tilts(self, weights: np.ndarray | None) -> torch.Tensor:
        """[rows, edges]: what to add to the log probability of each edge."""
        shape = len(self._prompt_of), len(self._trie.fork)
        if weights is None:
            return torch.zeros(1, dtype=torch.float64).expand(shape)
        tilted = self._trie.forks_tilted_by(weights)
        self._query(np.broadcast_to(tilted, (shape[0], tilted.shape[1])))
        return self._trie.mean_log_weights(self._choices[self._prompt_of], weights)

    def _walk(self, tilts: torch.Tensor, rng: np.random.Generator, calibrate: bool) -> np.ndarray:
        trie = self._trie
        forks, tokens = np.zeros((2, len(self._prompt_of)), np.int64)
        while len(rows := np.flatnonzero(forks != SETTLED)):
            self._query(forks[:, None] == np.arange(len(trie.stems)))
            elsewhere = torch.as_tensor(forks[rows, None] != trie.fork)
            scores = (self._choices[self._prompt_of[rows]] + tilts[rows]).masked_fill(elsewhere, -math.inf)
            if calibrate:
                correction = _correction(scores, ~elsewhere, trie.prior.exp())
                trie.bias += correction
                scores += correction
            running = scores.softmax(dim=1).cumsum(dim=1).numpy()
            edges = (running <= rng.random((len(rows), 1)) * running[:, -1:]).sum(axis=1)
            forks[rows], tokens[rows] = trie.child[edges], trie.token[edges]
        return tokens


def _correction(scores: torch.Tensor, is_open: torch.Tensor, shares: torch.Tensor) -> torch.Tensor:
    """The change of each edge's logit that brings its mean probability near its share of the fork."""
    rows_at_fork = is_open.sum(dim=0)
    wanted = rows_at_fork * shares
    correction = torch.zeros_like(shares)
    for _ in range(CALIBRATION_ROUNDS):
        probs = (scores + correction).softmax(dim=1)
        expected = probs.sum(dim=0)
        # The earlier columns' draws add sampling noise. Correcting that too would distort real dependence.
        variance = probs.square().sum(dim=0) - expected.square() / rows_at_fork.clamp(min=1)
        shrinkage = (1 - 2 * variance / (wanted - expected).square().clamp(min=1e-12)).clamp(0, 1)
        correction += shrinkage * ((wanted + 0.01) / (expected + 0.01)).log()
    return correction * (rows_at_fork >= CALIBRATION_MIN_ROWS)
