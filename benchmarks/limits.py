"""Time and peak memory at ten times the usual rows, columns and categories: `python -m benchmarks.limits`.

The tables are simulated: half numbers and half categories, all tied to two hidden factors, as is the
binary target. One column has the stated number of categories, and the others have eight.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import peers
from benchmarks.store import Store
from benchmarks.tables import Table, plain_metadata
from benchmarks.timing import time_steps


def simulate(rows: int, columns: int, categories: int, seed: int) -> Table:
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(rows, 2))
    data = pd.DataFrame(factors @ rng.normal(size=(2, columns - 1)) + rng.normal(size=(rows, columns - 1)))
    for position in range(0, columns - 1, 2):
        data[position] = 'c' + pd.qcut(data[position], 8 if position else categories, labels=False).astype(
            str
        )
    data = data.round(3).add_prefix('x')
    data['target'] = np.where(factors[:, 0] + rng.logistic(size=rows) > 2, 'yes', 'no')
    return Table('simulated', data, plain_metadata('simulated', data), 'target', 'yes', 'binary')


def steps(shape: dict[str, int], seed: int, options: dict[str, Any], sampled: int) -> Iterator[str]:
    table = simulate(**shape, seed=seed)
    synthesizer = peers.build(peers.PRODUCT, table, seed, options)
    yield 'fit'
    synthesizer.fit({table.name: table.data})
    yield 'sample'
    synthesizer.sample(sampled)


def main() -> None:
    parser = peers.command_line(__doc__, folder=False)
    parser.add_argument('--rows', type=int, default=20_000)
    parser.add_argument('--columns', type=int, default=20)
    parser.add_argument('--categories', type=int, default=200)
    parser.add_argument(
        '--grow', default='nothing,rows,columns,categories', help='what to make ten times larger'
    )
    parser.add_argument('--cap', type=float, default=900, help='the most seconds for one step')
    arguments = parser.parse_args()

    store = Store('limits', arguments.fresh)
    for grown in arguments.grow.split(','):
        shape = {
            x: getattr(arguments, x) * (10 if x == grown else 1) for x in ('rows', 'columns', 'categories')
        }
        series = partial(steps, shape, arguments.seed, arguments.options, arguments.rows)
        key = {'shape': ', '.join(f'{size:,} {name}' for name, size in shape.items())}
        key |= {name: getattr(arguments, name) for name in ('rows', 'seed', 'threads', 'cap')}
        key |= peers.identity(peers.PRODUCT, arguments.options)
        store.once(key, partial(time_steps, series, arguments.threads, arguments.cap), show=True)


if __name__ == '__main__':
    main()
