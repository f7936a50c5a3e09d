"""Bring tables into one plain form, so that no figure depends on dtypes or on the order of rows."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.errors import InputError, nearest
from sdv_prro.rules.rule import Rule
from sdv_prro.table.detection import sdtype_by_dtype
from sdv_prro.table.people import People
from sdv_prro.table.secrets import secret_labels
from sdv_prro.table.spec import Kind, TableSpec
from sdv_prro.table.values import Values, codes, label_text

_TRUTH_SPELLINGS = {'True': '1', 'False': '0', '1': 'True', '0': 'False'}


@dataclass
class Reader:
    """The columns of the real table. Reports measure those that are not keys, PII or identifiers."""

    table_name: str | None
    # The metadata of every column.
    columns: dict[str, dict[str, Any]]
    spec: TableSpec
    # For each column of two truth values, how the other spelling maps to the real table's.
    respellings: dict[str, dict[str, str]]
    # The real rows as they were given.
    real: pd.DataFrame
    rules: list[Rule]

    @classmethod
    def of(
        cls,
        real_data: Any,
        metadata: Any,
        target: str | None,
        table_name: str | None = None,
        public_columns: Iterable[Hashable] | str = (),
        rules: Iterable[Rule] = (),
    ) -> 'Reader':
        """Take a `Metadata`, its dict, or None to go by the dtypes."""
        table_name, table = _table_metadata(metadata, table_name)
        real = _frame(real_data, 'real', table_name)
        described = (
            table['columns'] if table else {name: {'sdtype': sdtype_by_dtype(real[name])} for name in real}
        )
        columns = {str(name): dict(column) for name, column in described.items()}
        _require(real, columns, 'real')
        if undescribed := [name for name in real if name not in columns]:
            raise InputError(f'The metadata lacks these columns of the real data: {_listed(undescribed)}.')
        if target is not None and target not in columns:
            raise InputError(f'The table has no target column {target!r}.{nearest(target, columns)}')
        public = [*(carried(metadata, 'public') or ()), *column_names(public_columns)]
        for name in public:
            if name not in columns:
                raise InputError(f'The public column {name!r} is not a column.{nearest(name, columns)}')

        rules = list(rules)
        ruled = {name for rule in rules for name in rule.columns}
        spec = TableSpec.of(
            real[list(columns)], {**table, 'columns': columns}, target, public=public, ruled=ruled
        )
        if target is not None and target not in spec.learned:
            raise InputError(f'The target {target!r} is a key or PII in the metadata. Change its sdtype.')
        respellings = {
            name: _respellings(real[name]) for name in columns if spec.columns[name].kind is Kind.CATEGORY
        }
        return cls(table_name, columns, spec, respellings, real, rules)

    @cached_property
    def values(self) -> Values:
        """The measured columns of the real rows."""
        return Values.from_frame(self.real, self.spec.learned)

    @cached_property
    def people(self) -> People:
        """Whom each real row is about."""
        return self.spec.people(self.real, self.values)

    @cached_property
    def secrets(self) -> dict[str, set[str]]:
        """For each protected column of categories, those that must not be shown, as `read` writes them."""
        secrets = {}
        for name, labels in self.values.categories.items():
            if (column := self.spec.columns[name]).is_protected:
                raw, is_personal = self.values.raw[name], column.personal is not None
                is_secret = secret_labels(raw, labels, self.people.of_row, is_personal)
                secrets[name] = {self.label(name, label) for label in labels[is_secret]}
        return secrets

    @property
    def measured(self) -> list[str]:
        """The columns that are not made up."""
        return list(self.spec.learned)

    def frame(self, data: Any, role: str, names: Iterable[str] = ()) -> pd.DataFrame:
        """The table as it was given, with text for column names. It must have the named columns."""
        frame = _frame(data, role, self.table_name)
        _require(frame, names, role)
        return frame

    def read(self, data: Any, role: str) -> pd.DataFrame:
        """The measured columns: numbers and dates as floats, categories as text or None."""
        if not self.measured:
            raise InputError('The table has nothing to measure: every column is a key, PII or an identifier.')
        values = Values.from_frame(self.frame(data, role, self.measured)[self.measured], self.spec.learned)
        plain = {}
        for name, raw in values.raw.items():
            if name in values.categories:
                labels = [self.label(name, label) for label in values.categories[name]]
                plain[name] = np.array([*labels, None], dtype=object)[codes(raw)]
            else:
                # Adding zero turns -0.0 into 0.0, which hashes differently.
                plain[name] = np.where(np.isfinite(raw), raw + 0.0, np.nan)
        return pd.DataFrame(plain)

    def label(self, name: str, value: Any) -> str:
        """A category as `read` writes it."""
        text = label_text(value)
        return self.respellings.get(name, {}).get(text, text)

    def is_date(self, name: str) -> bool:
        """Whether a column's floats are microseconds since 1970."""
        return self.spec.columns[name].kind is Kind.DATE


def is_category(cells: pd.Series) -> bool:
    """Whether a column from `Reader.read` holds categories."""
    return cells.dtype == object


def row_hashes(rows: pd.DataFrame) -> np.ndarray:
    """Equal for equal rows. Sorting by them gives a shuffled order that the input order cannot change."""
    return pd.util.hash_pandas_object(rows, index=False).to_numpy()


def column_names(names: Iterable[Hashable] | str) -> list[str]:
    """One name or several, as text."""
    return [names] if isinstance(names, str) else list(map(str, names))


def carried(metadata: Any, name: str) -> Any:
    """The target, the public columns or the constraints that a `PRROMetadata`, or its dict, holds."""
    return metadata.get(name) if isinstance(metadata, Mapping) else getattr(metadata, name, None)


def _table_metadata(metadata: Any, table_name: str | None) -> tuple[str | None, Mapping[str, Any]]:
    if metadata is None:
        return table_name, {}
    described = metadata.to_dict() if hasattr(metadata, 'to_dict') else metadata
    if not isinstance(described, Mapping) or not {'tables', 'columns'} & set(described):
        raise InputError(f'metadata must be an SDV Metadata or its dict, not a {type(metadata).__name__}.')
    if 'tables' not in described:
        return table_name, described
    table_name = _pick(described['tables'], table_name, 'metadata')
    return table_name, described['tables'][table_name]


def _pick(tables: Mapping[str, Any], table_name: str | None, owner: str) -> str:
    if table_name is not None and table_name in tables:
        return table_name
    if len(tables) != 1:
        raise InputError(f'A report covers one table, but the {owner} has {_listed(tables) or "none"}.')
    return next(iter(tables))


def _frame(data: Any, role: str, table_name: str | None) -> pd.DataFrame:
    if isinstance(data, Mapping):
        data = data[_pick(data, table_name, f'{role} data')]
    if not isinstance(data, pd.DataFrame):
        raise InputError(
            f'The {role} data must be a DataFrame or a dict of one, not a {type(data).__name__}.'
        )
    if data.empty:
        raise InputError(f'The {role} data is empty.')
    frame = data.rename(columns=str)
    if frame.columns.has_duplicates:
        raise InputError(f'The {role} data repeats {_listed(frame.columns[frame.columns.duplicated()])}.')
    return frame


def _require(frame: pd.DataFrame, names: Any, role: str) -> None:
    if missing := [name for name in names if name not in frame]:
        raise InputError(f'The {role} data lacks these columns: {_listed(missing)}.')


def _respellings(cells: pd.Series) -> dict[str, str]:
    labels = set(map(label_text, cells.dropna().unique()))
    if not labels <= set(_TRUTH_SPELLINGS):
        return {}
    return {other: own for other, own in _TRUTH_SPELLINGS.items() if other not in labels and own in labels}


def _listed(names: Any) -> str:
    return ', '.join(map(repr, names))
