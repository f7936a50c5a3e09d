"""A simulated click log at scale: `python -m benchmarks.scale cluster` or `... memory`.

`cluster` fits from Parquet and samples to Parquet on two worker processes, one of which it kills while
they sample. `memory` fits a table of 20 columns that is held in memory. Files go to a temporary folder.
"""

import argparse
import resource
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil

from sdv_prro import PRROMetadata, PRROSynthesizer
from sdv_prro.scale.cluster import local_client
from sdv_prro.scale.reduce import reduce_table
from sdv_prro.scale.shards import SHARD_ROWS

FILE_ROWS = 500_000
CATEGORIES = {'device': 4, 'position': 6, 'browser': 12, 'topic': 25, 'country': 60, 'site': 300}


def click_log(first_row: int, rows: int, columns: int = 12) -> pd.DataFrame:
    """A key, skewed categories, a time, correlated numbers, and a click in about 0.5% of the rows."""
    rng = np.random.default_rng(first_row)
    interest = rng.normal(size=rows)
    log = {'id': np.arange(first_row, first_row + rows)}
    codes = {name: (size * rng.random(rows) ** 3).astype(int) for name, size in CATEGORIES.items()}
    for name, size in CATEGORIES.items():
        log[name] = np.array([f'{name}_{n}' for n in range(size)], object)[codes[name]]
    log['time'] = np.datetime64('2025-01-01', 'ns') + rng.integers(30 * 86_400, size=rows).astype('m8[s]')
    for n in range(columns - len(log) - 1):
        log[f'measure_{n}'] = np.exp((interest + rng.normal(size=rows)) / 2).round(2)
    logit = interest - 0.3 * codes['position'] + 0.3 * codes['device'] - 5.7
    return pd.DataFrame(log | {'click': (rng.random(rows) < 1 / (1 + np.exp(-logit))).astype(int)})


def describe(log: pd.DataFrame) -> PRROMetadata:
    return PRROMetadata.detect_from_dataframes({'log': log}, target='click')


@contextmanager
def step(name: str) -> Iterator[None]:
    """Print the block's wall and CPU seconds, and the peak memory of this process and of any worker."""
    me, done = psutil.Process(), threading.Event()
    at_start = {process.pid: sum(process.cpu_times()[:2]) for process in (me, *me.children(recursive=True))}
    cpu: dict[int, float] = {}
    peak: dict[int, int] = {}

    def watch() -> None:
        while not done.wait(0.1):
            for process in (me, *me.children(recursive=True)):
                try:
                    cpu[process.pid] = sum(process.cpu_times()[:2]) - at_start.get(process.pid, 0)
                    peak[process.pid] = max(peak.get(process.pid, 0), process.memory_info().rss)
                except psutil.NoSuchProcess:
                    continue

    watcher, start = threading.Thread(target=watch, daemon=True), time.perf_counter()
    watcher.start()
    yield
    done.set()
    watcher.join()
    workers = max((size for pid, size in peak.items() if pid != me.pid), default=0)
    print(
        f'{name}: {time.perf_counter() - start:.0f} s, {sum(cpu.values()):.0f} CPU s, peak so far '
        f'{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB here, '
        f'{workers / 1e9:.2f} GB in a worker',
        flush=True,
    )


def kill_when_a_third_is_written(client: Any, folder: Path, rows: int) -> None:
    pid = next(iter(client.run(lambda: psutil.Process().pid).values()))

    def wait_and_kill() -> None:
        while (written := len(list(folder.glob('part-*')))) < rows / SHARD_ROWS / 3:
            time.sleep(0.5)
        psutil.Process(pid).kill()
        print(f'Killed worker {pid} after {written} shards', flush=True)

    threading.Thread(target=wait_and_kill, daemon=True).start()


def on_cluster(rows_in: int, rows_out: int, scratch: Path) -> None:
    real, made = scratch / 'real', scratch / 'synthetic'
    real.mkdir()
    for start in range(0, rows_in, FILE_ROWS):
        click_log(start, min(FILE_ROWS, rows_in - start)).to_parquet(real / f'{start:012}.parquet')
    metadata, files = describe(click_log(0, 50_000)), sorted(real.iterdir())
    synthesizer = PRROSynthesizer(metadata, random_state=0, verbose=False)
    with local_client(2) as client, client.as_current(), dask.config.set({'dataframe.convert-string': False}):
        client.run(lambda: reduce_table and None)  # Loads the product in each worker before the clock starts.
        for count in (len(files) // 4, len(files) // 2, len(files)):
            with step(f'Reducing {count * FILE_ROWS:,} rows'):
                reduce_table(dd.read_parquet(files[:count]), metadata, 'click', random_state=0)
        with step(f'Fitting from {rows_in:,} rows, reducing included'):
            synthesizer.fit({'log': real})
        kill_when_a_third_is_written(client, made, rows_out)
        with step(f'Sampling {rows_out:,} rows'):
            shards = synthesizer.sample_to_parquet(rows_out, made, random_state=0, client=client)

    last = pd.read_parquet(shards[-1])
    shards[-1].unlink()
    with step('Writing one deleted shard again, without the cluster'):
        synthesizer.sample_to_parquet(rows_out, made)
    print(f'It holds the same rows: {last.equals(pd.read_parquet(shards[-1]))}')
    for folder in (real, made):
        table = pd.read_parquet(folder, columns=['id', 'click'])
        keys, clicks = table['id'].nunique(), table['click'].mean()
        print(f'{folder.name}: {len(table):,} rows, {keys:,} keys, {clicks:.4%} clicks')


def in_memory(rows: int) -> None:
    log = click_log(0, rows, columns=20)
    synthesizer = PRROSynthesizer(describe(log), random_state=0, verbose=False)
    with step(f'Fitting {rows:,} rows by {log.shape[1]} columns'):
        synthesizer.fit({'log': log})
    made = synthesizer.sample(rows)['log']
    print(f'Clicks: {log["click"].mean():.4%} real, {made["click"].mean():.4%} synthetic')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('part', choices=['cluster', 'memory'])
    parser.add_argument('--rows', type=int, help='real rows: 20,000,000 or 1,000,000 by default')
    arguments = parser.parse_args()
    if arguments.part == 'memory':
        in_memory(arguments.rows or 1_000_000)
        return
    rows = arguments.rows or 20_000_000
    with tempfile.TemporaryDirectory() as scratch:
        on_cluster(rows, rows // 2, Path(scratch))


if __name__ == '__main__':
    main()
