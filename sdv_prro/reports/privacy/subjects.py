"""The people whom the attacks are tried on, and the space in which their rows are compared."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from sdv_prro.reports.reader import is_category, row_hashes

# These bound the time and memory of an attack on a table of any size.
MOST_PEOPLE, MOST_ROWS_EACH, MOST_SYNTHETIC_ROWS = 1000, 3, 30_000
MOST_COLUMNS, MOST_CATEGORIES = 100, 16


@dataclass
class Subjects:
    """Rows of training people and of held-out people, sampled alike, and the synthetic rows.

    A number is its rank among the subjects' numbers, from 0 to 1, and a category is its position among the
    commonest. Missing cells are -1. Nothing here depends on who is a member.
    """

    # The index holds each row's person.
    rows: pd.DataFrame
    synthetic: pd.DataFrame
    categorical: set[str]
    # By person.
    is_member: pd.Series

    @classmethod
    def of(cls, members: pd.DataFrame, others: pd.DataFrame, synthetic: pd.DataFrame) -> 'Subjects':
        """The columns with the most different values come first."""
        rng = np.random.default_rng(0)
        members, others = _some_people(members, MOST_PEOPLE, rng), _some_people(others, MOST_PEOPLE, rng)
        real, synthetic = pd.concat([members, others]), _some_people(synthetic, MOST_SYNTHETIC_ROWS, rng)
        names = real.nunique().sort_values(ascending=False, kind='stable').index[:MOST_COLUMNS]
        rows, made = (
            pd.DataFrame({name: _placed(table[name], real[name]) for name in names}, table.index)
            for table in (real, synthetic)
        )
        people = real.index.unique().sort_values()
        categorical = {name for name in names if is_category(real[name])}
        return cls(rows, made, categorical, pd.Series(people.isin(members.index), people))

    def by_person(self, figures: np.ndarray) -> pd.Series:
        """The mean of each person's rows."""
        return pd.Series(figures, self.rows.index).groupby(level=0).mean()

    def nearest(self, among: pd.DataFrame, names: Iterable[str], count: int) -> tuple[np.ndarray, np.ndarray]:
        """For each subject's row, the distances and positions of the nearest rows by these columns."""
        both = pd.concat([self.rows, among])
        points = np.hstack([self._coordinates(both[name]) for name in names], dtype=np.float32)
        search = NearestNeighbors(n_neighbors=min(count, len(among)), algorithm='brute')
        return search.fit(points[len(self.rows) :]).kneighbors(points[: len(self.rows)])

    def _coordinates(self, cells: pd.Series) -> np.ndarray:
        if cells.name not in self.categorical:
            return np.maximum(cells.to_numpy(np.float32), -0.5)[:, None]
        positions = np.minimum(cells.to_numpy(), MOST_CATEGORIES)
        return (positions[:, None] == np.unique(positions)) * np.float32(0.5)


def _some_people(rows: pd.DataFrame, most: int, rng: np.random.Generator) -> pd.DataFrame:
    """A few rows each of people drawn with equal chances, whatever the order of the rows."""
    rows = rows.iloc[np.argsort(row_hashes(rows), kind='stable')]
    rows = rows[rows.index.isin(rng.permutation(rows.index.unique())[:most])]
    return rows.iloc[rng.permutation(len(rows))].groupby(level=0).head(MOST_ROWS_EACH)


def _placed(cells: pd.Series, real: pd.Series) -> np.ndarray:
    if is_category(real):
        labels = real.value_counts().sort_index().sort_values(ascending=False, kind='stable').index
        places = labels.get_indexer(cells) % (len(labels) + 1)
    else:
        values, counts = np.unique(real.dropna(), return_counts=True)
        ranks = (counts.cumsum() - counts / 2) / max(counts.sum(), 1)
        places = np.interp(cells, values, ranks) if len(values) else np.zeros(len(cells))
    return np.where(cells.isna(), -1, places)
