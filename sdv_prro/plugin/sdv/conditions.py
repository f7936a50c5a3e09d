"""SDV's conditions as a request for rows."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from sdv.sampling import Condition, DataFrameCondition

from sdv_prro.errors import InputError
from sdv_prro.sampling.requests import Request
from sdv_prro.table.values import with_text_names


def request_of(conditions: Iterable[Any], table_name: str) -> Request:
    """The rows of each condition in turn."""
    parts: list[dict[Any, Any]] = []
    counts: list[int] = []
    for condition in conditions if isinstance(conditions, list | tuple) else [None]:
        if not isinstance(condition, Condition | DataFrameCondition):
            raise InputError('conditions must be a list of Condition or DataFrameCondition objects.')
        if condition.table_name not in (None, table_name):
            raise InputError(f'A condition is for the table {condition.table_name!r}, not {table_name!r}.')
        if isinstance(condition, DataFrameCondition):
            rows = with_text_names(condition.get_dataframe()).astype(object).to_dict('records')
            parts += rows
            counts += [1] * len(rows)
        else:
            parts.append({str(name): value for name, value in condition.get_column_values().items()})
            counts.append(condition.get_num_rows())
    names = list(dict.fromkeys(name for part in parts for name in part))
    index = pd.RangeIndex(len(parts))
    cells = pd.DataFrame({name: [part.get(name) for part in parts] for name in names}, index, dtype=object)
    given = pd.DataFrame({name: [name in part for part in parts] for name in names}, index)
    return Request(*(with_text_names(frame.loc[index.repeat(counts)]) for frame in (cells, given)))
