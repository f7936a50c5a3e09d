import datetime
import os
import stat

import openpyxl
import pandas as pd
import pytest

from sdv_prro import read_table, write_table
from sdv_prro.cli.outputs import staged
from sdv_prro.errors import InputError, LimitError
from sdv_prro.files.write import output_format

TABLE = pd.DataFrame(
    {
        'code': ['007', '120', '007'],
        'text': ['a, b', 'NA', '東京 "x"'],
        'count': pd.array([1, None, 3], 'Int64'),
        'price': [0.1, 1.234, 1e-7],
        'day': pd.to_datetime(['2024-01-02', None, '2024-03-04']),
        'flag': [True, False, True],
    }
)


@pytest.mark.parametrize(
    'suffix', ['csv', 'tsv', 'csv.gz', 'tsv.bz2', 'csv.xz', 'csv.zip', 'parquet', 'xlsx']
)
def test_what_is_written_reads_back(tmp_path, suffix):
    write_table(TABLE, tmp_path / f'table.{suffix}')
    pd.testing.assert_frame_equal(read_table(tmp_path / f'table.{suffix}'), TABLE)


def test_text_in_a_workbook_stays_text(tmp_path):
    texts = ['=1+1', '=SUM(A1:A2)', '+1', '@name', '#N/A']
    write_table(pd.DataFrame({'=name': pd.Categorical(texts)}), tmp_path / 'book.xlsx')
    cells = openpyxl.load_workbook(tmp_path / 'book.xlsx').active['A']
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, 's') for text in ['=name', *texts]]


def test_a_workbook_keeps_zones_and_long_numbers_as_text(tmp_path):
    table = pd.DataFrame({'at': pd.to_datetime(['2024-01-02 03:00+01:00']), 'n': [12345678901234567]})
    write_table(table, tmp_path / 'book.xlsx')
    row = list(openpyxl.load_workbook(tmp_path / 'book.xlsx').active.values)[1]
    assert row == ('2024-01-02 03:00:00+01:00', '12345678901234567')


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / 'book.xlsx'
    path.write_text('old')
    with pytest.raises(InputError, match="'text' holds"):
        write_table(pd.DataFrame({'text': ['a\x01']}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ['old']


def test_what_cannot_be_written_is_refused_by_name():
    with pytest.raises(InputError, match='End its name in'):
        output_format('table.json', 1)
    with pytest.raises(LimitError, match='1,048,575'):
        output_format('table.xlsx', 2_000_000)


@pytest.mark.parametrize(
    ('text', 'error'),
    [
        ('a\uffff', InputError),
        ('a\ud800', InputError),
        ('a' * 32_768, LimitError),
        ('😀' * 16_384, LimitError),
    ],
    ids=['no character', 'half a character', 'long', 'long in UTF-16'],
)
def test_text_that_a_workbook_cannot_hold_is_refused(tmp_path, text, error):
    with pytest.raises(error, match=r"Column 'note'.*Write CSV"):
        write_table(pd.DataFrame({'note': ['fine', text]}), tmp_path / 'book.xlsx')


def test_awkward_text_and_early_dates_come_back_from_a_workbook(tmp_path):
    days = pd.to_datetime(['1850-06-01', '1899-12-30', '1900-02-28', '1900-03-01'])
    table = pd.DataFrame({'day': days, 'note': ['a\r\nb', 'a_x000D_b', 'a_x0041_', 'a' * 32_767]})
    write_table(table, tmp_path / 'book.xlsx')
    pd.testing.assert_frame_equal(read_table(tmp_path / 'book.xlsx'), table)


def test_other_values_that_a_workbook_lacks_are_written_as_text(tmp_path):
    table = pd.DataFrame({'day': [datetime.date(1492, 10, 12)], 'x': [float('inf')], 'list': [[1, 2]]})
    write_table(table, tmp_path / 'book.xlsx')
    assert list(openpyxl.load_workbook(tmp_path / 'book.xlsx').active.values)[1] == (
        '1492-10-12',
        'inf',
        '[1, 2]',
    )


def write_staged(table, path):
    with staged(path.parent) as scratch:
        write_table(table, scratch / path.name)


@pytest.mark.parametrize('write', [write_table, write_staged])
def test_a_file_keeps_its_mode_and_a_link_has_its_target_written(tmp_path, write):
    (tmp_path / 'store').mkdir()
    private, target, link = tmp_path / 'private.csv', tmp_path / 'store' / 'v1', tmp_path / 'link.csv.gz'
    link.symlink_to('store/v1')
    for path, changed in ((private, private), (link, target)):
        changed.touch(0o600)
        write(TABLE, path)
        pd.testing.assert_frame_equal(read_table(path), TABLE)
        assert stat.S_IMODE(changed.stat().st_mode) == 0o600
    assert link.is_symlink()


def test_a_link_to_a_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / 'pipe')
    (tmp_path / 'link.csv').symlink_to('pipe')
    with pytest.raises(OSError, match='Name a file'):
        write_table(TABLE, tmp_path / 'link.csv')


def test_nullable_booleans_and_large_floats_keep_their_type_in_a_workbook(tmp_path):
    table = pd.DataFrame({'flag': pd.array([True], 'boolean'), 'mass': [2e30], 'n': pd.array([3], 'Int8')})
    write_table(table, tmp_path / 'book.xlsx')
    assert list(openpyxl.load_workbook(tmp_path / 'book.xlsx').active.values)[1] == (True, 2e30, 3)
