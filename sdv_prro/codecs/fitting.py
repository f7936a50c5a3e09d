"""Choose and fit a column's codec. The synthesizer and the RDT tokenizers both come through here."""

import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.codecs.calendar import Calendar, CalendarBins
from sdv_prro.codecs.categories import Categories, made_up_labels
from sdv_prro.codecs.codec import Codec
from sdv_prro.codecs.sketch import fit_bins
from sdv_prro.codecs.tails import with_open_tails
from sdv_prro.errors import LimitError
from sdv_prro.table.grid import Grid, sentinels
from sdv_prro.table.people import FEWEST_PEOPLE
from sdv_prro.table.secrets import number_holders, secret_labels
from sdv_prro.table.values import Values, check_finite, codes

MAX_CATEGORIES = 50_000
NUM_BINS = 48
# Withheld categories that fill less than this share of the rows are replaced by common ones.
TRACE = 0.01
MOST_MADE_UP_LABELS = 1000


@dataclass(frozen=True)
class CodecOptions:
    """How one column becomes tokens."""

    protect: bool = True
    # For categories: their order, if they have one, and those that are kept however rare.
    order: list[Any] | None = None
    named: Collection[Any] = ()
    # Whether all but a filler such as 'unassigned' are personal data, and so withheld however common.
    is_personal: bool = False
    # Whether made-up labels may stand in for withheld ones. A rule that lists what is allowed forbids it.
    allows_made_up: bool = True
    # For numbers and dates.
    num_bins: int = NUM_BINS
    # Whether to draw only values that real rows hold, as for an ordinal column.
    seen_only: bool = False
    # None learns the precision from the cells.
    grid: Grid | None = None
    # Values that get bin edges on both sides.
    cuts: Sequence[float] = ()
    # How far numbers may run on past their range. None keeps them inside it.
    limits: tuple[float, float] | None = None


def fit_codec(
    values: Values, name: str, options: CodecOptions, people: np.ndarray, rng: np.random.Generator
) -> Codec:
    """The codec of one column of the real rows, given each row's person."""
    raw = values.raw[name]
    # Seeded by the cells too, so that knowing `random_state` does not undo the blurring.
    blur = np.random.default_rng([int(rng.integers(2**32)), zlib.crc32(raw.tobytes())])
    if name in values.categories:
        return _fit_categories(raw, values.categories[name], name, options, people, blur)
    check_finite(raw, name)
    is_date, protected = name in values.dates, people if options.protect else None
    # A date such as 9999-12-31 gets a bin of its own, or the centuries before it would be drawn too.
    apart = _common_sentinels(raw, protected) if is_date else []
    options = replace(options, cuts=[*options.cuts, *apart])
    if is_date and (calendar := Calendar.of(raw)):
        cuts = list(calendar.numbers(np.array(options.cuts, float)))
        numbered = fit_bins(
            calendar.numbers(raw), Grid(1.0), options.num_bins, blur, protected, False, cuts, True
        )
        limits = options.limits and tuple(calendar.numbers(np.array(options.limits)))
        return CalendarBins(calendar, with_open_tails(numbered, raw, limits), apart)
    grid = Grid.of_dates(raw) if is_date else options.grid or Grid.of_numbers(raw)
    raw = raw if is_date else grid.snap(raw)
    bins = fit_bins(raw, grid, options.num_bins, blur, protected, options.seen_only, options.cuts, is_date)
    return with_open_tails(bins, raw, options.limits)


def _common_sentinels(raw: np.ndarray, people: np.ndarray | None) -> list[float]:
    apart = sentinels(raw)
    if len(apart) and people is not None:
        values, holders = number_holders(raw, people, is_date=True)
        apart = np.intersect1d(apart, values[holders >= FEWEST_PEOPLE])
    return apart.tolist()


def _fit_categories(
    raw: np.ndarray,
    labels: pd.Index,
    name: str,
    options: CodecOptions,
    people: np.ndarray,
    rng: np.random.Generator,
) -> Categories:
    is_secret = np.zeros(len(labels), bool)
    if options.protect:
        is_secret = secret_labels(raw, labels, people, options.is_personal) & ~labels.isin(options.named)
    withheld = np.append(is_secret, False)[codes(raw)]
    is_trace = withheld.mean() < TRACE or len(np.unique(people[withheld])) < FEWEST_PEOPLE
    made_up = []
    if withheld.any() and options.allows_made_up and (is_secret.all() or not is_trace):
        made_up = made_up_labels(labels, min(int(is_secret.sum()), MOST_MADE_UP_LABELS), rng)
    codec = Categories.fit(raw, labels, is_secret, made_up, options.order)
    if codec.size > MAX_CATEGORIES:
        raise LimitError(
            f'Column {name!r} has {codec.size:,} categories, and the limit is {MAX_CATEGORIES:,}. '
            "Group its values, or give it the sdtype 'id'."
        )
    return codec
