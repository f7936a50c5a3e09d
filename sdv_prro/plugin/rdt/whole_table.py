"""The base of the transformers that look at a whole table and leave its cells as they are."""

import abc
from collections.abc import Hashable
from typing import Any, Self

import pandas as pd
from pandas.api import types
from rdt.errors import NotFittedError
from rdt.transformers.base import BaseMultiColumnTransformer

from sdv_prro.errors import InputError, nearest

QUANTITIES = ('numerical', 'datetime')
MOST_INFERRED_CLASSES = 20


def _infer_sdtype(column: pd.Series, is_target: bool) -> str:
    if is_target and column.nunique() <= MOST_INFERRED_CLASSES:
        return 'categorical'
    if types.is_datetime64_any_dtype(column):
        return 'datetime'
    return 'numerical' if types.is_any_real_numeric_dtype(column) else 'categorical'


def as_numbers(column: pd.Series, sdtype: str) -> pd.Series:
    """A numerical or datetime column as floats, with dates in days since 1970 and NaN for missing."""
    try:
        if sdtype == 'datetime' and not types.is_numeric_dtype(column):
            since_epoch = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz='UTC').as_unit('s')
            column = since_epoch / pd.Timedelta(days=1).as_unit('s')
        return column.astype('float64')
    except (TypeError, ValueError) as error:
        raise InputError(f'Column {column.name!r} cannot be read as {sdtype}: {error}') from error


class WholeTableTransformer(BaseMultiColumnTransformer, abc.ABC):
    """Finds the target and the features.

    Every subclass must name `abc.ABC` as a direct base too. That hides it from RDT's search for
    default transformers, which would otherwise hand it every ordinal column of every synthesizer.
    """

    SUPPORTED_SDTYPES = ['categorical', 'ordinal', 'boolean', *QUANTITIES]

    def __init__(self, target: Hashable | None, random_state: int | None) -> None:
        super().__init__()
        self.target = target
        self.random_state = random_state

    def fit(self, data: pd.DataFrame, columns_to_sdtypes: dict[Any, str] | None = None) -> Self:
        """Learn from a table. Sdtypes come from the dtypes unless given; keys and PII are not features."""
        if not isinstance(data, pd.DataFrame):
            raise InputError(f'{self.get_name()} takes one DataFrame, not a {type(data).__name__}.')
        if data.empty:
            raise InputError('The table is empty.')
        if data.columns.has_duplicates:
            raise InputError(f'Column {data.columns[data.columns.duplicated()][0]!r} appears more than once.')
        self._require(data, list(columns_to_sdtypes or ()))
        names = [name for name in data if not columns_to_sdtypes or name in columns_to_sdtypes]
        self.target_ = names[-1] if self.target is None else self.target
        if self.target_ not in names:
            raise InputError(f'The target {self.target_!r} is not a column.{nearest(self.target_, names)}')
        self.columns_to_sdtypes = columns_to_sdtypes or {
            name: _infer_sdtype(data[name], name == self.target_) for name in names
        }
        self._features = {
            name: self.columns_to_sdtypes[name]
            for name in names
            if name != self.target_ and self.columns_to_sdtypes[name] in self.SUPPORTED_SDTYPES
        }
        is_quantity = self.columns_to_sdtypes[self.target_] in QUANTITIES
        self._has_classes = not is_quantity or data[self.target_].nunique() <= 2
        self._fit(data[names])
        self.columns = names
        self.output_properties = {
            name: {'sdtype': self.columns_to_sdtypes[name], 'next_transformer': None}
            for name in self._output_order()
        }
        self.output_columns = self.get_output_columns()
        return self

    def fit_transform(
        self, data: pd.DataFrame, columns_to_sdtypes: dict[Any, str] | None = None
    ) -> pd.DataFrame:
        return self.fit(data, columns_to_sdtypes).transform(data)

    def _output_order(self) -> list[Any]:
        return self.columns

    def _check_fitted(self) -> None:
        if self.columns is None:
            raise NotFittedError(f'Fit the {self.get_name()} first.')

    @staticmethod
    def _require(data: pd.DataFrame, names: list[Any]) -> None:
        for name in names:
            if name not in data:
                raise InputError(f'The table has no column {name!r}.{nearest(name, data.columns)}')

    def _get_prefix(self) -> None:
        return None

    @classmethod
    def _validate_sdtypes(cls, columns_to_sdtypes: dict[Any, str]) -> None:
        """Any mix of sdtypes will do."""
