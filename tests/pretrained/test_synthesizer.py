"""The pretrained backbone as users reach it."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from sdv.metadata import Metadata
from sdv.sampling import Condition
from sdv.utils import load_synthesizer

from sdv_prro import Formula, IfThen, PRROSynthesizer
from sdv_prro.errors import InputError, LimitError
from tests.pretrained.great_models import great_table
from tests.tiny_models import tiny_model

pytestmark = pytest.mark.filterwarnings('ignore:.*gives the target')
TUNING = {'learning_rate': 5e-3, 'precision': 'fp32'}


def metadata_of(table):
    sdtypes = {name: 'categorical' for name in table} | dict.fromkeys(
        table.select_dtypes('number'), 'numerical'
    )
    sdtypes |= dict.fromkeys(table.select_dtypes('datetime'), 'datetime')
    columns = {name: {'sdtype': sdtype} for name, sdtype in sdtypes.items()}
    return Metadata.load_from_dict({'tables': {'t': {'columns': columns}}})


def fitted(table, model, rules=(), **options):
    settings = {'backbone_options': TUNING, 'epochs': 1, 'random_state': 0, 'verbose': False} | options
    synthesizer = PRROSynthesizer(metadata_of(table), backbone=model, **settings)
    synthesizer.add_constraints(list(rules))
    synthesizer.fit({'t': table})
    return synthesizer


def pets(rows=300):
    """The kind settles the range of the size, and the size the label."""
    rng = np.random.default_rng(0)
    is_red = rng.random(rows) < 0.5
    size = np.where(is_red, rng.integers(20, 30, rows), rng.integers(80, 90, rows))
    return pd.DataFrame(
        {'label': np.where(size > 84, 'yes', 'no'), 'kind': np.where(is_red, 'red', 'blue'), 'size': size}
    )


@pytest.fixture(scope='module', params=['auto', None])
def synthesizer(request, gpt2):
    rule = IfThen(when={'kind': 'red'}, then={'size': {'<': 50}})
    return fitted(pets(), gpt2, [rule], target='label', label_model=request.param, epochs=12)


def test_rows_keep_the_rule_and_the_link_to_the_target(synthesizer):
    rows = synthesizer.sample(501)['t']
    assert len(rows) == 501 and rows.dtypes.equals(pets().dtypes)
    assert (rows['size'][rows['kind'] == 'red'] < 50).all()
    assert ((rows['size'] > 84) == (rows['label'] == 'yes')).mean() > 0.9


def test_a_condition_on_the_last_column_shapes_the_first(synthesizer):
    rows = synthesizer.sample_from_conditions([Condition({'label': 'yes'}, 60)])['t']
    assert list(rows['label']) == ['yes'] * 60
    assert (rows['kind'] == 'blue').mean() > 0.85


def test_impute_reads_the_rest_of_the_row(synthesizer):
    real = pets(40)
    filled = synthesizer.impute({'t': real.assign(kind=real['kind'].where(real.index % 2 == 0))})['t']
    pd.testing.assert_frame_equal(filled.drop(columns='kind'), real.drop(columns='kind'))
    assert (filled['kind'] == real['kind']).mean() > 0.9


def test_log_prob_sums_to_one_and_shuts_out_what_a_rule_forbids(synthesizer):
    values = [pets()[name].unique() for name in pets()]
    rows = pd.MultiIndex.from_product(values, names=pets().columns).to_frame(index=False)
    chances = np.exp(synthesizer.log_prob({'t': rows})['t'])
    assert chances.sum() == pytest.approx(1, abs=1e-3)
    assert not chances[(rows['kind'] == 'red') & (rows['size'] >= 50)].any()


def test_the_rule_loss_teaches_a_rule_that_nothing_enforces(gpt2):
    rule = IfThen(when={'kind': 'red'}, then={'size': {'<': 50}})
    broken = []
    for weight in (0, 50):
        rows = fitted(pets(), gpt2, [rule], enforce_rules=False, rule_loss_weight=weight, epochs=2).sample(
            2000
        )
        broken.append(((rows['t']['kind'] == 'red') & (rows['t']['size'] >= 50)).mean())
    assert broken[1] < broken[0] / 2


@pytest.mark.parametrize(('family', 'lora'), [('gpt2', False), ('llama', True)])
def test_a_saved_file_needs_no_other_and_none_is_left_behind(tmp_path, monkeypatch, family, lora):
    model = tiny_model(tmp_path / 'models', family)
    monkeypatch.chdir(tmp_path)
    synthesizer = fitted(pets(60), model, backbone_options={'lora': lora})
    twin = fitted(pets(60), model, backbone_options={'lora': lora})
    synthesizer.save('pets.pkl')
    shutil.rmtree('models')
    rows = synthesizer.sample(50)['t']
    pd.testing.assert_frame_equal(load_synthesizer('pets.pkl').sample(50)['t'], rows)
    pd.testing.assert_frame_equal(twin.sample(50)['t'], rows)
    assert os.listdir() == ['pets.pkl']


def test_awkward_text_comes_back_exactly(folder):
    values = [
        'a',
        'a, b',
        'x is y',
        'None',
        '',
        'St. Louis',
        '東京',
        'b, what is it is a,',
        '</s>',
        'a\nb',
        None,
    ]
    table = pd.DataFrame({'what is it': values * 10, 'b': np.repeat(values, 10)})
    rows = fitted(table, folder).sample(400)['t']
    for name in table:
        assert set(rows[name].dropna()) == set(values[:-1])
        assert rows[name].isna().mean() == pytest.approx(1 / len(values), abs=0.06)


def test_sixty_long_names_fit_or_name_the_context(tmp_path):
    cells = np.random.default_rng(0).integers(3, size=(100, 60))
    table = pd.DataFrame(cells, columns=[f'income is low, label is high, size is {i:02}' for i in range(60)])
    with pytest.raises(LimitError, match=r'context .* holds 512'):
        fitted(table, tiny_model(tmp_path))
    model = tiny_model(tmp_path, context=2048)
    options = {'max_fit_seconds': 0.1, 'backbone_options': {'batch_rows': 2, 'sample_rows': 8}}
    assert fitted(table, model, **options).sample(11)['t'].shape == (11, 60)


def test_dates_gaps_and_formulas_work_as_on_the_compact_backbone(gpt2):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({
        'day': pd.Timestamp('2021-01-01') + pd.to_timedelta(rng.integers(400, size=200), 'D'),
        'weight': np.where(rng.random(200) < 0.3, np.nan, rng.normal(size=200)),
        'count': rng.integers(1, 9, 200),
        'empty': np.nan,
    })  # fmt: skip
    table['total'] = 250 * table['count']
    rows = fitted(table, gpt2, [Formula('total', '250 * count')]).sample(600)['t']
    assert rows.dtypes.equals(table.dtypes) and rows['empty'].isna().all()
    assert rows['day'].between(table['day'].min(), table['day'].max()).all()
    assert rows['weight'].isna().mean() == pytest.approx(table['weight'].isna().mean(), abs=0.08)
    assert (rows['total'] == 250 * rows['count']).all()


def test_a_missing_model_fails_the_fit_and_bad_options_the_constructor(tmp_path):
    with pytest.raises(InputError, match='Cannot load the language model'):
        fitted(pets(), tmp_path)
    with pytest.raises(InputError, match='Unknown backbone option'):
        PRROSynthesizer(metadata_of(pets()), backbone=tmp_path, backbone_options={'rank': 8})


def test_from_great_takes_an_object_or_a_folder_and_then_rules(great, tmp_path, monkeypatch):
    model, table = great, great_table(320)
    monkeypatch.chdir(tmp_path)
    model.save('great')
    first, second = (
        PRROSynthesizer.from_great(source, metadata_of(table), {'t': table}, random_state=0)
        for source in (model, 'great')
    )
    rows = first.sample(300)['t']
    pd.testing.assert_frame_equal(second.sample(300)['t'], rows)
    assert set(rows['kind']) == {'red', 'blue'}
    assert ((rows['kind'] == 'red') == (rows['size'] < 50)).mean() > 0.8

    with pytest.warns(UserWarning, match='real rows break'):
        second.add_constraints([IfThen(when={'kind': 'red'}, then={'size': {'<=': 24}})])
    second.save('adopted.pkl')
    shutil.rmtree('great')
    rows = load_synthesizer('adopted.pkl').sample(300)['t']
    assert rows['size'][rows['kind'] == 'red'].max() <= 24
    assert os.listdir() == ['adopted.pkl']


def test_from_great_fits_the_label_model_on_the_given_rows(great):
    swapped = great_table(320)[1:].replace({'kind': {'red': 'blue', 'blue': 'red'}})
    adopted = PRROSynthesizer.from_great(
        great, metadata_of(swapped), {'t': swapped}, target='kind', random_state=0
    )
    rows = adopted.sample(300)['t']
    assert ((rows['kind'] == 'blue') == (rows['size'] < 50)).mean() > 0.85
