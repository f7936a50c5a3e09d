"""From files and typed words to tables, metadata and values.

SDV takes seconds to import, so it is loaded only after a file is read. A bad file is refused at once.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset
from pandas.api.types import infer_dtype

import sdv_prro
from sdv_prro.errors import InputError, LimitError, nearest
from sdv_prro.files.read import is_parquet, read_table
from sdv_prro.table.spec import TableSpec, is_learned

if TYPE_CHECKING:
    from sdv_prro import PRROMetadata

MOST_ROWS_IN_MEMORY = 5_000_000

_TRUTH = {'true': True, 'false': False, '1': True, '0': False}


def is_large(path: Path) -> bool:
    """Whether this is Parquet with too many rows to load. Only the files' footers are read."""
    try:
        return is_parquet(path) and pyarrow.dataset.dataset(path).count_rows() > MOST_ROWS_IN_MEMORY
    except (pa.ArrowException, OSError):
        return False  # The reader says what is wrong with it.


def refuse_large(*paths: Path | None) -> None:
    """Stop a command that would load one of these whole."""
    for path in paths:
        if path and is_large(path):
            raise LimitError(
                f"'{path}' has more than {MOST_ROWS_IN_MEMORY:,} rows, which this command would load. "
                'Give it a part of them, or use `sdv-prro fit` and `sdv-prro sample`.'
            )


def load_table(
    path: Path,
    reading: dict[str, Any],
    metadata_path: Path | None,
    target: str | None,
    described: dict[str, Any],
    read: Callable[..., pd.DataFrame] = read_table,
) -> tuple[pd.DataFrame, PRROMetadata]:
    """The table with its metadata, which is detected unless there is a file of it, and then corrected."""
    types = dict(pair.rsplit('=', 1) for pair in described.get('types', ()))
    public, entity = described.get('public', ()), described.get('entity')
    if metadata_path is None:
        table = read(path, **reading, columns={name: {'sdtype': x} for name, x in types.items()})
        name = path.name.split('.')[0] or 'table'
        metadata = sdv_prro.PRROMetadata.detect_from_dataframes(
            {name: table}, target=target, public_columns=public
        )
        _correct(metadata, types, public, entity, target)
        return table, metadata
    metadata = sdv_prro.PRROMetadata.load_from_json(metadata_path, 'table')
    if len(metadata.tables) != 1:
        raise InputError(f"'{metadata_path}' describes {len(metadata.tables)} tables, but must describe one.")
    for name in set(reading.get('drop', ())) & set(columns_of(metadata)):
        metadata.remove_column(name)
        metadata.set_public([other for other in metadata.public if other != name])
    _correct(metadata, types, public, entity, target)
    columns = columns_of(metadata)
    table = read(path, **reading, columns=columns)
    _require_columns(table, columns, path)
    if unlisted := [name for name in table if name not in columns]:
        warnings.warn(f'The metadata does not list {unlisted}, so they are left out.', stacklevel=2)
    return table.drop(columns=unlisted), metadata


def _correct(
    metadata: PRROMetadata,
    types: dict[str, str],
    public: Iterable[str],
    entity: str | None,
    target: str | None,
) -> None:
    """Record `--type`, `--public`, `--entity` and `--target`."""
    [table] = metadata.tables.values()
    for flag, names in {'--type': list(types), '--entity': [] if entity is None else [entity]}.items():
        for name in names:
            if name not in table.columns:
                raise InputError(
                    f'{flag} names {name!r}, which is not a column.{nearest(name, table.columns)}'
                )
    for name, sdtype in types.items():
        if sdtype != table.columns[name]['sdtype']:
            metadata.update_column(name, sdtype=sdtype)
    if target is not None:
        metadata.set_target(target)
    metadata.set_public([*metadata.public, *public])
    if entity is not None:
        if entity == metadata.target or entity in metadata.public:
            raise InputError(f'--entity {entity!r} is made up, so it cannot be the target or public too.')
        # SDV takes only an identifier or personal data as a sequence key.
        if is_learned(table.columns[entity]):
            metadata.update_column(entity, sdtype='id')
        if table.primary_key == entity:
            metadata.remove_primary_key()
        table.sequence_key = entity
    metadata.validate()


def read_matching(
    path: Path, table: pd.DataFrame, metadata: PRROMetadata, reading: dict[str, Any]
) -> pd.DataFrame:
    """Another file of the same table, with the same types even if it has only the codes that are numbers."""
    text = {name: {'sdtype': 'text'} for name in table if infer_dtype(table[name]) == 'string'}
    other = read_table(path, **reading, columns=columns_of(metadata) | text)
    _require_columns(other, table.columns, path)
    return other[table.columns]


def _require_columns(table: pd.DataFrame, names: Iterable[str], path: Path) -> None:
    for name in names:
        if name not in table:
            raise InputError(
                f"'{path}' has no column {name!r}.{nearest(name, table)} To do without, pass --drop {name!r}."
            )


def columns_of(metadata: PRROMetadata) -> dict[str, dict[str, Any]]:
    """The columns of the metadata's one table."""
    [table] = metadata.tables.values()
    return table.columns


def spec_of(table: pd.DataFrame, metadata: PRROMetadata) -> TableSpec:
    """How each column will be treated, and whom the rows are about."""
    [described] = metadata.tables.values()
    return TableSpec.of(table, described.to_dict(), metadata.target, public=metadata.public)


def typed_value(word: str, cells: pd.Series) -> Any:
    """What was typed, as a value of the column's kind. Nothing at all means missing."""
    kind = infer_dtype(cells.dropna().tolist()) if cells.dtype.kind == 'O' else cells.dtype.kind
    try:
        if not word:
            return None
        if kind in ('b', 'boolean'):
            return _TRUTH[word.lower()]
        if kind in ('i', 'u', 'f', 'integer', 'floating', 'mixed-integer-float', 'decimal'):
            return int(word) if word.lstrip('-').isdecimal() else float(word)
        if kind in ('M', 'date', 'datetime'):
            return pd.to_datetime(word, format='ISO8601')
    except (KeyError, ValueError) as error:
        wanted = {'b': 'true or false', 'M': 'dates such as 2024-12-31', 'd': 'dates such as 2024-12-31'}
        raise InputError(
            f'Column {cells.name!r} takes {wanted.get(kind[0], "numbers")}, not {word!r}.'
        ) from error
    return word


def typed_settings(settings: dict[str, Any], table: pd.DataFrame, target: str | None) -> dict[str, Any]:
    """The options with lists for what was repeated, and the class of interest in the target's type."""
    typed = {key: list(value) if isinstance(value, tuple) else value for key, value in settings.items()}
    if 'positive_class' in typed:
        if target is None:
            raise InputError('--positive-class needs --target.')
        typed['positive_class'] = typed_value(settings['positive_class'], table[target])
    return typed
