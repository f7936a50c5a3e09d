"""Run every privacy check that the given rows allow."""

from dataclasses import dataclass

import pandas as pd

from sdv_prro.reports.overfitting import overfitting_details
from sdv_prro.reports.privacy.copies import copy_details
from sdv_prro.reports.privacy.disclosure import disclosure_details
from sdv_prro.reports.privacy.inference import inference_details
from sdv_prro.reports.privacy.membership import membership_details
from sdv_prro.reports.privacy.subjects import Subjects
from sdv_prro.reports.tables import Tables
from sdv_prro.table.people import FEWEST_PEOPLE

DISCLOSURE, COPIES, OVERFITTING = 'Disclosure', 'Copies', 'Overfitting'
MEMBERSHIP, INFERENCE = 'Membership', 'Attribute Inference'


@dataclass
class Audit:
    """The table of each check by its name. Each has a column 'Flagged'."""

    details: dict[str, pd.DataFrame]

    @classmethod
    def of(cls, tables: Tables) -> 'Audit':
        """The attacks need held-out people who have no training row."""
        details = {DISCLOSURE: disclosure_details(tables), COPIES: copy_details(tables)}
        real, strangers = tables.real, tables.strangers
        if tables.holdout is not None:
            unseen = tables.holdout if strangers is None else strangers
            details[OVERFITTING] = overfitting_details(real, tables.synthetic, unseen)
        if strangers is not None and min(real.index.nunique(), strangers.index.nunique()) >= FEWEST_PEOPLE:
            subjects = Subjects.of(real, strangers, tables.synthetic)
            details[MEMBERSHIP] = membership_details(subjects)
            if len(inference := inference_details(subjects, tables.reader.spec.public)):
                details[INFERENCE] = inference
        return cls(details)

    @property
    def failed(self) -> list[str]:
        """The checks that flag something."""
        return [name for name, table in self.details.items() if table['Flagged'].any()]

    @property
    def passes(self) -> bool:
        """Whether nothing is flagged."""
        return not self.failed

    @property
    def leaking_columns(self) -> list[str]:
        """The columns whose real values are released."""
        return self.details[DISCLOSURE].query('Flagged')['Column'].tolist()
