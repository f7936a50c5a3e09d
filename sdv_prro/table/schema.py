"""What the synthesizer knows of the columns: which are learned, which are made up, and how each is stored."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.errors import InputError
from sdv_prro.state import saved_as
from sdv_prro.table.dtypes import StorageType
from sdv_prro.table.made_up import MadeUp, fit_made_up
from sdv_prro.table.spec import Entry, Kind, TableSpec
from sdv_prro.table.values import Values, check_finite, parse_dates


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
            if zone := self.storage[name].zone:
                dates = parse_dates(table[name], self.learned[name]['datetime_format'])
                table = table.assign(**{name: dates.dt.tz_convert(zone) if dates.dt.tz else dates})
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
