"""One token for each bin of numbers or dates, and draws inside a bin."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sdv_prro.codecs.codec import Codec
from sdv_prro.codecs.field import Field
from sdv_prro.state import saved_as
from sdv_prro.table.allowed import Allowed
from sdv_prro.table.grid import Extent, Grid
from sdv_prro.table.values import DAY, dates_from_numbers

# The weight of values inside the column's range that no training row is near: drawn only if forced.
LAST_RESORT = 1e-9
# A number this share of the column's range outside it still counts as one of the nearest bin.
RANGE_MARGIN = 0.15


@saved_as('bins')
@dataclass
class Bins(Codec):
    """A quantile sketch of closed, rising segments, grouped into bins. Missing is the last token."""

    grid: Grid
    lows: np.ndarray
    highs: np.ndarray
    # The share of values below each segment, and finally 1.
    shares: np.ndarray
    # The first segment of each bin, and finally the number of segments.
    starts: np.ndarray
    has_missing: bool

    @property
    def count(self) -> int:
        return len(self.starts) - 1

    @property
    def extent(self) -> Extent:
        return Extent(self.grid, self.range, self.has_missing)

    @property
    def range(self) -> tuple[float, float]:
        """The lowest and the highest value; an empty interval if every cell is missing."""
        return (self.lows[0], self.highs[-1]) if self.count else (np.inf, -np.inf)

    @cached_property
    def edges(self) -> np.ndarray:
        """Where each bin takes over from the one before, between the ends of the range."""
        inner = self.starts[1:-1]
        middles = self.grid.above(self.highs[inner - 1] / 2 + self.lows[inner] / 2, strict=True)
        return np.concatenate([self.lows[:1], np.minimum(middles, self.lows[inner]), self.highs[-1:]])

    def encode(self, raw: np.ndarray) -> np.ndarray:
        """The nearest bin of each value; -1 where there is no token for it."""
        tokens = np.searchsorted(self.edges[1:-1], raw, side='right') if self.count else -1
        return np.where(np.isnan(raw), self.count if self.has_missing else -1, tokens)

    def field(self, name: str, is_date: bool = False) -> Field:
        """Each bin is labelled with its median."""
        bounds = self.shares[self.starts]
        labels = self._texts(self._quantile((bounds[:-1] + bounds[1:]) / 2), is_date)
        return Field.of(name, labels, self.has_missing, self.count, self.edges if self.count else None)

    def _texts(self, values: np.ndarray, is_date: bool) -> list[str]:
        if is_date:
            spelling = '%Y-%m-%d' if self.grid.step == DAY else '%Y-%m-%d %H:%M:%S'
            return list(dates_from_numbers(values).strftime(spelling))
        digits = None if self.grid.step else 4
        return [np.format_float_positional(value, digits, fractional=False, trim='-') for value in values]

    def is_foreign(self, raw: np.ndarray) -> np.ndarray:
        low, high = self.range
        margin = RANGE_MARGIN * (high - low) if self.count else 0
        return np.where(np.isnan(raw), not self.has_missing, (raw < low - margin) | (raw > high + margin))

    def objection(self, cells: list[object], is_date: bool) -> tuple[str, bool] | None:
        low, high = self._texts(np.array(self.range), is_date) if self.count else (None, None)
        return f'runs from {low} to {high}, far from {cells[0]!r}.', True

    def drawable(self, raw: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return raw if self.count else np.full(len(raw), np.nan)

    def offsets(self, raw: np.ndarray, tokens: np.ndarray) -> np.ndarray | float:
        if not self.count:
            return 0.0
        widths = np.append(np.maximum(np.diff(self.edges), 1e-300), 1)
        return np.fmin(np.fmax((raw - self.edges[tokens]) / widths[tokens], 0), 0.99)

    def weights(self, allowed: Allowed) -> np.ndarray:
        if not self.count or allowed.low is None or allowed.high is None:
            return allowed.missing[:, None].astype(np.float32)
        shares = self._overlap(allowed.low[..., None], allowed.high[..., None], np.arange(self.count))[2]
        if len(shares) == 1:
            present = allowed.present @ shares[0].astype(np.float32)
        else:
            present = np.einsum('pi,pit->pt', allowed.present, shares)
        return np.column_stack([present, allowed.missing])[:, : self.size].astype(np.float32)

    def share_of_bin(self, tokens: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """How much of each row's bin lies in that row's interval; all of it for a missing cell."""
        return np.where(tokens < self.count, self._overlap(low, high, tokens.clip(0, self.count - 1))[2], 1)

    def draw(self, tokens: np.ndarray, allowed: Allowed | None, rng: np.random.Generator) -> np.ndarray:
        if not self.count:
            return np.full(len(tokens), np.nan)
        bins = np.minimum(tokens, self.count - 1)
        position = rng.random(len(tokens))
        bounds = self.shares[self.starts]
        values = self._quantile(bounds[bins] + position * np.diff(bounds)[bins])
        if allowed is not None:
            lowest, highest = (end[bins] for end in self._ends)
            present, low, high = allowed.near(lowest, highest)
            whole = (present & (low <= lowest[:, None]) & (high >= highest[:, None])).any(axis=1)
            cut = np.flatnonzero(~whole & (tokens < self.count))
            values[cut] = self._draw_cut(bins[cut], present[cut], low[cut], high[cut], position[cut])
        return np.where(tokens < self.count, values, np.nan)

    def _draw_cut(
        self, bins: np.ndarray, present: np.ndarray, low: np.ndarray, high: np.ndarray, position: np.ndarray
    ) -> np.ndarray:
        """The value at each `position`, from 0 to 1, of the part of each bin that the intervals cover."""
        first, last, shares = self._overlap(low, high, bins[:, None])
        running = np.cumsum(shares * present, axis=1)
        depth = position * running[:, -1]
        pick = np.arange(len(bins)), np.minimum((running <= depth[:, None]).sum(axis=1), present.shape[1] - 1)
        left = (running[pick] - depth) / np.maximum(shares[pick], LAST_RESORT)
        inside = self._quantile(first[pick] + (1 - left) * np.maximum(last[pick] - first[pick], 0))
        lowest, highest = (end[bins] for end in self._ends)
        return np.clip(inside, np.maximum(low[pick], lowest), np.minimum(high[pick], highest))

    @cached_property
    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest value that `encode` gives each bin."""
        return self.edges[:-1], np.append(self.grid.below(self.edges[1:-1], strict=True), self.edges[-1])

    def _overlap(self, low: np.ndarray, high: np.ndarray, bins: np.ndarray) -> tuple[np.ndarray, ...]:
        """The quantiles at which intervals enter and leave bins, and the share of each bin between them."""
        bounds = self.shares[self.starts]
        first = np.maximum(self._share_below(low, inclusive=False), bounds[bins])
        last = np.minimum(self._share_below(high, inclusive=True), bounds[bins + 1])
        lowest, highest = (end[bins] for end in self._ends)
        touches = (np.where(low <= high, low, np.inf) <= highest) & (high >= lowest)
        shares = last - first
        shares /= np.diff(bounds)[bins]
        return first, last, np.multiply(np.maximum(shares, LAST_RESORT, out=shares), touches, out=shares)

    def _share_below(self, values: np.ndarray, inclusive: bool) -> np.ndarray:
        segment = np.minimum(np.searchsorted(self.highs, values), len(self.highs) - 1)
        past = values - self.lows[segment]
        width = self.highs[segment] - self.lows[segment] + self.grid.step
        with np.errstate(divide='ignore', invalid='ignore'):
            part = np.nan_to_num((past + inclusive * self.grid.step) / width, nan=float(inclusive))
        return self.shares[segment] + part.clip(0, 1) * np.diff(self.shares)[segment]

    def _quantile(self, shares: np.ndarray) -> np.ndarray:
        segment = np.searchsorted(self.shares[1:-1], shares, side='right')
        part = (shares - self.shares[segment]) / np.diff(self.shares)[segment]
        low, high, step = self.lows[segment], self.highs[segment], self.grid.step
        return np.clip(self.grid.snap(low - step / 2 + part * (high - low + step)), low, high)
