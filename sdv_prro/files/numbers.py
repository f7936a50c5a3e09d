"""Numbers as people write them, with either decimal mark."""

import math

import pandas as pd
import pyarrow as pa

# One thousand and more with one decimal mark, and less than that with the other.
AMBIGUOUS = r'[-+]?[1-9]\d{0,2}[.,]\d{3}'
CURRENCY = r'[A-Z]{0,2}\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD'

_GROUP_MARKS = {'.': r"[, '’]", ',': r"[. '’]"}
_UNIT = rf"^(?:[-+]?({CURRENCY})[-+ ]*[\d., '’]+|[-+]?\d[\d., '’]*?( ?%| ?(?:{CURRENCY})| [^\d\s]{{1,12}}))$"


def plain_signs(text: pd.Series) -> pd.Series:
    """Write (5), 5- and the typographic minus sign as -5."""
    if not text.str.contains('[(−]|-$').any():
        return text
    return text.str.replace('−', '-').str.replace(r'^\((.*\d.*)\)$|^(.*\d)-$', r'-\1\2', regex=True)


def split_unit(text: pd.Series) -> tuple[pd.Series, str]:
    """The values without their currency or unit, and that unit, if most have one and it is the same."""
    sample = text.iloc[:: len(text) // 200 + 1].astype(object).str.extract(_UNIT)
    units = pd.concat([sample[0].dropna(), sample[1].dropna()]).str.strip()
    if len(units) <= len(sample) / 2 or units.nunique() != 1:
        return text, ''
    return text.str.replace(units.iloc[0], '', regex=False).str.strip(), units.iloc[0]


def fits(text: pd.Series, decimal: str) -> pd.Series:
    """Which values are numbers with this decimal mark."""
    group = _GROUP_MARKS[decimal]
    whole = rf'(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})'
    number = rf'^[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d{{1,2}})?$'
    tiny = rf'^[-+]?\d(?:[{decimal}]\d+)?[eE][-+]\d{{3}}$'
    return text.str.contains(f'{number}|{tiny}').astype(bool)


def to_numbers(text: pd.Series, decimal: str) -> pd.Series:
    """Values that all fit the decimal mark, as floats or, if all are whole, as integers."""
    plain = text.str.replace(_GROUP_MARKS[decimal], '', regex=True).str.replace(decimal, '.', regex=False)
    numbers = pd.Series(pa.array(plain).cast(pa.float64()).to_numpy(), text.index)
    return numbers.astype('int64') if ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all() else numbers


def ends_in_sum(cells: pd.Series) -> bool:
    """Whether the last cell is the sum of the numbers above it, give or take their rounding."""
    digits, _ = split_unit(plain_signs(cells.str.strip()))
    readings = [to_numbers(digits[fit], mark) for mark in '.,' if (fit := fits(digits, mark)).iloc[-1]]
    return any(math.isclose(each.iloc[:-1].sum(), each.iloc[-1], rel_tol=1e-4) for each in readings)
