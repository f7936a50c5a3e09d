"""Do a few known columns reveal another one more for training people than for held-out people?"""

from collections.abc import Collection

import numpy as np
import pandas as pd

from sdv_prro.reports.privacy.chance import deviations
from sdv_prro.reports.privacy.subjects import Subjects

KNOWN_COLUMNS = 4
# A number is guessed right if at most this share of the people lie between the guess and the truth.
CLOSE_RANKS = 0.05
MATERIAL_DIFFERENCE = 0.1
_HEADINGS = ['Column', 'Known Columns', 'Training People', 'Held-Out People', 'Difference', 'Noise Limit']


def inference_details(subjects: Subjects, public: Collection[str]) -> pd.DataFrame:
    """A row for each column but public ones: how often the nearest synthetic row is right about it.

    The attacker knows the columns with the most different values. To guess those, they know the next ones.
    """
    names, is_member, rows = list(subjects.rows), subjects.is_member, []
    size = min(KNOWN_COLUMNS, (len(names) + 1) // 2)
    for known, guessed in ((names[:size], names[size:]), (names[size : 2 * size], names[:size])):
        if not known:
            continue
        guesses = subjects.synthetic.iloc[subjects.nearest(subjects.synthetic, known, 1)[1][:, 0]]
        for name in (name for name in guessed if name not in public):
            errors = np.abs(guesses[name].to_numpy() - subjects.rows[name].to_numpy())
            right = subjects.by_person(errors <= CLOSE_RANKS)
            inside, outside = right[is_member], right[~is_member]
            # The last term allows for a count of few people being whole, and so far from normal.
            spread = right.std() * (1 / len(inside) + 1 / len(outside)) ** 0.5
            limit = deviations(len(names)) * spread + 1 / min(len(inside), len(outside))
            difference = inside.mean() - outside.mean()
            rows.append((name, ', '.join(known), inside.mean(), outside.mean(), difference, limit))
    details = pd.DataFrame(rows, columns=_HEADINGS)
    return details.assign(Flagged=details['Difference'] > details['Noise Limit'].clip(MATERIAL_DIFFERENCE))
