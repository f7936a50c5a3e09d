"""What the reader assumed. Messages name keywords, as in `header_row=3`, which the command line respells."""

import warnings


def notice(message: str) -> None:
    """Warn of a reading that the user may want to override."""
    warnings.warn(message, stacklevel=2)
