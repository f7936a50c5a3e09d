import numpy as np
import pandas as pd
import pytest
from rdt.transformers import AnonymizedFaker, FloatFormatter, IndexGenerator, UniformEncoder
from sdv.cag import SingleTableProgrammableConstraint
from sdv.cag._errors import ConstraintNotMetError
from sdv.errors import InvalidDataError, RefitWarning, SamplingError
from sdv.evaluation import evaluate_quality, run_diagnostic
from sdv.metadata import Metadata

from sdv_prro import IfThen, NumericalTokenizer, PRROSynthesizer, SignalPruner
from sdv_prro.errors import InputError, LimitError, RuleError
from tests.synthesizer.helpers import customers, describe, fit, given, sample


def test_sdv_scores_the_sample(real):
    metadata = Metadata.detect_from_dataframes({'t': real})
    synthetic = fit(real, metadata, target='churn').sample(2000)
    assert synthetic['t'].dtypes.equals(real.dtypes)
    assert run_diagnostic({'t': real}, synthetic, metadata, verbose=False).get_score() == 1
    assert evaluate_quality({'t': real}, synthetic, metadata, verbose=False).get_score() > 0.93


@pytest.mark.parametrize('rows', [0, 1, 7, 20_001])
def test_sample_has_exactly_the_rows_asked_for(fitted, real, rows):
    synthetic = sample(fitted, rows)
    assert synthetic.index.equals(pd.RangeIndex(rows))
    assert synthetic.dtypes.equals(real.dtypes)


def test_reset_sampling_replays_or_reseeds(fitted):
    first, second = sample(fitted), sample(fitted)
    fitted.reset_sampling()
    assert sample(fitted).equals(first)
    assert not second.equals(first)
    fitted.reset_sampling(random_state=5)
    assert not sample(fitted).equals(first)


def test_parameters_losses_and_info(fitted):
    assert fitted.get_parameters()['target'] == 'churn'
    assert fitted.get_parameters()['locales'] == ['en_US']
    assert fitted.get_info()['is_fit']
    losses = fitted.get_loss_values()
    assert losses['Validation Loss'].min() < losses['Loss'].iloc[0]


def test_epochs_and_seconds_limit_training(real):
    assert fit(real, epochs=1).get_loss_values()['Epoch'].max() == 1
    assert fit(real, max_fit_seconds=1e-6).get_loss_values()['Epoch'].max() < 1


def test_preprocess_then_fit_equals_fit(real):
    stepwise = PRROSynthesizer(describe(real), random_state=0, verbose=False)
    stepwise.fit_processed_data(stepwise.preprocess({'t': real}))
    assert sample(stepwise).equals(sample(fit(real)))


def test_output_folder_gets_the_rows_and_is_never_overwritten(fitted, tmp_path):
    synthetic = sample(fitted, 20, output_folder_path=tmp_path / 'out')
    assert pd.read_csv(tmp_path / 'out' / 't.csv').equals(synthetic)
    with pytest.raises(InputError, match='already exists'):
        sample(fitted, 20, output_folder_path=tmp_path / 'out')


def test_weights_set_the_shares():
    table = pd.DataFrame({'x': np.arange(400) % 7, 'y': ['a', 'b'] * 200})
    synthesizer = PRROSynthesizer(describe(table), target='y', random_state=0, verbose=False)
    synthesizer.fit({'t': table}, sample_weight=np.where(table['y'] == 'a', 9, 1))
    assert (sample(synthesizer, 5000)['y'] == 'b').mean() == pytest.approx(0.1, abs=0.003)


def test_update_transformers_takes_tokenizers_generators_and_rdt_transformers(real):
    table = real.assign(id=[f'c{row}' for row in range(len(real))], note='x')
    synthesizer = PRROSynthesizer(
        describe(table, 'id', id='id', note='unknown'), random_state=0, verbose=False
    )
    synthesizer.auto_assign_transformers({'t': table})
    assert isinstance(synthesizer.get_transformers()['age'], NumericalTokenizer)
    synthesizer.update_transformers(
        {
            'age': NumericalTokenizer(num_bins=2),
            'bill': FloatFormatter(learn_rounding_scheme=True),
            'plan': UniformEncoder(),
            'id': IndexGenerator(prefix='K'),
            'note': AnonymizedFaker('color', 'safe_color_name'),
        }
    )
    synthesizer.fit({'t': table})
    synthetic = sample(synthesizer)
    assert synthetic['id'].tolist()[:2] == ['K0', 'K1']
    assert sample(synthesizer, 1)['id'].tolist() == ['K1000']
    assert 'green' in set(synthetic['note'])
    assert synthetic.groupby('plan')['bill'].mean().to_dict() == pytest.approx(
        {'basic': 20, 'plus': 50, 'pro': 90}, abs=8
    )
    assert (given(synthesizer, 30, plan='pro')['plan'] == 'pro').all()
    assert synthesizer._table.model.writer.layout.codecs['age'].count <= 3
    with pytest.warns(RefitWarning):
        synthesizer.update_transformers({'age': None})


class Divisible(SingleTableProgrammableConstraint):
    """Judges rows and changes nothing."""

    def __init__(self, column, divisor):
        self.column, self.divisor = column, divisor

    def transform(self, data):
        return data

    def get_updated_metadata(self, metadata):
        return metadata

    def reverse_transform(self, transformed_data):
        return transformed_data

    def is_valid(self, synthetic_data):
        return (synthetic_data[self.column] * 100).round() % self.divisor == 1


class Doubled(Divisible):
    """Drops a column and computes it again."""

    def transform(self, data):
        return data.drop(columns=self.column)

    def get_updated_metadata(self, metadata):
        metadata.remove_column(self.column)
        return metadata

    def reverse_transform(self, transformed_data):
        return transformed_data.assign(**{self.column: 2 * transformed_data['age']})

    def is_valid(self, synthetic_data):
        return synthetic_data[self.column] == 2 * synthetic_data['age']


def test_a_strict_custom_constraint_gives_every_row_or_an_error(real):
    synthetic = sample(fit(real, constraints=[Divisible('bill', 1000)]), 500)
    assert len(synthetic) == 500
    assert Divisible('bill', 1000).is_valid(synthetic).all()
    with pytest.raises(RuleError, match='Only 0 of the 5 rows'):
        sample(fit(real, constraints=[Divisible('bill', 1)]), 5, max_tries_per_batch=1)


def test_a_custom_constraint_may_rewrite_columns(real):
    synthesizer = fit(real.assign(twice=2 * real['age']), constraints=[Doubled('twice', 1)], target='churn')
    synthetic = pd.concat([sample(synthesizer), given(synthesizer, 10, twice=80, churn='yes')])
    assert (synthetic['twice'] == 2 * synthetic['age']).all()
    assert (synthetic.tail(10)[['age', 'churn']] == [40, 'yes']).all(axis=None)


def test_validate_constraints_names_the_broken_rule(real):
    synthesizer = fit(real, constraints=[IfThen({'plan': 'pro'}, {'bill': {'>': 30}})])
    synthesizer.validate_constraints(sample(synthesizer))
    with pytest.raises(ConstraintNotMetError, match='bill > 30'):
        synthesizer.validate_constraints(real.assign(bill=1.0))


@pytest.mark.parametrize(
    ('options', 'cause'),
    [
        ({'target': 'chrun'}, "Did you mean 'churn'"),
        ({'target': 'churn', 'optimize_for': 'utilty'}, "Did you mean 'utility'"),
        ({'target': 'churn', 'column_order': 'last'}, 'column_order'),
        ({'target': 'churn', 'pruning': 0.3}, 'SignalPruner'),
        ({'target': 'churn', 'pruning': SignalPruner(target='plan')}, "pruner's target"),
        ({'target': 'churn', 'label_model': 'xgboost'}, 'label_model'),
        ({'target': 'churn', 'exclude_features': ['bil']}, "Did you mean 'bill'"),
        ({'target': 'churn', 'exclude_features': 'bill'}, 'list of column names'),
        ({'optimize_for': 'utility'}, 'needs a target'),
        ({'epochs': 0}, 'epochs'),
        ({'max_fit_seconds': -1}, 'max_fit_seconds'),
        ({'rule_loss_weight': 'high'}, 'rule_loss_weight'),
        ({'device': 'gpu'}, 'device'),
        ({'device': 'cuda:99'}, 'no such CUDA device'),
    ],
)
def test_a_bad_option_raises_at_once(real, options, cause):
    with pytest.raises(InputError, match=cause):
        PRROSynthesizer(describe(real), **options)


@pytest.mark.parametrize(
    ('change', 'options', 'cause'),
    [
        (lambda table: table.head(0), {}, 'empty'),
        (lambda table: table.head(1), {}, 'one row'),
        (lambda table: table.assign(churn='no'), {'target': 'churn'}, 'two or more classes'),
        (lambda table: table, {'target': 'churn', 'positive_class': 'Yes'}, "Did you mean 'yes'"),
        (lambda table: table.assign(bill=np.inf), {}, "'bill' holds an infinite"),
        (lambda table: table.assign(age='old'), {}, "'age' takes numbers"),
        (lambda table: table.assign(age=np.uint64(2**64 - 1)), {}, "'age' holds integers too large"),
        (lambda table: table.assign(plan=[[1]] * len(table)), {}, "'plan' holds lists"),
        (lambda table: table.assign(plan=table.index.astype(str)), {'target': 'plan'}, 'not classes'),
    ],
)
def test_a_bad_table_raises_and_names_the_cause(real, change, options, cause):
    with pytest.raises(InputError, match=cause):
        fit(change(real), describe(real), **options)


def test_a_failed_fit_keeps_the_earlier_model(real):
    synthesizer = fit(real)
    with pytest.raises(InvalidDataError, match='bill'):
        synthesizer.fit({'t': real.drop(columns='bill')})
    assert sample(synthesizer).equals(sample(fit(real)))


def test_recorded_ranges_are_checked(real):
    with pytest.raises(InvalidDataError, match='Out of range'):
        fit(real.assign(age=real['age'] + 50), Metadata.detect_from_dataframes({'t': real}))


def test_sampling_needs_a_fit_and_a_count(real, fitted):
    with pytest.raises(SamplingError, match='not been fitted'):
        PRROSynthesizer(describe(real)).sample(5)
    with pytest.raises(InputError, match='num_rows'):
        fitted.sample(-1)


def test_limits_are_refused_by_name():
    with pytest.raises(LimitError, match='2,000'):
        fit(pd.DataFrame(np.zeros((3, 2001))))
    with pytest.raises(LimitError, match='50,000'):
        fit(pd.DataFrame({'code': np.repeat(np.arange(50_001), 2).astype(str)}), public_columns=['code'])


def test_the_input_is_left_alone():
    table = customers(200).set_axis(range(5), axis=1).set_axis([7] * 200)
    before = table.copy()
    fit(table, target=0)
    pd.testing.assert_frame_equal(table, before)
