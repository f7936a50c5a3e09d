"""Rows that a user asks for: which cells are given, and whether the model can take them."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.codecs.layout import Layout
from sdv_prro.errors import ConditionError, InputError
from sdv_prro.sampling.writer import Known
from sdv_prro.table.schema import Schema
from sdv_prro.table.values import with_text_names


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
            if (foreign := np.unique(raw[given & layout.codecs[name].is_foreign(raw)])).size:
                self._refuse_or_warn(name, values.decode(name, foreign), layout)
        return known

    def _refuse_or_warn(self, name: str, cells: list[Any], layout: Layout) -> None:
        if None in cells:
            raise ConditionError(f'Column {name!r} is never missing in the real rows, so it cannot be here.')
        if objection := layout.codecs[name].objection(cells, name in layout.date_formats):
            problem, is_certain = objection
            refuses = self.refuses_categories if name in layout.template.categories else self.refuses_numbers
            if refuses and is_certain:
                raise ConditionError(f'Column {name!r} {problem}')
            warnings.warn(f'Column {name!r} {problem} The cell is kept as given.', stacklevel=2)
