import openpyxl
import pandas as pd
import pytest

from sdv_prro import read_table, write_table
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
    with pytest.raises(InputError, match="'text' holds control characters"):
        write_table(pd.DataFrame({'text': ['a\x01']}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ['old']


def test_what_cannot_be_written_is_refused_by_name():
    with pytest.raises(InputError, match='End its name in'):
        output_format('table.json', 1)
    with pytest.raises(LimitError, match='1,048,575'):
        output_format('table.xlsx', 2_000_000)
