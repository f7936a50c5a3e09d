import copy
import pickle
import pickletools
import struct
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sdv.metadata import Metadata
from sdv.utils import load_synthesizer
from sklearn.linear_model import LogisticRegression

from sdv_prro import IfThen, NumericalTokenizer, OneToOne, PRROSynthesizer, SignalPruner, storage
from sdv_prro.errors import InputError, RuleError
from tests.saved import make
from tests.synthesizer.helpers import customers, describe, fit, given, sample


def reloaded(synthesizer, folder):
    synthesizer.save(folder / 'model.pkl')
    return load_synthesizer(folder / 'model.pkl')


def state_of(synthesizer):
    return pickle.loads(synthesizer.__reduce__()[1][0]['content'])


def test_a_loaded_model_goes_on_where_it_stopped(backbone, tmp_path):
    table, metadata, rules = make.orders()
    synthesizer = fit(table, metadata, rules, target='late', **backbone)
    sample(synthesizer, 10)
    loaded = reloaded(synthesizer, tmp_path)
    assert loaded.get_parameters() == synthesizer.get_parameters()
    assert loaded.get_loss_values().equals(synthesizer.get_loss_values())
    assert [c.to_dict() for c in loaded.get_constraints()] == [
        c.to_dict() for c in synthesizer.get_constraints()
    ]
    pd.testing.assert_frame_equal(sample(loaded, 50), sample(synthesizer, 50))


@pytest.mark.parametrize(
    'options',
    [
        {'target': 'bill'},
        {'target': 'churn', 'label_model': LogisticRegression(), 'pruning': SignalPruner(0.3)},
    ],
    ids=['numeric', 'own estimator'],
)
def test_other_label_models_survive(real, options, tmp_path):
    synthesizer = fit(real, **options)
    assert sample(reloaded(synthesizer, tmp_path)).equals(sample(synthesizer))


def test_an_unfitted_model_keeps_its_setup(real, tmp_path):
    synthesizer = PRROSynthesizer(describe(real), target='churn', random_state=0, verbose=False)
    synthesizer.update_transformers({'age': NumericalTokenizer(num_bins=5)})
    with pytest.warns(UserWarning, match='not yet been fitted'):
        loaded = reloaded(synthesizer, tmp_path)
    for each in (synthesizer, loaded):
        each.fit({'t': real})
    assert sample(loaded).equals(sample(synthesizer))


@pytest.mark.parametrize('target', ['late', 'price', 'count'])
def test_the_file_names_no_code_but_the_loader(backbone, target):
    table, metadata, rules = make.orders()
    options = {'random_state': np.int64(0), 'public_columns': np.array(['kind']), 'epochs': 1}
    options |= {'class_shares': {np.int64(5): np.float32(0.5)}} if target == 'count' else {}
    synthesizer = fit(table, metadata, rules, target=target, **backbone | options)
    content = pickle.dumps((synthesizer, state_of(synthesizer)), protocol=2)
    named = {argument for opcode, argument, _ in pickletools.genops(content) if opcode.name == 'GLOBAL'}
    assert {name for name in named if not name.startswith(('_codecs', '__builtin__'))} == {
        'sdv_prro.storage load'
    }


def test_plain_pickle_opens_a_model_in_a_new_interpreter(fitted, tmp_path):
    fitted.save(tmp_path / 'model.pkl')
    code = "import pickle, sys; print(len(pickle.load(open(sys.argv[1], 'rb')).sample(3)['t']))"
    assert subprocess.check_output([sys.executable, '-c', code, tmp_path / 'model.pkl']).strip() == b'3'


def test_changed_bytes_are_noticed(fitted, tmp_path):
    fitted.save(path := tmp_path / 'model.pkl')
    content = path.read_bytes()
    # The first and last bytes are pickle's own instructions, which it reads before any code of ours runs.
    for start in np.linspace(150, len(content) - 20, 30, dtype=int):
        flipped = bytes(byte ^ 0x55 for byte in content[start : start + 4])
        path.write_bytes(content[:start] + flipped + content[start + 4 :])
        with pytest.raises(InputError, match=r'^The model file is damaged[^\n]*$'):
            load_synthesizer(path)


class Labelled(PRROSynthesizer):
    def __init__(self, metadata, label, **options):
        self.label, self.draw = label, self.sample
        super().__init__(metadata, **options)

    def sample(self, num_rows):
        return super().sample(num_rows)['t'].assign(label=self.label)


def test_a_subclass_survives_saving_and_copying(real, tmp_path):
    synthesizer = Labelled(describe(real), 'fake', target='churn', epochs=1, verbose=False)
    synthesizer.fit({'t': real})
    copies = [reloaded(synthesizer, tmp_path), copy.deepcopy(synthesizer)]
    rows = synthesizer.sample(20)
    for other in copies:
        assert (type(other), other.target, other.epochs) == (Labelled, 'churn', 1)
        assert other.draw(20).equals(rows)


def test_a_newer_format_asks_for_an_upgrade(fitted):
    with pytest.raises(InputError, match='Upgrade sdv-prro'):
        storage.load(storage.sealed(state_of(fitted)) | {'format_version': 99})


def test_a_model_from_a_gpu_loads_without_one(fitted):
    state = state_of(fitted)
    state['options']['device'] = 'cuda:7'
    assert len(sample(storage.load(storage.sealed(state)), 5)) == 5


def test_a_failed_save_leaves_the_old_file(fitted, tmp_path, monkeypatch):
    (tmp_path / 'model.pkl').write_text('old')
    monkeypatch.setattr(PRROSynthesizer, '__reduce__', lambda synthesizer: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        fitted.save(tmp_path / 'model.pkl')
    assert [path.read_text() for path in tmp_path.iterdir()] == ['old']


def test_rules_can_be_added_to_a_loaded_model_unless_they_need_the_real_rows(fitted, tmp_path):
    loaded = reloaded(fitted, tmp_path)
    loaded.add_constraints([IfThen({'plan': 'pro'}, {'age': {'>=': 50}})])
    with pytest.raises(RuleError, match='learned from the real rows'):
        loaded.add_constraints([OneToOne(['plan', 'churn'])])
    assert len(loaded.get_constraints()) == 1
    assert given(loaded, 200, plan='pro')['age'].min() >= 50


@pytest.mark.parametrize('dtype', [object, 'category'])
@pytest.mark.parametrize('target', ['churn', 'bill'])
def test_lone_values_are_in_neither_the_output_nor_the_file(backbone, dtype, target, tmp_path):
    table = customers(200)
    table.loc[5, ['plan', 'bill', 'age']] = 'Zanzibar-Secret', 98765.43, 654321
    table = table.astype({'plan': dtype})
    synthesizer = fit(table, Metadata.detect_from_dataframes({'t': table}), target=target, **backbone)
    synthetic = sample(synthesizer, 3000)
    synthetic.to_parquet(tmp_path / 'rows.parquet', compression=None)
    synthesizer.save(tmp_path / 'model.pkl')
    assert (synthetic[['bill', 'age']].max() < [98765, 654321]).all()
    secrets = [b'Zanzibar', b'98765.43', b'654321', struct.pack('<i', 654321)]
    secrets += [
        struct.pack(form, number) for form in ('<d', '>d', '<f', '>f') for number in (98765.43, 654321)
    ]
    content = (tmp_path / 'model.pkl').read_bytes()
    assert [secret for secret in secrets if secret in content] == []
    assert b'Zanzibar' not in (tmp_path / 'rows.parquet').read_bytes()


def test_the_only_number_of_a_column_is_withheld():
    table = pd.DataFrame({'bonus': [5.0] + [np.nan] * 30, 'n': range(31)})
    assert sample(fit(table))['bonus'].isna().all()


def test_a_lone_value_is_kept_if_asked_for(real):
    table = real.head(200).copy()
    table.loc[5, 'plan'] = 'gold'
    assert 'gold' in set(sample(fit(table, protect_rare_values=False), 3000)['plan'])
    assert 'gold' in set(
        sample(fit(table, constraints=[IfThen({'plan': 'gold'}, {'age': {'>': 0}})]), 3000)['plan']
    )
    assert (given(fit(table), 5, plan='gold')['plan'] == 'gold').all()


def test_rows_are_copied_no_more_than_held_out_rows_are_matched():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(4, size=(400, 7))).astype(str).drop_duplicates()
    train, held_out = rows[:190], rows[190:380]
    synthetic = sample(fit(train, epochs=5000), 50_000)
    copied, matched = (len(synthetic.merge(part)) for part in (train, held_out))
    assert copied < 1.5 * matched
