"""The step that writes a formula's result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sdv_prro.codecs.bins import Bins
from sdv_prro.codecs.codec import Codec
from sdv_prro.codecs.field import Field
from sdv_prro.codecs.fitting import NUM_BINS
from sdv_prro.codecs.sketch import fit_bins
from sdv_prro.codecs.steps import Step
from sdv_prro.rules.formula import Arithmetic
from sdv_prro.state import saved_as
from sdv_prro.table.allowed import Allowed
from sdv_prro.table.grid import Extent, Grid
from sdv_prro.table.values import Values


@saved_as('residual_step')
@dataclass
class ResidualStep(Step):
    """The result of a formula. The token is a bin of its residual, which is zero where it is exact."""

    codec: Bins
    formula: Arithmetic
    is_absolute: ClassVar[bool] = False

    @classmethod
    def fit(cls, formula: Arithmetic, rows: Values, rng: np.random.Generator) -> 'ResidualStep':
        """Bin the residuals of the real rows."""
        residuals = formula.residual(rows).clip(-formula.tolerance, formula.tolerance)
        grid = Grid.of_numbers(residuals) if formula.column in rows.dates else Grid()
        # A missing residual is always a token: a missing operand demands it.
        bins = fit_bins(np.append(residuals, np.nan), grid, NUM_BINS, rng)
        return cls(formula.column, bins, formula)

    def field(self, template: Values) -> Field:
        return self.codec.field(self.name)

    def extent(self, column: Codec) -> Extent:
        """Far wider than the column's, since given operands may take the result out of its usual range."""
        usual = column.extent
        if not column.count:
            return usual
        reach = float(usual.grid.snap(1e3 * np.abs(usual.range).max() + 1))
        return Extent(usual.grid, (-reach, reach), True)

    def narrow(
        self, allowed: Allowed | None, column: Codec, values: Values, given: Mapping[str, np.ndarray]
    ) -> Allowed | None:
        """Where none of the formula's cells is given, the result stays in its usual range."""
        is_pinned = np.zeros(len(values), bool)
        for name in given.keys() & self.formula.columns:
            is_pinned |= given[name]
        ends = (np.where(is_pinned, np.nan, end) for end in column.extent.range)
        allowed = (allowed or Allowed.anything(len(values))).within(*ends)
        # A division by zero gives a missing result only in a column that has such.
        return allowed.only(missing=~np.isinf(self.formula.expected(values)) | column.has_missing)

    def encode(self, values: Values) -> np.ndarray:
        return self.codec.encode(self.formula.residual(values))

    def weights(self, allowed: Allowed | None, values: Values) -> np.ndarray | None:
        return super().weights(self._residuals(allowed, values), values)

    def draw(
        self,
        tokens: np.ndarray,
        allowed: Allowed | None,
        cut: np.ndarray,
        values: Values,
        rng: np.random.Generator,
    ) -> np.ndarray:
        residuals = super().draw(
            tokens, self._residuals(allowed, values) if len(cut) else None, cut, values, rng
        )
        cells = self.formula.result(values, residuals)
        present, low, high = (allowed or Allowed.anything(len(values))).per_row()
        # Rounding may have stepped just outside.
        inside = np.clip(cells[:, None], low, high)
        nearest = np.where(present, np.abs(inside - cells[:, None]), np.inf).argmin(axis=1)
        return inside[np.arange(len(cells)), nearest]

    def log_density(self, tokens: np.ndarray, values: Values) -> np.ndarray | float:
        if not self.codec.count:
            return 0.0
        expected, scale = self._expected_and_scale(values)
        residuals, reach = self.formula.residual(values), self.formula.slack(values, expected) / scale
        share = self.codec.share_of_bin(tokens, residuals - reach, residuals + reach)
        return np.log(np.maximum(np.nan_to_num(share), 1e-30))

    def _expected_and_scale(self, values: Values) -> tuple[np.ndarray, np.ndarray]:
        expected = self.formula.expected(values)
        expected = np.where(np.isinf(expected), np.nan, expected)
        return expected, np.maximum(self.formula.scale(values, expected), 1e-30)

    def _residuals(self, allowed: Allowed | None, values: Values) -> Allowed:
        """The residuals that round to an allowed result."""
        allowed = allowed or Allowed.anything(len(values))
        expected, scale = (part[:, None] for part in self._expected_and_scale(values))
        _, low, high = allowed.per_row()
        slack = self.formula.slack(values, expected)
        residuals = allowed.with_ends((low - slack - expected) / scale, (high + slack - expected) / scale)
        return residuals.only(missing=np.isnan(expected[:, 0]) | self.formula.may_be_missing)
