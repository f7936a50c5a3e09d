"""Sample any number of rows to a folder of Parquet shards, in bounded memory."""

import os
import pickle
import shutil
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from tqdm.auto import tqdm

from sdv_prro.checks import whole_number
from sdv_prro.errors import InputError, LimitError
from sdv_prro.locations import Location
from sdv_prro.scale import manifest

SHARD_ROWS = 250_000
MOST_SHARDS = 100_000
PROBE_ROWS = 1000
_TYPES_OF_EMPTY_COLUMNS = {'boolean': pa.bool_(), 'numerical': pa.float64()}
# SDV's generators of keys and fake values swap the global random state, so threads must take turns.
_SAMPLING = threading.Lock()


@dataclass(frozen=True)
class _Shard:
    file: Location
    first_row: int
    rows: int
    seed: int

    def is_written(self) -> bool:
        try:
            with self.file.system.open(self.file.path) as file:
                return bool(pq.read_metadata(file).num_rows == self.rows)
        except (FileNotFoundError, pa.ArrowInvalid):
            return False


@dataclass(frozen=True)
class _Job:
    """What all the shards of a run share."""

    folder: Location
    settings: dict[str, Any]
    shares: dict[Any, float] | None
    schema: pa.Schema


def sample_to_parquet(
    synthesizer: Any,
    num_rows: int,
    folder: str | os.PathLike[str],
    *,
    shard_rows: int = SHARD_ROWS,
    random_state: int | None = None,
    class_shares: Mapping[Any, float] | None = None,
    storage_options: Mapping[str, Any] | None = None,
    client: Any = None,
) -> list[Path | str]:
    """The work of `PRROSynthesizer.sample_to_parquet`, which describes the arguments."""
    location = Location.of(folder, storage_options)
    if random_state is None:
        random_state = manifest.recorded_seed(location) or 0
    shards = _plan(location, num_rows, shard_rows, random_state)
    shares = None if class_shares is None else dict(class_shares)
    # The same rows from one seed show the same model, however it was saved, loaded or used since.
    with _SAMPLING:
        probe = synthesizer.sample_shard(0, min(PROBE_ROWS, num_rows), 0, shares)
    schema = _schema(probe, synthesizer.get_metadata())
    settings = {
        'num_rows': int(num_rows),
        'shard_rows': int(shard_rows),
        'random_state': int(random_state),
        'class_shares': shares and {str(label): float(share) for label, share in shares.items()},
        'model': manifest.fingerprint(probe, synthesizer.get_constraints()),
    }
    manifest.claim(location, settings)
    job = _Job(location, settings, shares, schema)

    missing = [shard for shard in shards if not shard.is_written()]
    written: Iterator[_Shard]
    if client is None:
        written = (_write(shard, synthesizer, job) for shard in missing)
    else:
        written = _write_on_cluster(client, missing, synthesizer, job)
    done = num_rows - sum(shard.rows for shard in missing)
    with tqdm(
        desc='Sampling', total=num_rows, initial=done, unit='row', disable=not synthesizer.verbose
    ) as bar:
        for shard in written:
            if not shard.is_written():
                raise InputError(f"The workers' '{folder}' is not this machine's. Name a shared folder.")
            bar.update(shard.rows)
    if isinstance(location.address, Path):
        # Every shard is there, so these are left by a killed run, or are an equal run's needless copies.
        for scratch in location.address.glob('.partial-*'):
            shutil.rmtree(scratch, ignore_errors=True)
    return [shard.file.address for shard in shards]


def _plan(folder: Location, num_rows: int, shard_rows: int, seed: int) -> list[_Shard]:
    whole_number(1).check('num_rows', num_rows)
    whole_number(1).check('shard_rows', shard_rows)
    whole_number(0).check('random_state', seed)
    starts = range(0, num_rows, shard_rows)
    if len(starts) > MOST_SHARDS:
        raise LimitError(
            f'That is {len(starts):,} shards, and the limit is {MOST_SHARDS:,}. Make them larger.'
        )
    # Seeds count up from a scrambled start: drawn at random, two of many shards could get the same one.
    first_seed = int(np.random.SeedSequence(seed).generate_state(1)[0])
    return [
        _Shard(
            folder / f'part-{i:05}.parquet',
            start,
            min(shard_rows, num_rows - start),
            (first_seed + i) % 2**32,
        )
        for i, start in enumerate(starts)
    ]


def _schema(probe: pd.DataFrame, metadata: Any) -> pa.Schema:
    """One schema for every shard, also for one in which a column is all missing."""
    [described] = metadata.tables.values()
    probe = probe.rename(columns=str)
    mixed = [name for name in probe if pd.api.types.infer_dtype(probe[name]) in ('mixed', 'mixed-integer')]
    schema = pa.Schema.from_pandas(probe.assign(**{name: '' for name in mixed}), preserve_index=False)
    for position, field in enumerate(schema):
        if pa.types.is_null(field.type):
            known = _TYPES_OF_EMPTY_COLUMNS.get(described.columns[field.name]['sdtype'], pa.string())
            schema = schema.set(position, field.with_type(known))
        elif pa.types.is_decimal(field.type):
            schema = schema.set(position, field.with_type(pa.decimal128(38, field.type.scale)))
    return schema


def _write(shard: _Shard, synthesizer: Any, job: _Job) -> _Shard:
    """Write a shard, unless an equal run on the same folder gets there first."""
    if shard.is_written():
        return shard
    table = _table(shard, synthesizer, job.shares, job.schema)
    # Of two different runs that claimed an empty folder in the same instant, only one goes on.
    manifest.check(job.folder, job.settings)
    try:
        with shard.file.writing() as scratch:
            pq.write_table(table, scratch)
    except OSError:
        # The run that finishes first clears away the other's scratch files.
        if not shard.is_written():
            raise
    return shard


def _table(shard: _Shard, synthesizer: Any, shares: dict[Any, float] | None, schema: pa.Schema) -> pa.Table:
    with _SAMPLING:
        rows = synthesizer.sample_shard(shard.first_row, shard.rows, shard.seed, shares).rename(columns=str)
    for name in rows:
        if schema.field(name).type == pa.string() and pd.api.types.infer_dtype(rows[name]) != 'string':
            rows[name] = rows[name].astype(object).map(str, na_action='ignore').astype(object)
    return pa.Table.from_pandas(rows, preserve_index=False, schema=schema)


def _write_on_cluster(client: Any, shards: list[_Shard], synthesizer: Any, job: _Job) -> Iterator[_Shard]:
    from distributed import as_completed

    # A task, unlike scattered data, is run again if the worker that holds its result dies.
    saved = client.submit(bytes, cloudpickle.dumps(synthesizer), pure=False)
    futures = client.map(_load_and_write, shards, saved=saved, job=job, pure=False)
    try:
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
    finally:
        client.cancel(futures)


def _load_and_write(shard: _Shard, saved: bytes, job: _Job) -> _Shard:
    return _write(shard, pickle.loads(saved), job)
