"""The columns of a fitted table, and the steps in which a row is written."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sdv_prro.codecs.bins import Bins
from sdv_prro.codecs.categories import Categories
from sdv_prro.codecs.sketch import fit_bins
from sdv_prro.codecs.steps import Coder, ResidualStep, Step
from sdv_prro.errors import LimitError
from sdv_prro.rules.combinations import Combinations
from sdv_prro.rules.formula import Arithmetic
from sdv_prro.rules.predicates import Test
from sdv_prro.rules.rule import Increments, Logic, Rule
from sdv_prro.rules.split_date import SplitDate, as_written
from sdv_prro.state import saved_as
from sdv_prro.table.grid import Grid
from sdv_prro.table.values import DAY, Values, dates_from_numbers

MAX_CATEGORIES = 50_000
NUM_BINS = 48
# A rule that lists more of a column's numbers than this does not get a bin edge for each.
MOST_CUTS = 256
# A number this share of the column's range outside it still counts as one of the nearest bin.
RANGE_MARGIN = 0.15


@dataclass(frozen=True)
class Tokenizing:
    """How one column becomes tokens."""

    protect: bool = True
    num_bins: int = NUM_BINS
    order: list[Any] | None = None
    seen_only: bool = False
    rounds: bool = True


@saved_as('layout')
@dataclass
class Layout:
    """Every column has a coder. A split date is one more column, and its parts have no step of their own."""

    coders: dict[str, Coder]
    date_formats: dict[str, str | None]
    split_dates: list[SplitDate]
    steps: list[Step]

    @cached_property
    def template(self) -> Values:
        """No rows, but the meaning of every column."""
        categories = {
            name: coder.index for name, coder in self.coders.items() if isinstance(coder, Categories)
        }
        return Values({}, categories, self.date_formats)

    def recode(self, values: Values) -> Values:
        """Number the categories as the coders do; any that they lack come after theirs."""
        recoded = Values(dict(values.raw), dict(self.template.categories), self.date_formats)
        for name, labels in values.categories.items():
            coder = self.coders[name]
            if isinstance(coder, Categories):
                recoded.raw[name], recoded.categories[name] = coder.recode(values.raw[name], labels)
        return recoded

    def is_foreign(self, name: str, raw: np.ndarray) -> np.ndarray:
        """Which recoded cells are unlike any that the model writes."""
        coder = self.coders[name]
        if isinstance(coder, Categories):
            return coder.encode(raw) < 0
        low, high = coder.range
        margin = RANGE_MARGIN * (high - low) if coder.count else 0
        return np.where(np.isnan(raw), not coder.has_missing, (raw < low - margin) | (raw > high + margin))


def fit_layout(
    values: Values,
    order: list[str],
    tokenizing: Mapping[str, Tokenizing],
    rules: list[Rule],
    reshape: bool,
    rng: np.random.Generator,
) -> tuple[Layout, Values]:
    """The layout, and the real rows as it would write them: recoded, and with no withheld value.

    With `reshape`, split dates and formulas change what is modelled.
    """
    rules = [as_written(rule) for rule in rules]
    split_dates = [rule for rule in rules if isinstance(rule, SplitDate) and reshape]
    tokenizing = dict(tokenizing)
    for date in split_dates:
        values = _with_date(values, date, rng)
        order = list(dict.fromkeys(date.name if name in date.parts else name for name in order))
        tokenizing[date.name] = replace(tokenizing[date.parts[0]], seen_only=False)
        tokenizing |= {part: replace(tokenizing[part], protect=False) for part in date.parts}

    coders = {name: _fit_coder(name, values, tokenizing[name], rules, rng) for name in values.raw}
    layout = Layout(coders, values.dates, split_dates, [])
    rows = layout.template.with_raw(layout.recode(values).raw)
    for name, coder in coders.items():
        if isinstance(coder, Categories):
            rows.raw[name] = coder.redraw_withheld(rows.raw[name], rng)
        elif not coder.count:
            rows.raw[name] = np.full(len(values), np.nan)
    parts = {part: date.name for date in split_dates for part in date.parts}
    formulas = {
        rule.column: rule
        for rule in rules
        if isinstance(rule, Arithmetic)
        and reshape
        and rule.column in order
        and set(rule.columns) <= set(coders)
    }
    needs = {
        name: [parts.get(operand, operand) for operand in rule.operands] for name, rule in formulas.items()
    }
    for name in _after_their_operands(order, needs):
        is_result = name in formulas
        layout.steps.append(
            _residual_step(formulas[name], rows, rng) if is_result else Step(name, coders[name])
        )
    return layout, rows


def _with_date(values: Values, date: SplitDate, rng: np.random.Generator) -> Values:
    """Add the date. Rows whose parts form none borrow another row's, so that it is not learned as missing."""
    joined, broken = date.joined(values), ~date.holds(values)
    dates = joined.raw[date.name]
    dates[broken] = rng.choice(dates[~np.isnan(dates)], broken.sum())
    return joined


def _fit_coder(
    name: str, values: Values, how: Tokenizing, rules: list[Rule], rng: np.random.Generator
) -> Coder:
    raw, rules = values.raw[name], [rule for rule in rules if name in rule.columns]
    if name in values.categories:
        labels = values.categories[name]
        literals = [literal for rule in rules for column, literal in rule.named() if column == name]
        named = [labels[int(position)] for position in values.encode(name, literals) if position >= 0]
        coder = Categories.fit(raw, labels, how.protect, named, how.order)
        if coder.size > MAX_CATEGORIES:
            raise LimitError(
                f'Column {name!r} has {coder.size:,} categories, and the limit is {MAX_CATEGORIES:,}. '
                "Group its values, or give it the sdtype 'id'."
            )
        return coder
    if name in values.dates:
        grid, seen_only = Grid.of_dates(raw), how.seen_only or _skips_days(raw)
    else:
        steps = [int(rule.step) for rule in rules if isinstance(rule, Increments)]
        grid = Grid(float(np.lcm.reduce(steps))) if steps else Grid.of_numbers(raw) if how.rounds else Grid()
        raw, seen_only = grid.snap(raw), how.seen_only
    # Seeded by the cells too, so that knowing `random_state` does not undo the blurring of an extreme.
    blur = np.random.default_rng([int(rng.integers(2**32)), zlib.crc32(raw.tobytes())])
    return fit_bins(raw, grid, how.num_bins, blur, how.protect, seen_only, _cuts(name, values, rules))


def _skips_days(raw: np.ndarray) -> bool:
    """Whether dates keep to some days of the week or month, which a draw between them would miss."""
    days = dates_from_numbers(np.unique(raw[~np.isnan(raw)]))
    if len(days) < 4 or Grid.of_dates(raw).step != DAY:
        return False
    some_weekdays = days.weekday.nunique() < (7 if len(days) >= 40 else 2)
    return bool(some_weekdays or days.day.nunique() == 1 or days.is_month_end.all())


def _cuts(name: str, values: Values, rules: list[Rule]) -> list[float]:
    """The numbers at which some rule changes its mind."""
    tests = [p for rule in rules if isinstance(rule, Logic) for p in rule.predicates if isinstance(p, Test)]
    listed = [values.encode(name, test.literals) for test in tests if test.column == name]
    listed += [np.unique(rule.encoded(name, values)) for rule in rules if isinstance(rule, Combinations)]
    return [cut for cuts in listed if len(cuts) <= MOST_CUTS for cut in cuts if np.isfinite(cut)]


def _residual_step(formula: Arithmetic, rows: Values, rng: np.random.Generator) -> ResidualStep:
    residuals = formula.residual(rows).clip(-formula.tolerance, formula.tolerance)
    grid = Grid.of_numbers(residuals) if formula.column in rows.dates else Grid()
    # A missing residual is always a token: a missing operand demands it.
    bins: Bins = fit_bins(np.append(residuals, np.nan), grid, NUM_BINS, rng, protect=False)
    return ResidualStep(formula.column, bins, formula)


def _after_their_operands(order: list[str], needs: Mapping[str, list[str]]) -> list[str]:
    """`order`, with each result put off until its operands are written."""
    written: dict[str, None] = {}
    waiting: list[str] = []
    for name in order:
        waiting.append(name)
        while ready := [name for name in waiting if written.keys() >= set(needs.get(name, ()))]:
            written |= dict.fromkeys(ready)
            waiting = [name for name in waiting if name not in written]
    return list(written)
