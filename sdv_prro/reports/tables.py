"""The tables that a utility report compares, read once and checked against each other."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from sdv_prro.reports.overfitting import training_overlap
from sdv_prro.reports.schema import Schema, carried


@dataclass
class Tables:
    """Rows in the form of `Schema.read`. Holdout rows stand in for validation rows that were not given."""

    schema: Schema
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
        schema = Schema.of(real_data, metadata, name, table_name)
        real, synthetic = schema.read(real_data, 'real'), schema.read(synthetic_data, 'synthetic')
        given = {'validation': validation_data, 'holdout': holdout_data}
        unseen = {role: schema.read(data, role) for role, data in given.items() if data is not None}
        overlap = max((training_overlap(real, rows, role) for role, rows in unseen.items()), default=0.0)
        holdout = unseen.get('holdout')
        return cls(schema, name, real, synthetic, unseen.get('validation', holdout), holdout, overlap)
