"""`Inequality` and `Range` between dates of different precision."""

import copy
import warnings

import numpy as np
import pandas as pd
import pytest
from sdv.cag import Inequality, Range

from sdv_prro import RuleReport
from tests.synthesizer.helpers import describe, fit, given, sample

SECONDS, DAYS, MONTHS = '%Y-%m-%d %H:%M:%S', '%Y-%m-%d', '%Y-%m'


def stays(longest=2, shortest=0):
    """`end` is from `shortest` to under `longest` days after `start`, at the same time of day."""
    rng = np.random.default_rng(0)
    start = pd.Timestamp('2024-01-01') + pd.to_timedelta(rng.integers(8 * 86_400, size=600), 's')
    return pd.DataFrame(
        {'start': start, 'end': start + pd.to_timedelta(rng.integers(shortest, longest, 600), 'D')}
    )


def as_text(table, **formats):
    text = pd.DataFrame({name: table[name].dt.strftime(formats[name]) for name in formats})
    return text, describe(text, **{x: {'sdtype': 'datetime', 'datetime_format': formats[x]} for x in formats})


def fit_quietly(table, metadata, rule):
    with warnings.catch_warnings():
        warnings.filterwarnings('error', '.*real rows break')
        return copy.deepcopy(fit(table, metadata, [rule]))


def same_day(table):
    return (table['start'].astype(str).str[:10] == table['end'].astype(str).str[:10]).mean()


@pytest.mark.parametrize(
    ('formats', 'strict', 'table'),
    [
        ({'start': SECONDS, 'end': DAYS}, False, stays()),
        ({'end': DAYS, 'start': SECONDS}, False, stays()),
        ({'start': DAYS, 'end': SECONDS}, False, stays()),
        ({'start': DAYS, 'end': SECONDS}, True, stays(3, 1)),
        ({'start': SECONDS, 'end': DAYS}, True, stays(3, 1)),
        ({'start': DAYS, 'end': MONTHS}, False, stays(60)),
        ({'start': SECONDS, 'end': '%Y-%m-%d %H:00'}, False, stays()),
    ],
)
def test_sdv_finds_every_row_valid_and_same_day_rows_stay(formats, strict, table):
    text, metadata = as_text(table, **formats)
    rule = Inequality('start', 'end', strict)
    synthesizer = fit_quietly(text, metadata, rule)
    rows = sample(synthesizer, 3000)
    synthesizer.validate_constraints(text)
    rule.fit({'t': text}, metadata)
    assert rule.is_valid({'t': rows})['t'].all()
    assert same_day(rows) >= same_day(text) / 2


def test_dates_without_formats_are_compared_by_day_if_the_real_rows_need_that():
    table = stays().assign(end=lambda table: table['end'].dt.normalize())
    synthesizer = fit_quietly(table, None, Inequality('start', 'end'))
    rows = pd.concat([sample(synthesizer, 3000), given(synthesizer, 50, end='2024-01-01')])
    assert (rows['start'].dt.normalize() <= rows['end']).all()
    assert same_day(rows) == pytest.approx(same_day(table), abs=0.1)
    report = RuleReport()
    report.generate(table, rows, constraints=[Inequality('start', 'end')], verbose=False)
    assert report.get_score() == 1

    later = table.assign(end=table['end'] + pd.Timedelta(days=1))
    rows = sample(fit_quietly(later, None, Inequality('start', 'end')), 3000)
    assert (rows['start'] <= rows['end']).all()


def test_a_timestamp_within_a_range_of_dates():
    table = stays().rename(columns={'start': 'seen'})
    table = table.assign(start=table['seen'].dt.normalize(), end=table['end'].dt.normalize())
    rows = sample(fit_quietly(table, None, Range('start', 'seen', 'end', strict_boundaries=False)), 3000)
    assert rows['seen'].dt.normalize().between(rows['start'], rows['end']).all()
    assert same_day(rows) >= same_day(table) / 2
