"""A large table as Dask partitions. Dask is an optional extra, so it is imported on first use."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sdv_prro.errors import InputError
from sdv_prro.locations import Location

# Of Parquet's own measure of size, which counts encoded values: in memory it is several times as much.
PARTITION_BYTES = '32MiB'
MERGED_AT_ONCE = 8


def require_dask() -> None:
    """Raise unless the extra is installed."""
    if not (find_spec('dask') and find_spec('distributed')):
        raise InputError("Tables in partitions and clusters need Dask: pip install 'sdv-prro[dask]'")


class Partitions:
    """A Dask DataFrame, or a Parquet file or folder, that is only ever read one partition at a time."""

    def __init__(self, source: Any, client: Any = None) -> None:
        require_dask()
        import dask.dataframe as dd

        if isinstance(source, str | os.PathLike):
            source = open_parquet(source)
        if not isinstance(source, dd.DataFrame):
            raise InputError(f'Pass a Dask DataFrame or a path to Parquet, not a {type(source).__name__}.')
        self.frame = source
        self.client = client

    def reduce(
        self, columns: list[Any], summarize: Callable[[pd.DataFrame], Any], merge: Callable[[Any], Any]
    ) -> Any:
        """Summarize these columns of each partition, and merge the summaries a few at a time."""
        from dask import delayed

        level = [delayed(summarize)(part) for part in self.frame[columns].to_delayed()]
        while True:
            starts = range(0, len(level), MERGED_AT_ONCE)
            level = [delayed(merge)(level[start : start + MERGED_AT_ONCE]) for start in starts]
            if len(level) == 1:
                return level[0].compute(scheduler=self.client)

    def draw(
        self, chances: Callable[[pd.DataFrame, np.random.Generator], np.ndarray], rng: np.random.Generator
    ) -> tuple[pd.DataFrame, np.ndarray]:
        """The rows that `chances` picks, with the chance that each had. It gives 0 for the others."""
        from dask import compute, delayed
        from dask.dataframe.dispatch import concat

        parts = self.frame.to_delayed()
        shared = delayed(chances, traverse=False)  # One task, so that each worker receives it once.
        tasks = [delayed(_pick)(part, shared, own) for part, own in zip(parts, rng.spawn(len(parts)))]
        rows, had = zip(*compute(*tasks, scheduler=self.client))
        # Unlike pandas, Dask joins categoricals whose categories differ between partitions.
        table = concat([part for part in rows if len(part)] or [rows[0]], uniform=True)
        return table.reset_index(drop=True), np.concatenate(had)


def _pick(part: pd.DataFrame, chances: Any, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    had = chances(part, rng)
    return part[had > 0].reset_index(drop=True), had[had > 0]


def open_parquet(path: str | os.PathLike[str]) -> Any:
    """A Parquet file or folder, by its path or URL, as a Dask DataFrame."""
    require_dask()
    import dask
    import dask.dataframe as dd

    if not (location := Location.of(path)).exists():
        raise InputError(f"There is no file or folder '{path}'.")
    try:
        # Otherwise text would come back in another dtype than `pandas.read_parquet` gives.
        with dask.config.set({'dataframe.convert-string': False}):
            frame = dd.read_parquet(location.address, blocksize=PARTITION_BYTES, split_row_groups='adaptive')
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"'{path}' is not a Parquet file or a folder of them: {error}") from error
    return frame.reset_index() if frame.index.name else frame
