"""Offsets from UTC that differ from cell to cell, because of the season or because places differ."""

import datetime
import re
import zoneinfo
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sdv_prro.state import saved_as
from sdv_prro.table.grid import sentinels
from sdv_prro.table.people import FEWEST_PEOPLE
from sdv_prro.table.values import date_numbers

MOST_CHECKED = 2000
MIXTURE_STEPS = 2000


@saved_as('offsets')
@dataclass
class Offsets:
    """The clocks that a column's times were read from. Each is an offset as it is spelt, or a zone's name."""

    clocks: list[str]
    shares: np.ndarray
    # The real spelling of each offset, by its seconds.
    spellings: dict[int, str]
    # The offset of a placeholder such as 9999-12-31, by its year.
    of_year: dict[int, str]

    @classmethod
    def of(cls, dates: pd.Series, offsets: pd.Series) -> 'Offsets':
        """Find the mix of clocks that best explains each wall-clock time's offset."""
        raw = date_numbers(dates)
        apart = np.isin(raw, sentinels(raw))
        by_year = offsets[apart].groupby(dates[apart].dt.year)
        of_year = {int(year): x.mode()[0] for year, x in by_year if len(x) >= FEWEST_PEOPLE}
        counts = offsets[~apart].value_counts()
        common = counts.index[counts >= min(FEWEST_PEOPLE, counts.iloc[0])].tolist()
        rows = np.flatnonzero(~apart & offsets.isin(common))
        rows = np.random.default_rng(0).permutation(rows)[:MOST_CHECKED]
        times, seen = dates.iloc[rows].to_numpy('datetime64[us]').tolist(), offsets.iloc[rows].to_numpy()

        mix = cls([], np.empty(0), {_seconds(x): x for x in reversed(common) if x}, of_year)
        zones = sorted(x for x in zoneinfo.available_timezones() if '/' in x) if len(common) > 1 else []
        zones = [zone for zone in zones if set(mix._read_from(zone, times[:20])) <= set(common)]
        # Of clocks that agree on every row, the first stands for all.
        fits = pd.DataFrame({x: mix._read_from(x, times) == seen for x in [*common, *zones]})
        fits = fits.T.drop_duplicates().T
        shares = _mixture(fits.to_numpy(float))
        kept = shares >= min(1 / len(times), shares.max())
        mix.clocks, mix.shares = fits.columns[kept].tolist(), shares[kept] / shares[kept].sum()
        return mix

    def draw(self, dates: pd.Series, rng: np.random.Generator) -> np.ndarray:
        """An offset, as text, for each wall-clock time."""
        picks = rng.choice(len(self.clocks), len(dates), p=self.shares)
        times, offsets = dates.to_numpy('datetime64[us]'), np.full(len(dates), '', object)
        for position, clock in enumerate(self.clocks):
            rows = (picks == position) & ~np.isnat(times)
            offsets[rows] = self._read_from(clock, times[rows].tolist())
        for year, offset in self.of_year.items():
            offsets[dates.dt.year == year] = offset
        return offsets

    def _read_from(self, clock: str, times: list[datetime.datetime]) -> np.ndarray:
        if '/' not in clock:
            return np.full(len(times), clock, object)
        positions, offsets = pd.factorize(np.array(list(map(zoneinfo.ZoneInfo(clock).utcoffset, times))))
        spelt = [self.spellings.get(x.total_seconds()) or _spelling(x) for x in offsets]
        return np.array(spelt, object)[positions]


def _mixture(fits: np.ndarray) -> np.ndarray:
    """The likeliest share of each clock, by expectation maximisation, given which fit each row."""
    if fits.all(axis=0).any():
        return np.eye(fits.shape[1])[fits.all(axis=0).argmax()]
    patterns, rows = np.unique(fits, axis=0, return_counts=True)
    shares = np.ones(fits.shape[1])
    for _ in range(MIXTURE_STEPS):
        shares *= (rows / (patterns @ shares)) @ patterns / len(fits)
    return shares


def _seconds(offset: str) -> int:
    seconds = sum(int(x) * unit for x, unit in zip(re.findall(r'\d\d', offset), (3600, 60, 1)))
    return -seconds if offset.startswith('-') else seconds


def _spelling(offset: datetime.timedelta) -> str:
    return datetime.time(tzinfo=datetime.timezone(offset)).isoformat().removeprefix('00:00:00')
