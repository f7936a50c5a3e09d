"""Let a column's numbers run on past its range, for `enforce_min_max_values=False`.

The tails follow from the sketch and the number of cells alone, so they say no more about the real extremes.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from sdv_prro.codecs.bins import Bins
from sdv_prro.table.spec import ColumnSpec, Kind

# Each tail holds about this many rows' share of the column, and at most this share.
TAIL_ROWS, LARGEST_TAIL = 5, 0.02
# It falls off exponentially, as fast as this outer share of the column does.
OUTER_SHARE = 0.1
# Where its segments end, in multiples of that scale.
ENDS = np.array([1.0, 2.0, 4.0])


def storable_range(cells: pd.Series, column: ColumnSpec) -> tuple[float, float] | None:
    """The numbers or dates that a column's dtype can hold; None if only its real values make sense."""
    if column.kind is Kind.DATE:
        return pd.Timestamp('1678').value / 1e3, pd.Timestamp('2262').value / 1e3
    if column.kind is Kind.CATEGORY or column.entry['sdtype'] == 'ordinal':
        return None
    dtype = getattr(cells.dtype, 'numpy_dtype', getattr(cells.dtype, 'subtype', cells.dtype))
    holds = np.finfo(dtype) if dtype.kind == 'f' else np.iinfo(dtype if dtype.kind in 'iu' else np.int64)
    # Past 2**62, rounding to a float could overflow an integer.
    return max(float(holds.min), -(2.0**62)), min(float(holds.max), 2.0**62)


def with_open_tails(bins: Bins, raw: np.ndarray, limits: tuple[float, float] | None) -> Bins:
    """Add segments to the two end bins, up to `limits`. An end that many cells share is a true limit."""
    if limits is None or len(bins.lows) <= 2:
        return bins
    (lowest, highest), cells = bins.range, np.count_nonzero(~np.isnan(raw))
    inner_low, inner_high = bins._quantile(np.array([OUTER_SHARE, 1 - OUTER_SHARE]))
    falls = max(np.log(OUTER_SHARE * cells), 1)
    up_lows, up_highs, up = _tail(bins, highest, (highest - inner_high) / falls, limits[1])
    # The lower tail is the upper one of the negated numbers.
    mirrored = _tail(bins, -lowest, (inner_low - lowest) / falls, -limits[0])
    down_highs, down_lows, down = (part[::-1] for part in mirrored)
    share = min(TAIL_ROWS / cells, LARGEST_TAIL)
    running = np.cumsum(np.concatenate([[0], share * down, np.diff(bins.shares), share * up]))
    return replace(
        bins,
        lows=np.concatenate([0.0 - down_lows, bins.lows, up_lows]),
        highs=np.concatenate([0.0 - down_highs, bins.highs, up_highs]),
        shares=running / running[-1],
        starts=np.concatenate([[0], bins.starts[1:-1] + len(down), [len(running) - 1]]).astype(np.intp),
    )


def _tail(bins: Bins, end: float, scale: float, limit: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The lows and highs of the segments above `end`, and the share of the tail that each holds."""
    highs = np.unique(np.minimum(bins.grid.snap(end + scale * ENDS), bins.grid.below(np.array(limit))))
    bounds = np.append(end, highs[highs > end])
    beyond = np.exp((end - bounds) / (scale or 1))
    return bins.grid.above(bounds[:-1], strict=True), bounds[1:], -np.diff(beyond)
