"""What each column of a table is, and whether its target has classes.

The synthesizer, the reports, the transformers and the Dask path all take the answers from here.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.errors import InputError, nearest
from sdv_prro.table.values import is_quantity

# One column's entry in SDV's metadata.
Entry = Mapping[str, Any]

CATEGORY_SDTYPES = ('categorical', 'ordinal', 'boolean')
TARGET_SDTYPES = (*CATEGORY_SDTYPES, 'numerical')
MODELLED_SDTYPES = (*TARGET_SDTYPES, 'datetime')
MAX_CLASSES = 100
# With fewer different values, ordinary categories are often mostly unique too.
FEWEST_IDENTIFIERS = 20


class Kind(StrEnum):
    """How a column is treated. The value of a learned kind is the sdtype that its cells are read as."""

    CATEGORY = 'categorical'
    NUMBER = 'numerical'
    DATE = 'datetime'
    # Keys, other identifiers and personal data: never learned, measured or shown.
    MADE_UP = 'made up'


@dataclass(frozen=True)
class ColumnSpec:
    """A column's entry in the metadata, and what follows from that and from its cells."""

    entry: Entry
    kind: Kind


@dataclass(frozen=True)
class TableSpec:
    """The columns in the table's order. A target with classes is a category, however it is stored."""

    columns: dict[str, ColumnSpec]
    keys: list[str]
    target: str | None

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        described: Mapping[str, Any],
        target: str | None = None,
        names_classes: bool = False,
        public: Collection[str] = (),
        generated: Collection[str] = (),
    ) -> 'TableSpec':
        """Read a table, whose column names are text, beside its entry in SDV's metadata.

        Args:
            table: The real rows.
            described: The table's `columns` and keys.
            target: The column that models predict.
            names_classes: Whether the user named classes of the target, which makes a few numbers classes.
            public: Columns that are learned even if their values look like identifiers.
            generated: Columns that are made up whatever they hold.
        """
        keys, columns = key_names(described), {}
        for name, cells in table.items():
            entry = described['columns'][name]
            if name in generated or not is_learned(entry, name in keys):
                kind = Kind.MADE_UP
            elif name == target and has_classes(entry['sdtype'], cells.nunique(), names_classes):
                kind = Kind.CATEGORY
            elif is_quantity(cells, entry['sdtype']):
                kind = Kind.DATE if entry['sdtype'] == 'datetime' else Kind.NUMBER
            else:
                kind = Kind.MADE_UP if name not in public and is_identifier(cells) else Kind.CATEGORY
            columns[name] = ColumnSpec(entry, kind)
        return cls(columns, keys, target)

    @property
    def learned(self) -> dict[str, Entry]:
        """How `Values.from_frame` reads each column that is not made up."""
        return {
            name: {'sdtype': column.kind.value, 'datetime_format': column.entry.get('datetime_format')}
            for name, column in self.columns.items()
            if column.kind is not Kind.MADE_UP
        }

    @property
    def has_classes(self) -> bool:
        """Whether there is a target, and it is not a quantity."""
        return self.target is not None and self.columns[self.target].kind is Kind.CATEGORY


def key_names(described: Mapping[str, Any]) -> list[str]:
    """The columns of a table's primary and alternate keys."""
    return sorted(
        np.hstack([described.get('primary_key') or [], *described.get('alternate_keys', [])]).tolist()
    )


def is_learned(entry: Entry, is_key: bool) -> bool:
    """Whether the metadata asks for a column's real values."""
    is_public = entry['sdtype'] not in ('id', 'unknown') and entry.get('pii') is False
    return not is_key and not entry.get('pii') and (entry['sdtype'] in MODELLED_SDTYPES or is_public)


def is_identifier(cells: pd.Series) -> bool:
    """Whether a column has too many different values for them to be categories."""
    distinct, present = cells.nunique(), cells.count()
    if pd.api.types.infer_dtype(cells, skipna=True) == 'boolean':
        return False
    return bool(distinct > present / 2 and (distinct >= FEWEST_IDENTIFIERS or distinct == present))


def dtype_order(cells: pd.Series) -> list[Any] | None:
    """The categories of an ordered `category` dtype."""
    return list(cells.cat.categories) if getattr(cells.dtype, 'ordered', False) else None


def has_classes(sdtype: str, distinct: int, names_classes: bool = False) -> bool:
    """Whether a target with this many different values is predicted as classes, and not as a quantity."""
    return sdtype not in ('numerical', 'datetime') or distinct <= (MAX_CLASSES if names_classes else 2)


def check_target_column(target: Any, columns: Mapping[str, Entry]) -> None:
    """Raise unless `target` names a column that a synthesizer can take as its target."""
    if str(target) not in columns:
        raise InputError(f'The target {target!r} is not a column.{nearest(target, columns)}')
    if (sdtype := columns[str(target)].get('sdtype')) not in TARGET_SDTYPES:
        raise InputError(
            f'The target {str(target)!r} has the sdtype {sdtype!r}. '
            f'It must be one of {", ".join(TARGET_SDTYPES)}.'
        )


def check_class(label: Any, classes: Collection[Any], target: Any) -> None:
    """Raise unless `label` is one of the target's classes, or None for the default."""
    if label is not None and label not in classes:
        raise InputError(f'The target {target!r} has no class {label!r}.{nearest(label, classes)}')
