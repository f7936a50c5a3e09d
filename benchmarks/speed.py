"""Wall seconds of the product beside its peers, by public APIs: `python -m benchmarks.speed FOLDER`.

Each system fits the training 40% of each table in a fresh process, imports excluded, on the same
threads. A step that passes the cap counts as the cap, which can only understate the product's lead.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sdv.sampling import Condition
from sdv.utils import load_synthesizer

import sdv_prro
from benchmarks import peers
from benchmarks.store import Store
from benchmarks.tables import Table, load_table, table_names
from benchmarks.timing import time_steps

# Narrow and wide, small and large. No setting was chosen on the last four.
TABLES = 'blood_transfusion,abalone,marketing_campaign,ozone,'
TABLES += 'penguins,telco_churn,california_housing,bank_marketing'
# TVAE takes minutes over these, and the comparison is settled long before.
CONDITION_CAPS = {'rare_class': 20.0, 'partial_rows': 20.0}
CONDITIONAL_SYSTEMS = (peers.PRODUCT, 'TVAE')


def _expect(sample: dict[str, pd.DataFrame], rows: int) -> None:
    (frame,) = sample.values()
    if len(frame) != rows:
        raise ValueError(f'only {len(frame):,} of {rows:,} rows came back')


def steps(system: str, table: Table, seed: int, options: dict[str, Any], rows: int) -> Iterator[str]:
    train, holdout, validation = table.split(seed)
    few = max(rows // 100, 1)
    known = (
        train.drop(columns=table.target).iloc[:, : train.shape[1] // 2].dropna().drop_duplicates().head(few)
    )
    rare = Condition({table.target: train[table.target].value_counts().index.tolist()[-1]}, num_rows=few)
    synthesizer = peers.build(system, table, seed, options)
    yield 'fit'
    synthesizer.fit({table.name: train})
    yield 'sample'
    _expect(synthesizer.sample(rows), rows)
    if system in CONDITIONAL_SYSTEMS:
        if table.task != 'regression':
            yield 'rare_class'
            _expect(synthesizer.sample_from_conditions([rare]), few)
        yield 'partial_rows'
        _expect(synthesizer.sample_remaining_columns(known), len(known))
    if system == peers.PRODUCT:
        yield ''
        yield from _product_steps(synthesizer, table, train, holdout, rows)
        yield ''
        synthetic = synthesizer.sample(len(train))
        yield 'report'
        report = sdv_prro.UtilityReport(target=table.target, models='fast')
        real, unseen = {table.name: train}, {table.name: validation}
        report.generate(real, synthetic, table.metadata, validation_data=unseen, verbose=False)


def _product_steps(
    synthesizer: Any, table: Table, train: pd.DataFrame, holdout: pd.DataFrame, rows: int
) -> Iterator[str]:
    """`impute` fills a tenth of the training cells, and `log_prob` scores the holdout."""
    gappy = train.mask(np.random.default_rng(0).random(train.shape) < 0.1)
    yield 'impute'
    synthesizer.impute({table.name: gappy})
    yield 'log_prob'
    synthesizer.log_prob({table.name: holdout})
    with tempfile.TemporaryDirectory() as folder:
        yield 'save'
        synthesizer.save(Path(folder, 'model.pkl'))
        yield 'load'
        load_synthesizer(Path(folder, 'model.pkl'))
    yield 'suggest_rules'
    rules = sdv_prro.suggest_rules({table.name: train}, table.metadata)
    # Formulas and split dates change what is modelled, so they cannot be added after fitting.
    rules = [rule for rule in rules if type(rule).__name__ not in ('Formula', 'DateParts')][:5]
    if rules:
        yield 'add_rules'
        synthesizer.add_constraints(rules)
        yield 'sample_with_rules'
        _expect(synthesizer.sample(rows), rows)


def speedups(results: pd.DataFrame) -> pd.DataFrame:
    """How many times faster the product is: a row per table, a column per requirement."""

    def seconds(step: str) -> pd.DataFrame:
        wanted = results.set_index(['table', 'system']).reindex(columns=[step, f'{step}_over'])
        return wanted.max(axis=1).unstack().reindex(columns=list(peers.SYSTEMS))

    def against(times: pd.DataFrame, *rivals: str) -> pd.Series:
        return times[list(rivals)].min(axis=1) / times[peers.PRODUCT]

    return pd.DataFrame(
        {
            'fit vs TabularARGN': against(seconds('fit'), 'TabularARGN'),
            'sample vs TabularARGN': against(seconds('sample'), 'TabularARGN'),
            'both vs best neural': against(
                seconds('fit').add(seconds('sample'), fill_value=0), *peers.NEURAL_PEERS
            ),
            'rare class vs TVAE': against(seconds('rare_class'), 'TVAE'),
            'partial rows vs TVAE': against(seconds('partial_rows'), 'TVAE'),
        }
    )


def help_seconds() -> float:
    start = time.perf_counter()
    subprocess.run([Path(sys.executable).with_name('sdv-prro'), '--help'], check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = peers.command_line(__doc__, tables=TABLES)
    parser.add_argument('--systems', type=peers.system_names, default=list(peers.SYSTEMS))
    parser.add_argument('--rows', type=int, default=100_000, help='to sample; conditions ask for a hundredth')
    parser.add_argument('--cap', type=float, default=120, help='the most seconds for one step')
    arguments = parser.parse_args()

    store, results = Store('speed', arguments.fresh), []
    settings = {name: getattr(arguments, name) for name in ('seed', 'threads', 'rows', 'cap')}
    for name in table_names(arguments.folder, arguments.tables):
        table = load_table(arguments.folder, name)
        for system in arguments.systems:
            series = partial(steps, system, table, arguments.seed, arguments.options, arguments.rows)
            key = {'table': name} | peers.identity(system, arguments.options) | settings
            results.append(
                store.once(
                    key,
                    partial(time_steps, series, arguments.threads, arguments.cap, CONDITION_CAPS),
                    show=True,
                )
            )
    ratios = speedups(pd.DataFrame(results))
    print(pd.concat([ratios, ratios.agg(['median', 'min'])]).round(2).to_string())
    print(f'sdv-prro --help: {help_seconds():.2f} s')


if __name__ == '__main__':
    main()
