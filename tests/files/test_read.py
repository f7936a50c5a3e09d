import csv
import gzip
import io
import re
import warnings
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from sdv_prro import read_table, write_table
from sdv_prro.errors import InputError, LimitError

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
    'single quotes': CLEAN.to_csv(index=False, quotechar="'"),
    'UTF-16 without a mark': CSV.encode('utf-16-le'),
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
        ('Customers in 2024\n\n' + CSV, 'above row 3'),
        ('Place,,Money,,,\n' + CSV, 'above row 2'),
        (CSV + 'Total,,163,1252,,\n', 'Row 6 holds the totals'),
        (CSV.encode('cp1252'), "gives 'Zürich'.*`encoding`"),
        (CSV.replace(',,2024', ',n/a,2024'), "1 cells such as 'n/a', read as missing"),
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
    with pytest.warns(UserWarning, match='header_row=1'):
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
        (column('1.234', '5.678'), "Row 2 of column 'x' has '1.234'.*decimal=", {'decimal': ','}, 1234),
        (column('1.234', '5.678'), 'decimal=', {'decimal': '.'}, 1.234),
        (column('"1,234"', '5', separator=','), 'decimal=', {'decimal': '.'}, 1234),
        (
            column('01/02/2024', '03/04/2024'),
            "'01/02/2024'.*`date_format='%m/%d/%Y'` or `date_format='%d/%m/%Y'`",
            {'date_format': '%d/%m/%Y'},
            pd.Timestamp('2024-02-01'),
        ),
        (column(1, 2, 'about 3', 4, 5), "Row 4 .*'about 3'.*missing=", {'missing': 'about 3'}, 1),
        (column(1, 2, '3+', 4, 5), "text='x'", {'text': 'x'}, '1'),
        (column('kg', 1, 2, 3), 'drop_row=2', {'drop_row': 2}, 1),
        (column(1, '2;3', 4), 'Row 3 has 3 cells.*drop_row=3', {'drop_row': [3]}, 1),
        (column(1, 2, 4) + '\na', 'Row 5 has 1 cells', {'drop_row': [5]}, 1),
        (column('---', 1, 2, 3), 'drop_row=2', {'drop_row': 2}, 1),
    ],
)
def test_an_unclear_file_names_the_keyword_that_settles_it(read, content, message, options, first):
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
        ['008.45', '038.9', '250.00', '250.0'],
        ['01,10', '47,11', '62,01'],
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


@pytest.mark.parametrize(
    ('spelling', 'unit'),
    [
        ('${}.50', '$'),
        ('{},50 €', '€'),
        ('CHF {}.50', 'CHF'),
        ('R$ {},50', 'R$'),
        ('{}.5%', '%'),
        ('{}.5 kg', 'kg'),
    ],
)
@pytest.mark.parametrize('rows', [6, 20])
def test_a_shared_unit_is_taken_off(read, spelling, unit, rows):
    with pytest.warns(UserWarning, match=re.escape(f'without {unit!r}')):
        table = read(column(*map(spelling.format, range(rows))))
    assert table['x'].tolist() == [n + 0.5 for n in range(rows)]


@pytest.mark.parametrize('gap', [' bhp', 'null bhp', '- bhp'])
def test_a_unit_without_its_number_is_missing(read, gap):
    with pytest.warns(UserWarning) as notes:
        table = read(column(gap, *(f'{n} bhp' for n in range(60, 99))))
    assert f'1 cells such as {gap.strip()!r}, read as missing' in str(notes[-1].message)
    assert table['x'].tolist() == [pd.NA, *range(60, 99)]


def test_numbers_that_may_be_codes_are_pointed_out(read):
    with pytest.warns(UserWarning, match="spells '250.0' in more than one way.*text='x'"):
        assert read(column('250.00', '250.0', '401.9'))['x'].tolist() == [250, 250, 401.9]


def test_letter_case_follows_the_spelling_that_prevails(read):
    cells = ['Yes'] * 8 + ['yes', 'YES', 'No']
    with pytest.warns(UserWarning, match="'yes', read as the usual 'Yes'"):
        assert read(column(*cells))['x'].tolist() == ['Yes'] * 10 + ['No']
    assert read(column(*cells), text='x')['x'].tolist() == cells
    assert read(column(*cells), columns={'x': {'sdtype': 'id'}})['x'].tolist() == cells


def test_letter_cases_of_which_none_prevails_stay_apart(read):
    cells = ['AA', 'Aa', 'Aa', 'aa']
    with pytest.warns(UserWarning, match='several letter cases'):
        assert read(column(*cells))['x'].tolist() == cells


@pytest.mark.parametrize('minus', ['-', '--', '---'])
def test_rows_of_dashes_are_data(read, minus):
    rows = [['+', minus], [minus, minus], ['+', '+'], [minus, minus], [minus, '+'], [minus, minus]]
    assert read('first,second\n' + '\n'.join(map(','.join, rows))).to_numpy().tolist() == rows


def test_rows_that_equal_the_names_are_kept_where_they_can_be_data(read):
    assert len(read('A,B\nA,B\nB,A\nA,B\n', header_row=1)) == 3


FIRMS = 'firm;staff;sales\nShell;10;1.200,50 €\nEni;20;800,25 €\n'


@pytest.mark.parametrize('last', ['Total;30;2.000,75 €', 'Total 2024;;2.000,75 €', 'SUMME:;30;2.000,80 €'])
def test_a_total_is_left_out_if_it_holds_the_sums(read, last):
    with pytest.warns(UserWarning, match="Row 4 holds the totals.*text='firm'"):
        assert read(FIRMS + last)['firm'].tolist() == ['Shell', 'Eni']
    assert len(read(FIRMS + last, text='firm')) == 3


@pytest.mark.parametrize('last', ['Total;25;950,00 €', 'Total;30;950,00 €', 'Total;;', 'Royal Dutch;;'])
def test_any_other_last_row_is_kept(read, last):
    with pytest.warns(UserWarning, match='Row 4 is read as data.*drop_row=4'):
        assert read(FIRMS + last)['firm'].tolist() == ['Shell', 'Eni', last.split(';')[0]]


def test_a_sparse_first_row_is_no_title_where_there_is_no_header(read):
    with pytest.warns(UserWarning, match='read as data'):
        assert read('7,,\n1,2,3.5\n4,5,6.5\n2,2,1.5\n')['column_1'].tolist() == [7, 1, 4, 2]


@pytest.mark.parametrize(
    ('encoding', 'names'),
    [
        ('cp1252', ['Hélène Lefèvre', 'François Bézier', 'Zoë D’Arc']),
        ('cp1252', ['Jürgen Groß', 'Käthe Müller', 'Björn Schröder']),
        ('cp1250', ['Łukasz Wałęsa', 'Józef Piątek', 'Małgorzata Żak']),
        ('cp1251', ['Иван Петров', 'Мария Смирнова', 'Ольга Иванова']),
    ],
)
def test_what_excel_saves_on_windows(read, encoding, names):
    content = column(*names).replace('\n', '\r\n').encode(encoding)
    with pytest.warns(UserWarning, match='pass `encoding`'):
        assert read(content)['x'].tolist() == names
    with warnings.catch_warnings(action='error'):
        assert read(content, encoding=encoding)['x'].tolist() == names


@pytest.mark.parametrize('plain_rows', [2, 30_000])
@pytest.mark.parametrize(
    ('separator', 'spelt', 'value'),
    [
        (',', r'"say \"hi\", then go"', 'say "hi", then go'),
        (',', '"say ""hi"", then go"', 'say "hi", then go'),
        (',', '"C:\\data, old\\"', 'C:\\data, old\\'),
        (',', '"two\nlines"', 'two\nlines'),
        (',', '~5', '~5'),
        (',', 'a\0b', 'a\0b'),
        (',', 'Zürich', 'Zürich'),
        ('\t', '"Big" one', '"Big" one'),
        ('\t', '"never closed', '"never closed'),
        pytest.param(',', 'long ' * 40_000 + 'text', 'long ' * 40_000 + 'text', id='huge'),
        pytest.param(',', '"' + 'a,\n' * 70_000 + 'b"', 'a,\n' * 70_000 + 'b', id='huge and quoted'),
    ],
)
def test_an_odd_cell_early_or_late(read, plain_rows, separator, spelt, value):
    limit = csv.field_size_limit()
    table = read(column(*['plain'] * plain_rows, spelt, 'last', separator=separator))
    assert table['x'].tolist() == [*['plain'] * plain_rows, value, 'last']
    assert csv.field_size_limit() == limit


def test_a_tsv_that_quotes_nothing_keeps_all_its_quotation_marks(read):
    cells = ['"Heroes"', '"Big" Joe', 'plain']
    assert read(column(*cells, separator='\t'))['x'].tolist() == cells


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, 'w', zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def test_a_zip_holds_one_table_beside_what_macos_adds(read):
    files = {'in/': '', 'in/a.csv': CSV, '__MACOSX/in/._a.csv': '\0', 'in/.DS_Store': '\0'}
    pd.testing.assert_frame_equal(read(zipped(files), 'a.zip'), CLEAN)
    with pytest.raises(InputError, match='2 files'):
        read(zipped(files | {'b.csv': CSV}), 'a.zip')


@pytest.mark.parametrize('name', ['a.csv.gz', 'a.csv.bz2', 'a.csv.xz', 'a.csv.zip', 'a.xlsx'])
def test_unpacking_stops_at_the_limit(tmp_path, monkeypatch, name):
    write_table(pd.DataFrame({'x': ['text'] * 500}), tmp_path / name)
    monkeypatch.setattr('sdv_prro.files.rows.MAX_UNPACKED_BYTES', 1000)
    with pytest.raises(LimitError, match='limit of 1,000 bytes'):
        read_table(tmp_path / name)


@pytest.mark.parametrize('name', ['a.csv', 'a.xlsx', 'a.parquet'])
def test_too_many_columns(tmp_path, name):
    write_table(pd.DataFrame(np.ones((2, 2001))).add_prefix('c'), tmp_path / name)
    with pytest.raises(LimitError, match='2,001 columns, and the limit is 2,000'):
        read_table(tmp_path / name)


def test_the_width_is_refused_before_later_rows_are_split(read):
    header = ','.join(f'c{n}' for n in range(2001))
    with pytest.raises(LimitError):
        read(header + '\n1' * 100)
    with pytest.raises(InputError, match='Row 2 has 1 cells'):
        read(header + '\n1' * 100, drop='c0', separator=',')


@pytest.mark.parametrize('name', ['a.xlsx', 'a.csv.zip', 'a.csv.gz', 'a.csv.bz2', 'a.csv.xz'])
def test_four_changed_bytes_are_harmless_or_named_as_damage(tmp_path, name):
    path = tmp_path / name
    write_table(CLEAN, path)
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for start in rng.integers(len(whole) - 4, size=40):
        path.write_bytes(whole[:start] + rng.bytes(4) + whole[start + 4 :])
        try:
            pd.testing.assert_frame_equal(read_table(path), CLEAN)
        except InputError as error:
            assert 'damaged' in str(error)


def book(path, rows, change=lambda sheet: None):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    change(workbook.active)
    workbook.save(path)
    return path


def test_far_away_cells_of_a_workbook_cost_nothing(tmp_path):
    def embolden(sheet):
        sheet['XFD1'].font = sheet['A1048576'].font = openpyxl.styles.Font(bold=True)
        sheet['XFC3'] = 'note'

    table = read_table(book(tmp_path / 'a.xlsx', [['n', 'kind'], *([n, 'a'] for n in range(50))], embolden))
    assert table['n'].tolist() == list(range(50))
    assert table.shape == (50, 3)


def test_a_workbook_spells_a_carriage_return_with_an_escape(tmp_path):
    table = read_table(book(tmp_path / 'a.xlsx', [['x'], ['one_x000D_\ntwo'], ['end_x000D_']]))
    assert table['x'].tolist() == ['one\r\ntwo', 'end']


@pytest.mark.parametrize(('saved', 'is_said'), [('', True), ('0', True), ('4', False)])
def test_formulas_are_read_as_their_saved_results(read, tmp_path, saved, is_said):
    with zipfile.ZipFile(book(tmp_path / 'a.xlsx', [['n', 'twice'], [2, '=A2*2'], [3, 6]])) as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    sheet = 'xl/worksheets/sheet1.xml'
    files[sheet] = re.sub('<v ?/>|<v></v>', f'<v>{saved}</v>', files[sheet])
    with warnings.catch_warnings(record=True, action='always') as notes:
        table = read(zipped(files), 'b.xlsx')
    assert table['twice'].tolist() == [int(saved) if saved else pd.NA, 6]
    assert any('have no saved result' in str(note.message) for note in notes) == is_said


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
        ('a,b\n1,"x, y"\n2,"x, z"\n3,"w, z"\n4,"x\n5,y\n', 'a.csv', {}, 'quotation marks from row 5'),
        (gzip.compress(CSV.encode())[:-20], 'a.csv.gz', {}, 'damaged'),
        (CSV, 'a.xlsx', {}, 'not valid xlsx'),
        (CSV, 'a.parquet', {}, 'not valid Parquet'),
        (CSV, 'a.xls', {}, 'Save the table as'),
        (CSV, 'a.csv', {'sheet': 'one'}, '`sheet` does not apply'),
        (CSV, 'a.csv', {'encoding': 'klingon'}, 'not klingon text'),
        (CSV, 'a.csv', {'drop': ['cty']}, "Did you mean 'city'"),
    ],
)
def test_a_bad_file_or_option_is_named(read, content, name, options, message):
    with pytest.raises(InputError, match=f'{name}.*{message}'):
        read(content, name, **options)
