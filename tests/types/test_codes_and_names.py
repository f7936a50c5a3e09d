import numpy as np
import pandas as pd
import pytest

from tests.synthesizer.helpers import fit, sample
from tests.types.helpers import detect, entry, synthesize

pytestmark = pytest.mark.filterwarnings('ignore::UserWarning')
ROWS = 400
RNG = np.random.default_rng(0)
CARS = [
    'Ford Focus',
    'Honda Civic',
    'Toyota Corolla',
    'Mazda RX4',
    'Fiat 128',
    'Valiant',
    'Audi A4',
    'Kia Rio',
]
AIRLINES = ['Endeavor Air Inc.', 'JetBlue Airways', 'Virgin America', 'Lufthansa', 'Mesa Airlines', 'KLM']
UNKNOWN_PEOPLE = [f'{a} {b}' for a in ('Zorvath', 'Quillix', 'Brennu') for b in ('Taalq', 'Oxxley', 'Vrenn')]


def test_codes_keep_their_values_and_ties(load):
    sex, carrier = RNG.integers(2, size=ROWS), RNG.integers(10, size=ROWS)
    table = pd.DataFrame(
        {
            'GenderID': sex,
            'Sex': np.array(['F', 'M'])[sex],
            'CarrierID': 500 + carrier,
            'Carrier': np.array(list('abcdefghij'))[carrier],
            'Zip': 10115 + 7 * carrier,
        }
    )
    written = synthesize(load(table), epochs=None)
    for tied in (['GenderID', 'Sex'], ['CarrierID', 'Carrier', 'Zip']):
        assert len(written.merge(table[tied].drop_duplicates())) > 0.95 * len(written)


@pytest.mark.parametrize(
    ('name', 'cells', 'sdtype'),
    [
        ('PERSONID', RNG.integers(9000, size=ROWS), 'id'),
        ('PHONEID', RNG.integers(9000, size=ROWS), 'id'),
        ('orderid', RNG.permutation(9000)[:ROWS], 'id'),
        ('PAID', RNG.integers(9000, size=ROWS), 'numerical'),
        ('maxbid', RNG.integers(9000, size=ROWS), 'numerical'),
        ('uric_acid', RNG.integers(90, size=ROWS), 'numerical'),
        ('DEPTID', RNG.integers(12, size=ROWS), 'categorical'),
        ('FromFairID', RNG.integers(2, size=ROWS), 'categorical'),
        ('doctor_id', RNG.integers(4, size=ROWS), 'id'),
        ('trace_id', RNG.integers(40, size=ROWS), 'id'),
        ('Zip', RNG.integers(10_000, 99_999, size=ROWS), 'postcode'),
    ],
)
def test_identifiers_codes_and_amounts_are_told_apart(load, name, cells, sdtype):
    assert entry(load(pd.DataFrame({name: cells})), name)['sdtype'] == sdtype


@pytest.mark.parametrize('things', [CARS, AIRLINES])
def test_names_of_things_are_kept(load, things):
    table = load(pd.DataFrame({'name': RNG.choice(things, ROWS), 'x': RNG.random(ROWS)}))
    assert set(synthesize(table)['name']) == set(things)


@pytest.mark.parametrize(
    'names',
    [
        UNKNOWN_PEOPLE,
        UNKNOWN_PEOPLE[:2],
        [f'Person {n}' for n in range(20)],
        [f'{name.split()[0]} {family}' for name in UNKNOWN_PEOPLE for family in ('Ford', 'Suzuki')],
        [*AIRLINES, 'Maria Schneider'],
    ],
)
def test_names_that_may_be_people_s_are_made_up(load, names):
    table = load(pd.DataFrame({'name': RNG.choice(names, ROWS), 'x': RNG.random(ROWS)}))
    assert not synthesize(table)['name'].isin(names).any()


def test_a_detected_key_can_be_made_a_category(load):
    table = load(pd.DataFrame({'id': [f'S{n}' for n in range(30)], 'x': RNG.random(30)}))
    metadata = detect(table)
    assert metadata.tables['t'].primary_key == 'id'
    metadata.update_column('id', sdtype='categorical')
    metadata.validate()
    assert sample(fit(table, metadata, epochs=1, public_columns=['id']))['id'].isin(table['id']).all()
