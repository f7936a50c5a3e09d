"""Small columns, rows and calls that the backbone's tests share."""

import numpy as np
import torch

from sdv_prro.backbones.pretrained.backbone import PretrainedBackbone
from sdv_prro.backbones.training import Budget, TrainingRows, train
from sdv_prro.codecs.field import Field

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
