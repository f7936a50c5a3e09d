"""The commands' way to tables larger than memory."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from sdv_prro.cli import inputs, model
from sdv_prro.cli.console import progress
from sdv_prro.errors import InputError
from sdv_prro.files.read import is_parquet, without
from sdv_prro.plugin.sdv.metadata import PRROMetadata
from sdv_prro.scale.cluster import local_client, remote_client
from sdv_prro.scale.manifest import recorded_seed
from sdv_prro.scale.partitions import open_parquet
from sdv_prro.scale.reduce import MAX_ROWS, reduce_table, sample_rows
from sdv_prro.scale.shards import SHARD_ROWS, sample_to_parquet

Options = dict[str, Any]

PREVIEW_ROWS = 100_000


def preview(
    path: Path, client: Any = None, columns: Any = None, drop: Sequence[str] = (), **others: Any
) -> pd.DataFrame:
    """In place of `read_table`: random rows of a large table."""
    if others:
        raise InputError(f'--{next(iter(others)).replace("_", "-")} does not apply to Parquet.')
    progress(f'Drawing about {PREVIEW_ROWS:,} rows to look at')
    return sample_rows(without(open_parquet(path), drop), PREVIEW_ROWS, client=client)


def reduce(
    path: Path,
    reading: Options,
    metadata_path: Path | None,
    target: str | None,
    described: Options,
    settings: Options,
    seed: int,
    scaling: Options,
) -> tuple[pd.DataFrame, PRROMetadata, np.ndarray]:
    """The rows that stand for a large table, its metadata, and their weights."""
    if not is_parquet(path):
        raise InputError('--max-rows, --workers and --scheduler need Parquet: a file or a folder.')
    with _client(scaling) as client:
        read = partial(preview, client=client)
        example, metadata = inputs.load_table(path, reading, metadata_path, target, described, read)
        positive = inputs.typed_settings(settings, example, metadata.target).get('positive_class')
        progress('Counting and pruning the partitions')
        source, max_rows = open_parquet(path)[list(example)], scaling.get('max_rows', MAX_ROWS)
        table, weights = reduce_table(source, metadata, metadata.target, positive, max_rows, seed, client)
    key = next(iter(metadata.tables.values())).primary_key
    if not metadata_path and key and not table[key].is_unique:
        metadata.remove_primary_key()  # It only looked like one in the few rows of the preview.
    return table, metadata, weights


def sample(
    synthesizer: Any, rows: int, folder: Path, seed: int, class_shares: Sequence[str], scaling: Options
) -> int:
    """Write or complete a folder of shards, and return its seed."""
    source = click.get_current_context().get_parameter_source('seed')
    if source is click.core.ParameterSource.DEFAULT and (earlier := recorded_seed(folder)) is not None:
        seed = earlier
    shares = model.typed_shares(class_shares, synthesizer) or None
    shard_rows = scaling.get('shard_rows', SHARD_ROWS)
    with _client(scaling) as client:
        sample_to_parquet(
            synthesizer,
            rows,
            folder,
            shard_rows=shard_rows,
            random_state=seed,
            class_shares=shares,
            client=client,
        )
    return seed


def _client(scaling: Options) -> AbstractContextManager[Any]:
    if 'workers' in scaling and 'scheduler' in scaling:
        raise click.UsageError('Give --workers or --scheduler, not both.')
    if 'workers' in scaling:
        return local_client(scaling['workers'])
    return remote_client(scaling['scheduler']) if 'scheduler' in scaling else nullcontext()
