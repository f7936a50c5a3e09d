"""What `suggest_rules` finds on real tables, and how fast: `python -m benchmarks.suggestions FOLDER`.

Each table is searched again with its columns shuffled apart, where anything found is a false alarm. A
simulated table of 100 numbers, with five formulas among them, times the widest search.
"""

import argparse
import time

import numpy as np
import pandas as pd
from sdv.metadata import Metadata

from benchmarks.tables import load_table, plain_metadata, table_names
from sdv_prro import suggest_rules

PLANTED = ('x0 + x1', 'x2 + x3 - x4', 'x5 * x6', 'x7 * x8 * x9', '250 * x10')


def show(name: str, data: pd.DataFrame, metadata: Metadata, most: int) -> None:
    start = time.process_time()
    rules = suggest_rules(data, metadata, max_rules=None)
    seconds, rng = time.process_time() - start, np.random.default_rng(0)
    shuffled = pd.DataFrame({column: rng.permutation(cells.to_numpy()) for column, cells in data.items()})
    alarms = len(suggest_rules(shuffled, metadata))
    print(f'{name} {data.shape}: {len(rules)} rules in {seconds:.1f} CPU s; {alarms} once shuffled')
    for rule in rules[:most]:
        print(f'    {rule} (evidence {rule.evidence}, {rule.exceptions} exceptions in {rule.support:,} rows)')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('folder')
    parser.add_argument('--tables', default='all')
    parser.add_argument('--show', type=int, default=5, help='how many rules to print for each table')
    arguments = parser.parse_args()
    for name in table_names(arguments.folder, arguments.tables):
        table = load_table(arguments.folder, name, keep=['Monetary (c.c. blood)'])
        show(name, table.data, table.metadata, arguments.show)
    wide = pd.DataFrame(np.random.default_rng(0).lognormal(3, 1, (100_000, 95)).round(2)).add_prefix('x')
    wide = wide.assign(**{f'y{number}': wide.eval(text).round(2) for number, text in enumerate(PLANTED)})
    show('simulated', wide, plain_metadata('simulated', wide), arguments.show)


if __name__ == '__main__':
    main()
