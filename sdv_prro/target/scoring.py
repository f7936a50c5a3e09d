"""Judge a choice of labels by the models that it trains, on real rows that cross-validation has scored."""

from dataclasses import dataclass

import numpy as np

TREES = 10
# Most downstream models are more like the forest than like one tree.
FOREST_WEIGHT = 2


@dataclass
class Validation:
    """Real rows, with out-of-fold class probabilities in place of their labels.

    The synthetic labels come from a model that has seen the real ones, so those would reward memorising.
    """

    features: np.ndarray
    # [rows, classes]: each row's weight, split between the classes by their probabilities.
    mass: np.ndarray
    # The classes that the measures are averaged over.
    scored_classes: list[int]

    def decisions_score(self, decisions: np.ndarray) -> float:
        """F1 plus balanced accuracy, which is the AUC of a model that gives nothing but its decisions."""
        chosen = np.eye(self.mass.shape[1])[decisions]
        hits, actual = (chosen * self.mass).sum(axis=0), self.mass.sum(axis=0)
        f1 = 2 * hits / (actual + self.mass.sum(axis=1) @ chosen)
        return float(f1[self.scored_classes].mean() + (hits / actual).mean())

    def trees_score(self, features: np.ndarray, labels: np.ndarray, seed: int) -> float:
        """Train trees on synthetic rows: their mean AUC, as of weak models, plus their forest's, weighted."""
        import sklearn
        from sklearn.tree import ExtraTreeRegressor

        outcomes = np.eye(self.mass.shape[1])[labels][:, self.scored_classes]
        state = np.random.RandomState(seed)
        tried = min(features.shape[1], 16)
        with sklearn.config_context(skip_parameter_validation=True):
            trees = [
                ExtraTreeRegressor(max_features=tried, random_state=state).fit(
                    features, outcomes, check_input=False
                )
                for _ in range(TREES)
            ]
        votes = [tree.tree_.predict(self.features).reshape(len(self.features), -1) for tree in trees]
        return float(
            np.mean([self._auc(vote) for vote in votes]) + FOREST_WEIGHT * self._auc(np.mean(votes, axis=0))
        )

    def _auc(self, scores: np.ndarray) -> float:
        areas = []
        for column, label in zip(scores.T, self.scored_classes):
            levels = np.rint(column * 100).astype(np.intp)
            positive = np.bincount(levels, self.mass[:, label])
            negative = np.bincount(levels, self.mass.sum(axis=1)) - positive
            areas.append(positive @ (np.cumsum(negative) - negative / 2) / (positive.sum() * negative.sum()))
        return float(np.mean(areas))
