import csv
import datetime
import io

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sdv_prro import read_table, write_table
from sdv_prro.errors import PRROError
from sdv_prro.files import numbers

pytestmark = pytest.mark.filterwarnings('ignore::UserWarning')
quick = settings(
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
CENTS = st.lists(st.integers(-(10**11), 10**11), min_size=2, max_size=8)
MARKS = st.sampled_from([('.', ''), ('.', ','), ('.', "'"), (',', ''), (',', '.'), (',', ' ')])
WORDS = st.lists(st.text('ab ,"\\/~\né', min_size=1, max_size=8).map(lambda text: f'a{text}b'), min_size=1)


def spelt(cents, marks):
    return [f'{value / 100:,.2f}'.translate(str.maketrans({'.': marks[0], ',': marks[1]})) for value in cents]


def saved(folder, cells, **dialect):
    content = io.StringIO()
    csv.writer(content, **dialect).writerows([('n', 'x'), *enumerate(cells)])
    (folder / 'a.csv').write_bytes(content.getvalue().encode())
    return folder / 'a.csv'


@quick
@given(CENTS, MARKS, st.sampled_from(['{}', '{} €', '${}']))
def test_amounts_keep_their_value_in_any_spelling(tmp_path, cents, marks, unit):
    path = saved(tmp_path, map(unit.format, spelt(cents, marks)), delimiter=';')
    assert read_table(path)['x'].tolist() == [value / 100 for value in cents]


@quick
@given(CENTS, MARKS)
def test_only_the_sum_is_a_total(cents, marks):
    for last, expected in ((sum(cents), True), (2 * abs(sum(cents)) + 1, False)):
        assert numbers.ends_in_sum(pd.Series(spelt([*cents, last], marks), dtype='string')) == expected


@quick
@given(
    st.lists(st.dates(datetime.date(1700, 1, 1), datetime.date(2200, 1, 1)), min_size=1, max_size=6),
    st.sampled_from(['%Y-%m-%d', '%d.%m.%Y', '%d/%m/%Y', '%m/%d/%Y', '%d %b %Y']),
)
def test_dates_are_right_or_the_format_is_asked_for(tmp_path, days, date_format):
    path = saved(tmp_path, [day.strftime(date_format) for day in days])
    try:
        table = read_table(path)
    except PRROError as error:
        assert f'date_format={date_format!r}' in str(error)
        table = read_table(path, date_format=date_format)
    assert table['x'].dt.date.tolist() == days


@quick
@given(WORDS, st.sampled_from(',;\t'), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_standard_quoting_is_read_exactly(tmp_path, words, separator, quoting):
    path = saved(tmp_path, words, delimiter=separator, quoting=quoting)
    assert read_table(path, separator=separator)['x'].tolist() == words


@quick
@given(st.lists(st.lists(st.sampled_from(['=', 'a', '\r', '_', '_x000D', '_x005F_', 'é'])).map(''.join)))
def test_text_comes_back_from_a_workbook(tmp_path, texts):
    table = pd.DataFrame({'x': [f'={text}a' for text in ['', *texts]]})
    write_table(table, tmp_path / 'a.xlsx')
    pd.testing.assert_frame_equal(read_table(tmp_path / 'a.xlsx', header_row=1), table)


@quick
@given(st.binary() | st.text('a1.,;-$"\'\\ \n\t²').map(str.encode))
def test_any_bytes_give_a_table_or_our_own_error(tmp_path, content):
    (tmp_path / 'a.csv').write_bytes(content)
    try:
        assert len(read_table(tmp_path / 'a.csv'))
    except PRROError as error:
        assert 'a.csv' in str(error)
