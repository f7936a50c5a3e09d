"""What the downstream models predict, and from which columns."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.errors import InputError, LimitError, nearest
from sdv_prro.reports.reader import Reader, column_names, row_hashes
from sdv_prro.table.detection import sdtype_by_dtype
from sdv_prro.table.leaks import leaking_columns
from sdv_prro.table.spec import MAX_CLASSES
from sdv_prro.table.values import Values


@dataclass
class Task:
    """A target and its features. `classes` run from common to rare, and end with the class of interest."""

    reader: Reader
    target: str
    features: list[str]
    # Empty for a numeric target.
    classes: list[str]

    @classmethod
    def of(
        cls,
        reader: Reader,
        real: pd.DataFrame,
        target: str,
        positive_class: Any = None,
        exclude_features: Iterable[Hashable] | str = (),
    ) -> 'Task':
        """Learn the classes from the real rows."""
        excluded = column_names(exclude_features)
        for name in excluded:
            if name not in reader.columns:
                hint = nearest(name, reader.columns)
                raise InputError(f'exclude_features names {name!r}, which is not a column.{hint}')
        features = [name for name in real if name != target and name not in excluded]
        if not features:
            raise InputError(f'No column is left to predict {target!r} from.')
        cells = real[target].dropna()
        if cells.nunique() < 2:
            raise InputError(f'The target {target!r} has fewer than two values in the real data.')
        if not reader.spec.has_classes:
            if positive_class is not None:
                raise InputError(f'positive_class needs a categorical target, but {target!r} is numerical.')
            return cls(reader, target, features, [])

        counts = cells.value_counts()
        if len(counts) > MAX_CLASSES:
            raise LimitError(
                f'The target {target!r} has {len(counts):,} classes, and a report takes {MAX_CLASSES}. '
                "If it is a quantity, make its sdtype 'numerical'."
            )
        classes = sorted(counts.index, key=lambda label: (-counts[label], label))
        if positive_class is not None:
            positive = reader.label(target, positive_class)
            if positive not in classes:
                hint = nearest(positive, classes)
                raise InputError(f'No real row has {target!r} equal to {positive_class!r}.{hint}')
            classes.sort(key=lambda label: label == positive)
        return cls(reader, target, features, classes)

    def labelled(self, rows: pd.DataFrame, role: str) -> pd.DataFrame:
        """The features and the target, a class as its position, without rows that have no known target."""
        answers = rows[self.target]
        if self.classes:
            positions = {label: position for position, label in enumerate(self.classes)}
            answers = answers.map(positions)
        kept = rows[self.features].copy()
        kept[self.target] = answers.astype(float)
        kept = kept.dropna(subset=[self.target])
        if kept.empty:
            raise InputError(f'No row of the {role} data has a value of {self.target!r} like the real ones.')
        return self.shuffled(kept)

    @staticmethod
    def shuffled(rows: pd.DataFrame) -> pd.DataFrame:
        """The rows in an order that looks random and that their given order cannot change."""
        return rows.iloc[np.argsort(row_hashes(rows), kind='stable')]

    def answers(self, labelled: pd.DataFrame) -> np.ndarray:
        """The target of labelled rows."""
        return labelled[self.target].to_numpy(int if self.classes else float)

    def leaks(self, real: pd.DataFrame) -> list[str]:
        """The features that give the target away on their own, in these labelled rows."""
        entries = {name: {'sdtype': sdtype_by_dtype(real[name])} for name in self.features}
        entries[self.target] = {'sdtype': 'categorical' if self.classes else 'numerical'}
        return leaking_columns(Values.from_frame(real, entries), self.target, self.features)

    def check_validation(self, labelled: pd.DataFrame) -> None:
        """Refuse rows on which the measures are undefined."""
        present = np.unique(self.answers(labelled))
        if self.classes and len(self.classes) - 1 not in present:
            raise InputError(
                f'The validation data has no row of the class of interest, {self.target!r} = '
                f'{self.classes[-1]!r}. Use a stratified split (split_table), or name another positive_class.'
            )
        if len(present) < 2:
            raise InputError(f'The validation data has only one value of {self.target!r}.')
