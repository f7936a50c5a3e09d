"""The PRRO paper's experiment, in utility mode: `python -m benchmarks.paper FOLDER`.

The synthesizer fits the training 40% of each split, 10,000 rows at most, and writes ten times as many
rows, 20,000 at most. UtilityReport's ten models are scored on the validation 20%. As many synthetic as
training rows are scored too, on the fast models. A table's change averages over models and splits first
and divides afterwards. Start the command twice to use two cores; it goes on where it stopped.

For XGBoost in the default mode, add: --options '{"optimize_for": "fidelity"}' --models XGBoost
--tables adult,credit_default,online_shoppers,magic_gamma --max-train-rows 20000 --skip-equal-size
"""

from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from benchmarks import runs
from benchmarks.runs import markdown, percent
from benchmarks.store import RESULTS
from benchmarks.tables import IMBALANCED, Table, table_names
from sdv_prro import UtilityReport
from sdv_prro.reports.baselines import SMOTE, UNDERSAMPLING
from sdv_prro.reports.experiment import Experiment
from sdv_prro.reports.results import APPENDANT, REPLACEMENT, STRONG
from sdv_prro.reports.tables import Tables

AP = 'Average Precision'
METRICS = ['F1', 'AUC', AP, 'Log Loss']
FIELDS = ['Training', 'Metric', 'Real', 'Synthetic', 'Difference Low', 'Difference High']
VALIDATION_SHARE = 0.2
# The set of tables, the training rows, the measure, how tables are pooled, and the least change required.
REQUIRED = [
    ('paper', REPLACEMENT, 'F1', 'mean', 0.04),
    ('paper', REPLACEMENT, 'AUC', 'mean', 0.01),
    ('paper', APPENDANT, 'F1', 'mean', 0.04),
    ('paper', APPENDANT, 'AUC', 'mean', 0.01),
    ('imbalanced', REPLACEMENT, 'F1', 'median', 0.15),
    ('imbalanced', REPLACEMENT, 'AUC', 'mean', 0.02),
    ('imbalanced', APPENDANT, 'F1', 'median', 0.15),
    ('imbalanced', APPENDANT, AP, 'mean', 0.05),
]
WORST_AUC_CHANGE = -0.02


def split(table: Table, seed: int, arguments: Namespace) -> tuple[pd.DataFrame, pd.DataFrame]:
    train, _, validation = table.split(seed)
    return runs.capped(train, table.target, arguments.max_train_rows), validation


def new_report(table: Table, models: list[str], resample: bool) -> UtilityReport:
    return UtilityReport(
        table.target,
        table.positive,
        models,
        baselines=[UNDERSAMPLING, SMOTE] if resample and table.name in IMBALANCED else [],
        control=False,
        resamples=200,
        n_jobs=1,
        cache_folder=runs.PREDICTIONS,
    )


def cache_baselines(table: Table, seed: int, arguments: Namespace) -> None:
    """Train everything that needs no synthetic row."""
    train, validation = split(table, seed, arguments)
    settings = new_report(table, arguments.models, resample=True).settings
    tables = Tables.read(train, train, table.metadata, table.target, validation)
    Experiment(tables, settings).run([*settings.baselines, STRONG])


def measure(table: Table, seed: int, arguments: Namespace) -> dict[str, Any]:
    train, validation = split(table, seed, arguments)
    rows = max(min(10 * len(train), arguments.max_synthetic_rows), len(train))
    options = {'optimize_for': 'utility'} | arguments.options
    synthetic, fit_seconds = runs.synthesize(table, train, rows, seed, options)
    sizes = {'large': (arguments.max_synthetic_rows, arguments.models)}
    if not arguments.skip_equal_size:
        sizes['equal'] = (len(train), ['fast'])
    figures = []
    for size, (count, models) in sizes.items():
        report = new_report(table, models, resample=size == 'large')
        report.generate(train, synthetic[:count], table.metadata, verbose=False, validation_data=validation)
        summary = report.get_details('Summary').query('Metric in @METRICS')[FIELDS]
        figures += [[size, *row] for row in summary.round(5).itertuples(index=False)]
    return {'train_rows': len(train), 'fit_s': fit_seconds, 'figures': figures}


def pooled(results: list[dict[str, Any]]) -> pd.DataFrame:
    """By size, training rows, measure and table: the means over splits, the change and its 95% margin."""
    rows = [[result['table'], *row] for result in results for row in result['figures']]
    figures = pd.DataFrame(rows, columns=['Table', 'Size', *FIELDS])
    groups = figures.groupby(['Size', 'Training', 'Metric', 'Table'])
    means, splits = groups.mean(), groups.size()
    real = means['Real'].replace(0, np.nan)
    # The splits' validation rows overlap, so noise falls to that of the whole table and no further.
    shrink = np.sqrt(VALIDATION_SHARE + (1 - VALIDATION_SHARE) / splits)
    margin = shrink * (means['Difference High'] - means['Difference Low']) / 2 / real
    return means.assign(Splits=splits, Change=means['Synthetic'] / real - 1, Margin=margin)


def required_figures(figures: pd.DataFrame, sets: dict[str, list[str]]) -> pd.DataFrame:
    """Each figure beside what is required of it, and beside the baselines that need no synthesizer."""
    changes = figures['Change'].unstack('Table')
    rows = {}
    for name, training, metric, way, least in REQUIRED:
        if not len(tables := changes.columns.intersection(sets[name])):
            continue
        pool = changes[tables].agg(way, axis=1)
        beside = {
            other: pool.get(('large', other, metric), np.nan) for other in (SMOTE, UNDERSAMPLING, STRONG)
        }
        value, required = pool['large', training, metric], percent(least)
        if (name, training, metric) == ('imbalanced', APPENDANT, 'F1'):
            least, required = (
                max(least, beside[SMOTE], beside[UNDERSAMPLING]),
                f'{required}, and ahead of both',
            )
        rows[f'{len(tables)} {name} tables, {training.lower()} {metric} ({way})'] = {
            'Measured': percent(value),
            'Required': required,
            'Met': 'yes' if value >= least else 'no',
            'Equal size': percent(pool.get(('equal', training, metric), np.nan)),
        } | {other: percent(change) for other, change in beside.items()}
    auc = figures.loc['large', REPLACEMENT, 'AUC']
    reach = auc['Change'] + auc['Margin']
    # The lowest change, and the table that decides the requirement if that is another.
    for table in dict.fromkeys([auc['Change'].idxmin(), reach.idxmin()]):
        rows[f'worst table ({table}), replacement AUC'] = {
            'Measured': f'{percent(auc["Change"][table])} ± {auc["Margin"][table]:.1%}',
            'Required': f'{percent(WORST_AUC_CHANGE)}, within its interval',
            'Met': 'yes' if reach[table] >= WORST_AUC_CHANGE else 'no',
        }
    return pd.DataFrame.from_dict(rows, 'index').fillna('').rename_axis('Change against real')


def per_table(figures: pd.DataFrame, columns: list[tuple[str, str]]) -> pd.DataFrame:
    """For one size: the real rows' figures, then the change for each pair of training rows and measure."""
    auc = figures.loc[REPLACEMENT, 'AUC']
    table = pd.DataFrame({'Splits': auc['Splits']})
    for metric in ('F1', 'AUC'):
        table[f'Real {metric}'] = figures.loc[REPLACEMENT, metric]['Real'].map('{:.3f}'.format)
    table['Replacement AUC difference'] = (auc['Synthetic'] - auc['Real']).map('{:+.4f}'.format)
    for training, metric in columns:
        table[f'{training} {metric}'] = figures.loc[training, metric]['Change'].map(percent)
    table['Replacement AUC'] += auc['Margin'].map(' ± {:.1%}'.format)
    return table.fillna('')


def plot(figures: pd.DataFrame, path: Path) -> None:
    """Each table's change against real, with its interval."""
    tables = figures.loc[REPLACEMENT, 'AUC'].sort_values('Change').index
    chart = Figure(figsize=(11, 1.6 + 0.3 * len(tables)), layout='constrained')
    for axes, metric in zip(chart.subplots(1, 3, sharey=True), ('AUC', AP, 'F1')):
        for shift, training in ((0.15, REPLACEMENT), (-0.15, APPENDANT)):
            rows = figures.loc[training, metric].loc[tables]
            places = np.arange(len(tables)) + shift
            axes.errorbar(rows['Change'], places, xerr=rows['Margin'], fmt='o', ms=4, lw=1, label=training)
        axes.axvline(0, color='black', lw=0.8)
        axes.set(title=metric, yticks=range(len(tables)), yticklabels=tables)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.25)
    chart.legend(*axes.get_legend_handles_labels(), loc='outside lower center', ncols=2, frameon=False)
    chart.suptitle('Change against training on the real rows, with 95% intervals')
    chart.savefig(path, dpi=110)


def summarize(figures: pd.DataFrame, folder: Path) -> str:
    sets = {name: table_names(folder, name) for name in ('paper', 'imbalanced')}
    columns = [(training, metric) for training in (REPLACEMENT, APPENDANT) for metric in ('F1', 'AUC', AP)]
    parts = [markdown(required_figures(figures, sets))]
    parts += ['By table\n', markdown(per_table(figures.loc['large'], columns))]
    imbalanced = figures[figures.index.isin(sets['imbalanced'], level='Table')]
    if len(imbalanced):
        beside = [(training, metric) for training in (SMOTE, UNDERSAMPLING, STRONG) for metric in ('F1', AP)]
        columns_beside = [(REPLACEMENT, 'AUC'), (APPENDANT, 'F1'), (APPENDANT, AP), *beside]
        parts += ['Beside the baselines\n', markdown(per_table(imbalanced.loc['large'], columns_beside))]
    if 'equal' in figures.index:
        parts += ['Equal size, fast models\n', markdown(per_table(figures.loc['equal'], columns))]
    return '\n'.join(parts)


def main() -> None:
    parser = runs.command_line(__doc__, 'paper,imbalanced', (10, 2), train_rows=10_000, synthetic_rows=20_000)
    parser.add_argument(
        '--models', type=lambda text: text.split(','), default=['all'], help='or fast, or names'
    )
    parser.add_argument('--skip-equal-size', action='store_true')
    parser.add_argument('--baselines-only', action='store_true', help='fill the cache of real baselines')
    parser.add_argument('--plot', type=Path, default=RESULTS / 'paper.png')
    arguments = runs.start(parser)
    if arguments.baselines_only:
        for table, seed in runs.tables_and_seeds(arguments):
            cache_baselines(table, seed, arguments)
            print(table.name, seed, flush=True)
        return

    key = {'models': arguments.models, 'equal_size': not arguments.skip_equal_size}
    series = [
        ({'table': table.name, 'seed': seed} | key, partial(measure, table, seed, arguments))
        for table, seed in runs.tables_and_seeds(arguments)
    ]
    figures = pooled(runs.complete('paper', series, arguments))
    print(summarize(figures, arguments.folder))
    plot(figures.loc['large'], arguments.plot)
    print(f'Plot: {arguments.plot}')


if __name__ == '__main__':
    main()
