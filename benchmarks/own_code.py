"""What a library call would cost in place of our own code: `python -m benchmarks.own_code FOLDER`.

Each part is swapped in turn. Results are percent changes: in the CPU seconds of a whole fit, in those of
sampling 50,000 rows, and in the loss, which is minus the mean `log_prob` of the possible holdout rows. The
backbone is trained from the same seed every time, so only the swapped part differs. On a busy machine, times
vary by about 6% for a fit and 20% for a sample; raise `--repeats` to steady them.
"""

import gc
import time
import warnings
from itertools import product
from unittest import mock

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from sklearn import ensemble, linear_model, model_selection

from benchmarks import peers
from benchmarks.tables import load_table, table_names
from sdv_prro.backbones import compact
from sdv_prro.target.ensemble import additive, forest, label_model
from sdv_prro.target.ensemble.problem import FOLDS

TABLES = 'heart_disease,titanic,abalone,wine_quality,adult'
RANDOM_STEPS = ('assign_folds', 'fit_forest')


def public_linear(inputs, weight, bias=None, relu=False):
    outputs = torch.nn.functional.linear(inputs, weight, bias)
    return outputs.relu_() if relu else outputs


def numpy_walk(model, positions, encoded):
    votes = 0
    for tree in model.trees:
        nodes, rows = np.zeros(len(encoded), np.intp), np.arange(len(encoded))
        while len(rows := rows[tree['left_child'][nodes[rows]] >= 0]):
            at = nodes[rows]
            goes_left = encoded[rows, tree['feature'][at]] <= tree['threshold'][at]
            nodes[rows] = np.where(goes_left, tree['left_child'][at], tree['right_child'][at])
        votes = votes + tree['value'][nodes]
    return model.link(votes / len(model.trees))


def linear_models(problem, one_hot, basis, masks, scales):
    design, columns = sparse.csr_matrix(one_hot @ basis), []
    design.indices, design.indptr = design.indices.astype(np.int32), design.indptr.astype(np.int32)
    for chosen, scale in zip(masks.T, scales):
        for outcome in problem.outcomes.T:
            model = linear_model.Ridge(scale**-2)
            if problem.has_classes:
                model = linear_model.LogisticRegression(C=scale**2, tol=1e-3, max_iter=50)
            model.fit(design, outcome, problem.weights * chosen)
            columns.append(basis @ model.coef_.ravel() + model.intercept_ / len(problem.fields))
    return np.column_stack(columns)


def extra_trees(problem, rng):
    rows, features = problem.encoded.shape
    bag_rows = min(rows, forest.MOST_BAG_ROWS)
    fitted = ensemble.ExtraTreesRegressor(
        forest.TREES,
        min_samples_leaf=max(forest.LEAF_PEOPLE, bag_rows // 1000),
        max_features=min(max(2 * features // 3, 3), features, 24),
        bootstrap=True,
        max_samples=bag_rows,
        oob_score=True,
        random_state=rng.integers(2**31),
    ).fit(problem.encoded, problem.outcomes.squeeze(), problem.weights)
    floor = float(problem.means(problem.baseline()).min() / 20 + 1e-6) if problem.has_classes else None
    model = forest.Forest([forest.tree_arrays(tree.tree_) for tree in fitted], features, floor)
    return model, model.link(fitted.oob_prediction_.reshape(rows, -1)[problem.held_out])


def folds_by(splitter):
    def assign(tokens, people, rng):
        folds = np.empty(len(tokens), np.intp)
        split = splitter(FOLDS, shuffle=True, random_state=rng.integers(2**31)).split
        for fold, (_, rows) in enumerate(split(tokens, tokens, people)):
            folds[rows] = fold
        return folds

    return assign


SWAPS = {
    'nothing': (compact, 'linear', compact.linear),
    'functional.linear': (compact, 'linear', public_linear),
    'trees walked in NumPy': (forest.Forest, 'scores', numpy_walk),
    'LogisticRegression, Ridge': (additive, '_solve', linear_models),
    'ExtraTreesRegressor': (label_model, 'fit_forest', extra_trees),
    'StratifiedKFold': (label_model, 'assign_folds', folds_by(model_selection.StratifiedKFold)),
    'StratifiedGroupKFold': (label_model, 'assign_folds', folds_by(model_selection.StratifiedGroupKFold)),
}


def measure(table, seed):
    train, holdout, _ = table.split(seed)
    synthesizer = peers.build(peers.PRODUCT, table, seed)
    gc.collect()
    start = time.process_time()
    synthesizer.fit({table.name: train})
    fitted = time.process_time()
    synthesizer.sample(50_000)
    times = {'fit': fitted - start, 'sample': time.process_time() - fitted}
    log_probs = np.asarray(synthesizer.log_prob({table.name: holdout})[table.name])
    return times | {'loss': -log_probs[np.isfinite(log_probs)].mean()}


def on_own_generator(function):
    """Keep a step's draws from moving the fit's generator, which is its last argument."""
    return lambda *arguments: function(*arguments[:-1], arguments[-1].spawn(1)[0])


def main() -> None:
    parser = peers.command_line(__doc__, tables=TABLES)
    parser.add_argument('--repeats', type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter('ignore')
    peers.prepare(arguments.threads)
    results = []
    for name in table_names(arguments.folder, arguments.tables):
        table = load_table(arguments.folder, name)
        measure(table, arguments.seed)  # A first run is slower.
        for seed, (swap, patch) in product(range(arguments.repeats), SWAPS.items()):
            with mock.patch.object(*patch):
                steps = {step: on_own_generator(getattr(label_model, step)) for step in RANDOM_STEPS}
                with mock.patch.multiple(label_model, **steps):
                    results.append({'table': name, 'swap': swap} | measure(table, arguments.seed + seed))
    for column in ('fit', 'sample', 'loss'):
        medians = pd.DataFrame(results).pivot_table(column, 'swap', 'table', 'median', sort=False)
        print(f'\n{column}\n{(100 * (medians / medians.loc["nothing"] - 1)).round(1).to_string()}')


if __name__ == '__main__':
    main()
