"""Nothing personal leaves under default settings, and protection does not distort the rest."""

import pickle
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given as for_any
from hypothesis import settings
from hypothesis import strategies as st
from sdv.cag import FixedCombinations
from stdnum import luhn

from sdv_prro import IfThen, InputError, PRROMetadata, RuleError
from sdv_prro.codecs.fitting import CodecOptions, fit_codec
from sdv_prro.scale.reduce import reduce_table
from sdv_prro.table.values import Values, date_numbers
from tests.people.tables import IDENTIFYING, clinic, faker, flights, register
from tests.synthesizer.helpers import customers, describe, fit, given, sample

pytestmark = pytest.mark.filterwarnings('ignore:.*holds no secret')


def detected(table, **options):
    return PRROMetadata.detect_from_dataframes({'t': table}, **options)


def stored(synthesizer, cells):
    """How many of these different values the saved model holds, as text or as 64-bit numbers."""
    saved, values = pickle.dumps(synthesizer), cells.drop_duplicates()
    numbers = [] if cells.dtype == object else date_numbers(values) if cells.dtype.kind == 'M' else values
    found = sum(np.float64(number).tobytes() in saved for number in numbers)
    return found + sum(str(value).encode() in saved for value in values)


@pytest.mark.parametrize('metadata_of', [detected, describe])
def test_an_export_with_eight_rows_a_person_gives_nobody_away(metadata_of):
    table = clinic()
    synthesizer = fit(table, metadata_of(table))
    synthetic = sample(synthesizer, len(table))
    for name in IDENTIFYING:
        assert synthetic[name].isin(table[name]).mean() < 0.005, name
        assert stored(synthesizer, table[name]) == 0, name
    medians = [rows.groupby('diagnosis')['amount'].median() for rows in (synthetic, table)]
    np.testing.assert_allclose(*medians, rtol=0.15)
    assert synthetic.dtypes.equals(table.dtypes)
    assert synthetic['card'].map(lambda card: len(card) == 16 and luhn.is_valid(card)).all()
    assert synthetic['mrn'].between(10**7, 10**8).all()
    assert synthetic['patient'].str.fullmatch(r'\D+ \D+').all() and synthetic['patient'].nunique() < 400


def test_birth_dates_and_record_numbers_recur_by_chance_alone():
    table, person = register()
    table['Fall'] = np.random.default_rng(0).choice(np.arange(100_000, 200_000), 1500, replace=False)[person]
    synthetic = sample(fit(table), 20_000)
    for name, possible in {'born': 30_000, 'Fall': 100_000}.items():
        assert synthetic[name].isin(table[name]).mean() < 1.3 * table[name].nunique() / possible


def test_rows_that_are_all_there_twice_release_no_value():
    table = customers(298).assign(tag=[f'Q{number}x' for number in range(298)])
    synthetic = sample(fit(pd.concat([table] * 2)))
    assert not synthetic['tag'].isin(table['tag']).any()


def test_notes_that_name_people_are_withheld_and_stock_phrases_keep_their_share():
    fake = faker()
    private = [f'{fake.name()} was treated for a fracture' for _ in range(150)] * 2
    notes = ['all fine'] * 1800 + ['see file'] * 880 + private + ['ask Maria Jensen for the key'] * 20
    synthesizer = fit(customers(3000).assign(note=notes))
    shares = sample(synthesizer, 10_000)['note'].value_counts(normalize=True)
    assert set(shares.index) & set(notes) == {'all fine', 'see file'}
    assert shares[['all fine', 'see file']].sum() == pytest.approx(0.893, abs=0.015)
    assert stored(synthesizer, pd.Series(notes[2680:])) == 0


@pytest.mark.parametrize('header', ['ManagerName', 'doctor_name', 'owner_name', 'betreut von'])
def test_staff_on_many_rows_are_made_up_too(header):
    fake = faker('de_DE')
    table = customers(400).assign(**{header: [fake.name() for _ in range(20)] * 20})
    assert not sample(fit(table))[header].isin(table[header]).any()


def test_a_rule_on_a_personal_column_releases_only_the_value_that_it_names():
    fake = faker('de_DE')
    names = [fake.name() for _ in range(20)]
    rule = IfThen({'doctor_name': names[0]}, {'calls': {'>=': 0}})
    synthetic = sample(fit(customers(400).assign(doctor_name=names * 20), constraints=[rule]))
    assert set(synthetic['doctor_name']) & set(names) == {names[0]}


@pytest.mark.parametrize('columns', [['mrn', 'salary', 'amount'], ['salary', 'amount']], ids=['id', 'no id'])
def test_one_persons_extreme_on_all_their_rows_is_not_approached(columns):
    table = pd.concat([clinic(400, 1), clinic(1, 8, seed=1).assign(salary=9_876_543.21)])[columns]
    assert sample(fit(table), 20_000)['salary'].max() < 300_000


@pytest.mark.parametrize('missing', [0, 50])
def test_neither_of_two_numbers_is_copied(missing):
    table = pd.DataFrame({'bonus': [55555.55, 77777.77] + [np.nan] * missing})
    synthesizer = fit(table)
    assert not sample(synthesizer)['bonus'].isin(table['bonus'].dropna()).any()
    assert stored(synthesizer, table['bonus'].dropna()) == 0


@pytest.mark.parametrize('days', [pd.bdate_range('2010', '2025'), pd.date_range('1900', '2025', freq='ME')])
def test_dates_keep_to_their_days_without_being_the_real_ones(days):
    table = pd.DataFrame({'day': days.to_series().sample(200, random_state=0).to_numpy()})
    synthesizer = pickle.loads(pickle.dumps(fit(table)))
    synthetic = sample(synthesizer, 10_000)['day']
    assert synthetic.isin(days).all()
    assert synthetic.isin(table['day']).mean() < 1.3 * 200 / len(days)
    assert stored(synthesizer, table['day']) == 0


def test_blurring_does_not_fill_the_gap_between_two_clusters():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({'pay': np.append(rng.normal(3000, 300, 143), rng.normal(90_000, 3000, 8)).round(2)})
    assert not sample(fit(table), 5000)['pay'].between(6000, 70_000).any()


def test_withheld_text_keeps_its_share_and_its_ties():
    table = pd.DataFrame({'complaint': ['none'] * 700 + [f'case {number}' for number in range(300)]})
    table['refund'] = (table['complaint'] != 'none').astype(int)
    synthesizer = fit(table, detected(table))
    synthetic = sample(synthesizer, 5000)
    assert (synthetic['complaint'] == 'none').mean() == pytest.approx(0.7, abs=0.02)
    assert (synthetic['refund'] == (synthetic['complaint'] != 'none')).mean() > 0.98
    assert not synthetic['complaint'].str.startswith('case').any()
    assert given(synthesizer, 50, complaint='case 7')['refund'].mean() > 0.9


@pytest.mark.parametrize('spell', [str, int])
def test_rare_codes_do_not_swell_the_common_ones(spell):
    codes = [5000] * 220 + list(range(5001, 5011)) * 59 + list(range(6000, 6570, 3))
    table = pd.DataFrame({'code': list(map(spell, codes))})
    synthetic = sample(fit(table, describe(table, code='categorical')), 10_000)['code']
    assert (synthetic == spell(5000)).mean() == pytest.approx(0.22, abs=0.015)
    assert synthetic.dtype == table['code'].dtype and not synthetic.isin(table['code'][810:]).any()


def test_a_trace_of_rare_values_gets_no_made_up_label():
    table = customers(1000)
    table.loc[:2, 'plan'] = 'gold'
    assert set(sample(fit(table), 5000)['plan']) == {'basic', 'plus', 'pro'}


def test_ordinary_categories_and_lookups_stay_real_and_draw_no_notice():
    table = flights()
    with warnings.catch_warnings():
        warnings.filterwarnings('error', '.*holds no secret')
        synthetic = sample(fit(table, epochs=3), 10_000)
    for name in ('route', 'length', 'airport', 'state'):
        assert synthetic[name].isin(table[name]).all()
        assert synthetic[name].nunique() >= 0.98 * table[name].nunique()


def test_one_notice_names_what_was_made_up_and_its_advice_works():
    table = clinic(100, 2).assign(product=[f'P{number // 2}' for number in range(100)] + ['P'] * 100)
    with pytest.warns(UserWarning, match='holds no secret') as notices:
        fit(table, epochs=1)
    [notice] = [str(x.message) for x in notices if 'secret' in str(x.message)]
    for part in (
        '100 people',
        "'patient' (name)",
        "'product' (50% of its cells)",
        "public_columns=['product']",
    ):
        assert part in notice
    synthetic = sample(fit(table, public_columns=['product', 'Anschrift'], epochs=1))
    assert synthetic['product'].isin(table['product']).all()
    assert synthetic['Anschrift'].isin(table['Anschrift']).all()
    assert not synthetic['patient'].isin(table['patient']).any()


def test_public_columns_travel_with_the_metadata_and_the_model(tmp_path):
    table = pd.DataFrame({'item_id': [f'I{number}' for number in range(60)], 'price': np.arange(60) * 1.5})
    detected(table, public_columns=['item_id']).save_to_json(tmp_path / 'metadata.json')
    synthesizer = pickle.loads(
        pickle.dumps(fit(table, PRROMetadata.load_from_json(tmp_path / 'metadata.json')))
    )
    assert sample(synthesizer)['item_id'].isin(table['item_id']).all()
    assert synthesizer.get_parameters()['public_columns'] == ('item_id',)
    with pytest.raises(InputError, match="Did you mean 'item_id'"):
        fit(table, public_columns=['itemid'])


def test_a_rule_that_allows_only_real_combinations_gets_no_made_up_label():
    towns = [f'T{number}' for number in [*range(3)] * 30 + [*range(3, 33)]]
    table = pd.DataFrame({'town': towns, 'code': [town.lower() for town in towns]})
    synthetic = sample(fit(table, constraints=[FixedCombinations(['town', 'code'])]))
    assert set(synthetic['town']) == {'T0', 'T1', 'T2'}
    with pytest.raises(RuleError, match='public_columns'):
        fit(table[90:], constraints=[FixedCombinations(['town', 'code'])])


def test_the_rows_of_a_table_in_partitions_are_counted_by_person():
    table = clinic(2000, 8)[['mrn', 'diagnosis', 'amount']]
    table.loc[table['mrn'] == table['mrn'][0], 'diagnosis'] = 'kuru'
    rows, weights = reduce_table(dd.from_pandas(table, 4), describe(table), max_rows=2000, random_state=0)
    assert (rows['diagnosis'] == 'kuru').sum() == 8
    synthesizer = fit(rows, epochs=1)
    synthesizer.fit({'t': rows}, sample_weight=weights)
    assert b'kuru' not in pickle.dumps(synthesizer)


def test_a_tiny_table_is_copied_no_more_than_unseen_rows_are():
    rng, excess = np.random.default_rng(0), []
    for seed in range(4):
        symptoms = rng.integers(2, size=(8, 6)).astype(bool)[kind := rng.integers(8, size=1048)]
        table = pd.DataFrame(symptoms).assign(degrees=(36 + kind * 0.6 + rng.random(1048) * 1.5).round(1))
        known = table[:48].drop_duplicates()
        synthetic = sample(fit(table[:48], random_state=seed))
        excess.append((len(synthetic.merge(known)) - len(table[48:].merge(known))) / 1000)
    assert np.mean(excess) < 0.03


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@for_any(st.integers(0, 2**32), st.integers(2, 120), st.integers(1, 9), st.sampled_from([1e3, 1e9]))
def test_no_persons_precise_number_is_kept_or_exceeded(seed, people, rows_each, spread):
    rng = np.random.default_rng(seed)
    own = (rng.standard_cauchy(people) * spread).round(4)
    person = np.repeat(np.arange(people), rows_each)
    bins = fit_codec(Values({'x': own[person]}), 'x', CodecOptions(), person, rng)
    assert not np.isin(np.concatenate([bins.lows, bins.highs, bins.edges]), own).any()
    assert own.min() < bins.range[0] <= bins.range[1] < own.max()
