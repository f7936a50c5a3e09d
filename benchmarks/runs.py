"""Series of fits over tables and splits, which several processes can share and any can resume."""

import fcntl
import json
import time
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import joblib
import pandas as pd

from benchmarks import peers
from benchmarks.store import RESULTS, Store
from benchmarks.tables import Table, load_table, table_names
from sdv_prro import split_table

SMALL_TABLE_ROWS = 1500
PREDICTIONS = RESULTS / 'predictions'

# What tells a run from the others, and how to measure it.
Run = tuple[dict[str, Any], Callable[[], dict[str, Any]]]


def command_line(
    description: str | None, tables: str, splits: tuple[int, int], train_rows: int, synthetic_rows: int
) -> ArgumentParser:
    """The arguments that the series share, with a script's own defaults."""
    parser = peers.command_line(description, tables)
    add = parser.add_argument
    add('--splits', type=int, nargs=2, default=splits, metavar=('SMALL', 'LARGE'), help='splits for a table')
    add('--max-train-rows', type=int, default=train_rows)
    add('--max-synthetic-rows', type=int, default=synthetic_rows)
    add('--minutes', type=float, default=float('inf'), help='start no run after this; 0 only summarises')
    add('--label', help="the series to go on with; by default a digest of the synthesizer's code")
    return parser


def start(parser: ArgumentParser) -> Namespace:
    """Read the arguments and set the threads."""
    arguments = parser.parse_args()
    arguments.label = arguments.label or peers.identity(peers.PRODUCT, {})['code']
    warnings.simplefilter('ignore')
    peers.prepare(arguments.threads)
    return arguments


def tables_and_seeds(arguments: Namespace) -> Iterator[tuple[Table, int]]:
    """Every table's first split comes before any second one, so a series cut short covers them all."""
    tables = [load_table(arguments.folder, name) for name in table_names(arguments.folder, arguments.tables)]
    if others := [table.name for table in tables if table.task != 'binary']:
        raise SystemExit(f'This benchmark takes binary tasks, unlike {", ".join(others)}.')
    for split in range(max(arguments.splits)):
        for table in tables:
            if split < arguments.splits[len(table.data) >= SMALL_TABLE_ROWS]:
                yield table, arguments.seed + split


def capped(rows: pd.DataFrame, target: str, most: int) -> pd.DataFrame:
    """A stratified sample of at most so many rows."""
    share = min(most / len(rows), 1)
    return split_table(rows, target, (share, 1 - share, 0)).train if share < 1 else rows


def synthesize(
    table: Table, train: pd.DataFrame, rows: int, seed: int, options: dict[str, Any]
) -> tuple[pd.DataFrame, float]:
    """Synthetic rows, and the CPU seconds of the fit."""
    synthesizer = peers.build(peers.PRODUCT, table, seed, {'positive_class': table.positive} | options)
    began = time.process_time()
    synthesizer.fit({table.name: train})
    seconds = time.process_time() - began
    return synthesizer.sample(rows)[table.name], seconds


def complete(name: str, runs: Iterable[Run], arguments: Namespace) -> list[dict[str, Any]]:
    """Measure the runs that are neither stored nor taken by another process. Return all that are stored."""
    shared = {
        key: vars(arguments)[key] for key in ('label', 'options', 'max_train_rows', 'max_synthetic_rows')
    }
    keyed = [(key | shared, measure) for key, measure in runs]
    deadline = time.monotonic() + 60 * arguments.minutes
    (locks := RESULTS / 'locks').mkdir(parents=True, exist_ok=True)
    for key, measure in keyed:
        if time.monotonic() >= deadline:
            break
        with (locks / joblib.hash(json.dumps(key))).open('w') as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            # Read anew, since the other process may have added to it.
            result = Store(name, arguments.fresh).once(key, _timed(measure))
        names = (result[field] for field in ('table', 'seed', 'variant') if field in result)
        print(*names, f'fit {result["fit_s"]:.1f} of {result["cpu_s"]:.1f} CPU s', flush=True)

    path = Store(name).path
    entries = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    stored = {json.dumps(entry['key']): entry['key'] | entry['result'] for entry in entries}
    results = [stored[text] for key, _ in keyed if (text := json.dumps(key)) in stored]
    minutes = sum(result['cpu_s'] for result in results) / 60
    print(f'\n{len(results)} of {len(keyed)} runs of --label {arguments.label}, {minutes:.1f} CPU minutes.\n')
    if not results:
        raise SystemExit(1)
    return results


def _timed(measure: Callable[[], dict[str, Any]]) -> Callable[[], dict[str, Any]]:
    def run() -> dict[str, Any]:
        began = time.process_time()
        return measure() | {'cpu_s': time.process_time() - began}

    return run


def percent(change: float) -> str:
    return '' if pd.isna(change) else f'{change:+.1%}'


def markdown(table: pd.DataFrame) -> str:
    """The index is the first column."""
    table = table.reset_index()
    lines = [table.columns, ['---'] * table.shape[1], *table.itertuples(index=False)]
    return '\n'.join(f'| {" | ".join(map(str, line))} |' for line in lines) + '\n'
