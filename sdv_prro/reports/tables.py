"""The tables that a utility report compares, read once and checked against each other."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from sdv_prro.reports.overfitting import training_overlap
from sdv_prro.reports.reader import Reader, carried


@dataclass
class Tables:
    """Rows in the form of `Reader.read`. Holdout rows stand in for validation rows that were not given."""

    reader: Reader
    target: str | None
    real: pd.DataFrame
    synthetic: pd.DataFrame
    validation: pd.DataFrame | None
    holdout: pd.DataFrame | None
    # The share of the unseen rows that seem to be training rows, where it was too low to refuse.
    overlap: float

    @classmethod
    def read(
        cls,
        real_data: Any,
        synthetic_data: Any,
        metadata: Any,
        target: Hashable | None,
        validation_data: Any = None,
        holdout_data: Any = None,
        table_name: str | None = None,
    ) -> 'Tables':
        """Without a `target`, that of a `PRROMetadata` is used."""
        target = carried(metadata, 'target') if target is None else target
        name = None if target is None else str(target)
        reader = Reader.of(real_data, metadata, name, table_name)
        real, synthetic = reader.read(real_data, 'real'), reader.read(synthetic_data, 'synthetic')
        given = {'validation': validation_data, 'holdout': holdout_data}
        unseen = {role: reader.read(data, role) for role, data in given.items() if data is not None}
        overlap = max((training_overlap(real, rows, role) for role, rows in unseen.items()), default=0.0)
        holdout = unseen.get('holdout')
        return cls(reader, name, real, synthetic, unseen.get('validation', holdout), holdout, overlap)
