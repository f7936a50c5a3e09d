"""Which real identifiers and personal data a generator of such values would hit by chance."""

import numpy as np
import pandas as pd

from sdv_prro.reports.privacy.chance import Chance, recurrences
from sdv_prro.reports.privacy.numbers import too_precise

# Any other sdtype, such as a first name, a state or a job, is drawn from a list of words.
_OPEN_ENDED = ('id', 'unknown', 'categorical', 'name', 'email', 'street_address', 'address')
# A list of up to this many words, such as the countries, can be given whole.
SHORT_LIST = 250
# Chance is estimated on this many of a column's values.
MOST_VALUES = 5000
# A value's start and the rest, cut at its first and at its last separator.
_CUTS = (r'(?s)^(\w*)(.*)', r'(?s)^(.*)([ @].*)')
_NOTE = r'(?:\S+\s+){5}\S'
# Generators keep to the domains that are reserved for examples.
_WORKING_EMAIL = r'\S@(?!example\.)\S+\.\w'


def identifier_chance(held: pd.Series, synthetic: pd.Series, sdtype: str, columns: int) -> Chance:
    """`held` counts the people behind each real text, in sorted order. `synthetic` holds texts too.

    Chance is how many lookalikes of the real values the synthetic rows hold: the next serial numbers, or one
    person's first name with another's last name.
    """
    texts, made = held.index.to_series(), pd.Index(synthetic.unique())
    is_listed = sdtype not in _OPEN_ENDED
    is_word = (~texts.str.contains(r'\d') if is_listed else texts.str.isalpha()).to_numpy()
    # A list that gave so many words that are not real could as well have given so many that are.
    invented = int((~made.isin(texts)).sum())
    words = float(min(is_word.sum(), invented, SHORT_LIST))
    if invented or is_listed:
        words = max(words, recurrences(held.to_numpy(), is_word, len(synthetic)))

    others = texts[~is_word]
    sample = others.sample(min(len(others), MOST_VALUES), random_state=0)
    families = [_next_numbers(sample), *(_recombined(sample, cut, held.index) for cut in _CUTS)]
    rate = max((family.isin(made).mean() for family in families if len(family)), default=0.0)
    is_own = texts.str.contains(_WORKING_EMAIL) | (texts.str.contains(_NOTE) & (not is_listed))
    unguessable = is_own.to_numpy() | _has_long_number(texts, made.to_series(), columns)
    # A generator that only ever hits real values is reading them.
    is_only_real = not invented and words + rate * len(others) < made.size / 10
    return Chance(words + rate * len(others), (unguessable & (rate == 0)) | (is_only_real and made.size > 1))


def _next_numbers(texts: pd.Series) -> pd.Series:
    """The texts with their last number one lower and one higher."""
    parts = texts.str.extract(r'(?s)^(.*?)(\d{1,18})(\D*)$').dropna()
    return pd.Series(
        f'{start}{int(digits) + step:0{len(digits) if digits[0] == "0" else 1}}{end}'
        for start, digits, end in parts.itertuples(index=False)
        for step in (-1, 1)
    )


def _recombined(texts: pd.Series, cut: str, real: pd.Index) -> pd.Series:
    """The start of each text with the rest of others; nothing if that mostly gives real values back."""
    parts = texts.str.extract(cut).dropna()
    starts, rests = parts[0].to_numpy(object), parts[1].to_numpy(object)
    mixed = []
    for shift in range(1, 9):
        differs = (starts != np.roll(starts, shift)) & (rests != np.roll(rests, shift))
        mixed += list((starts + np.roll(rests, shift))[differs])
    lookalikes = pd.Series(mixed, dtype=object)
    return lookalikes if lookalikes.isin(real).mean() < 0.5 else lookalikes[:0]


def _has_long_number(texts: pd.Series, made: pd.Series, columns: int) -> np.ndarray:
    """Which texts have digits that are too many to hit, as those of a card are."""
    real, synthetic = (
        pd.to_numeric(x.str.replace('[^0-9]', '', regex=True).str[-15:]).to_numpy(float)
        for x in (texts, made)
    )
    values, counts = np.unique(real[~np.isnan(real)], return_counts=True)
    if not len(values):
        return np.zeros(len(texts), bool)
    drawn = np.unique(synthetic[~np.isnan(synthetic)])
    return np.isin(real, values[too_precise(values, counts, 1.0, drawn, columns)])
