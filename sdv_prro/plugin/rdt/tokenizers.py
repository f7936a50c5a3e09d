"""RDT transformers that turn each cell into one integer token, and tokens back into values.

Every class names `abc.ABC` as a direct base. That hides it from RDT's search for default transformers.
"""

import abc
import numbers
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from rdt.errors import NotFittedError
from rdt.transformers.base import BaseTransformer

from sdv_prro.codecs.bins import Bins
from sdv_prro.codecs.categories import Categories
from sdv_prro.codecs.sketch import fit_bins
from sdv_prro.errors import InputError
from sdv_prro.table.dtypes import StorageType
from sdv_prro.table.grid import Grid
from sdv_prro.table.values import category_codes, date_numbers, parse_dates
from sdv_prro.table.values import numbers as as_numbers


def _rng() -> np.random.Generator:
    """RDT lends each transformer its own random state as NumPy's global one."""
    return np.random.default_rng(np.random.randint(2**31))


class ColumnTokenizer(BaseTransformer, abc.ABC):
    """Tokens run from 0 to `num_tokens - 1`. If the column had missing cells, they take the last."""

    _coder: Any = None
    _storage: StorageType

    def __init__(self, protect_rare_values: bool = True) -> None:
        super().__init__()
        if not isinstance(protect_rare_values, bool):
            raise InputError(f'protect_rare_values must be True or False, not {protect_rare_values!r}.')
        self.protect_rare_values = protect_rare_values
        self.output_properties = {None: {'sdtype': 'integer', 'next_transformer': None}}

    @property
    def num_tokens(self) -> int:
        """The size of the column's vocabulary."""
        if self._coder is None:
            raise NotFittedError(f'Fit the {self.get_name()} first.')
        return self._coder.size

    @abc.abstractmethod
    def _learn(self, cells: pd.Series) -> tuple[Categories | Bins, StorageType]: ...

    @abc.abstractmethod
    def _raw(self, cells: pd.Series) -> np.ndarray: ...

    def _fit(self, cells: pd.Series) -> None:
        if cells.empty:
            raise InputError(f'Column {cells.name!r} has no rows.')
        self._coder, self._storage = self._learn(cells)
        tokens = self._coder.encode(self._raw(cells))
        counts = np.bincount(tokens[tokens >= 0], minlength=self.num_tokens) + 1e-9
        self._shares = counts / counts.sum()

    def _transform(self, cells: pd.Series) -> np.ndarray:
        tokens = self._coder.encode(self._raw(cells))
        if unknown := int((tokens < 0).sum()):
            warnings.warn(
                f'{unknown:,} cells of column {cells.name!r} hold a value that is new, or that only one '
                'training row held. They get the tokens of common values.',
                stacklevel=2,
            )
            tokens[tokens < 0] = _rng().choice(self.num_tokens, unknown, p=self._shares)
        return tokens

    def _reverse_transform(self, cells: pd.Series) -> pd.DataFrame:
        # Most synthesizers model tokens as real numbers, and so give back fractions.
        drawn = as_numbers(cells)
        tokens = np.nan_to_num(drawn).round().clip(0, self.num_tokens - 1).astype(np.intp)
        raw = np.where(np.isnan(drawn), np.nan, self._coder.draw(tokens, None, _rng()))
        labels = self._coder.index if isinstance(self._coder, Categories) else None
        return self._storage.restore(raw, labels).to_frame()


class CategoricalTokenizer(ColumnTokenizer, abc.ABC):
    """One token for each category. With `protect_rare_values`, none for a value that one row holds."""

    INPUT_SDTYPE = 'categorical'
    SUPPORTED_SDTYPES = ['categorical', 'ordinal', 'boolean']

    def _learn(self, cells: pd.Series) -> tuple[Categories, StorageType]:
        coder, storage = self._categories(cells), StorageType.of(cells)
        # Fitted transformers get pickled, so nothing here may remember the withheld values.
        withheld, coder.withheld = coder.withheld or frozenset(), None
        storage.forget_categories(lambda label: label not in withheld)
        return coder, storage

    def _categories(self, cells: pd.Series) -> Categories:
        return Categories.fit(*category_codes(cells), self.protect_rare_values)

    def _raw(self, cells: pd.Series) -> np.ndarray:
        return self._coder.recode(*category_codes(cells))[0]


class OrdinalTokenizer(CategoricalTokenizer, abc.ABC):
    """Tokens that rise with `order`: by default that of an ordered `category` dtype, or else sorted."""

    INPUT_SDTYPE = 'ordinal'

    def __init__(self, order: Sequence[Any] | None = None, protect_rare_values: bool = True) -> None:
        super().__init__(protect_rare_values)
        if order is not None:
            if not pd.api.types.is_list_like(order, allow_sets=False) or not pd.Index(list(order)).is_unique:
                raise InputError(f'order must be a list of different values, not {order!r}.')
            order = list(order)
        self.order = order

    def _categories(self, cells: pd.Series) -> Categories:
        raw, labels = category_codes(cells)
        if self.order is None:
            ordered = isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered
            order = list(cells.cat.categories) if ordered else []
            return Categories.fit(raw, labels, self.protect_rare_values, order=order)
        if unlisted := [label for label in labels if label not in self.order]:
            raise InputError(f'Column {cells.name!r} holds {unlisted[0]!r}, which is not in `order`.')
        return Categories.fit(raw, labels, self.protect_rare_values, self.order, list(self.order))


class BooleanTokenizer(CategoricalTokenizer, abc.ABC):
    """A token for False and then one for True, where the column holds them."""

    INPUT_SDTYPE = 'boolean'
    SUPPORTED_SDTYPES = ['boolean', 'categorical']

    def _categories(self, cells: pd.Series) -> Categories:
        raw, labels = category_codes(cells)
        if others := [label for label in labels if label not in (False, True)]:
            raise InputError(f'Column {cells.name!r} takes True and False, not {others[0]!r}.')
        return Categories.fit(raw, labels, protect=False)


class _BinTokenizer(ColumnTokenizer, abc.ABC):
    def __init__(self, num_bins: int = 48, protect_rare_values: bool = True) -> None:
        super().__init__(protect_rare_values)
        if not isinstance(num_bins, numbers.Integral) or num_bins < 2:
            raise InputError(f'num_bins must be a whole number of 2 or more, not {num_bins!r}.')
        self.num_bins: int = int(num_bins)

    def _fit(self, cells: pd.Series) -> None:
        super()._fit(cells)
        if self.protect_rare_values and self._storage.categories:
            counts = cells.value_counts()
            self._storage.forget_categories(lambda label: counts[label] != 1)


class NumericalTokenizer(_BinTokenizer, abc.ABC):
    """About `num_bins` quantile bins, with one for each frequent value. Values are drawn inside their bin.

    With `protect_rare_values`, an extreme that only one row holds is never given back.
    """

    INPUT_SDTYPE = 'numerical'
    SUPPORTED_SDTYPES = ['numerical', 'ordinal']

    def _learn(self, cells: pd.Series) -> tuple[Bins, StorageType]:
        raw = self._raw(cells)
        if np.isinf(raw).any():
            raise InputError(f'Column {cells.name!r} holds an infinite number.')
        bins = fit_bins(raw, Grid.of_numbers(raw), self.num_bins, _rng(), self.protect_rare_values)
        return bins, StorageType.of(cells)

    def _raw(self, cells: pd.Series) -> np.ndarray:
        return as_numbers(cells)


class DatetimeTokenizer(_BinTokenizer, abc.ABC):
    """`NumericalTokenizer` for dates, which come back in their own unit, zone and `datetime_format`."""

    INPUT_SDTYPE = 'datetime'

    def __init__(
        self, num_bins: int = 48, datetime_format: str | None = None, protect_rare_values: bool = True
    ) -> None:
        super().__init__(num_bins, protect_rare_values)
        self.datetime_format = datetime_format

    def _learn(self, cells: pd.Series) -> tuple[Bins, StorageType]:
        raw = self._raw(cells)
        bins = fit_bins(raw, Grid.of_dates(raw), self.num_bins, _rng(), self.protect_rare_values)
        return bins, StorageType.of(cells, True, self.datetime_format)

    def _raw(self, cells: pd.Series) -> np.ndarray:
        return date_numbers(parse_dates(cells, self.datetime_format))
