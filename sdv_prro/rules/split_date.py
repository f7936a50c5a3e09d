"""A date that is stored as year, month and day columns, and rules that name it."""

import os
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.errors import RuleError
from sdv_prro.rules.rule import Rule
from sdv_prro.state import saved_as
from sdv_prro.table.values import DAY, Values, codes, dates_from_numbers

# Spelt out, since the `calendar` module follows the machine's locale.
_MONTHS = (
    'january', 'february', 'march', 'april', 'may', 'june',
    'july', 'august', 'september', 'october', 'november', 'december',
)  # fmt: skip


def default_date_name(parts: list[str]) -> str:
    """What the parts' names begin with, such as 'arrival' for 'arrival_year', or else 'date'."""
    prefix = os.path.commonprefix(parts).rstrip('_-. ')  # noqa: RUF071 (these are not paths)
    return prefix if len(prefix) > 1 and prefix not in parts else 'date'


@saved_as('split_date')
@dataclass(frozen=True)
class SplitDate(Rule):
    """Three columns that form a day of the calendar, or that are all missing."""

    name: str
    parts: tuple[str, ...]
    # For each part that is a category: the real spelling of each number.
    spellings: dict[str, dict[int, Any]] = field(default_factory=dict, compare=False)

    @property
    def columns(self) -> list[str]:
        return list(self.parts)

    def learn(self, values: Values) -> 'SplitDate':
        spellings = {}
        for part in set(self.parts) & set(values.categories):
            labels = values.categories[part]
            counts = np.bincount(codes(values.raw[part]) + 1, minlength=len(labels) + 1)[1:]
            read = [(_part_number(label), label) for label in labels[np.argsort(counts, kind='stable')]]
            spellings[part] = {int(number): label for number, label in read if not np.isnan(number)}
        if len(values) and np.isnan(self.date(values)).all():
            names = ', '.join(self.parts)
            raise RuleError(f'No real row has a date in {names}, read as year, month and day.')
        return replace(self, spellings=spellings)

    def holds(self, values: Values) -> np.ndarray:
        return ~np.isnan(self.date(values)) | np.isnan([values.raw[part] for part in self.parts]).all(axis=0)

    def date(self, values: Values) -> np.ndarray:
        """Each row's date; NaN where a part is missing or the calendar has no such day."""
        year, month, day = parts = np.array([self.numbers(values, part) for part in self.parts])
        plausible = (parts == np.round(parts)).all(axis=0) & (parts >= 1).all(axis=0)
        plausible &= (year <= 9999) & (month <= 12)
        months = np.where(plausible, (year - 1970) * 12 + month - 1, 0).astype('datetime64[M]')
        start, end = (
            first.astype('datetime64[D]').astype(float) for first in (months, months + np.timedelta64(1, 'M'))
        )
        return np.where(plausible & (start + day <= end), (start + day - 1) * DAY, np.nan)

    def joined(self, values: Values) -> Values:
        """The table with the date as one more column."""
        raw = values.raw | {self.name: self.date(values)}
        return replace(values, raw=raw, dates=values.dates | {self.name: None})

    def with_borrowed_dates(self, values: Values, rng: np.random.Generator) -> Values:
        """Like `joined`, but a row whose parts form no date takes that of a random other row.

        Otherwise a model would learn such dates as missing ones.
        """
        joined, broken = self.joined(values), ~self.holds(values)
        dates = joined.raw[self.name]
        dates[broken] = rng.choice(dates[~np.isnan(dates)], broken.sum())
        return joined

    def part(self, name: str, values: Values) -> np.ndarray:
        """One part of the date column, as `values` holds it; -1 for a category that the real rows lack."""
        dates = dates_from_numbers(values.raw[self.name])
        numbers = (dates.year, dates.month, dates.day)[self.parts.index(name)].to_numpy(float)
        if name not in self.spellings:
            return numbers
        positions, distinct = pd.factorize(numbers)
        encoded = values.encode(name, [self.spellings[name].get(int(number), ...) for number in distinct])
        return np.append(encoded, np.nan)[positions]

    @staticmethod
    def numbers(values: Values, part: str) -> np.ndarray:
        """One part as numbers; NaN where it is missing, or is neither a number nor a month."""
        if part not in values.categories:
            return values.raw[part]
        return np.array([*map(_part_number, values.categories[part]), np.nan])[codes(values.raw[part])]

    def __str__(self) -> str:
        return f'{", ".join(self.parts)} form a real date'


@saved_as('on_dates')
@dataclass(frozen=True)
class OnDates(Rule):
    """A rule that names split dates, made able to read a table that has only their parts."""

    rule: Rule
    dates: tuple[SplitDate, ...]

    @property
    def columns(self) -> list[str]:
        parts = {date.name: date.parts for date in self.dates}
        return list(dict.fromkeys(part for name in self.rule.columns for part in parts.get(name, [name])))

    def learn(self, values: Values) -> Rule:
        return replace(self, rule=self.rule.learn(self.joined(values)))

    def named(self) -> list[tuple[str, Any]]:
        return [(name, value) for name, value in self.rule.named() if name in self.columns]

    def holds(self, values: Values) -> np.ndarray:
        return self.rule.holds(self.joined(values))

    def joined(self, values: Values) -> Values:
        """The table with each date as one more column."""
        for date in self.dates:
            values = values if date.name in values.raw else date.joined(values)
        return values

    def __str__(self) -> str:
        return str(self.rule)


def as_written(rule: Rule) -> Rule:
    """The rule without its `OnDates` wrapper: it names split dates, not their parts."""
    return rule.rule if isinstance(rule, OnDates) else rule


def _part_number(label: Any) -> float:
    """A number, a month's English name, or the first three or more letters of one."""
    text = str(label).strip().rstrip('.').casefold()
    months = [number for number, month in enumerate(_MONTHS, 1) if len(text) > 2 and month.startswith(text)]
    return float(months[0] if months else pd.to_numeric(text, errors='coerce'))
