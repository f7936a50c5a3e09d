"""A rule's arguments as plain JSON values."""

import datetime
import decimal
from collections.abc import Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.errors import RuleError
from sdv_prro.rules.predicates import Column


def to_json_value(value: Any) -> Any:
    """Lists, dicts with text keys, text, numbers, booleans and None. A date becomes ISO 8601."""
    if isinstance(value, Column):
        return {'column': str(value.name)}
    if isinstance(value, Mapping):
        return {str(key): to_json_value(item) for key, item in value.items()}
    if pd.api.types.is_list_like(value):
        items = [to_json_value(item) for item in value]
        return sorted(items, key=str) if isinstance(value, Set) else items
    if pd.isna(value):
        return None
    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, np.floating | decimal.Decimal):
        # Through text, since float(np.float32(0.1)) is 0.10000000149011612.
        return float(str(value))
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, str | int | float):
        raise RuleError(f'A rule can name text, numbers, booleans, dates and None, but not {value!r}.')
    return value
