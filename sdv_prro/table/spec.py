"""What each column of a table is, whether its target has classes, and whom its rows are about.

The synthesizer, the reports, the transformers and the Dask path all take the answers from here.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.errors import InputError, nearest
from sdv_prro.table.people import FEWEST_PEOPLE, People, find_people
from sdv_prro.table.personal import personal_sdtype
from sdv_prro.table.values import Values, is_quantity

# One column's entry in SDV's metadata.
Entry = Mapping[str, Any]

CATEGORY_SDTYPES = ('categorical', 'ordinal', 'boolean')
TARGET_SDTYPES = (*CATEGORY_SDTYPES, 'numerical')
MODELLED_SDTYPES = (*TARGET_SDTYPES, 'datetime')
MAX_CLASSES = 100
# With fewer different values, ordinary categories are often mostly unique too.
FEWEST_IDENTIFIERS = 20
# A column whose common values, such as stock phrases, fill this share of its cells is learned.
COMMON_SHARE = 0.1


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
    # Whether its rare values are withheld.
    is_protected: bool = True
    # The sdtype of the personal data that it was found to hold, although the metadata does not say so.
    personal: str | None = None

    @property
    def sdtype(self) -> str:
        """What a made-up column is made up as."""
        return self.personal or self.entry['sdtype']


@dataclass(frozen=True)
class TableSpec:
    """The columns in the table's order. A target with classes is a category, however it is stored."""

    columns: dict[str, ColumnSpec]
    keys: list[str]
    target: str | None
    # The column that the metadata says each row is about: its `sequence_key`.
    entity: str | None
    public: frozenset[str]

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        described: Mapping[str, Any],
        target: str | None = None,
        *,
        names_classes: bool = False,
        public: Collection[str] = (),
        unprotected: Collection[str] = (),
        ruled: Collection[str] = (),
        generated: Collection[str] = (),
    ) -> 'TableSpec':
        """Read a table, whose column names are text, beside its entry in SDV's metadata.

        Args:
            table: The real rows.
            described: The table's `columns` and keys.
            target: The column that models predict.
            names_classes: Whether the user named classes of the target, which makes a few numbers classes.
            public: Columns that hold no secret. They are learned as they are, whatever their sdtype.
            unprotected: Columns that are taken as the metadata describes them, with nothing withheld.
            ruled: Columns that a rule reads, and that must therefore be learned.
            generated: Columns that are made up whatever they hold.
        """
        keys, columns = key_names(described), {}
        for name, cells in table.items():
            entry, is_protected = described['columns'][name], name not in public and name not in unprotected
            if name in generated or name in keys or not (is_learned(entry) or name in public):
                columns[name] = ColumnSpec(entry, Kind.MADE_UP)
            elif name == target and has_classes(entry['sdtype'], cells.nunique(), names_classes):
                columns[name] = ColumnSpec(entry, Kind.CATEGORY, is_protected=False)
            elif is_protected:
                columns[name] = protected_column(cells, entry, name == target or name in ruled)
            else:
                columns[name] = ColumnSpec(entry, _learned_kind(cells, entry), is_protected=False)
        entity = described.get('sequence_key')
        return cls(columns, keys, target, None if entity in public else entity, frozenset(public))

    def people(self, table: pd.DataFrame, learned: Values | None = None) -> People:
        """Which of these rows are one person's. Pass their `learned` columns if they are read already."""
        if self.entity in table:
            return People.by(table[self.entity], (str(self.entity),))
        if not self.learned:
            return People(np.arange(len(table)))
        identifiers = {
            name: x.sdtype for name, x in self.columns.items() if x.kind is Kind.MADE_UP and name in table
        }
        return find_people(table, learned or Values.from_frame(table, self.learned), identifiers, self.public)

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


def _learned_kind(cells: pd.Series, entry: Entry) -> Kind:
    if entry['sdtype'] == 'datetime':
        return Kind.DATE
    # Such as a latitude that is declared public.
    has_fractions = entry['sdtype'] not in MODELLED_SDTYPES and cells.dtype.kind == 'f' and (cells % 1).any()
    return Kind.NUMBER if has_fractions or is_quantity(cells, entry['sdtype']) else Kind.CATEGORY


def protected_column(cells: pd.Series, entry: Entry, is_needed: bool = False) -> ColumnSpec:
    """Personal data and identifiers are made up, unless the column is needed or is mostly one filler."""
    kind = _learned_kind(cells, entry)
    personal = None if kind is Kind.DATE or entry.get('pii') is False else personal_sdtype(cells)
    if personal:
        is_mostly_filler = kind is Kind.CATEGORY and _is_mostly_filler(cells)
        return ColumnSpec(entry, kind if is_needed or is_mostly_filler else Kind.MADE_UP, personal=personal)
    return ColumnSpec(
        entry, Kind.MADE_UP if kind is Kind.CATEGORY and not is_needed and is_identifier(cells) else kind
    )


def _is_mostly_filler(cells: pd.Series) -> bool:
    shares = cells.value_counts(normalize=True)
    return bool(shares.iloc[0] > 0.5 and shares.iloc[0] > 3 * shares.iloc[1:].max())


def is_learned(entry: Entry) -> bool:
    """Whether the metadata asks for the real values of a column that is not a key."""
    says_no_secret = entry['sdtype'] not in ('id', 'unknown') and entry.get('pii') is False
    return not entry.get('pii') and (entry['sdtype'] in MODELLED_SDTYPES or says_no_secret)


def is_identifier(cells: pd.Series) -> bool:
    """Whether a column has many different values, and hardly any that are common enough to be categories."""
    counts = cells.value_counts().loc[lambda counts: counts > 0]
    distinct, present = len(counts), counts.sum()
    if pd.api.types.infer_dtype(cells, skipna=True) == 'boolean':
        return False
    is_varied = distinct > present / 2 and (distinct >= FEWEST_IDENTIFIERS or distinct == present)
    return bool(is_varied and counts[counts >= FEWEST_PEOPLE].sum() < COMMON_SHARE * present)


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
