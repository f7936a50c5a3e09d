"""How the reader tells what it assumed or left out.

Its messages name an option in backticks, as in `header_row=3`, which the command line respells as a flag.
"""

import warnings


def notice(message: str) -> None:
    """Warn of a reading that the user may want to override."""
    warnings.warn(message, stacklevel=2)
