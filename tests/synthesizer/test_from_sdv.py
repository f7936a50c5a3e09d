"""What a script that was written for SDV's own synthesizers relies on."""

import copy
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from rdt.transformers import FloatFormatter
from sdv.cag import FixedCombinations, Inequality
from sdv.cag._errors import ConstraintNotMetError
from sdv.metadata import Metadata

from sdv_prro import (
    CategoricalTokenizer,
    DatetimeTokenizer,
    IfThen,
    NumericalTokenizer,
    PRROMetadata,
    PRROSynthesizer,
)
from sdv_prro.errors import InputError, RuleError
from sdv_prro.model.table_model import TableModel
from tests.synthesizer.helpers import describe, fit, given, sample
from tests.synthesizer.test_sdv_surface import Divisible, Doubled


def fit_with(transformers, table, metadata=None, **options):
    synthesizer = PRROSynthesizer(metadata or describe(table), random_state=0, verbose=False, **options)
    synthesizer.update_transformers(transformers)
    synthesizer.fit({'t': table})
    return synthesizer


def codec_of(synthesizer, name):
    return synthesizer._table.model.writer.layout.codecs[name]


class Unique(Divisible):
    def __init__(self, column):
        self.column = column

    def is_valid(self, synthetic_data):
        return ~synthetic_data[self.column].duplicated()


@pytest.mark.parametrize('enforce_rules', [True, False])
@pytest.mark.parametrize(
    ('constraint', 'change'),
    [
        (Inequality('calls', 'age'), {'calls': 500}),
        (FixedCombinations(['plan', 'tier']), {'tier': 'b'}),
        (Doubled('twice', 1), {'twice': 1}),
    ],
)
def test_validate_constraints_raises_on_a_broken_row(real, enforce_rules, constraint, change):
    table = real.assign(twice=2 * real['age'], tier=real['plan'].str[0])
    synthesizer = fit(table, constraints=[constraint], enforce_rules=enforce_rules, epochs=1)
    for each in (synthesizer, copy.deepcopy(synthesizer)):
        each.validate_constraints(table)
        with pytest.raises(ConstraintNotMetError, match='rows break'):
            each.validate_constraints(table.assign(**change))


def test_a_rule_added_without_enforcing_is_validated_and_not_obeyed(real):
    synthesizer = fit(real, enforce_rules=False, epochs=1)
    synthesizer.add_constraints([IfThen({'plan': 'pro'}, {'age': {'>=': 50}})])
    with pytest.raises(ConstraintNotMetError, match='age >= 50'):
        synthesizer.validate_constraints(sample(synthesizer))


@pytest.mark.parametrize('batch_size', [None, 5000])
def test_a_constraint_on_unique_values_judges_the_whole_sample(batch_size):
    table = pd.DataFrame({'month': [f'm{n % 12}' for n in range(240)], 'shop': ['a'] * 120 + ['b'] * 120})
    synthesizer = fit(table, epochs=1)
    synthesizer.add_constraints([Unique('month')])
    assert sample(synthesizer, 12, batch_size=batch_size)['month'].nunique() == 12
    assert given(synthesizer, 12, shop='a')['month'].nunique() == 12
    with pytest.raises(RuleError, match='Only 12 of the 13 rows'):
        sample(synthesizer, 13, max_tries_per_batch=1, batch_size=batch_size)


@pytest.mark.parametrize('entry', [{}, {'datetime_format': '%m/%d/%Y', 'range_max': '12/01/2024'}])
def test_a_tokenizer_gives_the_format_of_its_dates(entry):
    days = pd.Series(pd.date_range('2024-01-01', '2024-01-12').strftime('%d/%m/%Y')).repeat(2)
    table = pd.DataFrame({'day': days})
    metadata = describe(table, day={'sdtype': 'datetime'} | entry)
    synthesizer = fit_with({'day': DatetimeTokenizer(datetime_format='%d/%m/%Y')}, table, metadata)
    assert np.ptp(codec_of(synthesizer, 'day').range) <= 11 * 86_400e6
    assert set(sample(copy.deepcopy(synthesizer))['day']) <= set(days)


class Coarse(NumericalTokenizer):
    def __init__(self):
        super().__init__(num_bins=2)


class Shouting(CategoricalTokenizer):
    def _reverse_transform(self, cells):
        return super()._reverse_transform(cells).map(str.upper)


def test_subclasses_of_tokenizers_are_honoured_and_saved(real):
    synthesizer = copy.deepcopy(fit_with({'age': Coarse(), 'plan': Shouting()}, real))
    assert codec_of(synthesizer, 'age').count <= 3
    assert type(synthesizer.get_transformers()['plan']) is Shouting
    bills = sample(synthesizer).groupby('plan')['bill'].mean().to_dict()
    assert bills == pytest.approx({'BASIC': 20, 'PLUS': 50, 'PRO': 90}, abs=5)


@pytest.mark.parametrize('constraints', [[], [Doubled('twice', 1)]])
def test_an_ordinal_column_keeps_its_order(real, constraints):
    order, table = ['pro', 'basic', 'plus'], real.assign(twice=2 * real['age'])
    metadata = describe(table, plan={'sdtype': 'ordinal', 'range_values': order})
    synthesizer = fit(table, metadata, constraints, epochs=1)
    with pytest.warns(UserWarning, match='again'):
        synthesizer.update_transformers({'bill': FloatFormatter()})
    for each in (synthesizer, copy.deepcopy(synthesizer)):
        each.fit({'t': table})
        assert list(codec_of(each, 'plan').categories) == order


def test_exclude_features_may_be_a_generator(real):
    options = {'target': 'churn', 'epochs': 1}
    lazy = fit(real, exclude_features=(name for name in ['calls']), **options)
    assert sample(lazy).equals(sample(fit(real, exclude_features=['calls'], **options)))


def test_a_target_is_detected_in_one_of_several_tables(real):
    data = {'shops': pd.DataFrame({'size': range(30)}), 'customers': real}
    assert PRROMetadata.detect_from_dataframes(data, target='churn').target == 'churn'
    with pytest.raises(InputError, match='not a column'):
        PRROMetadata.detect_from_dataframes(data, target='chrun')


def test_without_min_max_values_a_few_cells_pass_the_real_range():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            'normal': rng.normal(size=1000).round(3),
            'age': rng.integers(18, 80, 1000),
            'byte': rng.integers(0, 256, 1000).astype('uint8'),
            'spent': (rng.exponential(50, 1000) * (rng.random(1000) < 0.5)).round(2),
            'day': pd.Timestamp('2024-01-01') + pd.to_timedelta(rng.integers(0, 365, 1000), 'D'),
            'workday': pd.bdate_range('2020-01-01', periods=1000),
        }
    )
    unbounded = fit(table, enforce_min_max_values=False)
    rows, inside = sample(unbounded, 20_000), sample(fit(table), 20_000)
    assert rows.dtypes.equals(table.dtypes)
    assert ((inside >= table.min()) & (inside <= table.max())).all(axis=None)
    for beyond in ((rows < table.min()).mean(), (rows > table.max()).mean()):
        assert beyond[['normal', 'age', 'day', 'workday']].between(0.0005, 0.02).all()
    assert codec_of(unbounded, 'byte').range == (0, 255)
    assert rows['spent'].min() == 0
    assert rows['workday'].dt.weekday.max() == 4


def test_without_min_max_values_rules_hold_and_a_lone_extreme_stays_hidden(real):
    table = real.assign(bill=real['bill'].mask(real.index == 5, 9_876_543.21))
    synthesizer = fit(table, constraints=[IfThen({}, {'age': {'>=': 18}})], enforce_min_max_values=False)
    rows = sample(synthesizer, 20_000)
    assert (rows['age'].min(), rows['age'].max() > 79) == (18, True)
    assert codec_of(synthesizer, 'bill').range[1] < 300


def test_batch_size_bounds_the_rows_written_at_once(fitted, real, monkeypatch):
    sizes, complete = [], TableModel.complete

    def counted(model, known, *arguments):
        sizes.append(len(known.values))
        return complete(model, known, *arguments)

    monkeypatch.setattr(TableModel, 'complete', counted)
    known = real[['plan', 'age']].head(25)
    assert fitted.sample_remaining_columns(known, batch_size=10)['t'][['plan', 'age']].equals(known)
    assert sizes == [10, 10, 5]
    assert (sample(fitted, 30, batch_size=7, class_shares={'yes': 0.5})['churn'] == 'yes').sum() == 15
    with pytest.raises(InputError, match='batch_size'):
        sample(fitted, batch_size=0)


def test_batch_size_bounds_memory(fitted):
    peaks = []
    for batch_size in (None, 200):
        tracemalloc.start()
        sample(fitted, 8000, batch_size=batch_size)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] / 2


@pytest.mark.parametrize(
    ('option', 'reason'),
    [
        ('default_distribution', 'only for copulas'),
        ('numerical_distributions', 'only for copulas'),
        ('embedding_dim', 'only for CTGAN'),
        ('enable_gpu', "device='cpu'"),
    ],
)
def test_the_options_of_other_synthesizers_are_explained(real, option, reason):
    with pytest.raises(InputError, match=f'^{option} .*{reason}'):
        PRROSynthesizer(Metadata.detect_from_dataframes({'t': real}), **{option: 'norm'})


def test_there_are_no_learned_distributions(fitted):
    with pytest.raises(InputError, match='only for copulas'):
        fitted.get_learned_distributions()
