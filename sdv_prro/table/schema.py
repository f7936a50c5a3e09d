"""What the synthesizer knows of the columns: which are learned, which are made up, and how each is stored."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.errors import InputError
from sdv_prro.state import saved_as
from sdv_prro.table.dtypes import StorageType, whole_numbers
from sdv_prro.table.made_up import MadeUp, Serial, fit_made_up
from sdv_prro.table.spec import Entry, Kind, TableSpec
from sdv_prro.table.values import Values, check_finite


@saved_as('schema')
@dataclass
class Schema:
    """Converts between DataFrames, whose column names are text, and `Values`."""

    learned: dict[str, Entry]
    generated: dict[str, MadeUp]
    storage: dict[str, StorageType]

    @classmethod
    def fit(cls, table: pd.DataFrame, spec: TableSpec, generators: Mapping[str, Any]) -> 'Schema':
        """Learn how each column is stored. A made-up one follows its RDT generator, or else counts up."""
        generated, storage = {}, {}
        for name, column in spec.columns.items():
            is_date = column.kind is Kind.DATE
            storage[name] = StorageType.of(table[name], is_date, column.entry.get('datetime_format'))
            if column.kind is Kind.MADE_UP:
                generated[name] = fit_made_up(table[name], column.sdtype, generators[name], name in spec.keys)
                storage[name].forget_categories()
        return cls(spec.learned, generated, storage)

    def read(self, table: pd.DataFrame) -> Values:
        """The learned columns that a table has. Dates in another zone are moved to the real column's."""
        table = table[[name for name in table if name in self.learned]]
        for name in table:
            if self.storage[name].is_date:
                dates = self.storage[name].read_dates(table[name], self.learned[name]['datetime_format'])
                table = table.assign(**{name: dates})
        values = Values.from_frame(table, self.learned)
        for name, raw in values.raw.items():
            check_finite(raw, name)
            if self.storage[name].cells == 'integer' and (raw >= 2**63).any():
                raise InputError(
                    f"Column {name!r} holds integers too large to model. Give it the sdtype 'id'."
                )
        return values

    def write(self, values: Values) -> dict[str, pd.Series]:
        """The learned columns, stored as the real ones were."""
        seed = zlib.crc32(b''.join(raw[:8].tobytes() for raw in values.raw.values()))
        return {
            name: self.storage[name].restore(values.raw[name], values.categories.get(name), seed)
            for name in self.learned
        }

    def make_up(
        self, name: str, first_row: int, rows: int, rng: np.random.Generator, is_shard: bool
    ) -> pd.Series:
        """A generated column, in the real dtype if that can hold it: for a shard, if it can in any shard."""
        generator, storage = self.generated[name], self.storage[name]
        cells = generator.cells(first_row, rows, rng, is_shard)
        if storage.cells in ('string', 'empty'):
            return storage.cast(cells.astype(str).mask(cells.isna()))
        numbers = whole_numbers(cells)
        if storage.cells not in ('integer', 'floating') or numbers.count() < cells.count():
            return cells
        highest = int(numbers.dropna().max()) if numbers.count() else 0
        if is_shard:
            highest = max(highest, 2**53 - 1)
            if isinstance(generator, Serial) and generator.distinct:
                highest = generator.start + generator.distinct - 1
        # An odd number, since a narrow float holds some even ones past its last exact integer.
        probe = pd.Series([highest | 1])
        try:
            fits = storage.cast(probe).astype(object).equals(probe.astype(object))
        except (TypeError, ValueError, OverflowError):
            fits = False
        if fits:
            return storage.cast(numbers)
        return numbers.astype('Int64') if numbers.dtype.kind == 'f' else numbers
