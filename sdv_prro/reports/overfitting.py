"""Does the synthetic data lie closer to the training rows than to real rows that were held out?"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.stats import binom, hypergeom

from sdv_prro.errors import InputError
from sdv_prro.reports.reader import Reader, is_category, row_hashes

# Synthetic rows whose nearest real rows are searched: as many as the budget of cell comparisons allows.
MIN_PROBES, MAX_PROBES, COMPARISONS = 500, 2000, 1e9
BLOCK_CELLS = 2_000_000
# Real rows are refused if, beyond the table's own duplicates, this share of them is training rows.
MAX_OVERLAP = 0.2
# With many rows, an excess too small to matter can still be beyond noise.
MATERIAL_ODDS, MATERIAL_SHARE = 1.5, 0.01
EXACT_COPIES, CLOSER = 'Exact Copies', 'Closer To Training'


def overfitting_details(real: pd.DataFrame, synthetic: pd.DataFrame, holdout: pd.DataFrame) -> pd.DataFrame:
    """Each share beside what fresh real rows would give. A score falls from 1 as the share exceeds that.

    The index of the real rows holds their people, since one person's rows are one piece of evidence.
    """
    known = row_hashes(real)
    copies, matches = (np.isin(row_hashes(rows), known).mean() for rows in (synthetic, holdout))
    closer, probes = _closer_share(real, synthetic, holdout)
    trained, unseen = (rows.index.value_counts().to_numpy(float) for rows in (real, holdout))
    # Kish's effective number of held-out people, which is lower where some people have many more rows.
    everyone = np.append(trained, unseen)
    held_out = unseen.sum() * everyone.sum() / (everyone**2).sum()
    expected = [matches, max(trained.sum() / everyone.sum(), len(trained) / len(everyone))]
    details = pd.DataFrame(
        {'Metric': [EXACT_COPIES, CLOSER], 'Synthetic': [copies, closer], 'Expected': expected}
    )
    # The effective sample size: both the synthetic rows and the held-out people are random samples.
    rows = np.round(1 / (1 / np.array([len(synthetic), probes]) + 1 / held_out)).clip(1)
    details['Noise Limit'] = binom.ppf(0.999, rows, details['Expected'].clip(min(1 / held_out, 1))) / rows
    excess = (details['Synthetic'] - details['Expected']) / (1 - details['Expected'])
    details['Score'] = 1 - excess.fillna(0).clip(0, 1)
    return details.assign(Flagged=is_excessive(details))


def is_excessive(shares: pd.DataFrame) -> pd.Series:
    """Which 'Synthetic' shares are above their 'Noise Limit', and far enough above 'Expected' to matter."""
    found, expected = shares['Synthetic'], shares['Expected']
    has_high_odds = found * (1 - expected) > MATERIAL_ODDS * expected * (1 - found)
    return (found > shares['Noise Limit']) & has_high_odds & (found - expected > MATERIAL_SHARE)


def closer_to_train(train: Any, synthetic: Any, holdout: Any, metadata: Any = None) -> float:
    """The share of synthetic rows nearer to a training row than to a holdout row.

    With as many training as holdout rows, 0.5 is ideal and 1 is a copy.
    """
    reader = Reader.of(train, metadata, None)
    tables = {'real': train, 'synthetic': synthetic, 'holdout': holdout}
    return _closer_share(*(reader.read(table, role) for role, table in tables.items()))[0]


def training_overlap(real: pd.DataFrame, unseen: pd.DataFrame, role: str) -> float:
    """The share of supposedly unseen rows that are training rows. Too high a share is refused.

    A fresh row equals some training row about as often as one training row equals another.
    """
    known, hashes = pd.Series(row_hashes(real)), row_hashes(unseen)
    duplicates, matches = known.duplicated(keep=False).sum(), np.isin(hashes, known).sum()
    natural, rate = duplicates / len(real), matches / len(unseen)
    by_chance = hypergeom.sf(matches - 1, len(real) + len(unseen), duplicates + matches, len(unseen))
    overlap = (rate - natural) / (1 - natural) if by_chance < 1e-5 else 0.0
    # Where every row has duplicates the rates tell nothing, but equal counts of every row do.
    is_same = known.nunique() > 4 and np.array_equal(np.sort(known), np.sort(hashes))
    if is_same or overlap > MAX_OVERLAP:
        raise InputError(
            f'The {role} data repeats the training rows: {rate:.0%} of its rows are in the real data, whose '
            f'own duplicates explain {natural:.0%}. Set rows aside before fitting, as split_table does.'
        )
    return float(overlap)


def _closer_share(real: pd.DataFrame, synthetic: pd.DataFrame, holdout: pd.DataFrame) -> tuple[float, int]:
    """The share of synthetic rows nearest to a training row, and how many rows were searched for it.

    The distance is Gower's, as in SDMetrics' DCROverfittingProtection. A synthetic row with several equally
    near rows counts in part for each, so ties leave the expected share at the training rows' share.
    """
    references = len(real) + len(holdout)
    affordable = np.clip(COMPARISONS / (references * real.shape[1]), MIN_PROBES, MAX_PROBES)
    picks = np.linspace(0, len(synthetic) - 1, min(len(synthetic), int(affordable))).astype(int)
    probes = synthetic.iloc[np.argsort(row_hashes(synthetic))[picks]]
    numbers, categories = _coordinates(pd.concat([real, holdout, probes]), references)
    votes = []
    step = max(BLOCK_CELLS // references, 1)
    for start in range(references, len(numbers), step):
        block = slice(start, start + step)
        distances = cdist(numbers[block], numbers[:references], 'cityblock')
        for column in categories:
            distances += column[block, None] != column[:references]
        nearest = distances <= distances.min(axis=1, keepdims=True) + 1e-12
        votes.append(nearest[:, : len(real)].sum(axis=1) / nearest.sum(axis=1))
    return float(np.concatenate(votes).mean()), len(probes)


def _coordinates(rows: pd.DataFrame, references: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """Numbers as shares of their real range, and codes for categories and for being missing."""
    numbers, categories = [np.zeros(len(rows))], []
    for _, cells in rows.items():
        real = cells.iloc[:references]
        if is_category(cells) or real.nunique() < 2:
            categories.append(pd.factorize(cells)[0].astype(np.int32))
            continue
        numbers.append((cells.fillna(real.median()) - real.min()).to_numpy() / (real.max() - real.min()))
        if cells.hasnans:
            categories.append(cells.isna().to_numpy())
    return np.column_stack(numbers), categories
