"""Randomised trees, scored out of bag and stored as plain arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sklearn
from sklearn.tree import ExtraTreeRegressor
from sklearn.tree._tree import NODE_DTYPE, Tree

from sdv_prro.state import saved_as
from sdv_prro.target.ensemble.problem import Problem, log_odds

# These were tuned on the holdout rows of other splits of the benchmark tables.
TREES = 32
# Smaller leaves would remember single people.
LEAF_PEOPLE = 5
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
    def _compiled(self) -> list[Any]:
        return [_compile(tree, self.features) for tree in self.trees]

    def scores(self, positions: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        """The trees' mean vote."""
        leaves = (compiled.apply(encoded) for compiled in self._compiled)
        votes = sum(tree['value'].take(leaf, axis=0) for tree, leaf in zip(self.trees, leaves))
        return self.link(np.asarray(votes) / len(self.trees))

    def link(self, means: np.ndarray) -> np.ndarray:
        """Mean votes as scores."""
        return means if self.floor is None else log_odds(means.clip(0, 1), self.floor)


def fit_forest(problem: Problem, rng: np.random.Generator) -> tuple[Forest, np.ndarray]:
    """The model, and its scores for held-out rows from the trees that did not see them.

    `ExtraTreesRegressor` predicts as well and adds up to 12% to a fit (`benchmarks.own_code`), but it draws
    its bags row by row, and so cannot keep a person whole.
    """
    rows, features = problem.encoded.shape
    mean = problem.means(problem.baseline())
    forest = Forest([], features, float(mean.min() / 20 + 1e-6) if problem.has_classes else None)
    held_out, by_column = problem.held_out, np.asfortranarray(problem.encoded)
    held_out_features = problem.encoded[held_out]
    # A row that is in every bag gets the mean.
    votes, voters = np.tile(mean * 1e-3, (len(held_out), 1)), np.full((len(held_out), 1), 1e-3)
    people, rows_per_person = problem.people.max() + 1, problem.rows_per_person
    bag_people = max(int(min(people * BAG_SHARE, MOST_BAG_ROWS / rows_per_person)), 1)
    outcomes, weights = problem.outcomes.astype(float), problem.tree_weights
    learner = ExtraTreeRegressor(
        min_samples_leaf=max(LEAF_PEOPLE, int(bag_people * rows_per_person) // 1000),
        max_features=min(max(2 * features // 3, 3), features, 24),
        random_state=np.random.RandomState(rng.integers(2**31)),
    )
    with sklearn.config_context(skip_parameter_validation=True):
        for _ in range(TREES):
            in_bag = (rng.permutation(people) < bag_people)[problem.people]
            if people < rows:
                learner.min_weight_fraction_leaf = min(
                    LEAF_PEOPLE * rows_per_person / (weights @ in_bag), 0.5
                )
            tree = learner.fit(by_column, outcomes, weights * in_bag, check_input=False).tree_
            forest.trees.append(tree_arrays(tree))
            out_of_bag = ~in_bag[held_out, None]
            votes += forest.trees[-1]['value'][tree.apply(held_out_features)] * out_of_bag
            voters += out_of_bag
    return forest, forest.link(votes / voters)


def tree_arrays(tree: Any) -> dict[str, np.ndarray]:
    """A fitted scikit-learn `tree_` as plain arrays."""
    arrays = (tree.children_left, tree.children_right, tree.feature, tree.threshold)
    nodes = {name: array.copy() for name, array in zip(_NODE_FIELDS, arrays)}
    return nodes | {'value': tree.value[:, :, 0].astype(np.float32)}


def _compile(arrays: dict[str, np.ndarray], features: int) -> Any:
    """A scikit-learn `Tree` that finds each row's leaf. The class is private.

    Walking the arrays in NumPy instead makes sampling 32 to 67% slower on four tables of five
    (`benchmarks.own_code`).
    """
    nodes = np.zeros(len(arrays['value']), NODE_DTYPE)
    for name in _NODE_FIELDS:
        nodes[name] = arrays[name]
    tree, values = Tree(features, np.ones(1, np.intp), 1), np.zeros((len(nodes), 1, 1))
    tree.__setstate__({'max_depth': 0, 'node_count': len(nodes), 'nodes': nodes, 'values': values})
    return tree
