"""Recognise personal data by what it holds: names, streets, emails, phones, and card and account numbers."""

import functools
import itertools
import pkgutil
import re
from collections.abc import Callable
from importlib import import_module

import numpy as np
import pandas as pd

from sdv_prro.table import headers
from sdv_prro.table.values import holds_numbers

# A column is of a kind if this share of its different values is.
MATCHING_SHARE = 0.7
MOST_CHECKED = 100
# A few values can be names or streets by coincidence, as 'May' and 'June' are.
FEWEST_BY_WORDS = 8
LONG_ID_DIGITS = 7

_BY_HEADER = {'name': headers.PERSONS_NAME, 'first_name': headers.FIRST_NAME, 'last_name': headers.LAST_NAME}
_EMAIL = re.compile(r'[^@\s]+@[^@\s]+\.\w+')
# Not `\w`, which would split words at the vowel signs of Indian scripts.
_WORD = re.compile(r'[^\s\d_.,;:!?()/"#&+-]+')
_EAST_ASIAN_NAME = re.compile('[\u4e00-\u9fff\uac00-\ud7af]{2,4}')
_DIGIT_RUN = re.compile(r'\d(?:[ ()./-]{0,2}\d){8,}')
_PHONE = re.compile(r'\+?\(?\d[\d ()./-]{6,22}\d(?: ?(?:x|ext\.?) ?\d+)?')
_DATE_OR_DECIMAL = re.compile(r'\d{1,4}[./-]\d\d?[./-]\d{1,4}|\d+\.\d+|\d+ ?- ?\d{1,5}')
_TITLES = {
    'mr',
    'mrs',
    'ms',
    'miss',
    'dr',
    'prof',
    'herr',
    'frau',
    'mme',
    'jr',
    'sr',
    'md',
    'phd',
    'dds',
    'dvm',
}
_FIRMS = {'and', 'ltd', 'inc', 'llc', 'plc', 'group', 'sons', 'corp', 'gmbh', 'ag'}
# Languages that write the word for street as the end of its name.
_STREET_ENDING = re.compile(
    r'(stra(ss|ß)e|str|weg|gasse|platz|allee|ring|straat|laan|singel|steeg|dreef|pad|gatan|vägen|vej|stræde|veien|gata|katu|ulica)$'
)


def personal_sdtype(cells: pd.Series) -> str | None:
    """The sdtype to make a column up as, if its values or its name show that it is personal."""
    distinct, words = (
        pd.Series(cells.dropna().unique().tolist(), dtype=object),
        headers.words_of(str(cells.name)),
    )
    if distinct.empty:
        return None
    if holds_numbers(distinct):
        return _number_sdtype(distinct, words)
    if pd.api.types.infer_dtype(distinct) != 'string':
        return None
    for sdtype, header in _BY_HEADER.items():
        if header.search(words):
            return sdtype
    texts = distinct.iloc[:: -(-len(distinct) // MOST_CHECKED)].str.strip().tolist()
    is_thing, is_varied = bool(headers.THING.search(words)), len(distinct) >= FEWEST_BY_WORDS
    tests = dict(_BY_FORM)
    if len(distinct) > 2 and not is_thing:
        # No list has most real surnames, so among many different values a first name is evidence enough.
        has_many_beginnings = len({text.split(' ')[0] for text in texts}) >= FEWEST_BY_WORDS
        tests['name'] = functools.partial(_is_full_name, needs_surname=not has_many_beginnings)
    if is_varied and not is_thing:
        tests |= {'street_address': _is_street, 'first_name': _is_first_name, 'id': _is_long_number}
    for sdtype, test in tests.items():
        if np.mean([test(text) for text in texts]) >= MATCHING_SHARE:
            return sdtype
    if is_varied and headers.ADDRESS.search(words) and np.mean([' ' in text for text in texts]) > 0.5:
        return 'street_address'
    if is_varied and (headers.SUBJECT.search(words) or headers.OTHER_PERSON.search(words)):
        return 'id' if any(character.isdigit() for character in texts[0]) else 'name'
    return None


def holds_personal_data(text: str) -> bool:
    """Whether a value is an email, phone or account number, or a note with one, a street or a name."""
    if _EMAIL.search(text) or any(test(text.strip()) for test in _BY_FORM.values()):
        return True
    words = _WORD.findall(text)
    # The name of an airport or a school may be a person's too, but it has few words in lower case.
    is_note = len(words) >= 4 and sum(word.islower() and len(word) > 2 for word in words) >= 2
    if not is_note:
        return False
    first_names, last_names = _names()
    capitalised = [word.casefold() if word.istitle() else '' for word in words]
    names_someone = any(
        (first in first_names and last in last_names) or (first in _TITLES and last != '')
        for first, last in itertools.pairwise(capitalised)
    )
    streets = re.findall(r'\d+ (?:[A-Z]\w+ ?){2,3}|[A-Z][\w-]+\.? \d+', text)
    return names_someone or bool(_DIGIT_RUN.search(text)) or any(map(_is_street, streets))


def _number_sdtype(distinct: pd.Series, words: str) -> str | None:
    """Whole numbers are identifiers if their column is named for a person, or if all are equally long."""
    numbers = distinct.to_numpy(float)
    if len(numbers) < FEWEST_BY_WORDS or not np.isfinite(numbers).all() or (numbers % 1).any():
        return None
    if headers.SUBJECT.search(words):
        return 'id'
    if numbers.min() < 10 ** (LONG_ID_DIGITS - 2) or headers.QUANTITY.search(words):
        return None
    texts = distinct.iloc[:MOST_CHECKED].map(lambda number: str(int(number)))
    if texts.map(_is_card).mean() >= MATCHING_SHARE:
        return 'credit_card_number'
    lengths = texts.str.len()
    is_long = lengths.max() >= LONG_ID_DIGITS and (lengths == lengths.max()).mean() >= 0.8
    is_round = texts.str.endswith('0').mean() > 0.5
    spells_dates = texts.str.match(r'(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d').all()
    # Amounts crowd at their low end or in the middle, while identifiers spread evenly.
    quartiles = (np.quantile(numbers, [0.25, 0.75]) - numbers.min()) / np.ptp(numbers)
    is_even = np.abs(quartiles - [0.25, 0.75]).max() < 0.06 + len(numbers) ** -0.5
    return 'id' if is_long and not is_round and not spells_dates and is_even else None


def _is_card(text: str) -> bool:
    from stdnum import luhn

    digits = re.sub('[ -]', '', text)
    return digits.isdecimal() and 12 <= len(digits) <= 19 and luhn.is_valid(digits)


def _is_iban(text: str) -> bool:
    from stdnum import iban

    return bool(re.match(r'[A-Za-z]{2}\d\d[ \w]{11}', text)) and iban.is_valid(text, check_country=False)


def _is_phone(text: str) -> bool:
    """An international number that could be dialled, or a national one as people space it."""
    import phonenumbers

    if not _PHONE.fullmatch(text) or _DATE_OR_DECIMAL.fullmatch(text):
        return False
    if text.startswith('+') and phonenumbers.is_possible_number_string(text, 'ZZ'):  # no default region
        return True
    return 9 <= sum(map(str.isdigit, text)) <= 18 and (not text.isdigit() or text.startswith('0'))


def _is_long_number(text: str) -> bool:
    return text.isdecimal() and len(text) >= LONG_ID_DIGITS


_BY_FORM: dict[str, Callable[[str], bool]] = {
    'email': lambda text: bool(_EMAIL.fullmatch(text)),
    'credit_card_number': _is_card,
    'iban': _is_iban,
    'ssn': lambda text: bool(re.fullmatch(r'\d{3}-\d\d-\d{4}', text)),
    'ipv4_address': lambda text: bool(re.fullmatch(r'\d{1,3}(\.\d{1,3}){3}', text)),
    'phone_number': _is_phone,
}


def _is_full_name(text: str, needs_surname: bool) -> bool:
    if _EAST_ASIAN_NAME.fullmatch(text):
        return text[0] in _names()[1] or text[:2] in _names()[1]
    words = [word for word in _WORD.findall(text.casefold()) if word not in _TITLES]
    if (
        not 2 <= len(words) <= 8
        or _FIRMS.intersection(words)
        or any(character.isdigit() for character in text)
    ):
        return False
    first_names, last_names = _names()
    if not needs_surname:
        is_prose = len(words) > 3 and sum(map(str.islower, text.split())) >= len(words) / 2
        return not first_names.isdisjoint(words) and not is_prose
    # Either order, as in 'Okafor, Ada'.
    orders = (words, words[::-1])
    return any(first_names.intersection(x[:-1]) and last_names.intersection(x[1:]) for x in orders)


def _is_first_name(text: str) -> bool:
    return text.isalpha() and len(text) > 2 and text.casefold() in _names()[0]


def _is_street(text: str) -> bool:
    words = _WORD.findall(text.casefold())
    if not re.search(r'\d', text) or not 1 <= len(words) <= 10:
        return False
    is_named = len(words) > 1 and not _street_words().isdisjoint(words)
    return is_named or any(len(word) > 6 and _STREET_ENDING.search(word) for word in words)


@functools.cache
def _names() -> tuple[set[str], set[str]]:
    return _faker_words('person', 'first_names'), _faker_words('person', 'last_names')


@functools.cache
def _street_words() -> set[str]:
    return {word for word in _faker_words('address', 'street_suffixes', 'street_prefixes') if len(word) > 1}


def _faker_words(topic: str, *lists: str) -> set[str]:
    """The words, in all of Faker's languages, of the lists whose names hold one of these."""
    package, words = import_module(f'faker.providers.{topic}'), set[str]()
    for locale in pkgutil.iter_modules(package.__path__):
        for name, listed in vars(import_module(f'{package.__name__}.{locale.name}').Provider).items():
            if any(part in name for part in lists) and isinstance(listed, list | tuple | dict):
                words.update(word.casefold().strip(' .-') for word in listed)
    return words
