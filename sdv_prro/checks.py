"""What an argument must be, and one way to say that it is not. The command line's help loads this."""

import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from sdv_prro.errors import InputError, nearest

# Shares that add up to 1 may miss it by this much.
SHARE_ROUNDING = 1e-6


class Expected(NamedTuple):
    """A test of a value, and the same in words."""

    accepts: Callable[[Any], Any]
    words: str
    choices: tuple[str, ...] = ()

    def check(self, name: str, value: Any) -> None:
        """Raise an `InputError` that names the argument, unless its value passes."""
        if not self.accepts(value):
            raise InputError(f'{name} must be {self.words}, not {value!r}.{nearest(value, self.choices)}')

    def or_none(self) -> 'Expected':
        """The same, or None."""
        return Expected(lambda value: value is None or self.accepts(value), f'{self.words}, or None')


def one_of(*choices: str) -> Expected:
    """One of these words."""
    return Expected(lambda value: value in choices, f'one of {choices}', choices)


def whole_number(lowest: int) -> Expected:
    """An integer of at least `lowest`."""
    return Expected(
        lambda value: _is_number(value) and isinstance(value, numbers.Integral) and int(value) >= lowest,
        f'a whole number of {lowest} or more',
    )


def number(accepts: Callable[[float], bool], words: str) -> Expected:
    """A finite number that passes a test."""
    return Expected(lambda value: _is_number(value) and accepts(value), words)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)


def _are_shares(value: Any) -> bool:
    shares = list(value.values()) if isinstance(value, Mapping) else []
    return (
        bool(shares) and all(_is_number(x) and x >= 0 for x in shares) and sum(shares) <= 1 + SHARE_ROUNDING
    )


ANYTHING = Expected(lambda value: True, 'anything')
BOOLEAN = Expected(lambda value: value in (True, False), 'True or False')
POSITIVE = number(lambda value: value > 0, 'a number above 0')
CLASS_SHARES = Expected(_are_shares, 'a dict of classes and shares that add up to at most 1')
