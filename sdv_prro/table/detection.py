"""Column types from a table's names and values, without recording any of the values."""

import re
import warnings
from collections.abc import Collection
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype

from sdv_prro.errors import InputError, nearest
from sdv_prro.table import date_formats, headers
from sdv_prro.table.headers import ID, last_word_in, words_of
from sdv_prro.table.people import FEWEST_ENTITIES, FEWEST_NAMED_ENTITIES, FEWEST_PEOPLE, entity_column
from sdv_prro.table.spec import FEWEST_IDENTIFIERS, Kind, is_identifier, is_learned, protected_column
from sdv_prro.table.things import lists_things
from sdv_prro.table.values import holds_numbers, with_text_names

# A target of at most this many whole numbers is taken for classes.
_FEW_VALUES = 10
_MOST_CODES = 50
_LONG_NUMBER = 10_000
_NUMBER_KINDS = {'integer', 'floating', 'mixed-integer-float', 'decimal'}
_DATE_KINDS = {'datetime64', 'datetime', 'date'}
_PLACES = {'country_code', 'administrative_unit', 'state_abbr', 'city', 'postcode', 'latitude', 'longitude'}


_SERIAL = last_word_in('no|nr|num|number|key|index|idx|row|ref|unnamed')
_CODE = last_word_in(
    'code|type|category|class|label|group|segment|status|region|district|zone|zip|country|state|city|'
    'agent|company|vendor|supplier|store|branch|department|product|channel|browser|system|occupation'
)
_COUNTED = re.compile(r'(^| )(n|num|number|count|total|per|in|at|with|by|from|to|of) ')
_DESCRIBES = last_word_in('type|status|domain|provider|category|class|kind|preference|country|state')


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
    frame: pd.DataFrame, table_name: str, target: str | None, infer_keys: bool, public: Collection[str] = ()
) -> dict[str, Any]:
    """One table's entry in SDV's metadata. The target and `public` columns are always learned."""
    from sdv.metadata import Metadata

    frame = with_text_names(frame)
    if target is not None and target not in frame:
        raise InputError(f'The target {target!r} is not a column.{nearest(target, frame.columns)}')
    # Given no rows, SDV reports what it concludes from the names alone.
    by_name = Metadata.detect_from_dataframes(
        {table_name: pd.DataFrame(columns=frame.columns, dtype=float)}, infer_keys=None
    ).tables[table_name]
    columns = {}
    for name, cells in frame.items():
        guess = by_name.columns[name]
        entry = _Column(cells, guess['sdtype'] if guess.get('pii') else None, name == target).detect()
        if name in public:
            entry = entry if is_learned(entry) else {'sdtype': 'categorical'}
        elif name != target and is_learned(entry):
            entry = _with_personal_data(cells, entry)
        columns[name] = entry
    for name in _numbered_categories(frame, columns):
        columns[name] = _with_personal_data(frame[name], {'sdtype': 'categorical'})
    return {'columns': columns} | (_keys(frame, columns) if infer_keys else {})


def _with_personal_data(cells: pd.Series, entry: dict[str, Any]) -> dict[str, Any]:
    """The entry of a column whose name showed no personal data, once its values have been looked at."""
    column = protected_column(cells, entry)
    if column.kind is not Kind.MADE_UP:
        return entry
    return {'sdtype': 'id'} if column.personal in (None, 'id') else {'sdtype': column.personal, 'pii': True}


def _numbered_categories(frame: pd.DataFrame, columns: dict[str, Any]) -> list[str]:
    """The columns that are named as ids but are codes: by that name, by their few values, or by a twin."""
    labels = [name for name, entry in columns.items() if entry['sdtype'] == 'categorical']
    codes = []
    for name in (name for name, entry in columns.items() if entry['sdtype'] == 'id'):
        words, cells = words_of(name), frame[name].dropna()
        distinct = cells.nunique()
        if not _is_id_name(words) or not 0 < distinct <= min(len(cells) / FEWEST_PEOPLE, _MOST_CODES):
            continue
        if headers.CATEGORY_ID.search(words):
            codes.append(name)
        elif distinct < FEWEST_ENTITIES and holds_numbers(cells) and not headers.ANYONE.search(words):
            is_scale = distinct < FEWEST_NAMED_ENTITIES and cells.astype(float).abs().max() <= 2 * distinct
            twins = (x for x in labels if frame[x].nunique() == distinct)
            if is_scale or any(len(frame[[name, x]].dropna().drop_duplicates()) == distinct for x in twins):
                codes.append(name)
    return codes


def _is_id_name(words: str) -> bool:
    return bool(ID.search(words) or headers.GLUED_ID.search(words))


def _keys(frame: pd.DataFrame, columns: dict[str, Any]) -> dict[str, str | None]:
    """The primary key, and as the sequence key the column that tells people apart if they often repeat."""
    identifiers = {name: entry['sdtype'] for name, entry in columns.items() if not is_learned(entry)}
    unique = [
        name for name, sdtype in identifiers.items() if sdtype == 'id' and frame[name].nunique() == len(frame)
    ]
    named = [name for name in unique if _is_id_name(words_of(name))]
    entity = entity_column(frame, identifiers)
    repeats = entity is not None and not frame[entity].hasnans and frame[entity].nunique() <= 0.9 * len(frame)
    return {'primary_key': next(iter(named or unique), None), 'sequence_key': entity if repeats else None}


class _Column:
    """The evidence on one column. `personal` is the kind of personal data that SDV reads in its name."""

    def __init__(self, column: pd.Series, personal: str | None, is_target: bool) -> None:
        self.cells, self.name = column, str(column.name)
        self.words = words_of(self.name)
        self.personal = 'postcode' if headers.POSTCODE.search(self.words) else personal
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
        if self.is_category and not ID.search(self.words):
            return {'sdtype': 'categorical'}
        if not (numbers % 1 == 0).all():
            return {'sdtype': 'numerical'}
        if numbers.max() >= _LONG_NUMBER and (entry := self._digit_dates()):
            return entry
        is_code = bool(_CODE.search(self.words)) and not _COUNTED.search(self.words) and numbers.min() >= -1
        if self.is_target:
            has_classes = _looks_like_classes(self.cells) or (is_code and not self.mostly_unique)
            return {'sdtype': 'categorical' if has_classes else 'numerical'}
        if self.personal not in {None, *_PLACES} and numbers.median() >= _LONG_NUMBER * 100:
            return {'sdtype': self.personal, 'pii': True}
        if self._named_as_id() or self._is_serial(numbers):
            return {'sdtype': 'id'}
        if self.personal == 'postcode' and is_identifier(self.cells):
            return {'sdtype': 'postcode', 'pii': True}
        if is_code or self.personal == 'postcode':
            return {'sdtype': 'categorical'}
        return {'sdtype': 'categorical' if self.is_flag and len(numbers) == 2 else 'numerical'}

    def _is_serial(self, numbers: pd.Series) -> bool:
        """Whether these count the rows, or are long numbers under a name like `account number`."""
        unique = len(numbers) == self.count >= FEWEST_IDENTIFIERS
        if _SERIAL.search(self.words) and not _COUNTED.search(self.words):
            return unique or numbers.min() >= _LONG_NUMBER
        return unique and numbers.min() in (0, 1) and numbers.max() - numbers.min() == self.count - 1

    def _text(self, text: pd.Series) -> dict[str, Any]:
        if entry := self._text_dates(text) or self._digit_dates() or self._amounts(text):
            return entry
        if self.is_target:
            return {'sdtype': 'categorical'}
        if personal := self._personal_text():
            return {'sdtype': personal, 'pii': True}
        return {'sdtype': 'id' if self._named_as_id() else 'categorical'}

    def _personal_text(self) -> str | None:
        if self.personal in _PLACES:
            return self.personal if is_identifier(self.cells) else None
        if self.words == 'name':
            return None if lists_things(self.distinct.astype(str)) else 'name'
        if self.is_flag or (_DESCRIBES.search(self.words) and not self.mostly_unique):
            return None
        return self.personal

    def _text_dates(self, text: pd.Series) -> dict[str, Any] | None:
        return None if self._named_as_id() else self._dates(text, date_formats.candidate_formats(text))

    def _digit_dates(self) -> dict[str, Any] | None:
        """Dates such as 20201130. Under a name like `order_no`, such numbers are a year and a counter."""
        is_key = self._named_as_id() or _SERIAL.search(self.words) or headers.SUBJECT.search(self.words)
        if self.is_target or (is_key and not headers.DATED.search(self.words)):
            return None
        sample = self.distinct.iloc[:: len(self.distinct) // 50 + 1].map(date_formats.as_text)
        formats = date_formats.digit_formats(sample, self.name)
        return self._dates(self.distinct.map(date_formats.as_text), formats) if formats else None

    def _dates(self, text: pd.Series, formats: list[str]) -> dict[str, Any] | None:
        if not (readings := date_formats.best_readings(text, formats)):
            return None
        date_format, *others = readings
        dates = readings[date_format]
        if dates.hasnans:
            if len(strays := text[dates.isna()]) <= 2 and len(text) > _FEW_VALUES:
                warnings.warn(
                    f'Column {self.name!r} holds dates but for {strays.tolist()}, so it is not typed as '
                    'dates. Make those cells missing.',
                    stacklevel=2,
                )
            return None
        if '%y' in date_format and date_formats.stays_in_the_future(dates, self.name):
            warnings.warn(
                f'Column {self.name!r} has two-digit years, read as up to {dates.max().year}. If they lie in '
                'the past, write them with four digits.',
                stacklevel=2,
            )
        if others:
            warnings.warn(
                f'Column {self.name!r} is read as {date_format!r}, but {others[0]!r} fits too. If that is '
                f'meant, give it "datetime_format": "{others[0]}" in the metadata file, or call '
                f'metadata.update_column({self.name!r}, datetime_format={others[0]!r})',
                stacklevel=2,
            )
        return {'sdtype': 'datetime'} | (
            {} if date_format == date_formats.ISO else {'datetime_format': date_format}
        )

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
        is_glued = headers.GLUED_ID.search(self.words) and not self.is_flag
        is_glued = is_glued and (holds_numbers(self.distinct) or len(self.distinct) >= FEWEST_NAMED_ENTITIES)
        return bool(ID.search(self.words) or is_glued) and not asks
