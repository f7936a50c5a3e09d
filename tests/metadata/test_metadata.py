import json

import numpy as np
import pandas as pd
import pytest
from sdv.cag import Inequality
from sdv.metadata import Metadata
from sdv.single_table import GaussianCopulaSynthesizer

from sdv_prro import IfThen, PRROMetadata
from sdv_prro.errors import InputError, RuleError

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        'degree': RNG.choice(['none', 'Doctorate'], 60),
        'age': RNG.integers(30, 70, 60),
        'years': RNG.integers(0, 20, 60),
        'email': [f'person{n}@example.org' for n in range(60)],
        'rich': RNG.integers(0, 2, 60),
    }
)
RULE = IfThen(when={'degree': 'Doctorate'}, then={'age': {'>=': 25}})


@pytest.fixture
def metadata():
    detected = PRROMetadata.detect_from_dataframes({'people': TABLE}, target='rich')
    detected.add_constraints([RULE, Inequality('years', 'age')])
    return detected


def test_one_file_holds_columns_target_and_constraints(metadata, tmp_path):
    metadata.save_to_json(tmp_path / 'm.json')
    saved = json.loads((tmp_path / 'm.json').read_text())
    assert saved['target'] == 'rich'
    assert [rule['class_name'] for rule in saved['constraints']] == ['IfThen', 'Inequality']
    loaded = PRROMetadata.load_from_json(tmp_path / 'm.json')
    assert [type(rule) for rule in loaded.constraints] == [IfThen, Inequality]
    assert json.loads(json.dumps(loaded.to_dict())) == saved


def test_an_existing_file_is_replaced_only_on_request(metadata, tmp_path):
    path = tmp_path / 'm.json'
    path.write_text('old')
    with pytest.raises(InputError, match='already exists'):
        metadata.save_to_json(path)
    assert path.read_text() == 'old'
    metadata.save_to_json(path, mode='overwrite')
    assert PRROMetadata.load_from_json(path).target == 'rich'


def test_plain_sdv_metadata_goes_out_and_comes_in(metadata, tmp_path):
    plain = metadata.to_sdv()
    assert type(plain) is Metadata
    plain.save_to_json(tmp_path / 'plain.json')
    loaded = PRROMetadata.load_from_json(tmp_path / 'plain.json')
    assert (loaded.target, loaded.constraints, loaded.to_dict()) == (None, [], plain.to_dict())


def test_an_sdv_synthesizer_accepts_it(metadata):
    synthesizer = GaussianCopulaSynthesizer(metadata)
    synthesizer.add_constraints(metadata.constraints)
    synthesizer.fit({'people': TABLE})
    assert synthesizer.sample(20)['people'].shape == (20, 5)


def test_a_copy_is_complete_and_independent(metadata):
    copy = metadata.copy()
    assert dict(copy.to_dict().items()) == dict(metadata.to_dict().items())
    copy.constraints.pop()
    assert len(metadata.constraints) == 2


def rule(**changes):
    return {'class_name': 'IfThen', 'parameters': RULE.to_dict()['parameters'] | changes}


@pytest.mark.parametrize(
    ('change', 'error', 'message'),
    [
        ({'target': 'Rich'}, InputError, "Did you mean 'rich'"),
        ({'target': 'email'}, InputError, "sdtype 'email'"),
        ({'constraint': []}, InputError, "Did you mean 'constraints'"),
        ({'constraints': rule()}, RuleError, 'must be a list'),
        ({'constraints': [rule() | {'class_name': 'IfThan'}]}, RuleError, 'IfThan'),
        ({'constraints': [rule(then={'agee': 1})]}, RuleError, "Did you mean 'age'"),
        ({'constraints': [rule(then={'age': {'=>': 1}})]}, RuleError, '=>'),
        ({'constraints': [rule(when={'email': 'a@b.c'})]}, RuleError, "'email'.*made up.*update_column"),
        ({'tables': ['people']}, InputError, '"tables"'),
        ({'tables': {'people': {'columns': {'age': 'numerical'}}}}, InputError, "'age'.*sdtype"),
    ],
)
def test_a_faulty_file_is_an_error_never_a_dropped_rule(metadata, change, error, message):
    with pytest.raises(error, match=message):
        PRROMetadata.load_from_dict(json.loads(json.dumps(metadata.to_dict())) | change)


def test_broken_json_names_the_line(tmp_path):
    (tmp_path / 'm.json').write_text('{\n"tables": {},\noops}')
    with pytest.raises(InputError, match=r'm\.json.*line 3'):
        PRROMetadata.load_from_json(tmp_path / 'm.json')


def test_no_constraint_is_added_unless_all_are_valid(metadata):
    with pytest.raises(RuleError):
        metadata.add_constraints([RULE, rule(then={'agee': 1})])
    assert len(metadata.constraints) == 2


@pytest.mark.parametrize(('column', 'message'), [('rich', 'target'), ('degree', 'rule')])
def test_validation_sees_a_later_edit(metadata, column, message):
    metadata.validate()
    metadata.remove_column(column)
    with pytest.raises(ValueError, match=f'{message}.*{column}'):
        metadata.validate()
