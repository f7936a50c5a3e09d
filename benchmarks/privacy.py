"""Membership attacks and copied rows: `python -m benchmarks.privacy FOLDER`.

The attacker calls a row a member if a synthetic row lies close to it (Gower distance). The calibrated
attack divides that distance by the one to real rows that the attacker holds, so that an outlier with a
close synthetic neighbour stands out. Members are training rows and non-members are holdout rows, picked
alike: a fifth are the rows farthest from the attacker's own, the rest are random. An AUC of 0.5 is
chance. The system `copy` releases the training rows, to show that the attack can succeed. Copies are the
shares of synthetic and of holdout rows that equal a training row.
"""

import warnings
from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import pairwise_distances_argmin_min, roc_auc_score

from benchmarks import peers
from benchmarks.fidelity import synthetic_rows
from benchmarks.store import Store
from benchmarks.tables import Table, load_table, table_names

TABLES = 'adult,abalone,marketing_campaign,thyroid_sick,indian_liver,titanic,ozone,acute_inflammation'
POOL_ROWS = 2000
ATTACKS = ('distance', 'calibrated')
COPIES = ('copies', 'real copies')


def coordinates(table: Table, frames: list[pd.DataFrame]) -> list[np.ndarray]:
    """Points whose city-block distance is Gower's: numbers over their real range, categories 0 or 1 apart."""
    rows, blocks = pd.concat(frames, ignore_index=True), []
    for name, column in table.metadata.tables[table.name].columns.items():
        cells, real = rows[name], table.data[name]
        if column['sdtype'] == 'categorical':
            blocks.append(pd.get_dummies(cells, dummy_na=True) / 2)
        else:
            scaled = (cells.fillna(real.median()) - real.min()) / (real.max() - real.min())
            blocks += [scaled.fillna(0), cells.isna()]
    points = pd.concat(blocks, axis=1).to_numpy(float)
    return np.split(points, np.cumsum([len(frame) for frame in frames])[:-1])


def _nearest(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return pairwise_distances_argmin_min(points, others, metric='manhattan')[1]


def copied_share(rows: pd.DataFrame, train: pd.DataFrame) -> float:
    return (
        pd.util.hash_pandas_object(rows, index=False)
        .isin(pd.util.hash_pandas_object(train, index=False))
        .mean()
    )


def attack(system: str, table: Table, seed: int, arguments: Namespace) -> dict[str, Any]:
    """The attacks' scores of members and non-members, as percentiles so that tables can be pooled."""
    train, holdout, public = table.split(seed)
    released = train = train[: arguments.train_rows]
    if system != 'copy':
        synthesizer = peers.build(system, table, seed, arguments.options)
        synthesizer.fit({table.name: train})
        released = peers.with_real_types(synthesizer.sample(synthetic_rows(train))[table.name], table)
    pool = min(POOL_ROWS, len(train), len(holdout))
    victims = min(arguments.victims, pool)
    *groups, known, synthetic = coordinates(table, [train[:pool], holdout[:pool], public, released])

    picked = []
    for is_member, points in zip((True, False), groups):
        isolation = _nearest(points, known)
        outliers = np.argsort(-isolation)[: victims // 5]
        rows = np.append(outliers, np.setdiff1d(np.arange(pool), outliers)[: victims - len(outliers)])
        distance = _nearest(points[rows], synthetic)
        scores = {'distance': -distance, 'calibrated': -(distance + 1e-9) / (isolation[rows] + 1e-9)}
        picked.append(pd.DataFrame(scores | {'member': is_member, 'outlier': np.isin(rows, outliers)}))
    scored = pd.concat(picked)
    scored[list(ATTACKS)] = scored[list(ATTACKS)].rank(pct=True)
    copies = {'copies': copied_share(released, train), 'real copies': copied_share(holdout, train)}
    return scored.assign(**copies).to_dict('list')


def aucs(scored: pd.DataFrame) -> pd.Series:
    outliers = scored[scored['outlier']]
    result = {'members': scored['member'].sum()}
    result |= {name: roc_auc_score(scored['member'], scored[name]) for name in ATTACKS}
    result |= {f'{name}, outliers': roc_auc_score(outliers['member'], outliers[name]) for name in ATTACKS}
    return pd.Series(result | scored[list(COPIES)].mean().to_dict())


def main() -> None:
    parser = peers.command_line(__doc__, tables=TABLES)
    parser.add_argument('--systems', type=peers.system_names, default=[peers.PRODUCT])
    parser.add_argument('--victims', type=int, default=400, help='members per table, and as many non-members')
    parser.add_argument('--train-rows', type=int, help='fit only so many of the training rows')
    parser.add_argument('--splits', type=int, default=1, help='how many splits to pool')
    arguments = parser.parse_args()
    warnings.simplefilter('ignore')
    peers.prepare(arguments.threads)

    store = Store('privacy', arguments.fresh)
    for system in [*arguments.systems, 'copy']:
        scored = {}
        for name in table_names(arguments.folder, arguments.tables):
            table, splits = load_table(arguments.folder, name), []
            for seed in range(arguments.seed, arguments.seed + arguments.splits):
                key = {
                    'table': name,
                    'seed': seed,
                    'victims': arguments.victims,
                    'rows': arguments.train_rows,
                }
                run = partial(attack, system, table, seed, arguments)
                result = store.once(key | peers.identity(system, arguments.options), run)
                splits.append(pd.DataFrame({x: result[x] for x in (*ATTACKS, *COPIES, 'member', 'outlier')}))
            scored[name] = pd.concat(splits)
        scored['pooled'] = pd.concat(scored)
        summary = pd.DataFrame({name: aucs(rows) for name, rows in scored.items()}).T
        print(summary.round(3).rename_axis(columns=system).to_string(), end='\n\n')


if __name__ == '__main__':
    main()
