"""Rules between columns on three real tables: `python -m benchmarks.column_rules FOLDER`.

Each table is synthesized with and without its rules. The relations are checked with plain pandas, not
with the product's own rules, and are given in percent of rows. Shape error and AUC are measured as in
`benchmarks.fidelity`.
"""

import time
import warnings
from functools import partial
from typing import Any

import pandas as pd

from benchmarks import peers
from benchmarks.fidelity import quality_errors, synthetic_rows, utility
from benchmarks.store import Store
from benchmarks.tables import Table, load_table
from sdv_prro import Column, DateParts, Formula, IfThen, suggest_rules

ARRIVAL = ['arrival_date_year', 'arrival_date_month', 'arrival_date_day_of_month']
VOLUME, FREQUENCY = 'Monetary (c.c. blood)', 'Frequency (times)'
TABLES = ('blood_transfusion', 'telco_churn', 'hotel_bookings')


def declared_rules(table: Table, train: pd.DataFrame) -> list[Any]:
    """The hotel's rules are written out; the other tables take the formula that is suggested for them."""
    if table.name != 'hotel_bookings':
        return [rule for rule in suggest_rules(train, table.metadata) if isinstance(rule, Formula)]
    return [
        DateParts(*ARRIVAL, name='arrival'),
        IfThen({'is_canceled': 1}, {'reservation_status_date': {'<=': Column('arrival')}}),
        IfThen({'is_canceled': 0}, {'reservation_status_date': {'>=': Column('arrival')}}),
    ]


def relations(name: str, rows: pd.DataFrame) -> dict[str, float]:
    if name == 'blood_transfusion':
        checks = {'exact_volume': rows[VOLUME] == 250 * rows[FREQUENCY]}
    elif name == 'telco_churn':
        product = rows['tenure'] * rows['MonthlyCharges']
        checks = {'within_10%': (rows['TotalCharges'] - product).abs() <= 0.1 * product}
    else:
        year, month, day = (rows[part].astype(str) for part in ARRIVAL)
        arrival = pd.to_datetime(year + ' ' + month + ' ' + day, format='%Y %B %d', errors='coerce')
        closed, cancelled = rows['reservation_status_date'], rows['is_canceled'] == 1
        checks = {
            'impossible_date': arrival.isna(),
            'late_cancellation': cancelled & (closed > arrival),
            'early_checkout': ~cancelled & (closed < arrival),
        }
    return {check: 100 * holds.mean() for check, holds in checks.items()}


def measure(
    table: Table, mode: str, seed: int, options: dict[str, Any], rows: int, most_train: int
) -> dict[str, Any]:
    train = table.split(seed)[0].head(most_train)
    if mode == 'real':
        return relations(table.name, train) | utility(table, train, seed, is_real=True)
    synthesizer = peers.build(peers.PRODUCT, table, seed, options)
    rules = declared_rules(table, train) if mode == 'with rules' else []
    if rules:
        synthesizer.add_constraints(rules)
    synthesizer.fit({table.name: train})
    start = time.process_time()
    synthetic = synthesizer.sample(rows)[table.name]
    result = {'rows': len(synthetic), 'rows_per_s': rows / (time.process_time() - start)}
    scored = synthetic.head(synthetic_rows(train))
    result |= (
        relations(table.name, synthetic) | quality_errors(table, train, scored) | utility(table, scored, seed)
    )
    return result | {'rules': list(map(str, rules))}


def main() -> None:
    parser = peers.command_line(__doc__, tables=','.join(TABLES))
    parser.add_argument('--rows', type=int, default=100_000)
    parser.add_argument('--train-rows', type=int, default=50_000, help='the most training rows')
    arguments = parser.parse_args()
    if not set(names := arguments.tables.split(',')) <= set(TABLES):
        parser.error(f'--tables takes some of {", ".join(TABLES)}')
    warnings.simplefilter('ignore')
    peers.prepare(arguments.threads)

    store = Store('column_rules', arguments.fresh)
    settings = {name: getattr(arguments, name) for name in ('seed', 'threads', 'rows', 'train_rows')}
    for name in names:
        table = load_table(arguments.folder, name, keep=[VOLUME])
        for mode in ('real', 'without rules', 'with rules'):
            key = {'table': name, 'mode': mode} | settings | peers.identity(peers.PRODUCT, arguments.options)
            sizes = arguments.rows, arguments.train_rows
            store.once(
                key, partial(measure, table, mode, arguments.seed, arguments.options, *sizes), show=True
            )


if __name__ == '__main__':
    main()
