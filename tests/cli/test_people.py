"""The flags that describe a table, and `run` failing closed."""

import json
from pathlib import Path

import pandas as pd
import pytest

from sdv_prro.cli import model, protection
from sdv_prro.reports.experiment import Experiment
from tests.cli.test_bad_input import files
from tests.people.tables import IDENTIFYING, clinic

QUICK = '--epochs 2 --label-model none --quiet --seed 0'


@pytest.fixture
def visits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = clinic(100, 4)
    table.to_csv('visits.csv', index=False)
    return table


def leaking(monkeypatch, column, values, times):
    """Make the first few models that are sampled put real values into a column. Gives the models."""
    sampled, sample = [], model.sample

    def leaky(synthesizer, *arguments):
        sampled.append(synthesizer)
        rows = sample(synthesizer, *arguments)
        return rows.assign(**{column: values}) if len(sampled) <= times else rows

    monkeypatch.setattr(model, 'sample', leaky)
    return sampled


def test_run_holds_out_whole_people_and_releases_none_of_them(prro, visits):
    result = prro(f'run visits.csv -o out {QUICK}')
    assert 'The 400 rows are about 100 people.' in result.out
    assert 'Meant for sharing' in result.out
    assert "'mrn' (identifier)" in result.err and '--public COLUMN' in result.err
    assert pd.read_csv('out/split.csv')['part'].groupby(visits['patient']).nunique().max() == 1
    synthetic = pd.read_csv('out/synthetic.csv')
    assert not any(synthetic[name].isin(visits[name]).any() for name in ('patient', 'mrn', 'salary'))


def test_init_records_and_shows_the_flags(prro, visits, tmp_path):
    result = prro('init visits.csv --entity salary --public Anschrift --type amount=categorical')
    lines = {line.split()[0]: line for line in result.out.splitlines() if line}
    assert lines['salary'].endswith('entity, values are made up')
    assert lines['Anschrift'].endswith('public')
    written = json.loads((tmp_path / 'metadata.json').read_text())
    table = written['tables']['visits']
    assert (written['public'], table['sequence_key']) == (['Anschrift'], 'salary')
    assert table['columns']['amount'] == {'sdtype': 'categorical'}


def test_a_failed_audit_is_retried_and_the_model_that_passed_is_saved(prro, visits, monkeypatch):
    sampled, runs, run = leaking(monkeypatch, 'salary', visits['salary'], times=1), [], Experiment.run
    monkeypatch.setattr(Experiment, 'run', lambda *arguments: runs.append(1) or run(*arguments))
    result = prro(f'run visits.csv --target diagnosis -o out {QUICK}')
    assert "Trying again with coarser bins for 'salary'" in result.err
    assert (result.status, len(sampled), len(runs)) == (0, 2, 1)
    from_file = model.load(Path('out/model.pkl'))
    assert from_file.get_transformers()['salary'].num_bins == protection.RETRIES[0][0]


def test_a_leaking_text_column_is_made_up(prro, visits, monkeypatch):
    visits.loc[visits['patient'] == visits['patient'][0], 'diagnosis'] = 'unicorn'
    visits.to_csv('visits.csv', index=False)
    leaking(monkeypatch, 'diagnosis', 'unicorn', times=1)
    assert "identifiers in 'diagnosis'" in prro(f'run visits.csv -o out --holdout 0 {QUICK}').out
    assert not pd.read_csv('out/synthetic.csv')['diagnosis'].isin(visits['diagnosis']).any()


@pytest.mark.parametrize('holdout', [0, 0.2])
def test_a_lasting_leak_writes_nothing(prro, visits, monkeypatch, tmp_path, holdout):
    (tmp_path / 'out').mkdir()
    (tmp_path / 'out/synthetic.csv').write_text('earlier')
    before, sampled = files(tmp_path), leaking(monkeypatch, 'card', visits['card'], times=99)
    result = prro(f'run visits.csv -o out --force --holdout {holdout} {QUICK}')
    assert (result.status, result.out, len(sampled)) == (1, '', 1 + len(protection.RETRIES))
    assert "nothing was written. The synthetic rows release real values of 'card'." in result.err
    assert files(tmp_path) == before


def test_without_protection_the_files_are_written_but_not_for_sharing(prro, visits, tmp_path):
    result = prro(f'run visits.csv -o out --no-protect-rare-values {QUICK}')
    assert result.status == 0
    assert (tmp_path / 'out/synthetic.csv').exists()
    assert 'Meant for sharing' not in result.out
    assert "'salary'" in result.out.partition('The privacy audit failed.')[2]


def test_report_says_that_a_table_leaks(prro, visits):
    warning = prro('report visits.csv visits.csv').out.splitlines()[-1]
    assert warning.startswith('Do not share visits.csv')
    assert all(repr(name) in warning for name in IDENTIFYING)
