"""Load benchmark tables from a folder of `NAME.csv.gz` files that an `index.json` describes."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from sdv.metadata import Metadata

from sdv_prro import split_table

BASELINE = [
    'abalone',
    'adult',
    'ai4i_maintenance',
    'blood_transfusion',
    'credit_default',
    'heart_disease',
    'heart_failure',
    'indian_liver',
    'mammography',
    'marketing_campaign',
    'ozone',
    'thyroid_sick',
    'titanic',
    'wine_quality',
]
IMBALANCED = [
    'ai4i_maintenance',
    'caravan',
    'ctr_open_bandit',
    'mammography',
    'ozone',
    'seismic_bumps',
    'thyroid_sick',
    'travel_insurance',
    'vehicle_fraud',
]


@dataclass(frozen=True)
class Table:
    """A real table and the prediction task that goes with it."""

    name: str
    data: pd.DataFrame
    metadata: Metadata
    target: str
    positive: Any
    task: str

    def split(self, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        """Shuffled training, holdout and validation rows: 40/40/20, stratified on the target."""
        parts = split_table(self.data, self.target, random_state=seed)
        train, holdout, validation = (part.reset_index(drop=True) for part in parts)
        return train, holdout, validation


def read_index(folder: str | Path) -> dict[str, dict[str, Any]]:
    return json.loads(Path(folder, 'index.json').read_text(encoding='utf-8'))


def table_names(folder: str | Path, wanted: str) -> list[str]:
    """Expand a comma-separated list of tables, tasks and sets (all, baseline, paper, imbalanced)."""
    index = read_index(folder)
    sets = {
        'all': list(index),
        'baseline': BASELINE,
        'imbalanced': IMBALANCED,
        'paper': [name for name, hints in index.items() if hints.get('paper')],
    }
    for name, hints in index.items():
        sets.setdefault(hints['task'], []).append(name)
    names = [name for word in wanted.split(',') for name in sets.get(word, [word])]
    if unknown := sorted(set(names) - set(index)):
        raise SystemExit(f'{folder} has no table named {", ".join(unknown)}.')
    return list(dict.fromkeys(names))


def plain_metadata(name: str, data: pd.DataFrame, categorical: Iterable[str] = ()) -> Metadata:
    """SDV metadata from dtypes alone, with no keys and no ranges."""
    sdtypes = {column: 'categorical' for column in data}
    sdtypes |= {column: 'numerical' for column in data.select_dtypes('number')}
    sdtypes |= {column: 'datetime' for column in data.select_dtypes('datetime')}
    sdtypes |= {column: 'categorical' for column in categorical if column in data}
    columns = {column: {'sdtype': sdtype} for column, sdtype in sdtypes.items()}
    return Metadata.load_from_dict({'tables': {name: {'columns': columns}}})


def load_table(folder: str | Path, name: str, keep: Iterable[str] = (), drop: Iterable[str] = ()) -> Table:
    """Read one table with its hints applied. `keep` and `drop` amend the hinted columns to drop."""
    hints = read_index(folder)[name]
    data = pd.read_csv(
        Path(folder, f'{name}.csv.gz'), keep_default_na=False, na_values=['', ' '], low_memory=False
    )
    data = data.drop(columns=list({*hints['drop'], *drop} - set(keep)))
    for column in data.columns.intersection(hints['dates']):
        year_first = data[column].str.match(r'\d{4}', na=True).all()
        data[column] = pd.to_datetime(data[column], dayfirst=not year_first)
    classes = [] if hints['task'] == 'regression' else [hints['target']]
    metadata = plain_metadata(name, data, hints['categorical'] + classes)
    return Table(name, data, metadata, hints['target'], hints['positive'], hints['task'])
