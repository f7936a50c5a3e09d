import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sdv.metadata import Metadata

from sdv_prro.errors import InputError, LimitError
from sdv_prro.scale.reduce import reduce_table, sample_rows

ROWS = 60_000
SDTYPES = {'id': 'id', 'site': 'categorical', 'click': 'categorical'} | dict.fromkeys('abcd', 'numerical')


def describe(sdtypes):
    columns = {str(name): {'sdtype': sdtype} for name, sdtype in sdtypes.items()}
    return Metadata.load_from_dict({'tables': {'log': {'columns': columns}}})


METADATA = describe(SDTYPES)


@pytest.fixture(scope='module')
def log():
    """Sorted by class, so that most partitions hold no click."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(ROWS, 4)), columns=list('abcd'))
    table['site'] = rng.choice(['news', 'shop', 'mail'], ROWS, p=[0.6, 0.3, 0.1])
    table.loc[:19, 'site'] = 'tiny'
    score = table['a'] - table['b'] + rng.normal(size=ROWS) / 4
    table['click'] = np.where(score > score.quantile(0.995), 'yes', 'no')
    table.loc[100:699, 'click'] = None
    return table.sort_values('click', ignore_index=True).assign(id=np.arange(ROWS))


@pytest.fixture(scope='module')
def folder(log, tmp_path_factory):
    path = tmp_path_factory.mktemp('log')
    for part, rows in log.groupby(log.index // 6000):
        rows.to_parquet(path / f'{part}.parquet', index=False)
    return path


@pytest.fixture(scope='module')
def reduced(folder):
    return reduce_table(folder, METADATA, 'click', max_rows=5000, random_state=0)


def test_rows_are_bounded_real_and_in_their_dtypes(log, reduced):
    rows, _ = reduced
    assert 4500 < len(rows) <= 5000
    pd.testing.assert_frame_equal(rows, log.loc[rows['id'].unique()].reset_index(drop=True))


def test_every_click_is_kept_and_weighted_classes_have_their_real_sizes(log, reduced):
    rows, weights = reduced
    assert (weights[rows['click'] == 'yes'] == 1).all()
    totals = pd.Series(weights).groupby(rows['click'].fillna('missing')).sum()
    assert totals.to_dict() == pytest.approx(log['click'].fillna('missing').value_counts().to_dict())


def test_pruning_favours_the_signal_and_the_weights_undo_that(log, reduced):
    rows, weights = reduced
    others = (rows['click'] == 'no').to_numpy()
    signal, real = (rows['a'] - rows['b'])[others], (log['a'] - log['b'])[log['click'] == 'no']
    assert signal.mean() > real.mean() + 0.15
    assert np.average(signal, weights=weights[others]) == pytest.approx(real.mean(), abs=0.07)


def test_a_rare_category_keeps_some_rows_at_its_real_weight(reduced):
    rows, weights = reduced
    assert (rows['site'] == 'tiny').sum() >= 5
    assert weights[rows['site'] == 'tiny'].sum() == pytest.approx(20, abs=10)


def test_a_seed_repeats(folder, reduced):
    same, other = (reduce_table(folder, METADATA, 'click', None, 5000, seed)[0] for seed in (0, 1))
    assert same.equals(reduced[0])
    assert not other.equals(reduced[0])


@pytest.mark.parametrize('target', [None, 'a'])
def test_no_target_or_a_numeric_one_is_unbiased_too(log, target):
    rows, weights = reduce_table(dd.from_pandas(log, 4), METADATA, target, max_rows=3000, random_state=0)
    assert len(rows) <= 3000
    assert weights.sum() == pytest.approx(ROWS)
    assert np.average(rows['id'], weights=weights) == pytest.approx(ROWS / 2, rel=0.04)


def test_a_numeric_target_of_two_values_under_an_integer_label_has_classes(log):
    table = pd.DataFrame({0: log['a'], 1: log['b'], 2: (log['click'] == 'yes').astype(int)})
    metadata = describe(dict.fromkeys(table, 'numerical'))
    rows, _ = reduce_table(dd.from_pandas(table, 3), metadata, 2, max_rows=2000, random_state=0)
    assert rows[2].sum() == table[2].sum()


def test_a_small_table_comes_back_whole_with_its_index_and_folder_columns(tmp_path):
    table = pd.DataFrame({'key': [3, 4, 5], 'x': [0.5, 1.5, 2.5], 'day': ['mon', 'mon', 'tue']})
    table.set_index('key').to_parquet(tmp_path, partition_cols=['day'])
    metadata = describe({'key': 'id', 'x': 'numerical', 'day': 'categorical'})
    rows, weights = reduce_table(tmp_path, metadata, 'day')
    assert rows.to_dict('list') == table.to_dict('list')
    assert weights.tolist() == [1, 1, 1]


def test_rows_for_detection_come_from_all_over(folder):
    rows = sample_rows(folder, 1000)
    assert len(rows) == pytest.approx(1000, abs=100)
    assert (rows['id'] // 6000).nunique() == 10


def test_bad_input_is_named(log, folder, tmp_path):
    (tmp_path / 'text.parquet').write_text('a,b')
    for source, metadata, options, message in [
        (tmp_path / 'nothing', METADATA, {}, 'no file or folder'),
        (tmp_path / 'text.parquet', METADATA, {}, 'not a Parquet file'),
        (log, METADATA, {}, 'Pass a Dask DataFrame'),
        (dd.from_pandas(log.head(0), 1), METADATA, {}, 'empty'),
        (folder, describe(SDTYPES | {'sight': 'id'}), {}, "lacks. Did you mean 'site'"),
        (folder, describe({'a': 'numerical'}), {}, 'does not list'),
        (folder, METADATA, {'target': 'clicks'}, "Did you mean 'click'"),
        (folder, METADATA, {'target': 'click', 'positive_class': 'Yes', 'max_rows': 900}, "mean 'yes'"),
    ]:
        with pytest.raises(InputError, match=message):
            reduce_table(source, metadata, **options)
    with pytest.raises(LimitError, match='at least 60'):
        reduce_table(folder, METADATA, 'click', max_rows=10)
