"""SDV's checks of a table against its metadata, without going cell by cell."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sdv.errors import InvalidDataError
from sdv.metadata import Metadata

from sdv_prro.errors import MAX_COLUMNS, InputError, LimitError
from sdv_prro.table.values import holds_numbers, parse_dates, with_text_names

RANGE_KEYS = ('range_min', 'range_max', 'range_values')


def checked_table(table: Any, metadata: Metadata) -> pd.DataFrame:
    """The table with text column names and a plain index, if it fits the metadata."""
    [described] = metadata.tables.values()
    if not len(table) or not table.shape[1]:
        raise InputError('The table is empty, so there is nothing to learn.')
    if table.shape[1] > MAX_COLUMNS:
        raise LimitError(f'The table has {table.shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}.')
    table = with_text_names(table)
    described._validate_metadata_matches_data(table.columns)
    for name, cells in table.select_dtypes(object).items():
        if pd.api.types.infer_dtype(cells) == 'mixed' and not cells.map(pd.api.types.is_hashable).all():
            raise InputError(
                f'Column {name!r} holds lists or dicts. Give each cell one value, or drop the column.'
            )
    # Unlike SDV, we take a row without a sequence key for a person of its own.
    keyed = table.assign(**{described.sequence_key: 0}) if described.sequence_key else table
    errors = described._validate_keys_dont_have_missing_values(keyed)
    errors += described._validate_key_values_are_unique(table)
    state = np.random.get_state()  # SDV samples dates with the global generator
    for name, entry in described.columns.items():
        if entry['sdtype'] == 'boolean' or entry.keys() & {*RANGE_KEYS, 'range_is_nullable'}:
            errors += described._validate_column_data(_deciding_cells(table[name], entry), defaultdict(list))
    np.random.set_state(state)
    if errors:
        raise InvalidDataError(errors)
    return table


def _deciding_cells(cells: pd.Series, entry: Mapping[str, Any]) -> pd.Series:
    """The few cells that decide SDV's checks, which go cell by cell."""
    if entry['sdtype'] == 'datetime':
        dates = parse_dates(cells, entry.get('datetime_format')).dt.tz_localize(None)
        return dates.sort_values(na_position='first').iloc[[0, int(dates.isna().sum()) % len(dates), -1]]
    if entry['sdtype'] == 'numerical' and holds_numbers(cells):
        numbers = cells.astype(object).astype('Float64') if cells.dtype.kind not in 'iuf' else cells
        ends = [numbers.min(), numbers.max(), *[np.nan] * bool(numbers.isna().any())]
        return pd.Series([np.nan if pd.isna(end) else end for end in ends], name=cells.name)
    return cells.drop_duplicates().astype(object)


def without_real_values(metadata: Metadata) -> dict[str, Any]:
    """Plain metadata, less the values and extremes that SDV's detection records. A declared order stays."""
    described = Metadata.to_dict(metadata)
    for table in described['tables'].values():
        table['columns'] = {
            name: {
                key: value for key, value in entry.items() if key not in RANGE_KEYS or _is_order(entry, key)
            }
            for name, entry in table['columns'].items()
        }
    return described


def _is_order(entry: Mapping[str, Any], key: str) -> bool:
    """Detection calls only numbers ordinal, so a list of other labels is the user's own."""
    is_list = key == 'range_values' and entry['sdtype'] == 'ordinal'
    return is_list and not holds_numbers(pd.Series(entry[key], dtype=object))


def with_date_formats(metadata: Metadata, formats: Mapping[str, str]) -> Metadata:
    """The metadata with other formats for some dates, and without the ranges read in their old ones."""
    if not formats:
        return metadata
    described = Metadata.to_dict(metadata)
    [table] = described['tables'].values()
    for name, text_format in formats.items():
        entry = {key: value for key, value in table['columns'][name].items() if key not in RANGE_KEYS}
        table['columns'][name] = entry | {'datetime_format': text_format}
    return Metadata.load_from_dict(described)
