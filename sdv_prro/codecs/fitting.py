"""Choose and fit a column's codec. The synthesizer and the RDT tokenizers both come through here."""

import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sdv_prro.codecs.categories import Categories
from sdv_prro.codecs.codec import Codec
from sdv_prro.codecs.sketch import fit_bins
from sdv_prro.errors import LimitError
from sdv_prro.table.grid import Grid
from sdv_prro.table.values import DAY, Values, check_finite, dates_from_numbers

MAX_CATEGORIES = 50_000
NUM_BINS = 48


@dataclass(frozen=True)
class CodecOptions:
    """How one column becomes tokens."""

    protect: bool = True
    # For categories: their order, if they have one, and those that are kept however rare.
    order: list[Any] | None = None
    named: Collection[Any] = ()
    # For numbers and dates.
    num_bins: int = NUM_BINS
    # Whether to draw only values that real rows hold, as for an ordinal column.
    seen_only: bool = False
    # None learns the precision from the cells.
    grid: Grid | None = None
    # Values that get bin edges on both sides.
    cuts: Sequence[float] = ()


def fit_codec(values: Values, name: str, options: CodecOptions, rng: np.random.Generator) -> Codec:
    """The codec of one column of the real rows."""
    raw = values.raw[name]
    if name in values.categories:
        codec = Categories.fit(raw, values.categories[name], options.protect, options.named, options.order)
        if codec.size > MAX_CATEGORIES:
            raise LimitError(
                f'Column {name!r} has {codec.size:,} categories, and the limit is {MAX_CATEGORIES:,}. '
                "Group its values, or give it the sdtype 'id'."
            )
        return codec
    check_finite(raw, name)
    if name in values.dates:
        grid, seen_only = Grid.of_dates(raw), options.seen_only or _skips_days(raw)
    else:
        grid, seen_only = options.grid or Grid.of_numbers(raw), options.seen_only
        raw = grid.snap(raw)
    # Seeded by the cells too, so that knowing `random_state` does not undo the blurring of an extreme.
    blur = np.random.default_rng([int(rng.integers(2**32)), zlib.crc32(raw.tobytes())])
    return fit_bins(raw, grid, options.num_bins, blur, options.protect, seen_only, options.cuts)


def _skips_days(raw: np.ndarray) -> bool:
    """Whether dates keep to some days of the week or month, which a draw between them would miss."""
    days = dates_from_numbers(np.unique(raw[~np.isnan(raw)]))
    if len(days) < 4 or Grid.of_dates(raw).step != DAY:
        return False
    some_weekdays = days.weekday.nunique() < (7 if len(days) >= 40 else 2)
    return bool(some_weekdays or days.day.nunique() == 1 or days.is_month_end.all())
