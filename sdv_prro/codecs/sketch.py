"""Learn a column's bins and the quantile sketch inside them, in which no person's own number shows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sdv_prro.codecs.bins import Bins
from sdv_prro.codecs.extremes import hide_extremes
from sdv_prro.table.grid import Grid
from sdv_prro.table.people import FEWEST_PEOPLE
from sdv_prro.table.secrets import number_holders

SEGMENTS_PER_BIN = 8
# A segment reaches at most this many of its typical steps past its values.
REACH = 1.5
# A gap parts two clusters if it is this many times as wide as the five values on both sides together.
GAP_FACTOR = 1.5
# These were set on the holdout rows of the benchmark tables, by utility and a membership attack.
FINE_BIN_PEOPLE = 40
FEWEST_BIN_PEOPLE = 15
# Where no value is a secret, a segment still pools this many rows, which smooths the sketch.
FEWEST_SEGMENT_ROWS = 3


@dataclass
class _Distinct:
    """A column's different values in rising order, with the rows and the people that hold each."""

    values: np.ndarray
    rows: np.ndarray
    people: np.ndarray
    # Which values may be given back as they are. The others are spread out over their neighbourhood.
    exact: np.ndarray


def fit_bins(
    raw: np.ndarray,
    grid: Grid,
    num_bins: int,
    rng: np.random.Generator,
    people: np.ndarray | None = None,
    seen_only: bool = False,
    cuts: Sequence[float] = (),
    is_date: bool = False,
) -> Bins:
    """About `num_bins` quantile bins, with one for each frequent value and an edge round each of `cuts`.

    Given each row's person, the values of too few `people` are blurred, and the range stops short of them.
    With `seen_only`, nothing between the values seen is drawn.
    """
    if people is not None:
        raw, grid = hide_extremes(raw, people, grid, rng, is_date)
    values, rows = np.unique(raw[~np.isnan(raw)], return_counts=True)
    if not len(values):
        return Bins(grid, values, values, np.zeros(1), np.zeros(1, np.intp), True)
    if people is None:
        grid, distinct = grid.widened(values), _Distinct(values, rows, rows, np.ones(len(values), bool))
    else:
        holders = number_holders(raw, people, is_date)[1]
        distinct = _Distinct(values, rows, holders, holders >= FEWEST_PEOPLE)
    # Where nearly every grid value is taken, that one of them is real tells nothing.
    is_dense = bool(grid.step) and len(values) > np.ptp(values) / grid.step / 2
    if seen_only and distinct.exact.any() and not is_dense:
        distinct = _onto_exact_values(distinct)
    seen_only = seen_only and (is_dense or bool(distinct.exact.all()))

    bins, segments = _bins_and_segments(distinct, num_bins, people is not None, is_dense, seen_only, cuts)
    lows, highs = _segment_ends(distinct.values, distinct.exact | seen_only, segments, grid, rng)
    shares = np.append(0, np.cumsum(distinct.rows))[segments] / rows.sum()
    return Bins(grid, lows, highs, shares, np.searchsorted(segments, bins), bool(rows.sum() < len(raw)))


def _onto_exact_values(distinct: _Distinct) -> _Distinct:
    """Count each value that may not be given back as the nearest one that may."""
    kept = distinct.values[distinct.exact]
    nearest = np.searchsorted(kept[:-1] / 2 + kept[1:] / 2, distinct.values)
    rows, people = (np.bincount(nearest, counts) for counts in (distinct.rows, distinct.people))
    return _Distinct(kept, rows, people, np.ones(len(kept), bool))


def _bins_and_segments(
    distinct: _Distinct, num_bins: int, protect: bool, is_dense: bool, seen_only: bool, cuts: Sequence[float]
) -> tuple[np.ndarray, np.ndarray]:
    """The first value of each bin and of each segment, and finally the number of values."""
    counts, exact = distinct.people, distinct.exact
    bin_size = counts.sum() / num_bins
    # Where a few values hold most rows, as zero does in amounts, the bins go to the others.
    bin_size = min(bin_size, max(counts[counts < 4 * bin_size].sum() / num_bins, FINE_BIN_PEOPLE))
    # A narrow bin would pin a person's number to their other cells.
    bin_size = max(bin_size, FEWEST_BIN_PEOPLE if protect else FEWEST_SEGMENT_ROWS)
    has_few_values = len(counts) <= num_bins and (exact.mean() > 0.5 or len(counts) <= 3)
    own_bin = exact if has_few_values else exact & (counts >= bin_size / 2 + 1)
    forced = np.concatenate([np.searchsorted(distinct.values, cuts, side) for side in ('left', 'right')])
    bins = _starts(counts, bin_size, own_bin, np.append(forced, _after_gaps(distinct.values)))

    # A narrow segment would give its people's values back more often than chance does.
    fewest = FEWEST_BIN_PEOPLE if protect and not is_dense else FEWEST_SEGMENT_ROWS
    segment_size = max(bin_size / SEGMENTS_PER_BIN, fewest)
    own_segment = (exact & (counts >= bin_size / SEGMENTS_PER_BIN / 2) & (counts > 1)) | seen_only
    return bins, _starts(counts, segment_size, own_segment, np.concatenate([bins, _tail_starts(counts)]))


def _starts(counts: np.ndarray, size: float, alone: np.ndarray, forced: np.ndarray) -> np.ndarray:
    """Split distinct values into equal runs whose counts add up to `size` or more, where there are as many.

    Those that are `alone` get a run each, and a run starts at each `forced` position.
    """
    singles = np.flatnonzero(alone)
    fixed = np.unique(np.concatenate([[0, len(counts)], singles, singles + 1, forced])).astype(np.intp)
    stretch = np.repeat(np.arange(len(fixed) - 1), np.diff(fixed))
    below = np.append(0, np.cumsum(counts))
    totals = np.diff(below[fixed])[stretch]
    place = (below[:-1] + counts / 2 - below[fixed[stretch]]) / totals
    run = np.floor(place * np.maximum(np.floor(totals / size + 1e-9), 1))
    return np.union1d(fixed, np.flatnonzero(np.diff(run) > 0) + 1)


def _after_gaps(values: np.ndarray) -> np.ndarray:
    """The first value after each gap between two clusters, which no bin should bridge."""
    starts, span = np.arange(FEWEST_PEOPLE, len(values) - FEWEST_PEOPLE + 1), FEWEST_PEOPLE - 1
    sides = (values[starts - 1] - values[starts - 1 - span]) + (values[starts + span] - values[starts])
    return starts[values[starts] - values[starts - 1] > GAP_FACTOR * sides]


def _tail_starts(counts: np.ndarray) -> np.ndarray:
    """Finer segments towards both ends, where one even spread would overstate a long tail."""
    below = np.cumsum(counts)
    depths = FEWEST_PEOPLE * 2 ** np.arange(np.log2(below[-1] / 64 / FEWEST_PEOPLE))
    return np.searchsorted(below, np.concatenate([depths, below[-1] - depths]), side='right')


def _segment_ends(
    values: np.ndarray, exact: np.ndarray, starts: np.ndarray, grid: Grid, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Let each segment reach half way to its neighbours, but not across a gap in the data."""
    first, last = starts[:-1], starts[1:] - 1
    half_gaps = np.concatenate([[0], np.diff(values) / 2, [0]])
    before, after = half_gaps[first], half_gaps[last + 1]
    spacing = (values[last] - values[first]) / np.maximum(last - first, 1) * REACH
    # A secret value on its own reaches towards its nearer neighbour; unevenly, or it would be the middle.
    lone = np.where(np.minimum(before, after) > 0, np.minimum(before, after), before + after)
    lone = np.where(exact[first], 0, lone) * rng.uniform(0.5, 1.5, (2, len(first)))
    down, up = np.where(last > first, spacing, lone)
    lows = grid.above(values[first] - np.minimum(down, before))
    highs = grid.below(values[last] + np.minimum(up, after), strict=True)
    return np.minimum(lows, values[first]), np.maximum(highs, values[last])
