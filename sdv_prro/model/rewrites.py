"""Code of the user's own around the model: programmable constraints, and RDT transformers that are not ours.

It sees whole tables before the fit and after sampling. Rows that a constraint finds invalid are rejected.
"""

from collections.abc import Collection, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sdv.cag.programmable_constraint import ProgrammableConstraint, ProgrammableConstraintHarness
from sdv.metadata import Metadata

from sdv_prro.errors import InputError
from sdv_prro.state import saved_as

Specs = dict[str, dict[str, Any]]


def harnessed(constraint: Any) -> Any:
    """A copy with the methods of SDV's `BaseConstraint`."""
    copy = deepcopy(constraint)
    return ProgrammableConstraintHarness(copy) if isinstance(copy, ProgrammableConstraint) else copy


@saved_as('rewrites')
@dataclass
class Rewrites:
    """Fitted constraints and transformers, in the order in which they change a table."""

    chained: list[Any] = field(default_factory=list)
    # Constraints that would hide the target or a rule's column, and so only judge rows.
    judging: list[Any] = field(default_factory=list)
    transformers: list[Any] = field(default_factory=list)
    # The real columns that the model does not see as they are.
    hidden: list[str] = field(default_factory=list)

    @classmethod
    def fit(
        cls,
        table: pd.DataFrame,
        metadata: Metadata,
        constraints: list[Any],
        transformers: Mapping[str, Any],
        needed: Collection[str],
    ) -> tuple['Rewrites', pd.DataFrame, Specs]:
        """Also give the table and the columns to model. Those that are `needed` stay as they are."""
        rewrites, real, real_metadata = cls(), table, metadata
        for constraint in constraints:
            fitted = harnessed(constraint)
            if not set(needed) & set(_changed(real, rewritten := _transformed(fitted, table, metadata))):
                table, metadata = rewritten, fitted.get_updated_metadata(metadata)
                rewrites.chained.append(fitted)
            else:
                rewrites.judging.append(harnessed(constraint))
                rewrites.judging[-1].fit(real, real_metadata)
        [specs] = [dict(described.columns) for described in metadata.tables.values()]
        rewrites.hidden = _changed(real, table)
        for name, transformer in transformers.items():
            if name in needed or name not in table:
                raise InputError(
                    f'Column {name!r} is the target or part of a rule, so it takes only a tokenizer '
                    f'such as NumericalTokenizer, not {transformer.get_name()}.'
                )
            rewrites.transformers.append(fitted := deepcopy(transformer))
            table = fitted.fit_transform(table, name)
            del specs[name]
            for output, sdtype in fitted.get_output_sdtypes().items():
                specs[output] = {'sdtype': 'numerical' if sdtype in ('float', 'integer') else 'categorical'}
            rewrites.hidden.append(name)
        return rewrites, table, {name: specs[name] for name in table}

    def __bool__(self) -> bool:
        return bool(self.chained or self.judging or self.transformers)

    def undo(self, table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        """The valid rows of a sampled table, with their index, in the real table's columns."""
        for transformer in reversed(self.transformers):
            transformer.set_random_state(np.random.RandomState(rng.integers(2**31)), 'reverse_transform')
            table = transformer.reverse_transform(table)
        for constraint in reversed(self.chained):
            table = constraint.reverse_transform(table) if len(table) else table
            table = _valid(constraint, table)
        for constraint in self.judging:
            table = _valid(constraint, table)
        return table


def _valid(constraint: Any, table: pd.DataFrame) -> pd.DataFrame:
    return table[np.asarray(constraint.is_valid(table), bool)] if len(table) else table


def _transformed(constraint: Any, table: pd.DataFrame, metadata: Metadata) -> pd.DataFrame:
    constraint.fit(table, metadata)
    return constraint.transform(table)


def _changed(before: pd.DataFrame, after: pd.DataFrame) -> list[str]:
    return [
        name
        for name in before
        if after is not before and (name not in after or not before[name].equals(after[name]))
    ]
