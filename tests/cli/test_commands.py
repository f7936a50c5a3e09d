import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from sdv_prro import read_table
from sdv_prro.cli import inputs, large

QUICK = '--epochs 2 --label-model none --quiet'


def test_help_loads_no_library_but_click():
    code = 'import sys, sdv_prro.cli.main; print({"sdv", "pandas", "numpy", "torch"} & set(sys.modules))'
    assert subprocess.check_output([sys.executable, '-c', code], text=True).strip() == 'set()'


@pytest.mark.parametrize('command', ['run wide.csv -o out', 'init wide.csv', 'fit wide.csv -o m.pkl'])
def test_a_file_past_a_limit_is_refused_before_sdv_is_loaded(command, tmp_path):
    pd.DataFrame(np.eye(3, 2001)).add_prefix('x').to_csv(tmp_path / 'wide.csv', index=False)
    code = (
        'import sys; from sdv_prro.cli.main import cli, run_command; '
        f'print(run_command(cli, {command.split()}), "sdv" in sys.modules)'
    )
    result = subprocess.run([sys.executable, '-c', code], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.split() == ['1', 'False']
    assert '2,001 columns' in result.stderr


def test_a_target_of_too_many_classes_to_judge_still_gives_rows(prro, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    kinds = [f'kind {chr(97 + n % 26)}{n}' for n in rng.integers(0, 150, 3000)]
    pd.DataFrame({'size': rng.normal(size=3000).round(3), 'kind': kinds}).to_csv('t.csv', index=False)
    result = prro(f'run t.csv --target kind -o out --seed 0 {QUICK}')
    assert result.status == 0, result.err
    assert 'No model was trained' in result.err and '150 classes' in result.err
    assert set(pd.read_csv('out/synthetic.csv')['kind']) == set(kinds)


def test_advice_about_a_leak_can_be_typed_as_it_stands(prro, folder, customers):
    customers.assign(left=customers['churn']).to_csv('leaky.csv', index=False)
    warned = prro(f'fit leaky.csv --target churn -o a.pkl {QUICK}')
    assert 'pass --exclude-features left.' in warned.err
    advised = prro(f'fit leaky.csv --target churn -o b.pkl --exclude-features left {QUICK}')
    assert advised.status == 0 and 'gives the target' not in advised.err


def test_run_writes_its_files_and_says_what_they_are(first_run, customers):
    folder, result = first_run
    names = ['metadata.json', 'model.pkl', 'report.html', 'split.csv', 'synthetic.csv']
    assert sorted(path.name for path in (folder / 'out').iterdir()) == names
    synthetic = read_table(folder / 'out' / 'synthetic.csv')
    assert synthetic.shape == customers.shape
    assert synthetic.dtypes.equals(customers.dtypes)
    assert set(synthetic['zip']) == {'01067', '20095', '80331'}
    assert 'NA' in set(synthetic['plan'])
    assert pd.read_csv(folder / 'out' / 'split.csv')['part'].value_counts().tolist() == [240, 60]
    assert '240 of the 300 rows' in result.out
    assert 'Meant for sharing' in result.out
    assert 'Fitting 240 rows' in result.err


def test_no_file_holds_a_lone_value_or_a_real_id(first_run):
    folder, _ = first_run
    assert pd.read_csv(folder / 'out' / 'split.csv')['part'][5] == 'train'
    for path in (folder / 'out').iterdir():
        for secret in (b'Lonely-Value', b'98765.43', b'K-0005'):
            assert secret not in path.read_bytes(), path.name


def test_run_needs_no_target_and_a_seed_repeats_it(prro, folder):
    for name in 'ab':
        result = prro(f'run customers.csv -o {name} --rows 40 --seed 3 --holdout 0 {QUICK}')
        assert 'All 300 rows trained' in result.out
        assert 'Fitting' not in result.err
    assert (folder / 'a/synthetic.csv').read_bytes() == (folder / 'b/synthetic.csv').read_bytes()
    assert len(pd.read_csv('a/synthetic.csv')) == 40


def test_init_suggests_a_rule_that_once_accepted_holds_in_the_output(prro, folder):
    result = prro('init customers.csv --target churn')
    assert ['zip', 'categorical', '4', '0'] in map(str.split, result.out.splitlines())
    assert 'constraints' not in json.loads((folder / 'metadata.json').read_text())
    assert prro('init customers.csv --target churn --force --accept-rule 1').status == 0
    assert prro(f'fit customers.csv --metadata metadata.json -o m.pkl {QUICK}').status == 0
    assert prro('sample m.pkl --rows 300 -o rows.parquet').status == 0
    assert len(pd.read_parquet('rows.parquet')[['plan', 'tier']].drop_duplicates()) == 3


def test_run_keeps_edited_metadata_in_its_own_folder(prro, folder):
    path = folder / 'out/metadata.json'
    path.write_text(edited := path.read_text() + '\n\n')
    assert prro(f'run customers.csv --metadata out/metadata.json -o out --force {QUICK}').status == 0
    assert path.read_text() == edited


def test_sample_takes_conditions_and_class_shares_in_the_columns_types(prro, folder):
    shares = '--class-share 0=0.25 --class-share 1=0.75'
    result = prro(
        f'sample out/model.pkl -n 40 -o rows.xlsx --where zip=01067 --where joined=2023-06-01 {shares}'
    )
    assert result.status == 0, result.err
    rows = read_table('rows.xlsx')
    assert (set(rows['zip']), set(rows['joined'])) == ({'01067'}, {pd.Timestamp('2023-06-01')})
    assert (rows['churn'].sum(), rows['customer_id'].nunique()) == (30, 40)
    assert prro(f'sample out/model.pkl -n 40 -o rows.csv {shares}').status == 0
    assert pd.read_csv('rows.csv')['churn'].sum() == 30


def test_two_samples_differ_unless_they_share_a_seed(prro, folder):
    for name, seed in zip('abc', (1, 1, 2)):
        prro(f'sample out/model.pkl -n 20 -o {name}.csv --seed {seed}')
    a, b, c = ((folder / f'{name}.csv').read_text() for name in 'abc')
    assert a == b != c


def test_report_repeats_the_verdict_of_run(prro, folder, first_run):
    result = prro('report customers.csv out/synthetic.csv --metadata out/metadata.json --split out/split.csv')
    assert 'AUC' in result.out
    assert result.out.splitlines()[0] in first_run[1].out
    assert (folder / 'report.html').exists()


def test_a_folder_of_shards_is_completed_by_the_same_command(prro, folder):
    command = 'sample out/model.pkl -n 50 -o shards --shard-rows 20'
    first, rows = prro(command), pd.read_parquet('shards')
    (folder / 'shards/part-00001.parquet').unlink()
    assert prro(command).out == first.out
    pd.testing.assert_frame_equal(pd.read_parquet('shards'), rows)


def test_large_parquet_is_never_loaded_whole(prro, folder, customers, monkeypatch):
    (folder / 'parts').mkdir()
    for part in range(3):
        customers[part::3].to_parquet(f'parts/{part}.parquet', index=False)
    monkeypatch.setattr(inputs, 'MOST_ROWS_IN_MEMORY', 200)
    monkeypatch.setattr(large, 'PREVIEW_ROWS', 150)
    assert 'sdv-prro fit' in prro('run parts -o other').err
    assert 'Drawing about 150 rows' in prro('init parts').err
    result = prro(f'fit parts --target churn --drop tier --max-rows 120 -o m.pkl {QUICK}')
    assert 'weighted rows, which stand for all 300,' in result.out
    prro('sample m.pkl -n 5 -o rows.csv')
    assert list(pd.read_csv('rows.csv')) == list(customers.drop(columns='tier'))


@pytest.mark.filterwarnings('ignore')
def test_the_demo_obeys_its_rules(prro, tmp_path, monkeypatch):
    from sdv_prro import demo

    some_rows = demo.load_adult().head(1000)
    monkeypatch.setattr(demo, 'load_adult', lambda: some_rows)
    monkeypatch.chdir(tmp_path)
    assert prro(f'demo {QUICK}').status == 0
    rows = pd.read_csv('demo-output/synthetic.csv')
    assert len(json.loads((tmp_path / 'demo-output/metadata.json').read_text())['constraints']) == 4
    assert rows.groupby('education')['education-num'].nunique().max() == 1
    assert rows.query('sex == "Female" and relationship == "Husband"').empty
