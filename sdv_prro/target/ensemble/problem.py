"""The supervised problem that every member of the label ensemble solves."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sdv_prro.codecs.field import Field
from sdv_prro.state import saved_as

FOLDS = 5
# No further fold is fitted once the held-out rows, and those of the rarest class, number this many.
ENOUGH_ROWS = 2000
ENOUGH_OF_RAREST = 200
# Ordering more categories than this by the target's mean would leak a row's own label into its features.
FEW_CATEGORIES = 12
SHRINK_ROWS = 10


class Member(Protocol):
    """A fitted model. Its scores are `[rows, outputs]`: log odds for classes, else the outcome itself."""

    def scores(self, positions: np.ndarray, ordered: np.ndarray) -> np.ndarray:
        """Score rows, given in both forms that `Problem` holds."""


@dataclass
class Problem:
    """Features, outcomes and folds."""

    fields: list[Field]
    # [rows, features]: each cell's token, plus how far into its bin a number lies.
    positions: np.ndarray
    # The same, with categories in an order that a tree can split.
    ordered: np.ndarray
    # [rows, outputs]: one indicator for two classes, one per class for more, or a normal score.
    outcomes: np.ndarray
    has_classes: bool
    weights: np.ndarray
    # The held-out rows of each fold. Large tables hold out only some of their rows.
    folds: list[np.ndarray]
    deadline: float

    @property
    def held_out(self) -> np.ndarray:
        """The rows that out-of-fold scores are for, fold after fold."""
        return np.concatenate(self.folds)

    def fitted_in(self, fold: np.ndarray) -> np.ndarray:
        """Which rows are not in a fold."""
        return np.bincount(fold, minlength=len(self.weights)) == 0

    def losses(self, scores: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        """Each score's log loss or half its squared error."""
        if not self.has_classes:
            return (scores - outcomes) ** 2 / 2
        return np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores))) - scores * outcomes

    def means(self, scores: np.ndarray) -> np.ndarray:
        """The outcomes that scores predict."""
        return sigmoid(scores) if self.has_classes else scores

    def held_out_loss(self, scores: np.ndarray) -> float:
        """The mean loss of out-of-fold scores."""
        rows = self.held_out
        return float(np.average(self.losses(scores, self.outcomes[rows]).sum(1), weights=self.weights[rows]))

    def baseline(self) -> np.ndarray:
        """The best constant scores."""
        mean = np.average(self.outcomes, axis=0, weights=self.weights)
        return log_odds(mean) if self.has_classes else mean


def sigmoid(scores: np.ndarray) -> np.ndarray:
    """Log odds as probabilities."""
    return 1 / (1 + np.exp(-scores.clip(-50, 50)))


def log_odds(probabilities: np.ndarray, floor: float = 1e-6) -> np.ndarray:
    """Probabilities as log odds, kept finite by adding `floor` to both sides."""
    return np.log((probabilities + floor) / (1 - probabilities + floor))


def deal_folds(tokens: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold, with every token spread evenly over the folds."""
    folds = np.empty(len(tokens), np.intp)
    folds[np.lexsort([rng.random(len(tokens)), tokens])] = np.arange(len(tokens)) % FOLDS
    return folds


def folds_needed(dealt: np.ndarray, rarest: int) -> list[np.ndarray]:
    """The rows of as many folds as a steady estimate takes."""
    count = np.ceil(FOLDS * max(ENOUGH_ROWS / len(dealt), ENOUGH_OF_RAREST / rarest))
    return [np.flatnonzero(dealt == fold) for fold in range(int(min(count, FOLDS, len(dealt))))]


@saved_as('category_order')
@dataclass
class CategoryOrder:
    """For each categorical feature, a number for each category that rises with the target's mean."""

    tables: dict[int, np.ndarray]

    @classmethod
    def fit(
        cls, fields: list[Field], positions: np.ndarray, outcome: np.ndarray, dealt: np.ndarray
    ) -> tuple['CategoryOrder', np.ndarray]:
        """Also give the training rows in that order; many categories are scored by the other folds."""
        tables, ordered = {}, positions.copy()
        for feature, field in enumerate(fields):
            if field.ordered or len(field.labels) <= 2:
                continue
            tokens, size = positions[:, feature].astype(np.intp), len(field.labels)
            sums, counts = (
                np.bincount(dealt * size + tokens, weights, FOLDS * size).reshape(FOLDS, size)
                for weights in (outcome - outcome.mean(), None)
            )
            means = sums.sum(0) / (counts.sum(0) + SHRINK_ROWS)
            if size <= FEW_CATEGORIES:
                tables[feature] = means.argsort().argsort().astype(np.float32)
                ordered[:, feature] = tables[feature][tokens]
            else:
                tables[feature] = means.astype(np.float32)
                others = (sums.sum(0) - sums) / (counts.sum(0) - counts + SHRINK_ROWS)
                ordered[:, feature] = others[dealt, tokens]
        return cls(tables), ordered

    def apply(self, positions: np.ndarray) -> np.ndarray:
        """New rows in that order, laid out row by row as trees read them."""
        ordered = positions.copy(order='F')
        for feature, table in self.tables.items():
            ordered[:, feature] = table[positions[:, feature].astype(np.intp)]
        return np.ascontiguousarray(ordered)
