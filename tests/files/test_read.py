import gzip
import re
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest

from sdv_prro import read_table
from sdv_prro.errors import InputError

CLEAN = pd.DataFrame(
    {
        'code': ['00123', '04500', '98765', '00123'],
        'city': ['Zürich', 'NA', 'None', 'St. Louis, MO'],
        'age': [31, 45, 27, 60],
        'amount': [1234.5, -0.25, np.nan, 17.75],
        'joined': pd.to_datetime(['2024-01-31', '2023-02-01', '2024-12-25', '2022-07-04']),
        'paid': [True, False, True, True],
    }
)
CSV = CLEAN.to_csv(index=False)


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name='table.csv', **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return write_and_read


def column(*cells, separator=';'):
    """A file with these cells in the column `x`."""
    return '\n'.join(
        f'{label}{separator}{cell}' for label, cell in [('kind', 'x'), *(('a', c) for c in cells)]
    )


SPELLINGS = {
    'as it is': CSV,
    'semicolons and decimal commas': CLEAN.to_csv(index=False, sep=';', decimal=','),
    'tabs and decimal commas': CLEAN.to_csv(index=False, sep='\t', decimal=','),
    'pipes': CLEAN.to_csv(index=False, sep='|'),
    'byte-order mark': CSV.encode('utf-8-sig'),
    'UTF-16': CSV.encode('utf-16'),
    'Windows line ends': CSV.replace('\n', '\r\n'),
    'old Mac line ends': CSV.replace('\n', '\r'),
    'empty rows': '\n' + CSV.replace('\n', '\n\n', 2) + ' \n,,,,,\n',
    'a row of dashes': CSV.replace('\n', '\n,,-,-,,\n', 1),
    'padded cells': CLEAN.to_csv(index=False, sep=';').replace(';', ' ; '),
    'padded quotes': CLEAN.to_csv(index=False, sep=';', quoting=1).replace(';', ' ; '),
    'trailing separator': CSV.replace('\n', ',\n'),
    'decomposed accents': CSV.replace('ü', 'u\u0308'),
    'thousands commas': CSV.replace('1234.5', '"1,234.5"'),
    'brackets for negatives': CSV.replace('-0.25', '(0.25)'),
    'whole numbers with a point': CSV.replace(',31,', ',31.0,'),
    'repeated header': CSV + CSV.splitlines()[0],
    **{
        f'dates like {spelling}': CLEAN.to_csv(index=False, date_format=spelling)
        for spelling in ('%d/%m/%Y', '%m/%d/%Y', '%d.%m.%Y', '%Y/%m/%d', '%d %b %Y', '%B %d, %Y')
    },
}


@pytest.mark.parametrize('spelling', SPELLINGS)
def test_other_spellings_give_the_clean_table_without_a_word(read, spelling):
    with warnings.catch_warnings(action='error'):
        pd.testing.assert_frame_equal(read(SPELLINGS[spelling]), CLEAN)


@pytest.mark.parametrize(
    ('content', 'note'),
    [
        ('Customers in 2024\n\n' + CSV, 'read from row 3'),
        ('Place,,Money,,,\n' + CSV, 'read from row 2'),
        (CSV + 'Total,,163,1252,,\n', 'Row 6 looks like a total'),
        (CSV + 'Source: our books,,,,,\n', 'Row 6 looks like a total or a remark'),
        (CSV.replace(',,2024', ',n/a,2024'), "1 cells such as 'n/a' are read as missing"),
        (CLEAN.to_csv(index=False, date_format='%d/%m/%y'), 'two-digit years'),
    ],
)
def test_what_is_left_out_or_assumed_is_said(read, content, note):
    with pytest.warns(UserWarning, match=note):
        pd.testing.assert_frame_equal(read(content), CLEAN)


def test_compressed_text_and_parquet(read):
    pd.testing.assert_frame_equal(read(gzip.compress(CSV.encode()), 'TABLE.CSV.GZ'), CLEAN)
    pd.testing.assert_frame_equal(read(CLEAN.set_index('code').to_parquet(), 'table.parquet'), CLEAN)


def test_a_file_without_a_header_keeps_its_first_row(read):
    with pytest.warns(UserWarning, match='--header-row 1'):
        table = read('35,5\tno\n36,6\tyes\n37,1\tno\n')
    assert table.to_dict('list') == {'column_1': [35.5, 36.6, 37.1], 'column_2': ['no', 'yes', 'no']}


def test_names_that_are_numbers(read):
    assert list(read('shop,2021,2022,2023\na,5,3,9\nb,4,8,1\n')) == ['shop', '2021', '2022', '2023']
    assert list(read('10,50\n5,3\n4,8\n', header_row=1)) == ['10', '50']


def test_repeated_and_missing_names_lose_no_column(read):
    with pytest.warns(UserWarning, match='repeated'):
        table = read(',v,v,v_2\n7,1,2,3\n9,4,5,6\n')
    assert table.iloc[0].to_dict() == {'column_1': 7, 'v': 1, 'v_3': 2, 'v_2': 3}


@pytest.mark.parametrize(
    ('content', 'message', 'options', 'first'),
    [
        (column('1.234', '5.678'), "Row 2 of column 'x' has '1.234'.*--decimal", {'decimal': ','}, 1234),
        (column('1.234', '5.678'), '--decimal', {'decimal': '.'}, 1.234),
        (column('"1,234"', '5', separator=','), '--decimal', {'decimal': '.'}, 1234),
        (
            column('01/02/2024', '03/04/2024'),
            "'01/02/2024'.*--date-format '%m/%d/%Y' or --date-format '%d/%m/%Y'",
            {'date_format': '%d/%m/%Y'},
            pd.Timestamp('2024-02-01'),
        ),
        (column(1, 2, 'about 3', 4, 5), "Row 4 .*'about 3'.*--missing", {'missing': 'about 3'}, 1),
        (column(1, 2, '3+', 4, 5), "--text 'x'", {'text': 'x'}, '1'),
        (column('kg', 1, 2, 3), '--drop-row 2', {'drop_row': [2]}, 1),
        (column(1, '2;3', 4), 'Row 3 has 3 cells.*--drop-row 3', {'drop_row': [3]}, 1),
        (column(1, 2, 4) + '\na', 'Row 5 has 1 cells', {'drop_row': [5]}, 1),
        (column('Zürich').encode('cp1252'), '--encoding', {'encoding': 'cp1252'}, 'Zürich'),
    ],
)
def test_an_unclear_file_names_the_flag_that_settles_it(read, content, message, options, first):
    with pytest.raises(InputError, match=message):
        read(content)
    assert read(content, **options)['x'][0] == first


def test_other_columns_settle_the_decimal_mark(read):
    assert read('x;y\n1.234;0,5\n2.345;1,5\n')['x'].tolist() == [1234, 2345]
    assert read('x;y\n1.234;0.5\n2.345;1.5\n')['x'].tolist() == [1.234, 2.345]
    assert read('x,y\n1.234,a\n2.345,b\n')['x'].tolist() == [1.234, 2.345]


@pytest.mark.parametrize(
    'cells',
    [
        ['007', '12', '345'],
        ['12345678901234567', '12345678901234568'],
        ['+4915112345678', '+4915187654321'],
        ['1', '2', '3+', '3+'],
        ['1.2.3', '1.2.10', '2.0.1'],
        ['May', 'June', 'March'],
        ['36 months', '60 months'],
        ['NA', 'None', 'null'],
        ['10:30', '11:45'],
        [*map(str, range(500, 560)), 'C501', 'C502', 'C503'],
    ],
)
def test_text_that_resembles_numbers_or_dates_stays_text(read, cells):
    assert read(column(*cells))['x'].tolist() == cells


def test_missing_cells_do_not_turn_whole_numbers_or_booleans_into_floats(read):
    table = read('n,flag,other\n1,TRUE,a\n, ,a\n3,false,a\n')
    assert table.dtypes.astype(str).tolist() == ['Int64', 'boolean', 'object']
    assert table['n'].isna().tolist() == table['flag'].isna().tolist() == [False, True, False]


def test_a_shared_unit_is_taken_off(read):
    with pytest.warns(UserWarning, match=re.escape("without '$'")):
        assert read(column(*(f'${n}.50' for n in range(20))))['x'].tolist() == [n + 0.5 for n in range(20)]


def test_dates_in_mixed_spellings_are_refused_not_made_categories(read):
    with pytest.raises(InputError, match='unlike its dates'):
        read(column('2024-01-31', '2024-02-15', '25/12/2024', '26/12/2024'))


def test_times_keep_their_offset_and_fractions(read):
    times = read(column('2024-01-01 10:00:00+02:00', '2024-01-01 11:00:00.25+02:00'))['x']
    assert [time.isoformat() for time in times] == [
        '2024-01-01T10:00:00+02:00',
        '2024-01-01T11:00:00.250000+02:00',
    ]


def test_declared_types_come_first(read):
    dates = {'x': {'sdtype': 'datetime', 'datetime_format': '%d/%m/%Y'}}
    assert read(column('01/02/2024'), columns=dates)['x'].tolist() == ['01/02/2024']
    assert read(column('05', '12'), columns={'x': {'sdtype': 'numerical'}})['x'].tolist() == [5, 12]
    assert read(column(1, 2, '3+', 4), columns={'x': {'sdtype': 'categorical'}})['x'][2] == '3+'


def test_a_workbook_with_notes_a_title_and_formatted_codes(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(['Read this first'])
    sheet = workbook.create_sheet('rows')
    for row in [
        ['Customers'],
        [],
        [None, 'code', 'ratio', 'day'],
        *[[None, 123, 1.234, CLEAN['joined'][0]]] * 3,
    ]:
        sheet.append(row)
    for cell in sheet['B'][3:]:
        cell.number_format = '00000'
    workbook.save(tmp_path / 'book.xlsx')
    with pytest.warns(UserWarning) as notes:
        table = read_table(tmp_path / 'book.xlsx')
    assert "The largest sheet, 'rows'" in str(notes[0].message)
    assert table.to_dict('list') == {
        'code': ['00123'] * 3,
        'ratio': [1.234] * 3,
        'day': [CLEAN['joined'][0]] * 3,
    }
    with pytest.raises(InputError, match="Did you mean 'rows'"):
        read_table(tmp_path / 'book.xlsx', sheet='row')


@pytest.mark.parametrize(
    ('content', 'name', 'options', 'message'),
    [
        ('', 'a.csv', {}, 'no rows'),
        ('a,b\n', 'a.csv', {}, 'no rows'),
        ('a,b\n1,"x\n2,y\n', 'a.csv', {}, 'quotation marks from line 2'),
        (gzip.compress(CSV.encode())[:-20], 'a.csv.gz', {}, 'cannot be unpacked'),
        (CSV, 'a.xlsx', {}, 'not an xlsx workbook'),
        (CSV, 'a.parquet', {}, 'not valid Parquet'),
        (CSV, 'a.xls', {}, 'Save the table as'),
        (CSV, 'a.csv', {'sheet': 'one'}, '--sheet does not apply'),
        (CSV, 'a.csv', {'encoding': 'klingon'}, 'not a known encoding'),
        (CSV, 'a.csv', {'drop': ['cty']}, "Did you mean 'city'"),
    ],
)
def test_a_bad_file_or_option_is_named(read, content, name, options, message):
    with pytest.raises(InputError, match=f'{name}.*{message}'):
        read(content, name, **options)
