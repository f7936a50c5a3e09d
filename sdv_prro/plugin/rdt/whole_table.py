"""The base of the transformers that look at a whole table and leave its cells as they are."""

import abc
from collections.abc import Hashable
from typing import Any, Self

import pandas as pd
from rdt.errors import NotFittedError
from rdt.transformers.base import BaseMultiColumnTransformer

from sdv_prro.errors import InputError, nearest
from sdv_prro.table.detection import sdtype_by_dtype
from sdv_prro.table.spec import MODELLED_SDTYPES, has_classes
from sdv_prro.table.values import with_text_names


class WholeTableTransformer(BaseMultiColumnTransformer, abc.ABC):
    """Finds the target and the features.

    Every subclass must name `abc.ABC` as a direct base too. That hides it from RDT's search for
    default transformers, which would otherwise hand it every ordinal column of every synthesizer.
    """

    SUPPORTED_SDTYPES = list(MODELLED_SDTYPES)

    def __init__(self, target: Hashable | None, random_state: int | None) -> None:
        super().__init__()
        self.target = target
        self.random_state = random_state

    def fit(self, data: pd.DataFrame, columns_to_sdtypes: dict[Any, str] | None = None) -> Self:
        """Learn from a table.

        Args:
            data: The table.
            columns_to_sdtypes: The columns to read. By default all, typed by their dtypes. Keys and
                personal data are never features.

        Returns:
            This transformer.

        Raises:
            InputError: The table is empty, or its target is absent or does not suit.
        """
        if not isinstance(data, pd.DataFrame):
            raise InputError(f'{self.get_name()} takes one DataFrame, not a {type(data).__name__}.')
        if data.empty:
            raise InputError('The table is empty.')
        with_text_names(data)  # raises if two columns share a name
        self._require(data, list(columns_to_sdtypes or ()))
        names = [name for name in data if not columns_to_sdtypes or name in columns_to_sdtypes]
        self.target_ = names[-1] if self.target is None else self.target
        if self.target_ not in names:
            raise InputError(f'The target {self.target_!r} is not a column.{nearest(self.target_, names)}')
        self.columns_to_sdtypes = columns_to_sdtypes or {
            name: sdtype_by_dtype(data[name], name == self.target_) for name in names
        }
        self._features = {
            name: self.columns_to_sdtypes[name]
            for name in names
            if name != self.target_ and self.columns_to_sdtypes[name] in self.SUPPORTED_SDTYPES
        }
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
        """`fit`, and then `transform` the same table.

        Args:
            data: The table.
            columns_to_sdtypes: As for `fit`.

        Returns:
            What `transform` does.
        """
        return self.fit(data, columns_to_sdtypes).transform(data)

    def _target_has_classes(self, data: pd.DataFrame, names_classes: bool = False) -> bool:
        return has_classes(self.columns_to_sdtypes[self.target_], data[self.target_].nunique(), names_classes)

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
