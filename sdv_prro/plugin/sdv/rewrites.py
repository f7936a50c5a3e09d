"""Fit the user's own code: programmable constraints, and RDT transformers with steps that are not ours."""

from collections.abc import Collection, Mapping
from copy import deepcopy
from typing import Any

import pandas as pd
from sdv.cag.programmable_constraint import ProgrammableConstraint, ProgrammableConstraintHarness
from sdv.metadata import Metadata

from sdv_prro.errors import InputError
from sdv_prro.model.rewrites import Rewrites
from sdv_prro.plugin.rdt.tokenizers import ColumnTokenizer
from sdv_prro.plugin.sdv.validation import without_real_values


def harnessed(constraint: Any) -> Any:
    """A copy with the methods of SDV's `BaseConstraint`."""
    copy = deepcopy(constraint)
    return ProgrammableConstraintHarness(copy) if isinstance(copy, ProgrammableConstraint) else copy


def fitted_constraint(constraint: Any, table: pd.DataFrame, metadata: Metadata) -> Any:
    """A fitted copy. It keeps its metadata and is saved, so it is given none that holds real values."""
    fitted = harnessed(constraint)
    fitted.fit(table, Metadata.load_from_dict(without_real_values(metadata)))
    return fitted


def fit_rewrites(
    real: pd.DataFrame,
    real_metadata: Metadata,
    constraints: list[Any],
    transformers: Mapping[str, Any],
    needed: Collection[str],
) -> tuple[Rewrites, pd.DataFrame, dict[str, Any]]:
    """Also give the table to model, and its entry in the metadata. `needed` columns stay as they are."""
    rewrites, table, metadata = Rewrites(), real, real_metadata
    for constraint in constraints:
        fitted = fitted_constraint(constraint, table, metadata)
        if set(needed) & set(_changed(real, rewritten := fitted.transform(table))):
            rewrites.judging.append(fitted_constraint(constraint, real, real_metadata))
        else:
            table, metadata = rewritten, fitted.get_updated_metadata(fitted.metadata)
            rewrites.chained.append(fitted)
    rewrites.hidden = _changed(real, table)
    [described] = Metadata.to_dict(metadata)['tables'].values()
    for name, transformer in transformers.items():
        if name in needed or name not in table:
            raise InputError(
                f'Column {name!r} is the target or part of a rule, so it takes only a tokenizer '
                f'such as NumericalTokenizer, with no code of your own, and not {transformer.get_name()}.'
            )
        rewrites.transformers.append(fitted := deepcopy(transformer))
        rewrites.hidden.append(name)
        table = fitted.fit_transform(table, name)
        for output, sdtype in fitted.get_output_sdtypes().items():
            as_number = 'ordinal' if isinstance(fitted, ColumnTokenizer) else 'numerical'
            is_number = sdtype in ('float', 'integer')
            described['columns'][output] = {'sdtype': as_number if is_number else 'categorical'}
    return rewrites, table, described


def _changed(before: pd.DataFrame, after: pd.DataFrame) -> list[str]:
    if after is before:
        return []
    return [name for name in before if name not in after or not before[name].equals(after[name])]
