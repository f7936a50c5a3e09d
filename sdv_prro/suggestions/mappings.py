"""Find functional dependencies: one to one (a code and its name) or many to one (city and country)."""

import numpy as np
import pandas as pd

from sdv_prro.suggestions.evidence import LEAST_EVIDENCE, Candidate, evidence, nearly_none
from sdv_prro.table.values import Values

# With fewer values, if-then rules say the same and are easier to review.
FEWEST_FOR_HIERARCHY = 9
# Numbers with more distinct values are continuous: a mapping would allow only their real values.
MOST_NUMBERS = 50


def find_mappings(values: Values, rate: float) -> list[Candidate]:
    """`OneToOne` groups, each led by a category if it has one, then `FixedCombinations` pairs."""
    distinct = {name: pd.Series(cells).nunique() for name, cells in values.raw.items()}
    names = [name for name in values.raw if 2 <= distinct[name] <= len(values) / 2]
    names.sort(key=lambda name: name not in values.categories)
    decides = _dependencies(values, names, rate)

    found, grouped, followers = [], set[str](), set[str]()
    for leader in names:
        if leader in grouped or (leader not in values.categories and distinct[leader] > MOST_NUMBERS):
            continue
        group = [x for x in names if (leader, x) in decides and (x, leader) in decides and x not in grouped]
        if group:
            grouped.update([leader, *group])
            followers.update(group)
            strength = min(min(decides[leader, name], decides[name, leader]) for name in group)
            found.append(Candidate('OneToOne', {'column_names': [leader, *group]}, strength))

    leaders = [name for name in names if name in values.categories and name not in followers]
    for (fine, coarse), strength in decides.items():
        is_hierarchy = fine in leaders and coarse in leaders and distinct[fine] >= FEWEST_FOR_HIERARCHY
        if is_hierarchy and not any((fine, x) in decides and (x, coarse) in decides for x in leaders):
            found.append(Candidate('FixedCombinations', {'column_names': [fine, coarse]}, strength))
    return found


def _dependencies(values: Values, names: list[str], rate: float) -> dict[tuple[str, str], float]:
    """The evidence for each pair in which rows that agree on the first column agree on the second."""
    if len(names) < 2:
        return {}
    codes = np.column_stack([pd.factorize(values.raw[name])[0].astype(np.int32) for name in names])
    shares = [np.bincount(column[column >= 0]) / (column >= 0).sum() for column in codes.T]
    usual_chance = np.array([1 - (share**2).sum() for share in shares])
    # Whatever the row before holds, the next differs from it with at least this probability.
    least_chance = np.array([1 - share.max() for share in shares])

    decides = {}
    for position, name in enumerate(names):
        rows = codes[np.argsort(codes[:, position], kind='stable')]
        key, present = rows[:, [position]], rows >= 0
        compared = (key[1:] == key[:-1]) & (key[1:] >= 0) & present[1:] & present[:-1]
        pairs, differing = compared.sum(axis=0), (compared & (rows[1:] != rows[:-1])).sum(axis=0)
        strengths = evidence(pairs, differing, least_chance, len(names) ** 2)
        # One odd row differs from both of its neighbours.
        holds = nearly_none(np.ceil(differing / 2), pairs * usual_chance / 2, rate)
        for other in np.flatnonzero(holds & (strengths >= LEAST_EVIDENCE)):
            if other != position:
                decides[name, names[other]] = float(strengths[other])
    return decides
