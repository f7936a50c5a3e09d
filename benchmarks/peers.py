"""The product and its peers behind SDV's `fit` and `sample`, each with its default settings.

TabularARGN needs `pip install --no-deps mostlyai-engine opacus`; its full requirements pull CUDA.
"""

import hashlib
import importlib
import json
import os
from argparse import ArgumentParser
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from sdv import single_table
from threadpoolctl import threadpool_limits

import sdv_prro
from benchmarks.tables import Table

PRODUCT = 'PRRO'
NEURAL_PEERS = ('TabularARGN', 'TVAE', 'CTGAN')
SYSTEMS = (PRODUCT, *NEURAL_PEERS, 'GaussianCopula')
_SYNTHESIS_PACKAGES = ('table', 'rules', 'codecs', 'backbones', 'target', 'sampling', 'model', 'plugin')


class TabularARGN:
    """MOSTLY AI's engine, told the same column types as the others."""

    def __init__(self, table: Table, seed: int) -> None:
        from mostlyai import engine

        kinds = {'numerical': 'NUMERIC_AUTO', 'categorical': 'CATEGORICAL', 'datetime': 'DATETIME'}
        columns = table.metadata.tables[table.name].columns
        encodings = {name: f'TABULAR_{kinds[column["sdtype"]]}' for name, column in columns.items()}
        self._table = table
        self._model = engine.TabularARGN(tgt_encoding_types=encodings, random_state=seed)

    def fit(self, data: dict[str, pd.DataFrame]) -> None:
        self._model.fit(data[self._table.name])

    def sample(self, num_rows: int) -> dict[str, pd.DataFrame]:
        return {self._table.name: self._model.sample(num_rows)}


def with_real_types(sample: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Undo TabularARGN's nullable dtypes and text categories. Its mark for a rare value becomes missing."""
    columns = {}
    for name, column in table.metadata.tables[table.name].columns.items():
        cells, real = sample[name], table.data[name]
        if column['sdtype'] == 'categorical':
            cells = cells.astype(str).map({str(label): label for label in real.dropna().unique()})
        elif column['sdtype'] == 'numerical':
            cells = cells.astype(float)
        columns[name] = cells if cells.hasnans else cells.astype(real.dtype)
    return pd.DataFrame(columns)


def build(system: str, table: Table, seed: int, options: dict[str, Any] | None = None) -> Any:
    """An unfitted synthesizer. `options` are for the product, whose `pruning` may be a threshold."""
    if system == PRODUCT:
        settings = {'target': table.target, 'random_state': seed, 'verbose': False} | (options or {})
        if isinstance(settings.get('pruning'), float):
            settings['pruning'] = sdv_prro.SignalPruner(settings['pruning'])
        return sdv_prro.PRROSynthesizer(table.metadata, **settings)
    if system == 'TabularARGN':
        return TabularARGN(table, seed)
    # SDV's synthesizers train on the global generators.
    np.random.seed(seed)
    torch.manual_seed(seed)
    return getattr(single_table, f'{system}Synthesizer')(table.metadata)


def prepare(threads: int) -> None:
    """Load what the systems import on first use, so that no timing pays for it, and set the threads."""
    for module in ('torch._dynamo', 'xgboost', 'sklearn.ensemble'):
        importlib.import_module(module)
    os.environ['OMP_NUM_THREADS'] = os.environ['LOKY_MAX_CPU_COUNT'] = str(threads)
    torch.set_num_threads(threads)
    threadpool_limits(threads)


@cache
def _source_digest() -> str:
    root = Path(sdv_prro.__file__).parent
    files = sorted(file for package in _SYNTHESIS_PACKAGES for file in (root / package).rglob('*.py'))
    return hashlib.sha256(b''.join(file.read_bytes() for file in files)).hexdigest()[:12]


def identity(system: str, options: dict[str, Any]) -> dict[str, Any]:
    """A system's part of a result's key. The product is measured anew whenever its code changes."""
    return {'system': system} | ({'options': options, 'code': _source_digest()} if system == PRODUCT else {})


def command_line(description: str | None, tables: str | None = None, folder: bool = True) -> ArgumentParser:
    """The arguments that the benchmarks of synthesizers share."""
    parser = ArgumentParser(description=description)
    if folder:
        parser.add_argument('folder', type=Path, help='the folder of the data')
    if tables:
        parser.add_argument('--tables', default=tables, help='names, tasks or sets, with commas between')
    parser.add_argument('--seed', type=int, default=0)
    parser.add_argument('--threads', type=int, default=1)
    parser.add_argument('--options', type=json.loads, default={}, help='keywords of PRROSynthesizer, as JSON')
    parser.add_argument('--fresh', action='store_true', help='measure again what is already stored')
    return parser


def system_names(text: str) -> list[str]:
    """Read a `--systems` argument."""
    names = list(SYSTEMS) if text == 'all' else text.split(',')
    if not set(names) <= set(SYSTEMS):
        raise SystemExit(f"--systems takes 'all' or some of {', '.join(SYSTEMS)}.")
    return names
