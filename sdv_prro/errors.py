"""The errors that bad input causes. Each is built from one message that names the cause."""

import difflib
from collections.abc import Iterable

MAX_COLUMNS = 2000
# A message names at most this many things of one kind.
MOST_LISTED = 20


class PRROError(ValueError):
    """The base of this package's errors: the input is at fault, not the program.

    Example:
        >>> from sdv_prro import Formula, PRROError
        >>> try:
        ...     Formula('total', 'total + 1')
        ... except PRROError as error:
        ...     print(error)
        The formula 'total = total + 1' is a cycle: it uses its own result.
    """


class InputError(PRROError):
    """A table, a file or an option cannot be used as given.

    Example:
        >>> import pandas as pd
        >>> from sdv_prro import split_table
        >>> split_table(pd.DataFrame({'income': range(10)}), target='incom')
        Traceback (most recent call last):
        sdv_prro.errors.InputError: The table has no target column 'incom'. Did you mean 'income'?
    """


class RuleError(PRROError):
    """A rule is malformed, or cannot hold together with the other rules.

    Example:
        >>> from sdv_prro import OneToOne
        >>> OneToOne(['country', 'code'], {'France': 'FR', 'Finland': 'FR'})
        Traceback (most recent call last):
        sdv_prro.errors.RuleError: 'mapping' is not one to one: a value has two partners.
    """


class ConditionError(PRROError):
    """No row can meet a condition, because the rules or the real values exclude it.

    Example:
        >>> import pandas as pd
        >>> from sdv.sampling import Condition
        >>> from sdv_prro import ConditionError, IfThen, PRROMetadata, PRROSynthesizer
        >>> data = {'people': pd.DataFrame({'role': ['Wife', 'Child'] * 10, 'sex': ['F', 'M'] * 10})}
        >>> metadata = PRROMetadata.detect_from_dataframes(data)
        >>> metadata.add_constraints([IfThen(when={'role': 'Wife'}, then={'sex': 'F'})])
        >>> synthesizer = PRROSynthesizer(metadata, epochs=1, verbose=False)
        >>> synthesizer.fit(data)
        >>> try:
        ...     synthesizer.sample_from_conditions([Condition({'role': 'Wife', 'sex': 'M'})])
        ... except ConditionError as error:
        ...     print("if role == 'Wife' then sex == 'F'" in str(error))
        True
    """


class LimitError(PRROError):
    """The input is past a stated limit. The message gives the limit and a way around it.

    Example:
        >>> import pandas as pd
        >>> from sdv_prro import UtilityReport, split_table
        >>> table = pd.DataFrame({'row': range(1000), 'shop': [f'shop {n % 200}' for n in range(1000)]})
        >>> train, synthetic, validation = split_table(table, target='shop')
        >>> UtilityReport(target='shop').generate(train, synthetic, validation_data=validation)
        Traceback (most recent call last):
        sdv_prro.errors.LimitError: The target 'shop' has 200 classes, and a report takes 100. ...
    """


def nearest(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the closest spelling, or nothing if none is close."""
    spellings = {str(value).casefold(): value for value in known}
    close = difflib.get_close_matches(str(name).casefold(), spellings, n=1, cutoff=0.5)
    return f' Did you mean {spellings[close[0]]!r}?' if close else ''


def listed(texts: Iterable[str]) -> str:
    """The first few, and how many more there are."""
    texts = list(texts)
    more = f' and {len(texts) - MOST_LISTED} more' if len(texts) > MOST_LISTED else ''
    return ', '.join(texts[:MOST_LISTED]) + more
