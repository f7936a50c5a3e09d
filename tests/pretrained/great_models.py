"""A small table, and be-great fitted on it."""

import numpy as np
import pandas as pd
from be_great import GReaT

from tests.tiny_models import tiny_model


def great_table(rows):
    """The kind settles the range of the size."""
    rng = np.random.default_rng(0)
    is_red = rng.random(rows) < 0.5
    table = pd.DataFrame({
        'kind': np.where(is_red, 'red', 'blue'),
        'size': np.where(is_red, rng.integers(20, 30, rows), rng.integers(80, 99, rows)).astype(float),
        'day': rng.choice(['23/01/2021', '27/02/2021'], rows, p=[0.85, 0.15]),
    })  # fmt: skip
    table.loc[0, 'kind'] = 'lone-secret'
    return table


def fit_great(folder, family, rows, **settings):
    great = GReaT(
        tiny_model(folder, family), str(folder / 'runs'), batch_size=32, save_strategy='no', **settings
    )
    great.fit(great_table(rows))
    return great
