"""Compare a timestamp with a date, or any two dates, at the precision of the coarser one."""

import re

import numpy as np

from sdv_prro.table.values import DAY, Values

# NumPy's units from the coarsest down, each with the `strftime` directives that write it.
_DIRECTIVES = {'Y': 'Yy', 'M': 'mbB', 'D': 'djx', 'h': 'HI', 'm': 'M', 's': 'SXc', 'us': 'f'}
_UNITS = list(_DIRECTIVES)


def period_start(raw: np.ndarray, unit: str | None, later: int = 0) -> np.ndarray:
    """The start of each date's day, month or other `unit`, or of a `later` one. No unit changes nothing."""
    if unit is None:
        return raw
    is_date = np.abs(raw) < 2.0**62
    stamps = np.where(is_date, np.floor(raw), 0).astype(np.int64).astype('datetime64[us]')
    starts = (stamps.astype(f'datetime64[{unit}]') + np.array(later, f'timedelta64[{unit}]')).astype(
        'datetime64[us]'
    )
    return np.where(is_date, starts.astype(np.int64), raw)


def coarser_unit(values: Values, names: tuple[str, ...]) -> str | None:
    """The unit of the coarser of two date columns; None if they are equally precise, or not dates."""
    if not set(names) <= values.dates.keys():
        return None
    units = {_unit(values, name) for name in names}
    return min(units, key=_UNITS.index) if len(units) > 1 else None


def _unit(values: Values, name: str) -> str:
    """By the column's format or, without one, by whether it has times of day."""
    written = set(re.findall('%[-#]?(.)', values.dates[name] or ''))
    if units := [unit for unit, directives in _DIRECTIVES.items() if written & set(directives)]:
        return units[-1]
    return 'us' if (values.raw[name] % DAY > 0).any() else 'D'
