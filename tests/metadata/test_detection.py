import json
import re

import numpy as np
import pandas as pd
import pytest

from sdv_prro import PRROMetadata
from sdv_prro.errors import InputError

ROWS = 200
RNG = np.random.default_rng(0)


def draw(*values):
    return RNG.choice(np.array(values, object), ROWS).tolist()


def detect(columns, **options):
    return PRROMetadata.detect_from_dataframes({'t': pd.DataFrame(columns)}, **options)


def spec(name, cells, **options):
    return detect({name: cells}, **options).tables['t'].columns[name]


@pytest.mark.filterwarnings('error')
@pytest.mark.parametrize(
    ('name', 'cells', 'sdtype'),
    [
        ('agent', draw(9.0, 240.0, 1.0, 14.0, np.nan), 'categorical'),
        ('company', draw(40, 223, 67, 45), 'categorical'),
        ('country_code', draw('PT', 'GB', 'NA'), 'categorical'),
        ('state', draw('Ohio', 'Utah', 'Iowa'), 'categorical'),
        ('city', draw('Oslo', 'Rome', 'Bern'), 'categorical'),
        ('zip', draw(10115, 80331, 20095), 'categorical'),
        ('address', draw('U', 'R'), 'categorical'),
        ('latitude', RNG.normal(50, 1, ROWS), 'numerical'),
        ('children', draw(0, 1, 2, 3), 'numerical'),
        ('years_at_company', draw(0, 1, 5, 12), 'numerical'),
        ('smoker', draw(0, 1), 'categorical'),
        ('paid', draw(True, False, None), 'boolean'),
        ('size', pd.Categorical(draw('S', 'M', 'L'), ['S', 'M', 'L'], ordered=True), 'ordinal'),
        ('seen', pd.date_range('2024', periods=ROWS, tz='Europe/Oslo'), 'datetime'),
        ('wait', pd.to_timedelta(range(ROWS), 's'), 'numerical'),
        ('amount', pd.array(draw(1, 7, 90, None), 'int64[pyarrow]'), 'numerical'),
        ('salary', RNG.permutation(10**6)[:ROWS], 'numerical'),
        ('nothing', [None] * ROWS, 'categorical'),
        ('contact', [f'p{n}@example.org' for n in range(ROWS)], 'email'),
        ('customer_name', [f'Person {n // 3}' for n in range(ROWS)], 'name'),
        ('phone_number', [f'555-{n:04}' for n in range(ROWS)], 'phone_number'),
    ],
)
def test_the_right_type_without_a_warning(name, cells, sdtype):
    assert spec(name, cells)['sdtype'] == sdtype


def test_amounts_with_blank_cells_come_with_the_call_that_converts_them():
    table = pd.DataFrame({'charges': [' ', ' ', *(f'{n}.5' for n in range(50))]})
    with pytest.warns(UserWarning, match=re.escape("pd.to_numeric(table['charges'], errors='coerce')")):
        assert spec('charges', table['charges'])['sdtype'] == 'numerical'


@pytest.mark.parametrize(
    ('name', 'cells'),
    [('agent_id', draw(101, 102, 103)), ('remark', [f'note {n % 150}' for n in range(ROWS)])],
)
def test_real_ids_and_mostly_unique_text_are_identifiers_until_they_are_retyped(name, cells):
    metadata = detect({name: cells})
    assert (metadata.tables['t'].columns[name], metadata.tables['t'].primary_key) == ({'sdtype': 'id'}, None)
    metadata.update_column(name, sdtype='categorical')
    assert metadata.tables['t'].columns[name] == {'sdtype': 'categorical'}


@pytest.mark.filterwarnings('ignore:Column')
def test_the_key_is_the_column_named_as_one():
    columns = {'title': [f'book {n}' for n in range(ROWS)], 'bookID': RNG.permutation(ROWS) * 3}
    assert detect(columns).tables['t'].primary_key == 'bookID'
    assert detect(columns, infer_keys=None).tables['t'].primary_key is None


def test_dates_as_text_get_their_format_and_an_unclear_one_a_warning():
    assert spec('day', draw('31/01/2024', '01/02/2024')) == {
        'sdtype': 'datetime',
        'datetime_format': '%d/%m/%Y',
    }
    with pytest.warns(UserWarning, match="datetime_format='%d/%m/%Y'"):
        spec('day', draw('03/01/2024', '01/02/2024'))


@pytest.mark.parametrize(
    ('name', 'cells', 'sdtype'),
    [
        ('grade', draw(1, 2, 3), 'categorical'),
        ('price', RNG.integers(0, 99, ROWS), 'numerical'),
        ('last_name', draw('Ng', 'Roy', 'Cruz'), 'categorical'),
    ],
)
def test_a_target_is_never_faked_and_few_whole_numbers_are_its_classes(name, cells, sdtype):
    assert spec(name, cells, target=name) == {'sdtype': sdtype}


def test_no_real_value_is_recorded_so_other_rows_validate():
    half = pd.DataFrame({'kind': draw('okapi', 'tapir'), 'count': draw(4711, 4712, 4713), 'x': 0.8125})
    metadata = detect(half)
    assert not re.search('okapi|471|8125', json.dumps(metadata.to_dict()))
    metadata.validate_data({'t': pd.DataFrame({'kind': ['new', None], 'count': [9, None], 'x': [-5, None]})})


def test_integer_column_names_become_text():
    metadata = detect({1: draw('a', 'b'), 0: draw(0, 1)}, target=0)
    assert (list(metadata.tables['t'].columns), metadata.target) == (['1', '0'], '0')


def test_bad_tables_are_named():
    table = pd.DataFrame({'a': [1, 2], 'b': [[1], [2]]})
    for data, options, message in [
        (table, {}, 'dict of DataFrames'),
        ({'t': table}, {}, "'b' holds lists"),
        ({'t': table[['a', 'a']]}, {}, 'more than once'),
        ({'t': table[['a']]}, {'target': 'A'}, "Did you mean 'a'"),
    ]:
        with pytest.raises(InputError, match=message):
            PRROMetadata.detect_from_dataframes(data, **options)
