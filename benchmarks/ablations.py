"""One factor at a time: `python -m benchmarks.ablations FOLDER`.

Each variant fits the training 40% of a split and writes ten times as many rows, 10,000 at most. The fast
models train on those alone and are scored on up to 10,000 rows of the 40% holdout, so the validation rows
stay unseen. Automatic pruning acts only on a class of over 10,000 rows, here in travel_insurance.
Start the command twice to use two cores; it goes on where it stopped.
"""

from argparse import Namespace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import pairwise_distances_argmin

from benchmarks import runs
from benchmarks.runs import markdown, percent
from benchmarks.tables import Table
from sdv_prro.reports.baselines import CENTROIDS, UNDERSAMPLING, resampler
from sdv_prro.reports.features import encode
from sdv_prro.reports.reader import Reader
from sdv_prro.reports.training import score_models

TABLES = 'heart_failure,indian_liver,titanic,wine_quality,'
TABLES += 'thyroid_sick,mammography,ai4i_maintenance,travel_insurance'
METRICS = ['AUC', 'Average Precision', 'F1']
MOST_HOLDOUT_ROWS = 10_000
# The paper's pruning raised the share of the class of interest about this many times.
SHARE_FACTOR = 6


class Variant(NamedTuple):
    """The synthesizer's keywords, and the variant that differs in one factor only."""

    options: dict[str, Any]
    against: str = 'default'
    undersampler: str | None = None


VARIANTS = {
    'default': Variant({}),
    'no_label_model': Variant({'label_model': None}),
    'target_first': Variant({'label_model': None, 'column_order': 'target_first'}, 'no_label_model'),
    'importance_no_label_model': Variant(
        {'label_model': None, 'column_order': 'importance'}, 'no_label_model'
    ),
    'importance': Variant({'column_order': 'importance'}),
    'no_pruning': Variant({'pruning': None}),
    'paper_threshold': Variant({'pruning': 0.3}, 'no_pruning'),
    'random_undersampling': Variant({'pruning': None}, 'no_pruning', UNDERSAMPLING),
    'cluster_centroids': Variant({'pruning': None}, 'no_pruning', CENTROIDS),
    'utility_mode': Variant({'optimize_for': 'utility'}),
}


def undersampled(name: str, table: Table, train: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The rarer class and a part of the other. A centroid is no valid row, so its nearest row stands in."""
    is_rare = train[table.target].eq(train[table.target].value_counts().idxmin()).to_numpy()
    share = min(SHARE_FACTOR * is_rare.mean(), 0.5)
    features = Reader.of(train, table.metadata, table.target).read(train, 'real').drop(columns=table.target)
    matrix = encode(features, is_rare, features.iloc[:0]).train
    sampler = resampler(name, is_rare.sum(), seed).set_params(sampling_strategy=share / (1 - share))
    points, labels = sampler.fit_resample(matrix, is_rare.astype(int))
    common = np.flatnonzero(~is_rare)
    nearest = common[pairwise_distances_argmin(points[labels == 0], matrix[common])]
    return train.iloc[np.sort([*np.flatnonzero(is_rare), *nearest])].reset_index(drop=True)


def measure(table: Table, seed: int, variant: Variant, arguments: Namespace) -> dict[str, Any]:
    train, holdout, _ = table.split(seed)
    train = runs.capped(train, table.target, arguments.max_train_rows)
    holdout = runs.capped(holdout, table.target, MOST_HOLDOUT_ROWS)
    fitted_on = undersampled(variant.undersampler, table, train, seed) if variant.undersampler else train
    rows = min(10 * len(train), arguments.max_synthetic_rows)
    synthetic, seconds = runs.synthesize(table, fitted_on, rows, seed, arguments.options | variant.options)
    task = (holdout, table.metadata, table.target, table.positive, arguments.models)
    return {
        'fit_s': seconds,
        'real': score_models(train, *task, cache_folder=runs.PREDICTIONS)[METRICS].mean().to_dict(),
        'synthetic': score_models(synthetic, *task)[METRICS].mean().to_dict(),
    }


def summarize(results: list[dict[str, Any]]) -> str:
    """Only splits that every variant has finished count, so that all are compared on the same rows."""
    records = pd.json_normalize(results)
    finished = records.groupby(['table', 'seed'])['variant'].transform('size')
    means = (
        records[finished == finished.max()].groupby(['variant', 'table'], sort=False).mean(numeric_only=True)
    )
    ratios = {name: means[f'synthetic.{name}'] / means[f'real.{name}'] for name in METRICS}
    changes = pd.DataFrame(ratios).replace(np.inf, np.nan) - 1
    rows = {}
    for name in changes.index.unique('variant'):
        row = {f'{metric} against real': percent(value) for metric, value in changes.loc[name].mean().items()}
        if (against := VARIANTS[name].against) != name and against in changes.index:
            gains = 100 * (changes.loc[name] - changes.loc[against])
            row['Compared with'] = against
            row |= {f'{x} points': f'{gains[x].mean():+.1f} ± {gains[x].sem():.1f}' for x in METRICS}
            row['Tables with a higher AUC'] = f'{(gains["AUC"] > 0).sum()} of {len(gains)}'
        rows[name] = row | {'Fit, CPU s': f'{means["fit_s"][name].sum():.0f}'}
    overall = pd.DataFrame.from_dict(rows, 'index').reindex(list(rows)).fillna('').rename_axis('Variant')
    by_table = changes['AUC'].unstack('table').loc[list(rows)].map(percent)
    heading = 'Means over tables; ± is a standard error\n'
    return '\n'.join([heading, markdown(overall), 'AUC against real\n', markdown(by_table)])


def main() -> None:
    parser = runs.command_line(__doc__, TABLES, (3, 1), train_rows=15_000, synthetic_rows=10_000)
    parser.add_argument(
        '--models', type=lambda text: text.split(','), default=['fast'], help='or all, or names'
    )
    parser.add_argument('--variants', nargs='+', choices=VARIANTS, default=list(VARIANTS))
    arguments = runs.start(parser)
    series = [
        (
            {'table': table.name, 'seed': seed, 'variant': name, 'models': arguments.models},
            partial(measure, table, seed, VARIANTS[name], arguments),
        )
        for table, seed in runs.tables_and_seeds(arguments)
        for name in arguments.variants
    ]
    print(summarize(runs.complete('ablations', series, arguments)))


if __name__ == '__main__':
    main()
