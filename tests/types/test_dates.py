import datetime
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sdv.cag import Inequality

from sdv_prro import IfThen, read_table, write_table
from sdv_prro.table.dtypes import StorageType
from sdv_prro.table.values import date_numbers, parse_dates
from tests.synthesizer import helpers
from tests.types.helpers import detect, entry, quick, synthesize

pytestmark = pytest.mark.filterwarnings('ignore::UserWarning')
ROWS = 400


def days(first='2019-01-01', span=1400):
    return pd.Series(
        pd.Timestamp(first) + pd.to_timedelta(np.random.default_rng(0).integers(span, size=ROWS), 'D')
    )


def round_trip(cells, text_format):
    storage = StorageType.of(cells, True, text_format)
    return storage.restore(date_numbers(storage.read_dates(cells, text_format)))


@pytest.mark.parametrize('kind', [str, int, float])
@pytest.mark.parametrize('spelling', ['%Y%m%d', '%d%m%Y', '%Y%m', '%y%m%d', '%Y%m%d%H%M%S', '%Y%m%d%H%M%S%f'])
def test_dates_spelt_as_numbers(load, spelling, kind):
    times = days() + pd.to_timedelta(np.arange(ROWS) * 211, 's')
    digits = times.dt.strftime(spelling)
    table = load(pd.DataFrame({'date': digits.map(kind)}))
    assert entry(table, 'date') == {'sdtype': 'datetime', 'datetime_format': spelling}
    written = synthesize(table, 200)['date']
    assert written.dtype == table['date'].dtype
    text = written.map(lambda x: f'{x:.0f}' if isinstance(x, float) and x < 2**53 else str(x))
    if written.dtype != float or written.max() < 2**53:
        dates = pd.to_datetime(text.str.zfill(len(digits[0])), format=spelling)
        assert dates.between('2019', '2023').all()
    assert parse_dates(written, spelling).between('2019', '2023').all()


def test_numbers_that_only_resemble_dates():
    serials = 20200101 + np.arange(28)
    table = pd.DataFrame({'order_no': serials, 'amount': serials * 7 // 5, 'x': serials})
    assert [entry(table, name)['sdtype'] for name in table] == ['id', 'numerical', 'datetime']


def test_a_zero_among_such_dates_is_named():
    with pytest.warns(UserWarning, match=r"holds dates but for \['0'\]"):
        detect(pd.DataFrame({'end': [0, *days().dt.strftime('%Y%m%d').astype(int)]}))


@pytest.mark.parametrize(
    ('spelling', 'sentinel'),
    [
        ('%Y-%m-%d', '9999-12-31'),
        ('%Y-%m-%d', '0001-01-01'),
        ('%d.%m.%Y', '01.01.0001'),
        ('%m/%d/%Y', '12/31/2999'),
        ('%Y%m%d', '99991231'),
        ('%Y-%m-%d 00:00:00', '9999-12-31 23:59:59'),
        ('%Y-%m-%d 00:00:00.000', '9999-12-31 23:59:59.997'),
        ('%Y-%m-%d 00:00:00.000000', '9999-12-31 23:59:59.999999'),
        ('%Y-%m-%dT00:00:00-05:00', '9999-12-31T23:59:59-05:00'),
        ('%Y-%m-%dT00:00:00Z', '9999-12-31T23:59:59Z'),
    ],
)
def test_a_sentinel_keeps_its_share_and_leaves_the_others_alone(load, spelling, sentinel):
    table = load(pd.DataFrame({'end': days().dt.strftime(spelling).mask(np.arange(ROWS) % 10 < 3, sentinel)}))
    assert entry(table, 'end')['sdtype'] == 'datetime'
    written = synthesize(table)['end']
    assert written.dtype == table['end'].dtype
    assert (written == table['end'][0]).mean() == pytest.approx(0.3, abs=0.05)
    others = written[written != table['end'][0]]
    others = others if others.dtype.kind == 'M' else pd.to_datetime(others.astype(str), format=spelling)
    assert others.between('2018-12', '2023').all() and others.equals(others.dt.normalize())


@pytest.mark.parametrize('sentinel', ['9999-12-31', '9999-12-31 23:59:59'])
def test_a_sentinel_in_rules_and_conditions(load, sentinel):
    is_open = np.arange(ROWS) % 10 < 3
    end = (days() + pd.Timedelta(days=30)).astype(str).mask(is_open, sentinel)
    table = load(pd.DataFrame({'start': days().astype(str), 'end': end, 'open': is_open}))
    rules = [Inequality('start', 'end'), IfThen({'open': True}, {'end': sentinel})]
    synthesizer = helpers.fit(table, detect(table), rules, epochs=20)
    written = helpers.sample(synthesizer)
    assert (written['end'] == table['end'][0]).mean() == pytest.approx(0.3, abs=0.1)
    assert (written['end'][written['open']] == table['end'][0]).all()
    assert (helpers.given(synthesizer, 5, end=sentinel)['end'] == table['end'][0]).all()


def test_a_sentinel_leaves_the_first_of_each_month_alone(load):
    months = days().dt.strftime('%Y-%m-01').mask(np.arange(ROWS) % 10 < 3, '9999-12-31')
    written = synthesize(load(pd.DataFrame({'end': months})))['end'].astype(str)
    assert written.str.fullmatch(r'20\d\d-\d\d-01|9999-12-31').all()


def test_a_rare_sentinel_is_not_smeared_over_the_centuries():
    dates = np.tile(days().to_numpy('datetime64[s]'), 20)
    dates[:7] = np.datetime64('9999-12-31')
    written = synthesize(pd.DataFrame({'end': dates, 'n': np.arange(len(dates)) / 7}), 20_000)['end']
    assert set(written.dt.year) <= {2019, 2020, 2021, 2022, 9999}


@pytest.mark.parametrize('ending', ['csv', 'xlsx', 'parquet'])
def test_the_first_and_last_years_come_back_from_a_file(tmp_path, ending):
    dates = np.array(['0001-01-01', '0987-06-05', '2024-02-29', 'NaT', '9999-12-31'], 'datetime64[us]')
    table = pd.DataFrame({'day': dates, 'n': range(5)})
    write_table(table, tmp_path / f'far.{ending}')
    pd.testing.assert_frame_equal(read_table(tmp_path / f'far.{ending}'), table)


@pytest.mark.parametrize(('name', 'first'), [('DOB', '1935'), ('since', '1951')])
def test_two_digit_years_that_lie_in_the_past(load, name, first):
    real = days(first, 30 * 365)
    table = load(pd.DataFrame({name: real.dt.strftime('%m/%d/%y')}))
    assert parse_dates(table[name], '%m/%d/%y').equals(real)
    synthesizer = helpers.fit(table, detect(table), epochs=1)
    assert parse_dates(helpers.sample(synthesizer)[name], '%m/%d/%y').between(real.min(), real.max()).all()
    early = table[name][(real - real.quantile(0.2)).abs().idxmin()]
    assert (helpers.given(synthesizer, 2, **{name: early})[name] == early).all()


def test_two_digit_years_that_may_lie_ahead_get_a_message(load):
    with pytest.warns(UserWarning, match='two-digit years, read as .*2059'):
        detect(load(pd.DataFrame({'due': days('2050', 3650).dt.strftime('%m/%d/%y')})))


def at_nine(zones):
    return pd.Series(
        [(day + pd.Timedelta(hours=9)).tz_localize(zone) for day, zone in zip(days(), zones * ROWS)],
        dtype=object,
    )


@pytest.mark.parametrize(
    'spell', [str, pd.Timestamp.isoformat, lambda x: datetime.datetime.fromisoformat(str(x))]
)
@pytest.mark.parametrize('zone', ['Europe/Berlin', 'America/New_York', 'Australia/Adelaide'])
def test_an_offset_that_follows_the_season(load, zone, spell):
    table = load(pd.DataFrame({'at': pd.Series(map(spell, at_nine([zone])), dtype=object)}))
    written = synthesize(table)['at']
    times = [pd.Timestamp(cell) for cell in written]
    assert {time.hour for time in times} == {9}
    assert np.mean([time.tz_convert(zone).hour == 9 for time in times]) > 0.99
    assert str(written[0])[10:-6] == str(table['at'][0])[10:-6] and str(written[0])[-3] == ':'


def test_a_mix_of_places_keeps_its_offsets_and_their_shares(load):
    real = at_nine(['Europe/Berlin', 'Asia/Kolkata', 'America/Chicago', 'UTC']).map(pd.Timestamp.isoformat)
    real = real.str.replace('+00:00', 'Z').mask(np.arange(ROWS) % 9 == 0)
    written = synthesize(load(pd.DataFrame({'at': real, 'n': np.arange(ROWS) % 7})), 4000)['at']
    assert set(written.str[10:].dropna()) == set(real.str[10:].dropna())
    assert helpers.distance(written.str[10:], real.str[10:]) < 0.06


def test_a_file_s_offsets_survive_a_day_first_spelling(tmp_path):
    (tmp_path / 't.csv').write_text('at\n01/02/2024 09:00:00+0100\n01/07/2024 09:00:00+0200\n')
    table = read_table(tmp_path / 't.csv', date_format='%d/%m/%Y %H:%M:%S%z')
    assert table['at'].tolist() == ['2024-02-01T09:00:00+0100', '2024-07-01T09:00:00+0200']


@pytest.mark.parametrize('ends', [('2021-03-04 05:06:07.123456789', '2021-09-09 01:02:03.987654321'), None])
def test_nanoseconds_stay_inside_the_real_range(load, ends):
    first, last = map(pd.Timestamp, ends or (pd.Timestamp.min, pd.Timestamp.max))
    table = load(pd.DataFrame({'at': [first, last] * 150 + list(days('2021-04-01', 100)[:30])}))
    assert parse_dates(synthesize(table)['at'], None).between(first, last).all()


MILLISECONDS = st.datetimes().map(lambda x: x.replace(microsecond=x.microsecond // 1000 * 1000))


@quick
@given(st.lists(MILLISECONDS, min_size=1, max_size=5), st.sampled_from([None, '%Y-%m-%d %H:%M:%S.%f']))
@example([datetime.datetime.min, datetime.datetime.max], None)
def test_any_time_comes_back_as_an_object_or_as_text(times, text_format):
    cells = pd.Series([x.isoformat(' ', 'microseconds') if text_format else x for x in times], dtype=object)
    assert round_trip(cells, text_format).tolist() == cells.tolist()


@quick
@given(st.lists(st.dates(), min_size=1, max_size=5))
def test_any_day_comes_back_as_an_object_or_as_a_number(dates):
    assert round_trip(pd.Series(dates), None).tolist() == dates
    numbers = [x.year * 10_000 + x.month * 100 + x.day for x in dates]
    assert round_trip(pd.Series(numbers), '%Y%m%d').tolist() == numbers


@quick
@given(st.lists(st.tuples(st.datetimes(), st.integers(-14 * 60, 14 * 60)), min_size=1, max_size=5))
def test_any_mix_of_offsets_is_read_on_its_own_wall_clocks(times):
    clocks = [time.replace(microsecond=0) for time, _ in times]
    zones = [datetime.timezone(datetime.timedelta(minutes=minutes)) for _, minutes in times]
    text = pd.Series([clock.replace(tzinfo=zone).isoformat() for clock, zone in zip(clocks, zones)])
    with warnings.catch_warnings(action='error'):
        assert parse_dates(text, None).dt.tz_localize(None).tolist() == clocks
