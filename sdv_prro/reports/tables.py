"""The tables that a utility report compares, read once and checked against each other."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.reports.overfitting import training_overlap
from sdv_prro.reports.reader import Reader, carried, is_category
from sdv_prro.rules.rule import Rule
from sdv_prro.table.values import Values


@dataclass
class Tables:
    """Rows in the form of `Reader.read`, each with the number of its person as its index.

    Holdout rows stand in for validation rows that were not given. A synthetic row is a person of its own.
    """

    reader: Reader
    target: str | None
    real: pd.DataFrame
    synthetic: pd.DataFrame
    # The synthetic rows as they were given, with their made-up columns.
    given: pd.DataFrame
    validation: pd.DataFrame | None
    holdout: pd.DataFrame | None
    # The holdout rows of people who have no training row, if there are any.
    strangers: pd.DataFrame | None
    # The share of the unseen rows that seem to be training rows, where it was too low to refuse.
    overlap: float
    # The share of the unseen rows whose person has training rows too.
    shared: float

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
        public_columns: Iterable[Hashable] | str = (),
        rules: Iterable[Rule] = (),
    ) -> 'Tables':
        """Without a `target`, that of a `PRROMetadata` is used."""
        target = carried(metadata, 'target') if target is None else target
        name = None if target is None else str(target)
        reader = Reader.of(real_data, metadata, name, table_name, public_columns, rules)
        real, synthetic = reader.read(real_data, 'real'), reader.read(synthetic_data, 'synthetic')
        real.index, synthetic.index = pd.Index(reader.people.of_row), -1 - synthetic.index
        offered = {'validation': validation_data, 'holdout': holdout_data}
        frames = {role: reader.frame(data, role) for role, data in offered.items() if data is not None}
        unseen = {role: reader.read(frame, role) for role, frame in frames.items()}
        overlap = max((training_overlap(real, rows, role) for role, rows in unseen.items()), default=0.0)

        is_known = {}
        for role, rows in unseen.items():
            people, is_known[role] = _people_beside(reader, real, rows, frames[role])
            rows.index = pd.Index(reader.people.count + people)
        holdout = unseen.get('holdout')
        return cls(
            reader,
            name,
            real,
            synthetic,
            reader.frame(synthetic_data, 'synthetic'),
            unseen.get('validation', holdout),
            holdout,
            None if holdout is None or is_known['holdout'].all() else holdout[~is_known['holdout']],
            overlap,
            max((float(known.mean()) for known in is_known.values()), default=0.0),
        )


def _people_beside(
    reader: Reader, real: pd.DataFrame, rows: pd.DataFrame, frame: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """The person of each of some other real `rows`, given as `frame`, and whether they have training rows."""
    both = pd.concat([real, rows], ignore_index=True)
    entries = {name: {'sdtype': 'categorical' if is_category(x) else 'numerical'} for name, x in both.items()}
    values = Values.from_frame(both, entries)
    values.dates = reader.values.dates
    made_up = [name for name in reader.columns if name in frame and name not in real]
    identifiers = pd.concat([x[made_up].astype(object) for x in (reader.real, frame)], ignore_index=True)
    trained, people = np.split(reader.spec.people(identifiers, values).of_row, [len(real)])
    # Where nobody has two training rows, an identifier that both tables hold is a row counter.
    return people, np.isin(people, trained) & reader.people.repeat
