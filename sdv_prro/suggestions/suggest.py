"""`suggest_rules`: run each search, and turn what they find into constraints to review."""

import itertools
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sdv import cag
from sdv.metadata import Metadata

from sdv_prro.errors import InputError, nearest
from sdv_prro.plugin.sdv.constraints import constraint_from_dict, link_dates
from sdv_prro.plugin.sdv.metadata import PRROMetadata
from sdv_prro.rules.catalog import rule_from_dict
from sdv_prro.rules.predicates import rows_meeting
from sdv_prro.rules.split_date import SplitDate
from sdv_prro.suggestions.absences import find_absences
from sdv_prro.suggestions.evidence import Candidate
from sdv_prro.suggestions.formulas import FormulaFinder
from sdv_prro.suggestions.levels import Levels
from sdv_prro.suggestions.mappings import find_mappings
from sdv_prro.suggestions.orderings import find_orderings
from sdv_prro.suggestions.split_dates import find_split_dates
from sdv_prro.table.rows import group_rows
from sdv_prro.table.spec import MODELLED_SDTYPES, TableSpec
from sdv_prro.table.values import Values, with_text_names

MOST_COLUMNS = 250
MOST_ROWS = 50_000


class FixedCombinations(cag.FixedCombinations):
    """SDV's constraint, which prints in words as the other suggestions do."""

    def __str__(self) -> str:
        return str(rule_from_dict(self.to_dict()))


def suggest_rules(
    data: Mapping[str, pd.DataFrame] | pd.DataFrame,
    metadata: Metadata | None = None,
    max_rules: int | None = 30,
    exception_rate: float = 0.003,
) -> list[Any]:
    """Rules that the real rows obey more closely than chance explains, strongest first.

    Nothing is applied: review them, and pass those that are true to `add_constraints`.

    Args:
        data: One table, alone or in a dict by name.
        metadata: Its column types. Detected if not given.
        max_rules: The most rules to return, or None for all.
        exception_rate: The rows that may break a rule, as a share of those that would by chance.

    Returns:
        Constraints, each with `evidence` (minus log10 of its corrected p-value), `support` (the rows
        that it applies to) and `exceptions` (the rows that break it).

    Raises:
        InputError: The table is empty or does not match the metadata, `max_rules` is negative, or
            `exception_rate` is not from 0 to 0.1.

    Example:
        >>> import numpy as np
        >>> import pandas as pd
        >>> from sdv_prro import suggest_rules
        >>> cents = np.random.default_rng(0).integers(100, 9000, (300, 2))
        >>> table = pd.DataFrame(cents / 100, columns=['net', 'shipping'])
        >>> table['total'] = (table['net'] + table['shipping']).round(2)
        >>> [(str(rule), rule.support, rule.exceptions) for rule in suggest_rules(table)]
        [('total = net + shipping', 300, 0)]
    """
    if max_rules is not None and max_rules < 0:
        raise InputError(f'max_rules must be None or at least 0, not {max_rules!r}.')
    if not 0 <= exception_rate <= 0.1:
        raise InputError(f'exception_rate must be from 0 to 0.1, not {exception_rate!r}.')
    values = _read(data, metadata)
    if not values.raw:
        return []
    sample = values.take(_independent_rows(values))
    dates = find_split_dates(sample, exception_rate)
    for date in dates:
        rule = rule_from_dict(date.to_dict())
        if isinstance(rule, SplitDate):
            values, sample = rule.joined(values), rule.joined(sample)
            sample = _without(sample, rule.columns)
    others = _search(sample, [date.parameters['name'] for date in dates], exception_rate)
    candidates = [_with_evidence_of_users(date, others) for date in dates] + others
    candidates.sort(key=lambda candidate: -candidate.evidence)
    constraints = (_constraint(candidate, values) for candidate in candidates)
    # The search saw only a sample, so each rule is checked again on the whole table.
    least_allowed = 1 if exception_rate else 0
    confirmed = (x for x in constraints if x.exceptions <= max(exception_rate * x.support, least_allowed))
    return link_dates(itertools.islice(confirmed, max_rules))


def _read(data: Mapping[str, pd.DataFrame] | pd.DataFrame, metadata: Metadata | None) -> Values:
    tables = list(data.values()) if isinstance(data, Mapping) else [data]
    if len(tables) != 1 or not isinstance(table := tables[0], pd.DataFrame):
        raise InputError('Pass one DataFrame, alone or in a dict by name.')
    if table.empty:
        raise InputError('The table is empty.')
    table = with_text_names(table)
    metadata = PRROMetadata.detect_from_dataframes({'table': table}) if metadata is None else metadata
    if not isinstance(metadata, Metadata) or len(metadata.tables) != 1:
        raise InputError("'metadata' must be an SDV Metadata of one table.")
    [described] = metadata.to_dict()['tables'].values()
    names = [name for name, entry in described['columns'].items() if entry['sdtype'] in MODELLED_SDTYPES]
    for name in set(names) - set(table):
        raise InputError(f'The table lacks the column {name!r} of the metadata.{nearest(name, table)}')
    columns = TableSpec.of(table[names], described).learned
    if len(columns) > MOST_COLUMNS:
        warnings.warn(
            f'Only the first {MOST_COLUMNS} of {len(columns)} columns are searched for rules.', stacklevel=3
        )
    return Values.from_frame(table, dict(list(columns.items())[:MOST_COLUMNS]))


def _independent_rows(values: Values) -> np.ndarray:
    """A bounded sample in random order. Duplicate rows count once, unless chance explains them."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(values))[:MOST_ROWS]
    columns = [cells[rows] for cells in values.raw.values()]
    shares = (pd.Series(cells).value_counts(normalize=True, dropna=False) for cells in columns)
    duplicate_chance = np.prod([(share**2).sum() for share in shares])
    distinct = group_rows(columns)[1]
    if duplicate_chance * len(rows) < 0.01 and len(distinct) > len(rows) / 10:
        return rng.permutation(rows[distinct])
    return rows


def _without(values: Values, names: list[str]) -> Values:
    return values.with_raw({name: cells for name, cells in values.raw.items() if name not in names})


def _search(values: Values, split_dates: list[str], rate: float) -> list[Candidate]:
    """Each search leaves out the columns that an earlier one has shown to repeat others."""
    formulas = FormulaFinder(values, rate, operands_only=split_dates)
    values = _without(values, formulas.copies)
    uncomputed = _without(values, [*formulas.rules, *split_dates])
    mappings = find_mappings(uncomputed, rate)
    groups = [mapping.parameters['column_names'] for mapping in mappings]
    one_to_one = [x.parameters['column_names'] for x in mappings if x.class_name == 'OneToOne']
    redundant = [name for group in one_to_one for name in group[1:]]
    levels = [Levels.of(name, values) for name in uncomputed.raw if name not in redundant]
    levels = [column for column in levels if len(column) > 1]
    explained = [formulas.family(name) for name in formulas.rules]
    return [
        *formulas.candidates,
        *mappings,
        *find_absences(levels, groups, rate),
        *find_orderings(_without(values, redundant), levels, explained, rate),
    ]


def _with_evidence_of_users(date: Candidate, others: list[Candidate]) -> Candidate:
    """A rule that names a split date is evidence for it. The date thus always ranks ahead of the rule."""
    users = [x for x in others if date.parameters['name'] in rule_from_dict(x.to_dict()).columns]
    return replace(date, evidence=max(candidate.evidence for candidate in [date, *users]))


def _constraint(candidate: Candidate, values: Values) -> Any:
    rule = rule_from_dict(candidate.to_dict())
    if when := candidate.parameters.get('when'):
        applies = rows_meeting(when, 'when', values)
    else:
        applies = values.complete(rule.columns)
    if candidate.class_name == 'FixedCombinations':
        constraint = FixedCombinations(**candidate.parameters)
    else:
        constraint = constraint_from_dict(candidate.to_dict())
    constraint.evidence = round(candidate.evidence, 1)
    constraint.support = int(applies.sum())
    constraint.exceptions = int((~rule.learn(values).holds(values)).sum())
    return constraint
