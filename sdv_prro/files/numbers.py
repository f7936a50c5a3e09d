"""Numbers as people write them, with either decimal mark."""

import pandas as pd
import pyarrow as pa

# One thousand and more with one decimal mark, and less than that with the other.
AMBIGUOUS = r'[-+]?[1-9]\d{0,2}[.,]\d{3}'

_GROUP_MARKS = {'.': r"[, '’]", ',': r"[. '’]"}
_UNIT = r'^(?:[-+]?([$€£¥₹]) ?[-+]?[\d.,]+|[-+]?\d[\d., ]*?( ?[%$€£¥₹]| [^\d\s]{1,12}))$'


def plain_signs(text: pd.Series) -> pd.Series:
    """Write (5), 5- and the typographic minus sign as -5."""
    if not text.str.contains('[(−]|-$').any():
        return text
    signed = text.str.replace('−', '-').str.replace(r'^\((.*\d.*)\)$', r'-\1', regex=True)
    return signed.str.replace(r'^(.*\d)-$', r'-\1', regex=True)


def shared_unit(text: pd.Series) -> str | None:
    """The currency sign or unit that these values carry, if most do and it is always the same."""
    sample = text.iloc[:: len(text) // 200 + 1].astype(object).str.extract(_UNIT)
    units = pd.concat([sample[0].dropna(), sample[1].dropna()]).str.strip()
    return units.iloc[0] if len(units) > len(sample) / 2 and units.nunique() == 1 else None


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
