"""Utility, fidelity and overfitting against the real rows: `python -m benchmarks.fidelity FOLDER`.

Each system fits the training 40% of a table and writes ten times as many rows, 20,000 at most. Five
untuned models train on those and are tested on up to 12,000 of the other real rows. Shape and trend
errors are SDMetrics', in percent, against the training rows, over all pairs, on tables of up to 40
columns. The errors of the real holdout rows show what a perfect model would score. Times are CPU seconds.
"""

import time
import warnings
from functools import partial
from typing import Any

import pandas as pd
from sdmetrics.reports import QualityReport
from sdv.evaluation import run_diagnostic

from benchmarks import peers
from benchmarks.store import RESULTS, Store
from benchmarks.tables import Table, load_table, table_names
from sdv_prro.reports.overfitting import closer_to_train
from sdv_prro.reports.training import score_models

MOST_SYNTHETIC_ROWS = 20_000
MOST_TEST_ROWS = 12_000
MOST_COLUMNS_FOR_TRENDS = 40
# Dates that give the target away; see the table's notes in index.json.
LEAKS = {'hotel_bookings': ['reservation_status_date']}


def synthetic_rows(train: pd.DataFrame) -> int:
    return min(10 * len(train), MOST_SYNTHETIC_ROWS)


def utility(table: Table, train: pd.DataFrame, seed: int, is_real: bool = False) -> dict[str, float]:
    """The downstream models' mean scores when they train on these rows."""
    test = pd.concat(table.split(seed)[1:], ignore_index=True)
    test = test.sample(min(len(test), MOST_TEST_ROWS), random_state=seed)
    scores = score_models(
        train,
        test,
        table.metadata,
        table.target,
        table.positive,
        exclude_features=[name for name in LEAKS.get(table.name, ()) if name in test],
        cache_folder=RESULTS / 'predictions' if is_real else None,
    )
    return {name.lower(): scores[name].mean() for name in scores.columns.intersection(['AUC', 'F1', 'R2'])}


def quality_errors(table: Table, train: pd.DataFrame, synthetic: pd.DataFrame) -> dict[str, float]:
    """SDMetrics' shape and trend errors, in percent."""
    report = QualityReport()
    report.real_correlation_threshold = report.real_association_threshold = 0
    report.generate({table.name: train}, {table.name: synthetic}, table.metadata.to_dict(), verbose=False)
    errors = 100 * (1 - report.get_properties().set_index('Property')['Score'])
    return {'shape_error': errors['Column Shapes'], 'trend_error': errors['Column Pair Trends']}


def measure(system: str, table: Table, seed: int, options: dict[str, Any], quick: bool) -> dict[str, Any]:
    train, holdout, _ = table.split(seed)
    rows = synthetic_rows(train)
    synthesizer = peers.build(system, table, seed, options)
    start = time.process_time()
    synthesizer.fit({table.name: train})
    fitted = time.process_time()
    synthetic = synthesizer.sample(rows)[table.name]
    result = {
        'train_rows': len(train),
        'fit_s': fitted - start,
        'rows_per_s': rows / (time.process_time() - fitted),
    }
    if system == 'TabularARGN':
        synthetic = peers.with_real_types(synthetic, table)

    real = utility(table, train, seed, is_real=True)
    for name, score in utility(table, synthetic, seed).items():
        result |= {name: score, f'{name}_change': 100 * (score / real[name] - 1) if real[name] else None}
    if table.positive is not None:
        share, real_share = (rows[table.target].eq(table.positive).mean() for rows in (synthetic, train))
        noise = 2 * (real_share * (1 - real_share) / rows) ** 0.5
        result['share_ratio'] = share / real_share
        result['share_ok'] = int(abs(share - real_share) <= max(0.1 * real_share, noise))
    result['closer'] = closer_to_train(train, synthetic, holdout, table.metadata)
    if not quick:
        if train.shape[1] <= MOST_COLUMNS_FOR_TRENDS:
            result |= quality_errors(table, train, synthetic)
            result |= {f'real_{name}': x for name, x in quality_errors(table, train, holdout).items()}
        result['diagnostic'] = run_diagnostic(train, synthetic, table.metadata, verbose=False).get_score()
    return result


def summarize(results: pd.DataFrame) -> pd.DataFrame:
    """A row per system: means over tables, the worst diagnostic, and medians of relative speed."""
    results = results.assign(closer=results['closer'].where(results['train_rows'] >= 1000))
    errors = ['shape_error', 'trend_error', 'real_shape_error', 'real_trend_error']
    ways = dict.fromkeys(['auc_change', 'f1_change', 'r2_change', *errors, 'closer'], 'mean')
    ways |= {'share_ok': 'sum', 'diagnostic': 'min', 'fit_s': 'sum', 'table': 'count'}
    argn = results[results['system'] == 'TabularARGN'].set_index('table')
    for name in ('fit_s', 'rows_per_s') if len(argn) else ():
        results[f'{name}_vs_argn'] = results[name] / results['table'].map(argn[name])
        ways[f'{name}_vs_argn'] = 'median'
    summary = results.groupby('system', sort=False).agg({x: way for x, way in ways.items() if x in results})
    return summary.rename(columns={'closer': 'closer_1000+', 'table': 'tables'})


def main() -> None:
    parser = peers.command_line(__doc__, tables='baseline')
    parser.add_argument('--systems', type=peers.system_names, default=[peers.PRODUCT])
    parser.add_argument('--quick', action='store_true', help='skip the SDMetrics reports')
    arguments = parser.parse_args()
    warnings.simplefilter('ignore')
    peers.prepare(arguments.threads)

    store, results = Store('fidelity', arguments.fresh), []
    for name in table_names(arguments.folder, arguments.tables):
        table = load_table(arguments.folder, name)
        for system in arguments.systems:
            key = {
                'table': name,
                'seed': arguments.seed,
                'threads': arguments.threads,
                'quick': arguments.quick,
            }
            run = partial(measure, system, table, arguments.seed, arguments.options, arguments.quick)
            result = store.once(key | peers.identity(system, arguments.options), run, show=True)
            results.append(result)
    print(summarize(pd.DataFrame(results)).round(3).to_string())


if __name__ == '__main__':
    main()
