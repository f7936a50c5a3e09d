"""Randomised trees, scored out of bag and stored as plain arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sdv_prro.state import saved_as
from sdv_prro.target.ensemble.problem import Problem, log_odds

TREES = 32
# Smaller leaves would remember single rows.
LEAF_ROWS = 5
BAG_SHARE = 0.7
MOST_BAG_ROWS = 12_000
_NODE_FIELDS = ('left_child', 'right_child', 'feature', 'threshold')


@saved_as('forest')
@dataclass
class Forest:
    """Each tree is the arrays of `_NODE_FIELDS`, and `value`: `[nodes, outputs]` of mean outcomes."""

    trees: list[dict[str, np.ndarray]]
    features: int
    # For classes, what keeps the log odds of a unanimous vote finite.
    floor: float | None

    @cached_property
    def _walkers(self) -> list[Any]:
        """scikit-learn's compiled trees, which find each row's leaf."""
        from sklearn.tree._tree import NODE_DTYPE, Tree

        walkers = []
        for tree in self.trees:
            nodes = np.zeros(len(tree['value']), NODE_DTYPE)
            for name in _NODE_FIELDS:
                nodes[name] = tree[name]
            values = np.zeros((len(nodes), 1, 1))
            walkers.append(Tree(self.features, np.ones(1, np.intp), 1))
            walkers[-1].__setstate__(
                {'max_depth': 0, 'node_count': len(nodes), 'nodes': nodes, 'values': values}
            )
        return walkers

    def scores(self, positions: np.ndarray, ordered: np.ndarray) -> np.ndarray:
        """The trees' mean vote."""
        votes = sum(
            tree['value'].take(walk.apply(ordered), axis=0) for tree, walk in zip(self.trees, self._walkers)
        )
        return self.link(np.asarray(votes) / len(self.trees))

    def link(self, means: np.ndarray) -> np.ndarray:
        """Mean votes as scores."""
        return means if self.floor is None else log_odds(means.clip(0, 1), self.floor)


def fit_forest(problem: Problem, rng: np.random.Generator) -> tuple[Forest, np.ndarray]:
    """The model, and its scores for held-out rows from the trees that did not see them."""
    import sklearn
    from sklearn.tree import ExtraTreeRegressor

    rows, features = problem.ordered.shape
    mean = problem.means(problem.baseline())
    forest = Forest([], features, float(mean.min() / 20 + 1e-6) if problem.has_classes else None)
    held_out, by_column = problem.held_out, np.asfortranarray(problem.ordered)
    unseen = problem.ordered[held_out]
    votes, voters = np.tile(mean * 1e-3, (len(held_out), 1)), np.full((len(held_out), 1), 1e-3)
    bag_rows = max(min(int(rows * BAG_SHARE), MOST_BAG_ROWS), 1)
    outcomes, state = problem.outcomes.astype(float), np.random.RandomState(rng.integers(2**31))
    with sklearn.config_context(skip_parameter_validation=True):
        for _ in range(TREES):
            in_bag = rng.permutation(rows) < bag_rows
            tree = (
                ExtraTreeRegressor(
                    min_samples_leaf=max(LEAF_ROWS, bag_rows // 1000),
                    max_features=min(max(2 * features // 3, 3), features, 24),
                    random_state=state,
                )
                .fit(by_column, outcomes, problem.weights * in_bag, check_input=False)
                .tree_
            )
            arrays = (tree.children_left, tree.children_right, tree.feature, tree.threshold)
            value = tree.value[:, :, 0].astype(np.float32)
            forest.trees.append({name: a.copy() for name, a in zip(_NODE_FIELDS, arrays)} | {'value': value})
            out_of_bag = ~in_bag[held_out, None]
            votes += value[tree.apply(unseen)] * out_of_bag
            voters += out_of_bag
    return forest, forest.link(votes / voters)
