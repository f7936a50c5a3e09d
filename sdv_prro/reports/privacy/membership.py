"""Can someone who holds a person's real rows tell from the synthetic rows that they were trained on?"""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from sdv_prro.reports.privacy.chance import deviations
from sdv_prro.reports.privacy.subjects import MOST_ROWS_EACH, Subjects
from sdv_prro.table.people import holders

NEIGHBOURS = 5
OUTLIER_SHARE = 0.2
# An attack that does no better than this is a weak hint, even where it is beyond noise.
MATERIAL_AUC = {'Everyone': 0.6, 'Outliers': 0.7}
# Keeps the logarithm of an exact match finite.
LEAST_DISTANCE = 0.01


def membership_details(subjects: Subjects) -> pd.DataFrame:
    """A row for each attack and group of people. The noise limits allow for the number of rows."""
    synthetic = subjects.nearest(subjects.synthetic, subjects.rows, NEIGHBOURS)[0]
    synthetic, real = (np.log(x + LEAST_DISTANCE) for x in (synthetic, _to_other_people(subjects)))
    attacks = {
        'Nearest Row': -synthetic[:, 0],
        'Calibrated Distance': real[:, 0] - synthetic[:, 0],
        'Local Density': real.mean(axis=1) - synthetic.mean(axis=1),
        'Rare Values': _rare_values(subjects),
    }
    isolation = subjects.by_person(real.mean(axis=1))
    groups = {
        'Everyone': isolation.notna(),
        'Outliers': isolation >= isolation.quantile(1 - OUTLIER_SHARE),
    }
    rows = []
    for attack, evidence in attacks.items():
        for group, chosen in groups.items():
            is_member, scores = subjects.is_member[chosen], subjects.by_person(evidence)[chosen]
            auc = limit = np.nan
            if pairs := is_member.sum() * (~is_member).sum():
                # The spread of the Mann-Whitney statistic.
                spread = ((len(scores) + 1) / (12 * pairs)) ** 0.5
                auc = roc_auc_score(is_member, scores)
                limit = min(0.5 + deviations(len(attacks) * len(groups)) * spread, 1.0)
            rows.append((attack, group, len(scores), auc, limit))
    details = pd.DataFrame(rows, columns=['Attack', 'Rows', 'People', 'AUC', 'Noise Limit'])
    return details.assign(
        Flagged=details['AUC'] > details['Noise Limit'].clip(details['Rows'].map(MATERIAL_AUC))
    )


def _rare_values(subjects: Subjects) -> np.ndarray:
    """For each row, the cells that the synthetic rows hold too, weighted by how few subjects share it."""
    people, evidence = pd.factorize(subjects.rows.index)[0], np.zeros(len(subjects.rows))
    for name, cells in subjects.rows.items():
        positions, values = pd.factorize(cells)
        evidence += (
            cells.isin(subjects.synthetic[name]).to_numpy()
            / holders(positions, people, len(values))[positions]
        )
    return evidence


def _to_other_people(subjects: Subjects) -> np.ndarray:
    """The distances to the nearest rows of other subjects, whether they are members or not."""
    distances, positions = subjects.nearest(subjects.rows, subjects.rows, NEIGHBOURS + MOST_ROWS_EACH)
    people = subjects.rows.index.to_numpy()
    return np.sort(np.where(people[positions] == people[:, None], np.inf, distances))[:, :NEIGHBOURS]
