"""Learn a column's bins and the quantile sketch inside them."""

from collections.abc import Sequence

import numpy as np

from sdv_prro.codecs.bins import Bins
from sdv_prro.table.grid import Grid

SEGMENTS_PER_BIN = 8
# A segment pools at least about this many rows, so that the sketch is not a list of the real values.
MIN_SEGMENT_ROWS = 3
FINE_BIN_ROWS = 40
TINY_TABLE_ROWS = 100
# A lone extreme lies far out if its gap is this many times the span of the values before it.
FAR_OUT = 3.0


def fit_bins(
    raw: np.ndarray,
    grid: Grid,
    num_bins: int,
    rng: np.random.Generator,
    protect: bool = True,
    seen_only: bool = False,
    cuts: Sequence[float] = (),
) -> Bins:
    """About `num_bins` quantile bins, with one for each frequent value and an edge round each of `cuts`.

    With `seen_only`, nothing between the values seen is ever drawn. With `protect`, the range stops short
    of an extreme that only one row holds.
    """
    values, counts = np.unique(raw[~np.isnan(raw)], return_counts=True)
    has_missing = bool(counts.sum() < len(raw))
    # A column's only number is both of its extremes.
    if counts.sum() <= protect:
        values = values[:0]
        return Bins(grid, values, values, np.zeros(1), np.zeros(1, np.intp), True)
    if protect:
        values, counts, grid = _hide_lone_extremes(values, counts, grid, seen_only, rng)
    else:
        grid = grid.widened(values)

    forced = np.concatenate([np.searchsorted(values, cuts), np.searchsorted(values, cuts, side='right')])
    # In a tiny table with many lone values, narrow bins would pin a row's number to its other cells.
    is_exposed = protect and len(raw) < TINY_TABLE_ROWS and (counts == 1).sum() > counts.sum() / 10
    fewest_rows = MIN_SEGMENT_ROWS * (2 if is_exposed else 1)
    # A column with few values keeps them all, but for lone ones, which are blurred with their neighbours.
    exact = (counts > (MIN_SEGMENT_ROWS if is_exposed else 1)) | seen_only | (not protect)
    keeps_all = len(values) <= num_bins and exact.mean() > 0.5
    bin_rows = max(counts.sum() / num_bins, fewest_rows)
    # Where a few values hold most rows, as zero does in amounts, the bins go to the others.
    bin_rows = min(bin_rows, max(counts[counts < 4 * bin_rows].sum() / num_bins, FINE_BIN_ROWS))
    bins = _starts(counts, bin_rows, exact if keeps_all else counts >= bin_rows / 2 + 1, forced)
    segment_rows = max(bin_rows / SEGMENTS_PER_BIN, fewest_rows)
    alone = (counts >= segment_rows / 2) & exact | seen_only
    segments = _starts(counts, segment_rows, alone, np.concatenate([bins, _tail_starts(counts)]))

    lows, highs = _segment_ends(values, exact, segments, grid)
    shares = np.append(0, np.cumsum(counts))[segments] / counts.sum()
    return Bins(grid, lows, highs, shares, np.searchsorted(segments, bins), has_missing)


def _hide_lone_extremes(
    values: np.ndarray, counts: np.ndarray, grid: Grid, seen_only: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, Grid]:
    lone_ends = [end for end in (0, -1) if counts[end] == 1]
    grid = grid.widened(values[int(0 in lone_ends) : len(values) - (-1 in lone_ends)])
    hidden = values.copy()
    if len(values) > 1 and -1 in lone_ends:
        hidden[-1] = values[-2] if seen_only else _short_of_highest(values, grid, rng)
    if len(values) > 1 and 0 in lone_ends:
        hidden[0] = hidden[1] if seen_only else 0.0 - _short_of_highest(-hidden[::-1], grid, rng)
    values, merged = np.unique(hidden, return_inverse=True)
    return values, np.bincount(merged, counts).astype(np.intp), grid


def _short_of_highest(values: np.ndarray, grid: Grid, rng: np.random.Generator) -> float:
    """A stand-in for the last value: a random way short of it, and much shorter if it is far out."""
    gap, span = values[-1] - values[-2], values[-2] - values[0]
    reach = gap if gap <= FAR_OUT * span else span
    stand_in = grid.below(np.array(values[-2] + reach * rng.uniform(0.85, 0.98)))
    return float(max(min(stand_in, grid.below(values[-1], strict=True)), values[-2]))


def _starts(counts: np.ndarray, rows: float, alone: np.ndarray, forced: np.ndarray) -> np.ndarray:
    """Split distinct values into runs of about `rows` rows; those that are `alone` get a run each."""
    pooled = np.where(alone, 0, counts)
    run = (np.cumsum(pooled) - pooled / 2) // rows
    natural = np.flatnonzero((np.diff(run) > 0) | alone[:-1] | alone[1:]) + 1
    return np.unique(np.concatenate([[0, len(counts)], natural, forced])).astype(np.intp)


def _tail_starts(counts: np.ndarray) -> np.ndarray:
    """Finer segments towards both ends, where one even spread would overstate a long tail."""
    below = np.cumsum(counts)
    depths = 2 ** np.arange(1, max(np.log2(below[-1] / 64), 2))
    return np.searchsorted(below, np.concatenate([depths, below[-1] - depths]), side='right')


def _segment_ends(
    values: np.ndarray, exact: np.ndarray, starts: np.ndarray, grid: Grid
) -> tuple[np.ndarray, np.ndarray]:
    """Let each segment reach half a typical step past its values, but not across a gap in the data."""
    first, last = starts[:-1], starts[1:] - 1
    half_gaps = np.concatenate([[0], np.diff(values) / 2, [0]])
    spacing = (values[last] - values[first]) / np.maximum(last - first, 1) / 2
    nearest = np.minimum(half_gaps[first], half_gaps[last + 1])
    reach = np.where(last > first, spacing, np.where(exact[first], 0, np.where(nearest, nearest, np.inf)))
    lows = grid.above(values[first] - np.minimum(reach, half_gaps[first]))
    highs = grid.below(values[last] + np.minimum(reach, half_gaps[last + 1]), strict=True)
    return np.minimum(lows, values[first]), np.maximum(highs, values[last])
