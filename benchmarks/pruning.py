"""Time and peak memory of SignalPruner on a large random table: `python -m benchmarks.pruning`."""

import argparse
import resource
import time

import numpy as np
import pandas as pd

from sdv_prro import SignalPruner


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--rows', type=int, default=1_000_000)
    parser.add_argument('--columns', type=int, default=20)
    parser.add_argument('--positives', type=int, default=5000)
    arguments = parser.parse_args()

    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(arguments.rows, arguments.columns))).add_prefix('x')
    table['y'] = rng.permutation(arguments.rows) < arguments.positives
    # At 0.99 hardly any row finds a match, so every pair is compared: the worst case.
    for threshold in ('auto', 0.3, 0.99):
        pruner = SignalPruner(threshold, random_state=0)
        wall, cpu = time.perf_counter(), time.process_time()
        pruner.fit_transform(table)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f'{threshold}: {wall:.1f} s, {cpu:.1f} CPU s, peak so far {peak:.0f} MB. {pruner.summary_}')


if __name__ == '__main__':
    main()
