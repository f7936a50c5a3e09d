"""Weights on a step's tokens: `[rows, tokens]`, `[1, tokens]` for all rows, or None for all ones."""

from dataclasses import dataclass

import numpy as np

from sdv_prro.codecs.bins import LAST_RESORT
from sdv_prro.codecs.steps import Step
from sdv_prro.table.allowed import Allowed
from sdv_prro.table.values import Values


@dataclass
class Mask:
    """What the rules allow a step, as values and as the share of each token."""

    allowed: Allowed | None
    weights: np.ndarray | None
    # The rows with nothing allowed. They draw anything, and are invalid.
    stuck: np.ndarray

    @classmethod
    def of(cls, step: Step, allowed: Allowed | None, values: Values) -> 'Mask':
        """The mask of some allowed values."""
        weights = step.weights(allowed, values)
        if weights is None:
            return cls(allowed, None, np.zeros(1, bool))
        stuck = ~(weights.max(axis=1) > 0)
        return cls(allowed, np.where(stuck[:, None], 1, weights) if stuck.any() else weights, stuck)

    def share(self, tokens: np.ndarray) -> np.ndarray:
        """How much of each row's token is allowed."""
        if self.weights is None:
            return np.ones(len(tokens))
        return self.weights[np.arange(len(tokens)) if len(self.weights) > 1 else 0, tokens]

    def cut(self, tokens: np.ndarray) -> np.ndarray:
        """The rows whose token is allowed only in part."""
        return np.flatnonzero(self.share(tokens) < 1)


def without_missing(step: Step) -> np.ndarray | None:
    """Weights under which a cell is missing only if it has to be."""
    return np.append(np.ones(step.codec.size - 1), LAST_RESORT)[None] if step.codec.has_missing else None


def product(*factors: np.ndarray | None) -> np.ndarray | None:
    """Several weights at once."""
    result = None
    for factor in factors:
        result = result if factor is None else factor if result is None else result * factor
    return result
