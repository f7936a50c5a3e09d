"""Fit a table with detected types, as it is in memory or after a trip through a CSV file."""

import pickle

from hypothesis import settings

from sdv_prro import PRROMetadata
from tests.synthesizer.helpers import fit, sample

quick = settings(max_examples=60, derandomize=True, database=None, deadline=None)


def detect(table):
    return PRROMetadata.detect_from_dataframes({'t': table})


def entry(table, name):
    return detect(table).tables['t'].columns[name]


def synthesize(table, rows=1000, constraints=(), epochs=1):
    """Rows from a model that has been saved and loaded."""
    return sample(pickle.loads(pickle.dumps(fit(table, detect(table), constraints, epochs=epochs))), rows)
