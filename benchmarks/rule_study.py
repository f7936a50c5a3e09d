"""Platzer and Krchova's study of rule-adhering synthetic data: `python -m benchmarks.rule_study FOLDER`.

FOLDER holds their splits of Adult (`train-N.csv.gz`, `holdout-N.csv.gz`) and their four tables of
forbidden combinations (`forbidden-NAME.csv`). Violations are in percent of the sampled rows. The cost of
masking compares the sampling rates (CPU time, best of three) of modes that differ in nothing else.
"""

import time
import timeit
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from benchmarks import peers
from benchmarks.store import Store
from benchmarks.tables import Table, plain_metadata
from sdv_prro import ForbiddenCombinations

RULES = ('age', 'marital', 'education', 'sex')
TARGET, POSITIVE = 'income', '>50K'
MODES = {
    'none': {'rule_loss_weight': 0, 'enforce_rules': False},
    'training': {'enforce_rules': False},
    'sampling': {'rule_loss_weight': 0},
    'both': {},
}


def holdout_auc(train: pd.DataFrame, holdout: pd.DataFrame, seed: int) -> float:
    features = pd.get_dummies(pd.concat([train, holdout]).drop(columns=TARGET))
    model = HistGradientBoostingClassifier(random_state=seed)
    model.fit(features[: len(train)], train[TARGET] == POSITIVE)
    return roc_auc_score(holdout[TARGET] == POSITIVE, model.predict_proba(features[len(train) :])[:, 1])


def measure(
    folder: Path, split: int, mode: str, seed: int, options: dict[str, Any], rows: int
) -> dict[str, float]:
    train, holdout = (pd.read_csv(folder / f'{part}-{split}.csv.gz') for part in ('train', 'holdout'))
    if mode == 'real':
        return {'auc': holdout_auc(train, holdout, seed)}
    forbidden = {rule: pd.read_csv(folder / f'forbidden-{rule}.csv') for rule in RULES}
    table = Table('adult', train, plain_metadata('adult', train), TARGET, POSITIVE, 'binary')
    synthesizer = peers.build(peers.PRODUCT, table, seed + split, options | MODES[mode])
    synthesizer.add_constraints([ForbiddenCombinations(list(pairs), pairs) for pairs in forbidden.values()])
    start = time.process_time()
    synthesizer.fit({'adult': train})
    result = {'fit_s': time.process_time() - start}
    synthetic = synthesizer.sample(rows)['adult']
    seconds = timeit.repeat(lambda: synthesizer.sample(rows), timer=time.process_time, repeat=3, number=1)
    result['rows_per_s'] = rows / min(seconds)
    result |= {rule: 100 * len(synthetic.merge(pairs)) / len(synthetic) for rule, pairs in forbidden.items()}
    return result | {'auc': holdout_auc(synthetic, holdout, seed)}


def main() -> None:
    parser = peers.command_line(__doc__)
    parser.add_argument('--splits', type=int, default=10)
    parser.add_argument('--rows', type=int, default=100_000)
    parser.add_argument('--modes', type=lambda text: text.split(','), default=['real', *MODES])
    arguments = parser.parse_args()
    warnings.simplefilter('ignore')
    peers.prepare(arguments.threads)

    store, results = Store('rule_study', arguments.fresh), []
    settings = {name: getattr(arguments, name) for name in ('seed', 'threads', 'rows')}
    for split in range(arguments.splits):
        for mode in arguments.modes:
            key = (
                {'split': str(split), 'mode': mode}
                | settings
                | peers.identity(peers.PRODUCT, arguments.options)
            )
            run = partial(
                measure, arguments.folder, split, mode, arguments.seed, arguments.options, arguments.rows
            )
            results.append(store.once(key, run, show=True))
    frame = pd.DataFrame(results)
    shown = frame.columns.intersection([*RULES, 'auc', 'fit_s', 'rows_per_s'])
    print(frame.groupby('mode', sort=False)[shown].mean().round(4).to_string())
    for masked, free in (('sampling', 'none'), ('both', 'training')):
        if {masked, free} <= set(arguments.modes):
            rates = frame.pivot(index='split', columns='mode', values='rows_per_s')
            print(
                f'Masking costs {1 - (rates[masked] / rates[free]).median():.1%} ({masked} against {free}).'
            )


if __name__ == '__main__':
    main()
