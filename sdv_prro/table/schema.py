"""What the synthesizer knows of the columns: which are learned, which are made up, and how each is stored."""

import warnings
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sdv.errors import InvalidDataError
from sdv.metadata import Metadata

from sdv_prro.errors import InputError, LimitError
from sdv_prro.model.rewrites import Specs
from sdv_prro.rules.validation import MODELLED_SDTYPES
from sdv_prro.state import saved_as
from sdv_prro.table.dtypes import StorageType
from sdv_prro.table.made_up import Generator, default_transformer, fit_generator
from sdv_prro.table.values import Values, holds_numbers, parse_dates

MAX_COLUMNS = 2000
# In fewer rows, values that occur once are usual even in a real category.
ROWS_TO_JUDGE_UNIQUENESS = 20
RANGE_KEYS = ('range_min', 'range_max', 'range_values')


@saved_as('schema')
@dataclass
class Schema:
    """Converts between DataFrames, whose column names are text, and `Values`."""

    learned: Specs
    generated: dict[str, Generator]
    storage: dict[str, StorageType]

    @classmethod
    def fit(
        cls,
        table: pd.DataFrame,
        specs: Specs,
        keys: Collection[str],
        generators: Mapping[str, Any],
        protected: Collection[str],
        locales: list[str],
    ) -> 'Schema':
        """Learn the columns. Those that are `protected` are made up if most of their values are unique."""
        schema = cls({}, {}, {})
        for name, spec in specs.items():
            cells = table[name]
            if name in generators or not is_learned(spec, name in keys):
                transformer = generators.get(name) or default_transformer(spec, name in keys, locales)
                prefix = 'sdv-id-' if spec['sdtype'] == 'id' else 'sdv-pii-'
                schema.generated[name] = fit_generator(cells, transformer, prefix)
            elif name in protected and is_mostly_unique(cells, spec['sdtype']):
                warnings.warn(
                    f'Most values of column {name!r} occur once, so it is treated as an identifier and '
                    "filled with placeholders. If it holds numbers or dates, give it that sdtype; else 'id'.",
                    stacklevel=2,
                )
                schema.generated[name] = fit_generator(cells, None, 'sdv-text-')
            else:
                sdtype = spec['sdtype'] if spec['sdtype'] in MODELLED_SDTYPES else 'categorical'
                schema.learned[name] = {'sdtype': sdtype, 'datetime_format': spec.get('datetime_format')}
            is_date = name in schema.learned and spec['sdtype'] == 'datetime'
            schema.storage[name] = StorageType.of(cells, is_date, spec.get('datetime_format'))
            if name in schema.generated:
                schema.storage[name].forget_categories(lambda label: False)
        return schema

    def read(self, table: pd.DataFrame) -> Values:
        """The learned columns that a table has. Dates in another zone are moved to the real column's."""
        table = table[[name for name in table if name in self.learned]]
        for name in table:
            if zone := self.storage[name].zone:
                dates = parse_dates(table[name], self.learned[name]['datetime_format'])
                table = table.assign(**{name: dates.dt.tz_convert(zone) if dates.dt.tz else dates})
        values = Values.from_frame(table, self.learned)
        for name, raw in values.raw.items():
            if np.isinf(raw).any():
                raise InputError(f'Column {name!r} holds an infinite number. Replace it, or make it missing.')
            if self.storage[name].cells == 'integer' and (raw >= 2**63).any():
                raise InputError(
                    f"Column {name!r} holds integers too large to model. Give it the sdtype 'id'."
                )
        return values

    def write(self, values: Values) -> dict[str, pd.Series]:
        """The learned columns, stored as the real ones were."""
        return {
            name: self.storage[name].restore(values.raw[name], values.categories.get(name))
            for name in self.learned
        }

    def make_up(
        self, name: str, first_row: int, rows: int, rng: np.random.Generator, is_shard: bool
    ) -> pd.Series:
        """A generated column, in the real dtype wherever that can hold it."""
        cells, storage = self.generated[name].cells(first_row, rows, rng, is_shard), self.storage[name]
        if storage.cells in ('string', 'empty'):
            return storage.cast(cells.astype(str).mask(cells.isna()))
        numbers = pd.to_numeric(cells, errors='coerce')
        if storage.cells not in ('integer', 'floating') or numbers.count() < cells.count():
            return cells
        probe = pd.Series([numbers.max() if numbers.count() else 0])
        try:
            fits = storage.cast(probe).astype(object).equals(probe.astype(object))
        except (TypeError, ValueError):
            fits = False
        return storage.cast(numbers) if fits else numbers


def is_learned(spec: Mapping[str, Any], is_key: bool) -> bool:
    """Whether the metadata asks for a column's real values."""
    is_public = spec['sdtype'] not in ('id', 'unknown') and spec.get('pii') is False
    return not is_key and (spec['sdtype'] in MODELLED_SDTYPES or is_public)


def is_mostly_unique(cells: pd.Series, sdtype: str) -> bool:
    """Whether a column of categories is more like one of identifiers."""
    is_quantity = sdtype in ('numerical', 'datetime') or (sdtype == 'ordinal' and holds_numbers(cells))
    if is_quantity or pd.api.types.infer_dtype(cells, skipna=True) == 'boolean':
        return False
    counts = cells.value_counts()
    lone, present = (counts == 1).sum(), counts.sum()
    return bool(lone > present / 2 and (present >= ROWS_TO_JUDGE_UNIQUENESS or lone == present))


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
    errors = described._validate_keys_dont_have_missing_values(
        table
    ) + described._validate_key_values_are_unique(table)
    state = np.random.get_state()  # SDV samples dates with the global generator
    for name, spec in described.columns.items():
        if spec['sdtype'] == 'boolean' or spec.keys() & {*RANGE_KEYS, 'range_is_nullable'}:
            errors += described._validate_column_data(_telling_cells(table[name], spec), defaultdict(list))
    np.random.set_state(state)
    if errors:
        raise InvalidDataError(errors)
    return table


def with_text_names(table: pd.DataFrame) -> pd.DataFrame:
    """A view of the table with text column names and a plain index."""
    table = table.set_axis([str(label) for label in table], axis=1, copy=False)
    if table.columns.has_duplicates:
        raise InputError(f'Column {table.columns[table.columns.duplicated()][0]!r} appears more than once.')
    return table.set_axis(pd.RangeIndex(len(table)), copy=False)


def _telling_cells(cells: pd.Series, spec: Mapping[str, Any]) -> pd.Series:
    """The few cells that decide SDV's checks, which go cell by cell."""
    if spec['sdtype'] == 'datetime':
        dates = parse_dates(cells, spec.get('datetime_format')).dt.tz_localize(None)
        return dates.sort_values(na_position='first').iloc[[0, int(dates.isna().sum()) % len(dates), -1]]
    if spec['sdtype'] == 'numerical' and holds_numbers(cells):
        numbers = cells.astype(object).astype('Float64') if cells.dtype.kind not in 'iuf' else cells
        ends = [numbers.min(), numbers.max(), *[np.nan] * bool(numbers.isna().any())]
        return pd.Series([np.nan if pd.isna(end) else end for end in ends], name=cells.name)
    return cells.drop_duplicates().astype(object)


def without_real_values(metadata: Metadata) -> dict[str, Any]:
    """Plain metadata, less the values and extremes that SDV's detection records."""
    described = Metadata.to_dict(metadata)
    for table in described['tables'].values():
        table['columns'] = {
            name: {key: value for key, value in spec.items() if key not in RANGE_KEYS}
            for name, spec in table['columns'].items()
        }
    return described
