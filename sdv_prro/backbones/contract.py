"""What training and sampling need from a generator of column tokens.

A row is one token per column, always in the same column order. Tokens count from zero in each column.
"""

import contextlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch

from sdv_prro.codecs.field import Field


@dataclass(frozen=True)
class Recipe:
    """The settings for training a backbone on a table of a given size."""

    batch_rows: int
    learning_rate: float
    weight_decay: float
    # Optimiser steps between two evaluations of the held-out loss.
    evaluation_steps: int
    # Evaluations without progress before the learning rate is cut or, after the last cut, training ends.
    patience: int
    rate_cuts: int = 0
    # Evaluate and keep a moving average of the weights; 0 keeps the weights themselves.
    average_decay: float = 0.0
    # A checkpoint's score is its held-out loss, plus this share of the held-out minus the training loss.
    gap_penalty: float = 0.0


class Cursor(Protocol):
    """A batch of rows that are being written, left to right.

    `weights` is `[rows, tokens]`, or `[1, tokens]` for all rows, and tilts the backbone's distribution
    for the next column: a token of weight zero is never drawn. Every row has a positive weight somewhere.
    `draw` and `log_prob` describe the same tilted distribution, and neither moves the cursor.
    """

    def draw(self, weights: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        """Draw each row's token for the next column."""

    def log_prob(self, tokens: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """The log probability with which `draw` would give `tokens`."""

    def advance(self, tokens: np.ndarray) -> None:
        """Write `tokens`, drawn or not, and move to the next column."""


class Backbone(torch.nn.Module, ABC):
    """A generator that `backbones.training` fits and `sampling.writer` draws from."""

    fields: list[Field]
    # The most rows that one cursor should hold.
    cursor_rows: int
    # How many rows a fit can afford to draw for its own estimates, such as the class share.
    probe_rows: int

    @abstractmethod
    def recipe(self, rows: int) -> Recipe:
        """Training settings for a table worth this many independent rows."""

    @abstractmethod
    def forward(
        self, tokens: torch.Tensor, allowed: dict[int, torch.Tensor]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Each row's negative log likelihood, and its rule loss, both summed over the columns.

        `tokens` is `[rows, columns]`. `allowed` maps a column's position to a boolean `[rows, tokens]` of
        what the rules permit after that row's earlier cells, never empty. The rule loss is minus the log
        of the probability left on those tokens.
        """

    def fitting(self) -> contextlib.AbstractContextManager[None]:
        """A context around the whole of training."""
        return contextlib.nullcontext()

    def prepare_step(self) -> None:
        """Adjust the gradients before the optimiser uses them."""

    def must_stop(self, out_of_budget: bool) -> bool:
        """Whether this step is the last, for a backbone that trains in several processes."""
        return out_of_budget

    @abstractmethod
    def start(self, rows: int) -> Cursor:
        """Begin a batch of rows."""

    def calibrate(self, shares: list[np.ndarray], rng: np.random.Generator) -> None:
        """After training, move each column's token shares towards `shares`, where that is affordable."""

    @abstractmethod
    def to_state(self) -> dict[str, Any]:
        """Everything but `fields`, as built-in types, bytes and NumPy arrays."""

    @classmethod
    @abstractmethod
    def from_state(cls, fields: list[Field], state: dict[str, Any]) -> 'Backbone':
        """The inverse of `to_state`, on the CPU and without a network."""
