"""A column that equals an expression of others."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sdv_prro.errors import InputError, RuleError
from sdv_prro.rules import expression
from sdv_prro.rules.predicates import RETYPE
from sdv_prro.rules.rule import Rule
from sdv_prro.state import saved_as
from sdv_prro.table.grid import Grid
from sdv_prro.table.values import DAY, Values

# Room for the rounding of floats, as a share of the value.
FLOAT_SLACK = 1e-9
SINGLE_PRECISION_SLACK = 1e-6


@saved_as('formula')
@dataclass(frozen=True)
class Arithmetic(Rule):
    """`column = expected + residual * scale`, to the column's precision, with `|residual| <= tolerance`.

    The scale is the expected value for numbers, and a day for dates. A missing operand demands a
    missing result.
    """

    column: str
    text: str
    tolerance: float = 0.0
    grid: Grid | None = None
    # Whether the result can be missing where the operands are present, as it was in some real row.
    may_be_missing: bool = True
    noise: float = FLOAT_SLACK

    @cached_property
    def tree(self) -> expression.Tree:
        """The parsed expression."""
        return expression.parse(self.text)

    @property
    def operands(self) -> list[str]:
        """The columns of the expression."""
        return list(dict.fromkeys(expression.names(self.tree)))

    @property
    def columns(self) -> list[str]:
        return [self.column, *self.operands]

    def learn(self, values: Values) -> 'Arithmetic':
        if self.column in values.categories:
            raise RuleError(f"The result of the formula '{self}' must be 'numerical' or 'datetime'. {RETYPE}")
        values.check_one_clock(self.columns)
        if expression.date_count(self.tree, values.dates) != int(self.column in values.dates):
            raise RuleError(f"The formula '{self}' sets a date equal to a number.")
        expected, is_missing = self.expected(values), np.isnan(values.raw[self.column])
        undefined = np.flatnonzero(np.isinf(expected) & ~is_missing)
        if len(undefined):
            raise RuleError(
                f"The formula '{self}' divides by zero in {len(undefined)} real rows, "
                f'first at position {undefined[0]}.'
            )
        may_be_missing = bool(is_missing[np.isfinite(expected)].any())
        exact = replace(self, grid=self._grid(values), may_be_missing=may_be_missing)
        loose = replace(exact, noise=SINGLE_PRECISION_SLACK)
        is_single_precision = (loose.holds(values) & ~exact.holds(values)).sum() > len(values) / 20
        return loose if is_single_precision else exact

    def holds(self, values: Values) -> np.ndarray:
        low, high = self.bounds(values)
        actual = values.raw[self.column]
        within = (low <= actual) & (actual <= high)
        return np.where(np.isnan(actual), np.isnan(low) | self.may_be_missing, within)

    def expected(self, values: Values) -> np.ndarray:
        """The expression's value in each row."""
        result = expression.evaluate(self.tree, self._in_days(values, self.operands))
        return np.broadcast_to(result * self._unit(values, self.column), len(values))

    def scale(self, values: Values, expected: np.ndarray) -> np.ndarray:
        """What a residual of 1 adds to the expected value."""
        return np.full_like(expected, DAY) if self.column in values.dates else np.abs(expected)

    def slack(self, values: Values, near: np.ndarray) -> np.ndarray | float:
        """How far rounding may move a result of about this size."""
        noise = 1.0 if self.column in values.dates else self.noise * np.abs(near)
        return self._grid(values).step / 2 + noise

    def bounds(self, values: Values) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest result that the operands allow; NaN where it must be missing."""
        expected = self.expected(values)
        expected = np.where(np.isinf(expected), np.nan, expected)
        # The larger of the two, not their sum, so that rounding never takes a result past the tolerance.
        margin = np.maximum(self.tolerance * self.scale(values, expected), self.slack(values, expected))
        return expected - margin, expected + margin

    def residual(self, values: Values) -> np.ndarray:
        """Each row's residual: exactly zero where rounding explains the difference."""
        expected = self.expected(values)
        with np.errstate(all='ignore'):
            difference = values.raw[self.column] - expected
            residual = difference / self.scale(values, expected)
        residual[np.abs(difference) <= self.slack(values, expected)] = 0
        return np.where(np.isinf(expected), np.nan, residual)

    def result(self, values: Values, residual: np.ndarray) -> np.ndarray:
        """The inverse of `residual`: the column's value, rounded to its precision inside the bounds."""
        expected, grid, (low, high) = self.expected(values), self._grid(values), self.bounds(values)
        with np.errstate(invalid='ignore'):
            rounded = grid.snap(expected + residual * self.scale(values, expected))
        return np.clip(rounded, grid.above(low), grid.below(high))

    def operand_bounds(self, name: str, values: Values) -> tuple[np.ndarray, np.ndarray]:
        """Bounds on one operand, given the result and the other operands; NaN where none is known."""
        actual = values.raw[self.column]
        is_date = self.column in values.dates
        if expression.names(self.tree).count(name) > 1 or (self.tolerance >= 1 and not is_date):
            return np.full_like(actual, np.nan), np.full_like(actual, np.nan)
        margin = self.tolerance * self.scale(values, actual)
        if not is_date:
            margin /= 1 - self.tolerance
        margin = np.maximum(margin, self.slack(values, actual))
        others = self._in_days(values, [operand for operand in self.operands if operand != name])
        low, middle, high = (
            expression.solve(self.tree, name, result / self._unit(values, self.column), others)
            * self._unit(values, name)
            for result in (actual - margin, actual, actual + margin)
        )
        low, high = np.minimum(low, high), np.maximum(low, high)
        # A pole inside the interval, or a factor of zero, leaves the operand unbounded.
        bounded = np.isfinite(low) & np.isfinite(high) & (low <= middle) & (middle <= high)
        return np.where(bounded, low, np.nan), np.where(bounded, high, np.nan)

    def _grid(self, values: Values) -> Grid:
        learn = Grid.of_dates if self.column in values.dates else Grid.of_numbers
        return self.grid or learn(values.raw[self.column])

    def _in_days(self, values: Values, names: list[str]) -> dict[str, np.ndarray]:
        try:
            return {name: values.numeric(name) / self._unit(values, name) for name in names}
        except InputError as error:
            raise RuleError(f"Cannot compute the formula '{self}'. {error}") from error

    @staticmethod
    def _unit(values: Values, name: str) -> float:
        return DAY if name in values.dates else 1.0

    def __str__(self) -> str:
        return f'{self.column} = {self.text}' + (f' (tolerance {self.tolerance:g})' if self.tolerance else '')
