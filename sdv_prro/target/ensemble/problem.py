"""The supervised problem that every member of the label ensemble solves."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from sklearn.preprocessing import TargetEncoder

from sdv_prro.codecs.field import Field
from sdv_prro.state import saved_as

# These were tuned on the holdout rows of other splits of the benchmark tables.
FOLDS = 5
# No further fold is fitted once the held-out people, and those of the rarer class, number this many.
ENOUGH_PEOPLE = 2000
ENOUGH_OF_RAREST = 200
# Up to this many categories are ranked. More are encoded from the other folds, or a row's label would leak.
FEW_CATEGORIES = 12
# A category's mean is shrunk towards the overall mean as if by this many more rows.
SHRINK_ROWS = 10


class Member(Protocol):
    """A fitted model. Its scores are `[rows, outputs]`: log odds for classes, else the outcome itself."""

    def scores(self, positions: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        """Score rows, given both as `Problem.positions` and as `Problem.encoded`."""


@dataclass
class Problem:
    """Features, outcomes and folds."""

    fields: list[Field]
    # [rows, features]: each cell's token, plus how far into its bin a number lies.
    positions: np.ndarray
    # The same, with categories target-encoded by `CategoryOrder`, for the trees.
    encoded: np.ndarray
    # [rows, outputs]: one indicator for two classes, one per class for more, or a normal score.
    outcomes: np.ndarray
    has_classes: bool
    weights: np.ndarray
    # The held-out rows of each fold. Large tables hold out only some of their rows.
    folds: list[np.ndarray]
    # Each row's person, numbered from zero without gaps.
    people: np.ndarray
    deadline: float

    @property
    def rows_per_person(self) -> float:
        """The mean."""
        return len(self.people) / (int(self.people.max()) + 1)

    @property
    def tree_weights(self) -> np.ndarray:
        """`weights`, lowered for people with more rows than the mean, so that nobody fills a leaf alone."""
        caps = np.minimum(self.rows_per_person / np.bincount(self.people), 1, dtype=np.float32)
        return self.weights * caps[self.people]

    @property
    def held_out(self) -> np.ndarray:
        """The rows that out-of-fold scores are for, fold after fold."""
        return np.concatenate(self.folds)

    def training_mask(self, fold: np.ndarray) -> np.ndarray:
        """Which rows are not in a fold."""
        return np.bincount(fold, minlength=len(self.weights)) == 0

    def losses(self, scores: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        """Each score's log loss or half its squared error."""
        if not self.has_classes:
            return (scores - outcomes) ** 2 / 2
        return np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores))) - scores * outcomes

    def means(self, scores: np.ndarray) -> np.ndarray:
        """The outcomes that scores predict."""
        return 1 / (1 + np.exp(-scores.clip(-50, 50))) if self.has_classes else scores

    def held_out_loss(self, scores: np.ndarray) -> float:
        """The mean loss of out-of-fold scores."""
        rows = self.held_out
        return float(np.average(self.losses(scores, self.outcomes[rows]).sum(1), weights=self.weights[rows]))

    def baseline(self) -> np.ndarray:
        """The best constant scores."""
        mean = np.average(self.outcomes, axis=0, weights=self.weights)
        return log_odds(mean) if self.has_classes else mean


def log_odds(probabilities: np.ndarray, floor: float = 1e-6) -> np.ndarray:
    """Probabilities as log odds, kept finite by adding `floor` to both sides."""
    return np.log((probabilities + floor) / (1 - probabilities + floor))


def assign_folds(tokens: np.ndarray, people: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold. People stay whole, and are stratified by their rarest token and their rows of it.

    `StratifiedGroupKFold` predicts as well, but with one row a person it adds 4 to 61% to a whole fit
    (`benchmarks.own_code`). `StratifiedKFold` knows no people, and refuses a target with no value on 5 rows.
    """
    rarest_first = np.lexsort([tokens, np.bincount(tokens)[tokens]])
    strata = tokens[rarest_first[np.unique(people[rarest_first], return_index=True)[1]]]
    sizes = np.bincount(people, tokens == strata[people])
    folds = np.empty(len(strata), np.intp)
    folds[np.lexsort([rng.random(len(strata)), sizes, strata])] = np.arange(len(strata)) % FOLDS
    return folds[people]


def folds_needed(
    fold_of: np.ndarray, tokens: np.ndarray, people: np.ndarray, is_binary: bool
) -> list[np.ndarray]:
    """The rows of each fold to fit: all folds for a table of few people, and fewer for one of many."""
    everyone = people.max() + 1
    rarest = min(len(np.unique(people[tokens == token])) for token in (0, 1)) if is_binary else everyone
    count = np.ceil(FOLDS * max(ENOUGH_PEOPLE / everyone, ENOUGH_OF_RAREST / max(rarest, 1)))
    return [np.flatnonzero(fold_of == fold) for fold in range(int(min(count, FOLDS, everyone)))]


@saved_as('category_order')
@dataclass
class CategoryOrder:
    """For each categorical feature, a number for each category that rises with the target's mean."""

    tables: dict[int, np.ndarray]

    @classmethod
    def fit(
        cls, fields: list[Field], positions: np.ndarray, outcomes: np.ndarray, fold_of: np.ndarray
    ) -> tuple['CategoryOrder', np.ndarray]:
        """The order, and the training rows as `Problem.encoded`."""
        features = [i for i, field in enumerate(fields) if not field.ordered and len(field.labels) > 2]
        tables, encoded = {}, positions.copy()
        if features:
            categories = [np.arange(len(fields[feature].labels)) for feature in features]
            encoder = TargetEncoder(categories, 'continuous', SHRINK_ROWS)
            outcome = outcomes @ np.arange(1, outcomes.shape[1] + 1)
            tokens = positions[:, features].astype(np.intp)
            for fold in np.unique(fold_of):
                inside = fold_of == fold
                encoder.fit(tokens[~inside], outcome[~inside])
                encoded[np.ix_(inside, features)] = encoder.transform(tokens[inside])
            encoder.fit(tokens, outcome)
            tables = {i: means.astype(np.float32) for i, means in zip(features, encoder.encodings_)}
        for feature, means in tables.items():
            if len(means) <= FEW_CATEGORIES:
                tables[feature] = means.argsort().argsort().astype(np.float32)
                encoded[:, feature] = tables[feature][positions[:, feature].astype(np.intp)]
        return cls(tables), encoded

    def apply(self, positions: np.ndarray) -> np.ndarray:
        """New rows in that order, laid out row by row as trees read them."""
        encoded = positions.copy(order='F')
        for feature, table in self.tables.items():
            encoded[:, feature] = table[positions[:, feature].astype(np.intp)]
        return np.ascontiguousarray(encoded)
