"""Exports in which rows repeat people. Every name and value is invented."""

import numpy as np
import pandas as pd
from faker import Faker

IDENTIFYING = ['patient', 'Anschrift', 'card', 'mrn', 'salary', 'lat']


def faker(locale='en_US', seed=0):
    fake = Faker(locale)
    fake.seed_instance(seed)
    return fake


def clinic(people=200, visits=8, seed=0):
    """All but `amount` is the same in each of a person's rows. The amount follows the diagnosis."""
    rng, fake = np.random.default_rng(seed), faker('de_DE', seed)
    table = pd.DataFrame(
        {
            'patient': [fake.unique.name() for _ in range(people)],
            'Anschrift': [fake.street_address() for _ in range(people)],
            'card': [fake.credit_card_number('visa16') for _ in range(people)],
            'mrn': rng.integers(10**7, 10**8, people),
            'salary': rng.lognormal(10.8, 0.4, people).round(2),
            'lat': rng.uniform(47, 54, people).round(5),
            'diagnosis': rng.choice(['asthma', 'diabetes', 'fracture', 'migraine'], people),
        }
    )
    table = table.loc[rng.permutation(table.index.repeat(visits))].reset_index(drop=True)
    usual = table['diagnosis'].map({'asthma': 100, 'diabetes': 300, 'fracture': 900, 'migraine': 50})
    return table.assign(amount=(usual * rng.lognormal(0, 0.2, len(table))).round(2))


def register(people=1500, rows=6000, seed=0):
    """No identifier, but a birth date and a town repeat together. Also gives each row's person."""
    rng = np.random.default_rng(seed)
    born = pd.Timestamp('1935-01-01') + pd.to_timedelta(rng.integers(30_000, size=people), 'D')
    towns = np.char.add('town ', rng.choice(list('ABCDEFGHIJKL'), people))
    person = rng.integers(people, size=rows)
    table = pd.DataFrame({'born': born[person], 'town': towns[person].astype(object)})
    return table.assign(ward=rng.choice(['a', 'b', 'c'], rows), days=rng.poisson(4, rows)), person


def flights(rows=3000, routes=150, seed=0):
    """Many-valued columns and a lookup, none of which is a person."""
    rng = np.random.default_rng(seed)
    route = rng.integers(routes, size=rows)
    return pd.DataFrame(
        {
            'route': [f'R{number}' for number in route],
            'length': rng.integers(200, 9000, routes)[route],
            'airport': [f'A{number}' for number in rng.integers(100, size=rows)],
            'state': [f'S{number}' for number in rng.integers(50, size=rows)],
            'delay': rng.exponential(20, rows).round(),
        }
    )
