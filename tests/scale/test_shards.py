import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import dask.dataframe as dd
import fsspec
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from sdv.utils import load_synthesizer

from sdv_prro import IfThen, PRROMetadata, PRROSynthesizer
from sdv_prro.errors import InputError, LimitError
from sdv_prro.scale.cluster import local_client, remote_client

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        'id': np.arange(400),
        'email': [f'p{n}@example.org' for n in range(400)],
        'price': RNG.gamma(2, 10, 400).round(2),
        'note': RNG.choice(np.array(['late', None]), 400, p=[0.02, 0.98]),
        'day': pd.Timestamp('2024-01-01') + pd.to_timedelta(RNG.integers(0, 90, 400), 'D'),
        'click': RNG.choice(['no', 'yes'], 400, p=[0.8, 0.2]),
    }
)


def fit(data=TABLE, seed=0):
    metadata = PRROMetadata.detect_from_dataframes({'log': TABLE}, target='click')
    synthesizer = PRROSynthesizer(metadata, epochs=2, label_model=None, random_state=seed, verbose=False)
    synthesizer.fit({'log': data})
    return synthesizer


@pytest.fixture(scope='module')
def model():
    return fit()


def test_shards_hold_the_rows_once_under_one_schema(model, tmp_path):
    shards = model.sample_to_parquet(205, tmp_path / 'new' / 'out', shard_rows=10)
    rows = pd.read_parquet(tmp_path / 'new' / 'out')
    assert (len(shards), len(rows), rows['id'].nunique()) == (21, 205, 205)
    assert rows.dtypes.equals(TABLE.dtypes)
    assert any(pd.read_parquet(shard)['note'].isna().all() for shard in shards)
    assert len({pq.read_schema(shard).remove_metadata() for shard in shards}) == 1
    assert not rows.duplicated(['email', 'price']).any()


def test_class_shares_and_seeds(model, tmp_path):
    for seed in (1, 2):
        shares = {'no': 0.5, 'yes': 0.5}
        model.sample_to_parquet(
            100, tmp_path / str(seed), shard_rows=50, random_state=seed, class_shares=shares
        )
    first, second = pd.read_parquet(tmp_path / '1'), pd.read_parquet(tmp_path / '2')
    assert first['click'].value_counts().tolist() == [50, 50]
    assert not first['price'].equals(second['price'])


def test_a_rerun_with_the_saved_model_writes_only_what_is_missing_or_damaged(model, tmp_path):
    folder = tmp_path / 'out'
    kept, lost, cut = model.sample_to_parquet(90, folder, shard_rows=30, random_state=7)
    before, inode = pd.read_parquet(folder), kept.stat().st_ino
    lost.unlink()
    cut.write_bytes(cut.read_bytes()[:100])
    (folder / '.partial-x').mkdir()
    model.sample(5)
    model.save(tmp_path / 'model.pkl')
    load_synthesizer(tmp_path / 'model.pkl').sample_to_parquet(90, folder, shard_rows=30)
    pd.testing.assert_frame_equal(pd.read_parquet(folder), before)
    assert kept.stat().st_ino == inode
    assert len(list(folder.iterdir())) == 4


def test_a_folder_of_another_run_or_of_other_data_is_refused(model, tmp_path):
    settings = {'num_rows': 20, 'folder': tmp_path / 'out', 'shard_rows': 10}
    model.sample_to_parquet(**settings)
    with_rule = fit()
    with_rule.add_constraints([IfThen({'price': {'>': 10_000}}, {'click': 'no'})])
    for synthesizer, change, message in [
        (fit(seed=1), {}, 'another model'),
        (with_rule, {}, 'another model'),
        (model, {'num_rows': 30}, 'num_rows 20, not 30'),
        (model, {'shard_rows': 5}, 'shard_rows'),
        (model, {'random_state': 3}, 'random_state'),
        (model, {'class_shares': {'no': 0.5, 'yes': 0.5}}, 'class_shares'),
        (model, {'folder': tmp_path}, 'holds other data'),
    ]:
        with pytest.raises(InputError, match=message):
            synthesizer.sample_to_parquet(**settings | change)


@pytest.mark.parametrize(
    ('options', 'error', 'message'),
    [
        ({'num_rows': 0}, InputError, 'num_rows'),
        ({'num_rows': 10, 'shard_rows': 2.5}, InputError, 'shard_rows'),
        ({'num_rows': 10**9, 'shard_rows': 10}, LimitError, '100,000'),
        ({'num_rows': 10, 'class_shares': {'maybe': 1}}, ValueError, 'maybe'),
    ],
)
def test_bad_settings_leave_no_folder(model, tmp_path, options, error, message):
    with pytest.raises(error, match=message):
        model.sample_to_parquet(folder=tmp_path / 'out', **options)
    assert not (tmp_path / 'out').exists()


def test_fit_takes_a_dask_frame_or_a_path(model, tmp_path):
    TABLE.to_parquet(tmp_path / 'log.parquet')
    from_path = fit(tmp_path / 'log.parquet').sample_shard(0, 50, 0)
    pd.testing.assert_frame_equal(from_path, model.sample_shard(0, 50, 0))
    assert fit(dd.from_pandas(TABLE, 3)).sample(50)['log'].shape == (50, 6)


@pytest.mark.parametrize('protocol', ['memory', 'file'])
def test_urls_are_written_resumed_and_read(model, tmp_path, monkeypatch, protocol):
    monkeypatch.chdir(tmp_path)
    root = f'{protocol}://{tmp_path}/bucket'
    _, lost = model.sample_to_parquet(200, f'{root}/out', shard_rows=100, random_state=3)
    fsspec.filesystem(protocol).rm(str(lost))
    model.sample_to_parquet(200, f'{root}/out', shard_rows=100)
    model.sample_to_parquet(200, 'local', shard_rows=100, random_state=3)
    pd.testing.assert_frame_equal(pd.read_parquet(f'{root}/out'), pd.read_parquet('local'))
    with pytest.raises(InputError, match='num_rows 200, not 5'):
        model.sample_to_parquet(5, f'{root}/out')
    assert len(fit(f'{root}/out').sample(5)['log']) == 5
    with pytest.raises(InputError, match='no file or folder'):
        fit(f'{root}/absent')

    model.sample(7, output_folder_path=f'{root}/csv')
    assert len(pd.read_csv(f'{root}/csv/log.csv')) == 7
    model.save(f'{root}/model.pkl')
    assert fsspec.filesystem(protocol).size(f'{root}/model.pkl') > 1000
    assert set(os.listdir()) <= {'local', 'bucket'}


def test_an_unknown_protocol_is_refused(model):
    with pytest.raises(InputError, match='nosuch'):
        model.sample_to_parquet(5, 'nosuch://bucket/out')


def test_a_run_finishes_although_an_equal_one_clears_its_scratch_file(model, tmp_path, monkeypatch):
    settings = {'num_rows': 30, 'folder': tmp_path / 'out', 'shard_rows': 10}

    def overtaken(table, scratch):
        monkeypatch.undo()
        model.sample_to_parquet(**settings)
        pq.write_table(table, scratch)

    monkeypatch.setattr(pq, 'write_table', overtaken)
    assert len(model.sample_to_parquet(**settings)) == 3
    assert pd.read_parquet(tmp_path / 'out')['id'].nunique() == 30


def test_equal_runs_at_once_all_finish(model, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        runs = [pool.submit(model.sample_to_parquet, 100, tmp_path / 'out', shard_rows=10) for _ in range(3)]
    assert [len(run.result()) for run in runs] == [10] * 3
    assert pd.read_parquet(tmp_path / 'out')['id'].nunique() == 100


def test_a_cluster_that_loses_a_worker_writes_the_same_rows(model, tmp_path):
    model.sample_to_parquet(3000, tmp_path / 'alone', shard_rows=100)
    folder, written_at_kill = tmp_path / 'cluster', []

    def kill_after_the_first_shard(pid):
        while not list(folder.glob('part-*')):
            time.sleep(0.01)
        os.kill(pid, signal.SIGKILL)
        written_at_kill.append(len(list(folder.glob('part-*'))))

    with local_client(2) as owner, remote_client(owner.scheduler.address) as client:
        pid = next(iter(client.run(os.getpid).values()))
        threading.Thread(target=kill_after_the_first_shard, args=(pid,), daemon=True).start()
        model.sample_to_parquet(3000, folder, shard_rows=100, client=client)
    assert written_at_kill[0] < 30
    pd.testing.assert_frame_equal(pd.read_parquet(folder), pd.read_parquet(tmp_path / 'alone'))
