"""Small columns, rows and calls that the backbone's tests share."""

import numpy as np
import pandas as pd
import torch
from be_great import GReaT

from sdv_prro.engine.backbone import Field
from sdv_prro.engine.pretrained.backbone import PretrainedBackbone
from sdv_prro.engine.training import Budget, TrainingRows, train
from tests.tiny_models import tiny_model

CPU = torch.device('cpu')
AWKWARD = [
    'a',
    'a, b',
    'a, b, c',
    'ab',
    'a',
    '',
    ' ',
    'x is y',
    '(3)',
    '日本',
    '中国',
    '</s>',
    'None',
    'None',
]
FIELDS = [
    Field('kind', ['red', 'green', 'reddish']),
    Field('note, is', AWKWARD, missing=len(AWKWARD) - 1),
    Field('', ['only']),
    Field('age', ['1', '10', '100', '10.5', '19', '2', '-2'], ordered=7),
]


def create(folder, fields=FIELDS, **options):
    torch.manual_seed(0)
    return PretrainedBackbone.create(folder, fields, {'precision': 'fp32'} | options, CPU)


def random_rows(count, fields=FIELDS):
    rng = np.random.default_rng(0)
    return np.column_stack([rng.integers(len(field.labels), size=count) for field in fields])


def linked_rows(count):
    """Rows of FIELDS in which the kind settles the age."""
    rows = random_rows(count)
    rows[:, 3] = rows[:, 0]
    return rows


def fit(backbone, rows, allowed=None, **budget):
    training_rows = TrainingRows(rows, np.ones(len(rows)), allowed or {})
    return train(backbone, training_rows, Budget(**budget), np.random.default_rng(0))


def sample(backbone, count, seed=0):
    cursor, rng, columns = backbone.start(count), np.random.default_rng(seed), []
    for _ in backbone.fields:
        columns.append(cursor.draw(None, rng))
        cursor.advance(columns[-1])
    return np.column_stack(columns)


def log_probs(backbone, rows):
    cursor, total = backbone.start(len(rows)), 0
    for tokens in rows.T:
        total += cursor.log_prob(tokens, None)
        cursor.advance(tokens)
    return total


def after(backbone, start, rows):
    """A cursor of equal rows that begin with the tokens `start`."""
    cursor = backbone.start(rows)
    for token in start:
        cursor.advance(np.full(rows, token))
    return cursor


def distribution(backbone, start, weights=None):
    """The probabilities of the column that follows `start`."""
    size = len(backbone.fields[len(start)].labels)
    return np.exp(after(backbone, start, size).log_prob(np.arange(size), weights))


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
