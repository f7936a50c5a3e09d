"""Rows that a user asks for: which cells are given, and whether the model can take them."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sdv.sampling import Condition, DataFrameCondition

from sdv_prro.codecs.categories import Categories
from sdv_prro.codecs.layout import Layout
from sdv_prro.errors import ConditionError, InputError, nearest
from sdv_prro.sampling.writer import Known
from sdv_prro.table.schema import Schema, with_text_names


@dataclass
class Request:
    """Partial rows, with text column names and a plain index."""

    cells: pd.DataFrame
    # Which of the cells are given. The others are to be written.
    given: pd.DataFrame
    # Whether a category, or a number, unlike any that the model writes is an error rather than a warning.
    refuses_categories: bool = True
    refuses_numbers: bool = True
    # Whether the cells to be written must not be missing.
    fills_gaps: bool = False

    @classmethod
    def whole(cls, cells: pd.DataFrame, **settings: bool) -> 'Request':
        """Every cell is given, a missing one too."""
        cells = with_text_names(cells)
        return cls(cells, pd.DataFrame(True, cells.index, cells.columns), **settings)

    @classmethod
    def of_conditions(cls, conditions: Iterable[Any], table_name: str) -> 'Request':
        """The rows of each condition in turn."""
        parts: list[dict[Any, Any]] = []
        counts: list[int] = []
        for condition in conditions if isinstance(conditions, list | tuple) else [None]:
            if not isinstance(condition, Condition | DataFrameCondition):
                raise InputError('conditions must be a list of Condition or DataFrameCondition objects.')
            if condition.table_name not in (None, table_name):
                raise InputError(
                    f'A condition is for the table {condition.table_name!r}, not {table_name!r}.'
                )
            if isinstance(condition, DataFrameCondition):
                rows = with_text_names(condition.get_dataframe()).astype(object).to_dict('records')
                parts += rows
                counts += [1] * len(rows)
            else:
                parts.append({str(name): value for name, value in condition.get_column_values().items()})
                counts.append(condition.get_num_rows())
        names = list(dict.fromkeys(name for part in parts for name in part))
        index = pd.RangeIndex(len(parts))
        cells = pd.DataFrame(
            {name: [part.get(name) for part in parts] for name in names}, index, dtype=object
        )
        given = pd.DataFrame({name: [name in part for part in parts] for name in names}, index)
        return cls(*(with_text_names(frame.loc[index.repeat(counts)]) for frame in (cells, given)))

    def __len__(self) -> int:
        return len(self.cells)

    def known(self, schema: Schema, layout: Layout, hidden: list[str]) -> Known:
        """The given cells of the learned columns, if the model can take them."""
        names = [name for name in self.cells if name in schema.learned and name not in hidden]
        try:
            values = layout.recode(schema.read(self.cells[names]))
        except InputError as error:
            raise ConditionError(str(error)) from error
        # One column always stands, to count the rows.
        values.raw.setdefault(layout.steps[-1].name, np.full(len(self), np.nan))
        known = Known(values, {name: self.given[name].to_numpy() for name in names if self.given[name].any()})
        for name, given in known.given.items():
            raw = values.raw[name]
            is_whole = (
                schema.storage[name].cells == 'integer' and name not in values.categories | values.dates
            )
            if is_whole and not self.fills_gaps and (fractions := raw[given & (raw % 1 > 0)]).size:
                raise ConditionError(f'Column {name!r} holds whole numbers, so it cannot be {fractions[0]}.')
            if (foreign := np.unique(raw[given & layout.is_foreign(name, raw)])).size:
                self._refuse_or_warn(name, values.decode(name, foreign), layout)
        return known

    def _refuse_or_warn(self, name: str, cells: list[Any], layout: Layout) -> None:
        coder = layout.coders[name]
        if None in cells:
            raise ConditionError(f'Column {name!r} is never missing in the real rows, so it cannot be here.')
        if isinstance(coder, Categories):
            # A loaded model no longer knows which values it withheld.
            may_be_withheld = coder.withheld is None and coder.has_withheld
            cells = [cell for cell in cells if cell not in (coder.withheld or ())]
            is_error = self.refuses_categories and not may_be_withheld
            problem = cells and f'has no category {cells[0]!r}.{nearest(cells[0], coder.labels)}'
        else:
            low, high = layout.template.decode(name, np.array(coder.range)) if coder.count else (None, None)
            is_error, problem = self.refuses_numbers, f'runs from {low} to {high}, far from {cells[0]!r}.'
        if cells and is_error:
            raise ConditionError(f'Column {name!r} {problem}')
        if cells:
            warnings.warn(f'Column {name!r} {problem} The cell is kept as given.', stacklevel=2)
