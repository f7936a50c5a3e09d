"""Group a column's values under labels that are safe to share.

A value is named only if several real people hold it. Ranges end at round numbers well inside the real
values, and the outer ranges are open, so no extreme shows.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from sdv_prro.reports.reader import Reader, is_category
from sdv_prro.table.people import FEWEST_PEOPLE, label_holders
from sdv_prro.table.secrets import number_holders
from sdv_prro.table.values import date_numbers, dates_from_numbers, label_text

OTHER, MISSING, PRESENT = '(other)', '(missing)', '(any value)'
_PERIODS = ('s', '10s', 'min', '10min', 'h', '6h', 'D', 'W-MON', 'MS', 'QS', 'YS', '5YS', '10YS', '50YS')


class Groups(NamedTuple):
    """Labels, and for each cell the position of its label."""

    labels: list[str]
    positions: np.ndarray


class Cut(NamedTuple):
    """A border between ranges. The value itself lies above it unless `closed`."""

    value: float
    closed: bool = False


def group_cells(
    cells: pd.Series,
    real_rows: int,
    most: int,
    is_date: bool = False,
    cuts: Iterable[Cut] = (),
    fewest_people: int = FEWEST_PEOPLE,
    secrets: Collection[str] = (),
) -> Groups:
    """About `most` groups for floats or text labels. The real cells come first and alone decide them.

    The index holds each real cell's person. A value is not named if it is one of `secrets`.
    """
    real = cells.iloc[:real_rows].dropna()
    counts = real.value_counts().sort_index().sort_values(ascending=False, kind='stable')
    common = counts[(_holders(real, is_date)[counts.index] >= fewest_people) & ~counts.index.isin(secrets)]
    common = common.iloc[:most]
    is_discrete = not is_date and len(counts) <= most and common.sum() >= 0.9 * len(real)
    if is_category(cells) or is_discrete:
        named = common.index if is_category(cells) else common.index.sort_values()
        labels = [*map(label_text, named), OTHER]
        positions = named.get_indexer(cells) % len(labels)
    else:
        borders = sorted({*_round_cuts(real, most, is_date), *cuts})
        labels, positions = _ranges(cells.to_numpy(), borders, is_date)
    labels, positions = [*labels, MISSING], np.where(cells.isna(), len(labels), positions)
    used, positions = np.unique(positions, return_inverse=True)
    return Groups([labels[position] for position in used], positions)


def group_column(
    reader: Reader, name: str, cells: pd.Series, most: int, is_date: bool, cuts: Iterable[Cut] = ()
) -> Groups:
    """`group_cells` for one of the reader's columns. A public column's categories are named however rare."""
    fewest = 1 if name in reader.spec.public and is_category(cells) else FEWEST_PEOPLE
    people = np.append(reader.people.of_row, np.full(len(cells) - len(reader.real), -1))
    secrets = reader.secrets.get(name, ())
    return group_cells(cells.set_axis(people), len(reader.real), most, is_date, cuts, fewest, secrets)


def _holders(real: pd.Series, is_date: bool) -> pd.Series:
    """How many people hold each value."""
    if is_category(real):
        return label_holders(real)
    values, people = number_holders(real.to_numpy(), real.index.to_numpy(), is_date)
    return pd.Series(people, values)


def _round_cuts(real: pd.Series, most: int, is_date: bool) -> list[Cut]:
    """Evenly spaced round numbers or dates within the bulk of the real values."""
    lowest, highest = (np.sort(real.groupby(level=0).agg(end)) for end in ('min', 'max'))
    margin = max(FEWEST_PEOPLE - 1, len(lowest) // 100)
    # Finer ranges, or ranges around fewer people, would reveal a single person's value.
    most = min(most, (len(lowest) - 2 * margin) // FEWEST_PEOPLE)
    if most < 1:
        return []
    low, high = lowest[margin], highest[-1 - margin]
    if low == high:
        return [Cut(low), Cut(low, closed=True)]
    if is_date:
        first, last = dates_from_numbers(np.array([low, high]))
        for period in _PERIODS:
            start = first.floor('D' if period[-1] in 'DNS' else period)
            dates = pd.date_range(start, periods=most, freq=period, unit='us')
            if dates[-1] >= last:
                break
        return [Cut(value) for value in date_numbers(dates.to_series()) if low < value <= high]
    is_whole = (real[real.between(low, high)] % 1 == 0).all()
    least_step = max((high - low) / most, 1 if is_whole else 0)
    exponent = int(np.floor(np.log10(least_step)))
    digit = next(digit for digit in (1, 2, 5, 10) if digit * 10.0**exponent >= least_step)
    step = digit * 10.0**exponent
    return [Cut(float(f'{n * digit}e{exponent}')) for n in range(int(low // step) + 1, int(high // step) + 1)]


def _ranges(numbers: np.ndarray, cuts: list[Cut], is_date: bool) -> Groups:
    if not cuts:
        return Groups([PRESENT], np.zeros(len(numbers), int))
    if is_date:
        texts = list(dates_from_numbers(np.array([cut.value for cut in cuts])).astype(str))
    else:
        texts = [f'{float(cut.value):,}'.removesuffix('.0') for cut in cuts]
    labels = [f'{"≤" if cuts[0].closed else "<"} {texts[0]}']
    for low, high, start, end in zip(cuts, cuts[1:], texts, texts[1:]):
        lower = f'>{start}' if low.closed else start
        upper = end if high.closed else f'<{end}'
        labels.append(start if low.value == high.value else f'{lower} to {upper}')
    labels.append(f'{">" if cuts[-1].closed else "≥"} {texts[-1]}')
    edges = [np.nextafter(cut.value, np.inf) if cut.closed else cut.value for cut in cuts]
    return Groups(labels, np.searchsorted(edges, numbers, side='right'))
