"""Which rows are one person's, and which columns hold personal data."""

import numpy as np
import pandas as pd
import pytest

from sdv_prro import InputError, PRROMetadata
from sdv_prro.table.personal import holds_personal_data, personal_sdtype
from sdv_prro.table.spec import TableSpec
from tests.people.tables import IDENTIFYING, clinic, faker, flights, register
from tests.synthesizer.helpers import customers, describe, fit


def people_of(table, metadata=None, **options):
    described = (metadata or describe(table)).tables['t'].to_dict()
    return TableSpec.of(table, described, **options).people(table)


def are_the_same_groups(found, truth):
    return len(set(zip(found, truth))) == len(set(found)) == len(set(truth))


@pytest.mark.parametrize(
    'kept', [[name] for name in IDENTIFYING[:4]] + [['salary', 'lat'], ['salary']], ids=str
)
def test_any_column_of_a_persons_own_tells_them_apart(kept):
    table = clinic()
    people = people_of(table[[*kept, 'diagnosis', 'amount']])
    assert are_the_same_groups(people.of_row, table['mrn'])


def test_a_code_under_an_unknown_header_is_told_by_what_repeats_with_it():
    table = clinic()
    coded = pd.DataFrame(
        {'Nummer': 'K' + table['mrn'].astype(str), 'age': table['mrn'] % 60, 'sex': table['lat'] > 50}
    )
    coded = coded.join(table[['diagnosis', 'amount']])
    assert people_of(coded).count == 200
    assert not people_of(coded.rename(columns={'Nummer': 'airport'})).repeat


def test_a_birth_date_and_a_place_are_enough():
    table, person = register()
    people = people_of(table)
    assert people.columns == ('born', 'town')
    assert pd.Series(people.of_row).groupby(person).nunique().max() == 1
    assert people.count > 0.95 * len(set(person))


def test_the_subject_is_preferred_to_staff_shops_and_visits():
    table = clinic()[['mrn', 'diagnosis', 'amount']].rename(columns={'mrn': 'patient_id'})
    table = table.assign(doctor_id=table['patient_id'] % 30, store_id=table.index % 40, visit_id=table.index)
    metadata = PRROMetadata.detect_from_dataframes({'t': table})
    assert (metadata.tables['t'].sequence_key, metadata.tables['t'].primary_key) == ('patient_id', 'visit_id')


def test_the_sequence_key_decides_and_a_row_without_one_stands_alone():
    table = customers(60).assign(group=[None, None, *'ab' * 29])
    metadata = describe(table, group='id')
    metadata.set_sequence_key('group')
    assert people_of(table, metadata).count == 4
    with pytest.raises(InputError, match="By 'group', the rows are about only 4 people"):
        fit(table, metadata)
    assert fit(table, metadata, public_columns=['group']).sample(5)['t']['group'].dropna().isin([*'ab']).all()


def test_copied_rows_are_one_persons():
    table = customers(400).assign(fee=np.random.default_rng(0).random(400))
    copied = pd.concat([table, table.head(30)], ignore_index=True)
    assert are_the_same_groups(people_of(copied).of_row, [*range(400), *range(30)])


@pytest.mark.parametrize(
    'table',
    [
        flights(),
        flights()[['route', 'length']],
        pd.DataFrame(np.random.default_rng(0).integers(3, size=(500, 6))).rename(columns=str),
        customers().assign(decade=lambda x: x['age'] // 10, months=lambda x: x['age'] * 12),
        pd.DataFrame({'day': pd.date_range('2024-01-01', periods=300).repeat(6)}).assign(
            weekday=lambda x: x['day'].dt.day_name(), sales=np.arange(1800) % 97
        ),
    ],
    ids=['categories', 'lookup', 'equal by chance', 'derived numbers', 'calendar'],
)
def test_ordinary_repeats_are_not_people(table):
    assert not people_of(table).repeat


def test_a_catalogue_is_protected_until_it_is_public():
    table = clinic()[['salary', 'lat', 'amount']]
    assert people_of(table).count == 200
    assert not people_of(table, public=['salary', 'lat']).repeat


@pytest.mark.parametrize(
    ('locale', 'provider', 'sdtype'),
    [
        *(
            (locale, 'name', 'name')
            for locale in ('en_US', 'de_DE', 'fr_FR', 'es_MX', 'pl_PL', 'ru_RU', 'ja_JP', 'zh_CN')
        ),
        *((locale, 'street_address', 'street_address') for locale in ('en_US', 'de_DE', 'it_IT', 'nl_NL')),
        *((locale, 'phone_number', 'phone_number') for locale in ('en_US', 'de_DE', 'en_GB', 'fr_FR')),
        ('en_US', 'first_name', 'first_name'),
        ('en_US', 'email', 'email'),
        ('en_US', 'credit_card_number', 'credit_card_number'),
        ('en_US', 'ssn', 'ssn'),
        ('de_DE', 'iban', 'iban'),
    ],
)
def test_personal_data_is_found_under_any_header(locale, provider, sdtype):
    make = getattr(faker(locale), provider)
    assert personal_sdtype(pd.Series([make() for _ in range(40)], name='x')) == sdtype


@pytest.mark.parametrize(
    'cells',
    [
        ['Credit Card', 'Bank Transfer', 'Cash', 'Gift Card'],
        ['New York', 'North Carolina', 'Virginia', 'Georgia', 'Ohio', 'Texas', 'Utah', 'Maine', 'Iowa'],
        pd.date_range('2024-01-01', periods=12, freq='MS').month_name(),
        [f'{low}-{low + 9999}' for low in range(10_000, 200_000, 10_000)],
        np.random.default_rng(0).lognormal(17, 0.3, 500).round(),
        np.random.default_rng(0).integers(10**4, 10**5, 500) * 1000,
        pd.date_range('2024-01-01', periods=500).strftime('%Y%m%d').astype(int),
    ],
    ids=['payments', 'states', 'months', 'bands', 'large amounts', 'round amounts', 'dates as numbers'],
)
def test_ordinary_values_are_not_personal(cells):
    assert personal_sdtype(pd.Series(cells, name='x')) is None


@pytest.mark.parametrize(
    ('text', 'is_personal'),
    [
        ('please call Maria Jensen about the results', True),
        ('referred by Dr Zorblat last week', True),
        ('write to a.b@clinic.test', True),
        ('refund sent, call 030 1234 5678 when done', True),
        ('parcel left at 12 Elm Street behind the gate', True),
        ('no further action was needed', False),
        ('John F Kennedy International Airport', False),
        ('paid within 30 days of the invoice', False),
    ],
)
def test_notes_are_read_for_personal_data(text, is_personal):
    assert holds_personal_data(text) == is_personal
