"""Do the synthetic rows repeat rows that few people have? This needs no held-out row."""

import numpy as np
import pandas as pd
from scipy.stats import beta, binom

from sdv_prro.reports.overfitting import is_excessive
from sdv_prro.reports.privacy.chance import FALSE_ALARMS
from sdv_prro.reports.reader import row_hashes
from sdv_prro.reports.tables import Tables
from sdv_prro.table.people import FEWEST_PEOPLE, holders


def copy_details(tables: Tables) -> pd.DataFrame:
    """The share of synthetic rows that equal a distinctive real row, beside that of other real people."""
    positions, distinct = pd.factorize(row_hashes(tables.real))
    held = holders(positions, tables.real.index.to_numpy(), len(distinct))
    if tables.reader.spec.public >= set(tables.real):
        distinct, held = distinct[:0], held[:0]
    copies = np.isin(row_hashes(tables.synthetic), distinct[held < FEWEST_PEOPLE])
    # Left out in turn, each of these people finds their row among the distinctive rows of the others.
    matched, people = held[(held > 1) & (held <= FEWEST_PEOPLE)].sum(), max(held.sum(), 1)
    # People match in groups, so they are fewer pieces of evidence than their number.
    rate = beta.isf(FALSE_ALARMS**0.5, matched / 3 + 1, (people - matched) / 3 + 1)
    limit = binom.isf(FALSE_ALARMS**0.5, len(copies), rate)
    details = pd.DataFrame(
        {
            'Metric': ['Copies Of Distinctive Rows'],
            'Synthetic': copies.mean(),
            'Expected': matched / people,
            'Noise Limit': limit / len(copies),
        }
    )
    return details.assign(Flagged=is_excessive(details))
