"""The errors that bad input causes. Each is built from one message that names the cause."""

import difflib
from collections.abc import Iterable


class PRROError(ValueError):
    """Base class: the input, not the program, is at fault."""


class InputError(PRROError):
    """A table, a file or an option cannot be used as given."""


class RuleError(PRROError):
    """A rule is malformed, or cannot hold together with the other rules."""


class ConditionError(PRROError):
    """No row can meet a condition."""


class LimitError(PRROError):
    """The input is past a stated limit."""


def nearest(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the closest spelling, or nothing if none is close."""
    spellings = {str(value).casefold(): value for value in known}
    close = difflib.get_close_matches(str(name).casefold(), spellings, n=1, cutoff=0.5)
    return f' Did you mean {spellings[close[0]]!r}?' if close else ''
