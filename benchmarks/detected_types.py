"""Tables with no hand-written metadata: `python -m benchmarks.detected_types run FOLDER` or `... auc FOLDER`.

`run` takes each file, whole and with no hint but its target, through `sdv-prro run`. `auc` fits each
classification table twice, with the hinted and with the detected types, on the same columns and rows,
and scores both by the method of `benchmarks.fidelity`.
"""

import argparse
import io
import tempfile
import time
import warnings
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.fidelity import synthetic_rows, utility
from benchmarks.store import Store
from benchmarks.tables import load_table, read_index, table_names
from sdv_prro import PRROMetadata, PRROSynthesizer, read_table, split_table
from sdv_prro.cli.console import run_command
from sdv_prro.cli.main import cli

MOST_TRAINING_ROWS = 5000


def run(folder: Path, name: str) -> dict[str, Any]:
    """The exit status, the CPU seconds, and all that was printed."""
    printed, start = io.StringIO(), time.process_time()
    with tempfile.TemporaryDirectory() as output, redirect_stdout(printed), redirect_stderr(printed):
        file, target = str(folder / f'{name}.csv.gz'), read_index(folder)[name]['target']
        status = run_command(cli, ['run', file, '--target', target, '--output', output, '--seed', '0', '-q'])
    print(printed.getvalue())
    return {'status': status, 'seconds': time.process_time() - start}


def compare(folder: Path, name: str, seed: int) -> dict[str, float]:
    """The replacement AUC with each kind of types."""
    table = load_table(folder, name)
    as_read = read_table(folder / f'{name}.csv.gz')[list(table.data)]
    detected = PRROMetadata.detect_from_dataframes({name: as_read}, target=table.target)
    rows = split_table(table.data, table.target, random_state=seed).train.index[:MOST_TRAINING_ROWS]
    scores = {}
    for kind, data, metadata in [('hinted', table.data, table.metadata), ('detected', as_read, detected)]:
        train = data.loc[rows].reset_index(drop=True)
        synthesizer = PRROSynthesizer(metadata, target=table.target, random_state=seed, verbose=False)
        synthesizer.fit({name: train})
        scores[kind] = utility(table, synthesizer.sample(synthetic_rows(train))[name], seed)['auc']
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('part', choices=['run', 'auc'])
    parser.add_argument('folder', type=Path)
    parser.add_argument('--tables', default='all')
    parser.add_argument('--seeds', type=int, default=1)
    parser.add_argument('--fresh', action='store_true', help='ignore stored results')
    arguments = parser.parse_args()
    folder, store = arguments.folder, Store(f'detected_types_{arguments.part}', arguments.fresh)
    names = table_names(folder, arguments.tables)
    if arguments.part == 'run':
        results = pd.DataFrame(
            store.once({'table': name}, partial(run, folder, name), True) for name in names
        )
        print(f'{(results["status"] == 0).sum()} of {len(results)} succeeded.')
        print(f'CPU seconds: median {results["seconds"].median():.0f}, most {results["seconds"].max():.0f}')
        return
    warnings.simplefilter('ignore')
    results = pd.DataFrame(
        store.once({'table': name, 'seed': seed}, partial(compare, folder, name, seed), True)
        for seed in range(arguments.seeds)
        for name in names
        if read_index(folder)[name]['task'] != 'regression'
    )
    hinted, detected = results['hinted'].mean(), results['detected'].mean()
    print(f'Mean AUC: {hinted:.4f} hinted, {detected:.4f} detected, {detected / hinted - 1:+.2%}')


if __name__ == '__main__':
    main()
