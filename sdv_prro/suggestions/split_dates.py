"""Find year, month and day columns that form one date."""

import difflib
import itertools
import re

import numpy as np
import pandas as pd

from sdv_prro.rules.split_date import SplitDate, default_date_name
from sdv_prro.suggestions.evidence import LEAST_EVIDENCE, Candidate, nearly_none, shuffle_test
from sdv_prro.table.values import Values, dates_from_numbers

WORDS = ('year|yr|yy', 'month|mon|mm', 'day|dd')
MOST_YEARS = 400
# Fewer would let the days of the week pass for days of the month.
FEWEST_DAYS = 13
# Stand-ins for the other two parts, with which every month and every day is on the calendar.
STAND_INS = {'\0year': 2000.0, '\0month': 1.0, '\0day': 1.0}


def find_split_dates(values: Values, rate: float) -> list[Candidate]:
    """Triples that form valid dates, and either have telling names or avoid days such as 31 April."""
    padded = values.with_raw(values.raw | {name: np.full(len(values), x) for name, x in STAND_INS.items()})
    distinct = {name: pd.Series(cells).nunique() for name, cells in values.raw.items()}
    names = [name for name in values.raw if name not in values.dates and 0 < distinct[name] <= MOST_YEARS]
    years, months, days = ([name for name in names if _can_be(part, name, padded)] for part in range(3))
    days = [name for name in days if distinct[name] >= FEWEST_DAYS]

    ranked = []
    for month, day in itertools.product(months, days):
        if month == day or not years:
            continue
        parts = max(((year, month, day) for year in years), key=_name_match)
        is_named = all(re.search(word, part, re.IGNORECASE) for word, part in zip(WORDS, parts))
        if nearly_none((~SplitDate('', parts).holds(values)).sum(), len(values), rate):
            strength = shuffle_test(SplitDate('', parts), values, rate, len(months) * len(days), [day])
            if is_named or strength >= LEAST_EVIDENCE:
                ranked.append((is_named, _name_match(parts), max(strength, 0.0), parts))
    best_first = [(strength, parts) for *_, strength, parts in sorted(ranked, reverse=True)]
    return _disjoint_dates(best_first, taken=set(values.raw))


def _disjoint_dates(triples: list[tuple[float, tuple[str, str, str]]], taken: set[str]) -> list[Candidate]:
    """The triples that share no column with an earlier one, each under a name that is not `taken`."""
    found, used = [], set[str]()
    for strength, parts in triples:
        if used.isdisjoint(parts):
            name = default_date_name(list(parts))
            while name in taken:
                name += '_date'
            used.update(parts)
            taken.add(name)
            parameters = dict(zip(('year', 'month', 'day', 'name'), (*parts, name)))
            found.append(Candidate('DateParts', parameters, strength))
    return found


def _can_be(part: int, name: str, padded: Values) -> bool:
    """Whether the column can be the year (part 0), the month (1) or the day (2) of a date."""
    parts = tuple(name if position == part else other for position, other in enumerate(STAND_INS))
    years = dates_from_numbers(SplitDate('', parts).date(padded)[~np.isnan(padded.raw[name])]).year
    return bool(np.mean((years >= 1800) & (years <= 2200)) > 0.99)


def _name_match(parts: tuple[str, ...]) -> float:
    """How alike the names are once the words for the parts are taken out, and how many have theirs."""
    stems = [re.sub('|'.join(WORDS), '', part.casefold()) for part in parts]
    alike = sum(difflib.SequenceMatcher(None, *pair).ratio() for pair in itertools.combinations(stems, 2))
    return alike + sum(bool(re.search(word, part.casefold())) for word, part in zip(WORDS, parts))
