"""The synthesizer's codecs as RDT transformers: each cell to one integer token, and tokens back to values.

Every class names `abc.ABC` as a direct base. That hides it from RDT's search for default transformers.
"""

import abc
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from rdt.errors import NotFittedError
from rdt.transformers.base import BaseTransformer

from sdv_prro.checks import BOOLEAN, whole_number
from sdv_prro.codecs.fitting import NUM_BINS, CodecOptions, fit_codec
from sdv_prro.errors import InputError
from sdv_prro.table.dtypes import StorageType
from sdv_prro.table.spec import dtype_order
from sdv_prro.table.values import Values, numbers


def _rng() -> np.random.Generator:
    """RDT lends each transformer its own random state as NumPy's global one."""
    return np.random.default_rng(np.random.randint(2**31))


class ColumnTokenizer(BaseTransformer, abc.ABC):
    """Tokens run from 0 to `num_tokens - 1`. If the column had missing cells, they take the last."""

    _READ_AS = 'categorical'
    _codec: Any = None
    datetime_format: str | None = None

    def __init__(self, protect_rare_values: bool = True) -> None:
        super().__init__()
        BOOLEAN.check('protect_rare_values', protect_rare_values)
        self.protect_rare_values = protect_rare_values
        self.output_properties = {None: {'sdtype': 'integer', 'next_transformer': None}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickles of format 1 called the codec a coder.
        self.__dict__.update({name.replace('_coder', '_codec'): value for name, value in state.items()})

    @property
    def num_tokens(self) -> int:
        """The size of the column's vocabulary.

        Returns:
            The number of tokens, that of missing cells included.

        Raises:
            NotFittedError: There has been no fit.
        """
        if self._codec is None:
            raise NotFittedError(f'Fit the {self.get_name()} first.')
        return self._codec.size

    def codec_options(self) -> CodecOptions:
        """The arguments, in the form in which `PRROSynthesizer` takes them over.

        Returns:
            The options of the column's codec.
        """
        return CodecOptions(self.protect_rare_values)

    def _options_for(self, cells: pd.Series) -> CodecOptions:
        """The options of a fit on its own. Raises if the cells do not suit this tokenizer."""
        return self.codec_options()

    def _read(self, cells: pd.Series) -> Values:
        entry = {'sdtype': self._READ_AS, 'datetime_format': self.datetime_format}
        return Values.from_frame(cells.to_frame(), {str(cells.name): entry})

    def _tokens(self, cells: pd.Series) -> np.ndarray:
        name, categories = str(cells.name), self._codec.categories
        template = Values({}, {} if categories is None else {name: categories})
        return self._codec.encode(self._read(cells).renumbered(template).raw[name])

    def _fit(self, cells: pd.Series) -> None:
        if cells.empty:
            raise InputError(f'Column {cells.name!r} has no rows.')
        options = self._options_for(cells)
        codec = fit_codec(self._read(cells), str(cells.name), options, np.arange(len(cells)), _rng())
        # A fitted transformer gets pickled, and a copy of a codec does not remember what it withheld.
        self._codec = replace(codec)  # type: ignore[type-var]
        self._storage = StorageType.of(cells, self._READ_AS == 'datetime', self.datetime_format)
        if options.protect:
            self._storage.forget_withheld(cells, codec.categories)
        tokens = self._tokens(cells)
        counts = np.bincount(tokens[tokens >= 0], minlength=codec.size) + 1e-9
        self._shares = counts / counts.sum()

    def _transform(self, cells: pd.Series) -> np.ndarray:
        tokens = self._tokens(cells)
        if unknown := int((tokens < 0).sum()):
            warnings.warn(
                f'{unknown:,} cells of column {cells.name!r} hold a value that is new, or that too few '
                'training rows held. They get the tokens of common values.',
                stacklevel=2,
            )
            tokens[tokens < 0] = _rng().choice(self.num_tokens, unknown, p=self._shares)
        return tokens

    def _reverse_transform(self, cells: pd.Series) -> pd.DataFrame:
        # Most synthesizers model tokens as real numbers, and so give back fractions.
        drawn = numbers(cells)
        tokens = np.nan_to_num(drawn).round().clip(0, self.num_tokens - 1).astype(np.intp)
        raw = np.where(np.isnan(drawn), np.nan, self._codec.draw(tokens, None, _rng()))
        return self._storage.restore(raw, self._codec.categories).to_frame()


def is_taken_over(transformer: Any) -> bool:
    """Whether a synthesizer can fit the codec itself: a tokenizer whose subclass adds no step of its own."""
    steps = (
        'fit',
        'transform',
        'fit_transform',
        'reverse_transform',
        '_fit',
        '_transform',
        '_reverse_transform',
    )
    return isinstance(transformer, ColumnTokenizer) and all(
        getattr(type(transformer), step) is getattr(ColumnTokenizer, step) for step in steps
    )


class CategoricalTokenizer(ColumnTokenizer, abc.ABC):
    """One token for each category.

    Args:
        protect_rare_values: Withhold a value that fewer than five rows hold, or that holds personal data.

    Example:
        >>> import pandas as pd
        >>> from sdv_prro import CategoricalTokenizer
        >>> table = pd.DataFrame({'plan': ['pro', 'basic', None] * 5})
        >>> CategoricalTokenizer().fit_transform(table, 'plan')['plan'].tolist()[:3]
        [1, 0, 2]
    """

    INPUT_SDTYPE = 'categorical'
    SUPPORTED_SDTYPES = ['categorical', 'ordinal', 'boolean']


class OrdinalTokenizer(CategoricalTokenizer, abc.ABC):
    """One token for each category, rising with their order.

    Args:
        order: Every category, lowest first. By default that of an ordered `category` dtype, or else sorted.
        protect_rare_values: Withhold a value that fewer than five rows hold, unless `order` lists it.

    Raises:
        InputError: `order` repeats a value or, in `fit`, lacks one.

    Example:
        >>> import pandas as pd
        >>> from sdv_prro import OrdinalTokenizer
        >>> table = pd.DataFrame({'size': ['L', 'S', 'M']})
        >>> OrdinalTokenizer(['S', 'M', 'L']).fit_transform(table, 'size')['size'].tolist()
        [2, 0, 1]
    """

    INPUT_SDTYPE = 'ordinal'

    def __init__(self, order: Sequence[Any] | None = None, protect_rare_values: bool = True) -> None:
        super().__init__(protect_rare_values)
        is_list = pd.api.types.is_list_like(order, allow_sets=False)
        self.order = list(order) if order is not None and is_list else None
        if order is not None and not (is_list and pd.Index(self.order).is_unique):
            raise InputError(f'order must be a list of different values, not {order!r}.')

    def codec_options(self) -> CodecOptions:
        return CodecOptions(self.protect_rare_values, self.order)

    def _options_for(self, cells: pd.Series) -> CodecOptions:
        if self.order is None:
            return CodecOptions(self.protect_rare_values, dtype_order(cells) or [])
        if unlisted := [label for label in cells.dropna().unique().tolist() if label not in self.order]:
            raise InputError(f'Column {cells.name!r} holds {unlisted[0]!r}, which is not in `order`.')
        return CodecOptions(self.protect_rare_values, self.order, named=self.order)


class BooleanTokenizer(CategoricalTokenizer, abc.ABC):
    """A token for False and then one for True, where the column holds them.

    Args:
        protect_rare_values: Has no effect, since neither value is a secret.

    Raises:
        InputError: In `fit`, the column holds something else.

    Example:
        >>> import pandas as pd
        >>> from sdv_prro import BooleanTokenizer
        >>> BooleanTokenizer().fit_transform(pd.DataFrame({'paid': [True, False]}), 'paid')['paid'].tolist()
        [1, 0]
    """

    INPUT_SDTYPE = 'boolean'
    SUPPORTED_SDTYPES = ['boolean', 'categorical']

    def _options_for(self, cells: pd.Series) -> CodecOptions:
        if others := [label for label in cells.dropna().unique().tolist() if label not in (False, True)]:
            raise InputError(f'Column {cells.name!r} takes True and False, not {others[0]!r}.')
        return CodecOptions(protect=False)


class _BinTokenizer(ColumnTokenizer, abc.ABC):
    def __init__(self, num_bins: int = NUM_BINS, protect_rare_values: bool = True) -> None:
        super().__init__(protect_rare_values)
        whole_number(2).check('num_bins', num_bins)
        self.num_bins = int(num_bins)

    def codec_options(self) -> CodecOptions:
        return CodecOptions(self.protect_rare_values, num_bins=self.num_bins)


class NumericalTokenizer(_BinTokenizer, abc.ABC):
    """One token for each quantile bin. A round trip keeps a number's bin, and draws it anew inside that.

    Args:
        num_bins: About how many bins. A frequent value, such as 0, gets one of its own.
        protect_rare_values: Blur each number that fewer than five rows hold, and replace such extremes.

    Example:
        >>> import pandas as pd
        >>> from sdv_prro import NumericalTokenizer
        >>> tokens = NumericalTokenizer(num_bins=4).fit_transform(pd.DataFrame({'age': range(100)}), 'age')
        >>> tokens['age'].value_counts(sort=False).to_dict()
        {0: 25, 1: 25, 2: 25, 3: 25}
    """

    INPUT_SDTYPE = _READ_AS = 'numerical'
    SUPPORTED_SDTYPES = ['numerical', 'ordinal']


class DatetimeTokenizer(_BinTokenizer, abc.ABC):
    """`NumericalTokenizer` for dates, which come back in their own unit, zone and spelling.

    Args:
        num_bins: About how many bins.
        datetime_format: How dates that are text are spelt, such as '%d/%m/%Y'.
        protect_rare_values: Blur each date that fewer than five rows hold, and replace such extremes.

    Example:
        >>> import pandas as pd
        >>> from sdv_prro import DatetimeTokenizer
        >>> table = pd.DataFrame({'day': ['31/01/2024', '15/06/2024'] * 5})
        >>> tokenizer = DatetimeTokenizer(datetime_format='%d/%m/%Y')
        >>> tokenizer.reverse_transform(tokenizer.fit_transform(table, 'day')).equals(table)
        True
    """

    INPUT_SDTYPE = _READ_AS = 'datetime'

    def __init__(
        self, num_bins: int = NUM_BINS, datetime_format: str | None = None, protect_rare_values: bool = True
    ) -> None:
        super().__init__(num_bins, protect_rare_values)
        self.datetime_format = datetime_format
