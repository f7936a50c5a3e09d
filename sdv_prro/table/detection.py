"""Column types from a table's names and values, without recording any of the values."""

import re
import warnings
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype

from sdv_prro.errors import InputError, nearest
from sdv_prro.table.date_formats import ISO, best_readings, candidate_formats
from sdv_prro.table.spec import FEWEST_IDENTIFIERS, is_identifier
from sdv_prro.table.values import holds_numbers, with_text_names

# A target of at most this many whole numbers is taken for classes.
_FEW_VALUES = 10
_LONG_NUMBER = 10_000
_NUMBER_KINDS = {'integer', 'floating', 'mixed-integer-float', 'decimal'}
_DATE_KINDS = {'datetime64', 'datetime', 'date'}
_PLACES = {'country_code', 'administrative_unit', 'state_abbr', 'city', 'postcode', 'latitude', 'longitude'}


def _last_word_in(words: str) -> re.Pattern[str]:
    return re.compile(rf'(^| )({words})( \d+)?$')


_ID = re.compile(r'^id |(^| )(id|uuid|guid)( \d+)?$')
_SERIAL = _last_word_in('no|nr|num|number|key|index|idx|row|ref|unnamed')
_CODE = _last_word_in(
    'code|type|category|class|label|group|segment|status|region|district|zone|zip|country|state|city|'
    'agent|company|vendor|supplier|store|branch|department|product|channel|browser|system|occupation'
)
_COUNTED = re.compile(r'(^| )(n|num|number|count|total|per|in|at|with|by|from|to|of) ')
_DESCRIBES = _last_word_in('type|status|domain|provider|category|class|kind|preference|country|state')
_PERSON = re.compile(
    r'^((full|customer|client|patient|employee|person|user|contact|member|student|passenger|guest) ?)?name$'
    r'|(^| )(sur|given |family |middle |maiden )name$'
)


def sdtype_by_dtype(cells: pd.Series, is_target: bool = False) -> str:
    """The sdtype of a column that no metadata describes, and that is learned whatever its name says."""
    if cells.dtype.kind == 'M':
        return 'datetime'
    is_number = holds_numbers(cells) and not isinstance(cells.dtype, pd.CategoricalDtype)
    return 'numerical' if is_number and not (is_target and _looks_like_classes(cells)) else 'categorical'


def _looks_like_classes(numbers: pd.Series) -> bool:
    distinct = numbers.dropna().unique().astype(float)
    repeats = len(distinct) <= max(numbers.count() / 2, 2)
    return bool(len(distinct) <= _FEW_VALUES and repeats and (distinct % 1 == 0).all())


def detect_table(
    frame: pd.DataFrame, table_name: str, target: str | None = None, infer_key: bool = True
) -> dict[str, Any]:
    """One table's entry in SDV's metadata."""
    from sdv.metadata import Metadata

    frame = with_text_names(frame)
    if target is not None and target not in frame:
        raise InputError(f'The target {target!r} is not a column.{nearest(target, frame.columns)}')
    # Given no rows, SDV reports what it concludes from the names alone.
    by_name = Metadata.detect_from_dataframes(
        {table_name: pd.DataFrame(columns=frame.columns, dtype=float)}, infer_keys=None
    ).tables[table_name]
    columns = {}
    for name in frame:
        guess = by_name.columns[name]
        personal = guess['sdtype'] if guess.get('pii') else None
        columns[name] = _Column(frame[name], personal, name == target).detect()
    keys = [
        name
        for name, entry in columns.items()
        if infer_key and entry['sdtype'] == 'id' and frame[name].nunique() == len(frame)
    ]
    named_keys = [name for name in keys if _ID.search(_words(name))]
    return {'columns': columns, 'primary_key': next(iter(named_keys or keys), None)}


def _words(name: str) -> str:
    """`customerID` and `Customer_Id` both give `customer id`."""
    return ' '.join(re.findall(r'[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+', name)).lower()


class _Column:
    """The evidence on one column. `personal` is the kind of personal data that SDV reads in its name."""

    def __init__(self, column: pd.Series, personal: str | None, is_target: bool) -> None:
        self.cells, self.name = column, str(column.name)
        self.words = _words(self.name)
        self.personal = personal
        self.is_target = is_target
        self.count = int(column.count())
        try:
            self.distinct = pd.Series(column.dropna().unique().tolist(), dtype=object)
        except TypeError as error:
            raise InputError(f'Column {self.name!r} holds lists or dicts: flatten or drop it.') from error
        self.is_category = isinstance(column.dtype, pd.CategoricalDtype)
        self.is_ordered = self.is_category and column.dtype.ordered
        self.is_flag = len(self.distinct) <= 2 < self.count
        self.mostly_unique = len(self.distinct) > self.count / 2

    def detect(self) -> dict[str, Any]:
        kind = infer_dtype(self.distinct)
        if kind == 'boolean':
            return {'sdtype': 'boolean'}
        if kind in _DATE_KINDS:
            return {'sdtype': 'datetime'}
        if kind == 'timedelta':
            return {'sdtype': 'numerical'}
        if self.is_ordered:
            return {'sdtype': 'ordinal'}
        if kind in _NUMBER_KINDS:
            return self._numbers(self.distinct.astype(float))
        return self._text(self.distinct.astype(str)) if self.count else {'sdtype': 'categorical'}

    def _numbers(self, numbers: pd.Series) -> dict[str, Any]:
        if self.is_category and not _ID.search(self.words):
            return {'sdtype': 'categorical'}
        if not (numbers % 1 == 0).all():
            return {'sdtype': 'numerical'}
        is_code = bool(_CODE.search(self.words)) and not _COUNTED.search(self.words) and numbers.min() >= -1
        if self.is_target:
            has_classes = _looks_like_classes(self.cells) or (is_code and not self.mostly_unique)
            return {'sdtype': 'categorical' if has_classes else 'numerical'}
        if self.personal not in {None, *_PLACES} and numbers.median() >= _LONG_NUMBER * 100:
            return {'sdtype': self.personal, 'pii': True}
        if self._named_as_id() or self._is_serial(numbers):
            return self._identifier()
        if is_code or self.personal == 'postcode':
            return self._identifier() if is_identifier(self.cells) else {'sdtype': 'categorical'}
        return {'sdtype': 'categorical' if self.is_flag and len(numbers) == 2 else 'numerical'}

    def _is_serial(self, numbers: pd.Series) -> bool:
        """Whether these count the rows, or are long numbers under a name like `account number`."""
        unique = len(numbers) == self.count >= FEWEST_IDENTIFIERS
        if _SERIAL.search(self.words) and not _COUNTED.search(self.words):
            return unique or numbers.min() >= _LONG_NUMBER
        return unique and numbers.min() in (0, 1) and numbers.max() - numbers.min() == self.count - 1

    def _text(self, text: pd.Series) -> dict[str, Any]:
        if entry := self._dates(text) or self._amounts(text):
            return entry
        if self.is_target:
            return {'sdtype': 'categorical'}
        if personal := self._personal_text(text):
            return {'sdtype': personal, 'pii': True}
        if self._named_as_id() or is_identifier(self.cells):
            return self._identifier()
        return {'sdtype': 'categorical'}

    def _personal_text(self, text: pd.Series) -> str | None:
        if text.str.fullmatch(r'[^@\s]+@[^@\s]+\.\w+').mean() > 0.5:
            return 'email'
        if self.personal in _PLACES:
            return self.personal if is_identifier(self.cells) else None
        if self.is_flag or (_DESCRIBES.search(self.words) and not self.mostly_unique):
            return None
        return self.personal or ('name' if _PERSON.search(self.words) else None)

    def _dates(self, text: pd.Series) -> dict[str, Any] | None:
        readings = best_readings(text, candidate_formats(text))
        if not readings or next(iter(readings.values())).hasnans or self._named_as_id():
            return None
        date_format, *others = readings
        if others:
            self._warn(
                f'is read as {date_format!r}, but {others[0]!r} fits too. If that is meant',
                'datetime_format',
                others[0],
            )
        return {'sdtype': 'datetime'} | ({} if date_format == ISO else {'datetime_format': date_format})

    def _amounts(self, text: pd.Series) -> dict[str, Any] | None:
        """Numbers that a few blank cells have turned into text."""
        filled = text[text.str.strip() != '']
        if len(filled) <= _FEW_VALUES or not filled.str.fullmatch(r' *-?(0|[1-9]\d*)(\.\d+)? *').all():
            return None
        has_blanks_or_points = len(filled) < len(text) or filled.str.contains('.', regex=False).any()
        named_otherwise = self.personal or self._named_as_id() or _CODE.search(self.words)
        if named_otherwise or not has_blanks_or_points:
            return None
        warnings.warn(
            f'Column {self.name!r} holds numbers stored as text, and is typed as numerical. Convert it: '
            f"table[{self.name!r}] = pd.to_numeric(table[{self.name!r}], errors='coerce')",
            stacklevel=2,
        )
        return {'sdtype': 'numerical'}

    def _named_as_id(self) -> bool:
        asks = re.search(r'^(has|is) |^id ', self.words) and self.is_flag
        return bool(_ID.search(self.words)) and not asks

    def _identifier(self) -> dict[str, Any]:
        if len(self.distinct) < self.count or not _ID.search(self.words):
            self._warn(
                'is treated as an identifier, so none of its values will be in the output. To keep them',
                'sdtype',
                'categorical',
            )
        return {'sdtype': 'id'}

    def _warn(self, finding: str, key: str, value: str) -> None:
        warnings.warn(
            f'Column {self.name!r} {finding}, give it "{key}": "{value}" in the metadata file, '
            f'or call metadata.update_column({self.name!r}, {key}={value!r})',
            stacklevel=2,
        )
