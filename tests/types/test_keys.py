import pickle
import re
import uuid

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sdv.cag import SingleTableProgrammableConstraint

from sdv_prro.errors import LimitError
from sdv_prro.table.identifiers import Form
from sdv_prro.table.regexes import Matches
from tests.synthesizer.helpers import describe, fit, sample
from tests.types.helpers import detect, quick

pytestmark = pytest.mark.filterwarnings('ignore::UserWarning')
RNG = np.random.default_rng(0)
UUID = '[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}'


def keyed(keys):
    return pd.DataFrame({'id': keys, 'x': np.arange(len(keys)) % 7})


def with_regex(table, regex):
    return fit(table, describe(table, 'id', id={'sdtype': 'id', 'regex_format': regex}), epochs=1)


@pytest.mark.parametrize(
    'regex', ['[0-9]{3,4}', r'\d+', r'^[0-3]{1,2}\d{1,4}\d?$', r'\d{17}', r'[1-9]\d{21}', r'\w{4}']
)
def test_integer_keys_differ_and_match_across_calls_and_shards(load, regex):
    synthesizer = with_regex(load(keyed(np.arange(100, 3100))), regex)
    first = sample(synthesizer, 3000)
    parts = [first, sample(pickle.loads(pickle.dumps(synthesizer))), synthesizer.sample_shard(4000, 2000, 5)]
    keys = pd.concat(parts)['id']
    assert keys.nunique() == 6000 and pd.api.types.infer_dtype(keys) == 'integer'
    assert keys.astype(str).str.fullmatch(regex).all()


@pytest.mark.parametrize(
    ('regex', 'message'),
    [
        ('[0-9]{3}', 'needs 950 different integers, but only 900'),
        (r'0\d{5}', 'only 0 match'),
    ],
)
def test_a_regex_that_cannot_serve_is_refused_before_training(monkeypatch, regex, message):
    monkeypatch.delattr('sdv_prro.model.fit.train')
    with pytest.raises(LimitError, match=message):
        with_regex(keyed(np.arange(950)), regex)


def test_keys_that_run_out_are_an_error():
    synthesizer = with_regex(keyed([f'K{n}' for n in range(50)]), r'K\d\d')
    assert sample(synthesizer, 100)['id'].nunique() == 100
    with pytest.raises(LimitError, match='regex_format'):
        sample(synthesizer, 1)


@pytest.mark.parametrize(
    ('ids', 'form'),
    [
        ([str(uuid.UUID(bytes=RNG.bytes(16), version=4)) for _ in range(300)], UUID),
        ([f'C-{n:05}' for n in range(500, 800)], r'C-\d{5}'),
        ([f'ORD/2024/{n:04}' for n in range(300)], r'ORD/2024/\d{4}'),
        ([f'user{n}' for n in range(1, 900)], r'user\d+'),
        ([f'{n:06}' for n in range(300)], r'\d{6}'),
        ([RNG.bytes(8).hex().upper() for _ in range(300)], '[0-9A-F]{16}'),
    ],
)
def test_new_ids_have_the_real_form_and_none_is_real_or_saved(load, ids, form):
    table = load(keyed(ids).assign(parent_id=ids[: len(ids) // 4] * 4 + ids[: len(ids) % 4]))
    synthesizer = fit(table, detect(table), epochs=1)
    written = pd.concat([sample(synthesizer), synthesizer.sample_shard(1000, 1000, 1)])
    assert written['id'].is_unique and written['parent_id'].nunique() <= len(ids) // 4
    for name in ('id', 'parent_id'):
        assert written[name].str.fullmatch(form).all() and not written[name].isin(table[name]).any()
    saved = pickle.dumps(synthesizer)
    assert not any(real.encode() in saved for real in ids)


def test_too_few_ids_give_no_form():
    assert Form.of(pd.Series(['smith-1', 'smith-2']), None, 0) is None


@pytest.mark.parametrize('dtype', ['int16', 'Int16', 'uint8', 'int16[pyarrow]', 'float32'])
def test_a_narrow_key_is_wide_enough_from_the_first_shard(tmp_path, dtype):
    table = keyed(pd.array(range(99), dtype))
    fit(table, detect(table), epochs=1).sample_to_parquet(34_000, tmp_path / 'out', shard_rows=17_000)
    keys = pd.read_parquet(tmp_path / 'out')['id']
    assert keys.nunique() == 34_000 and keys.dtype == 'int64'


ATOMS = st.sampled_from(['0', '7', r'\d', '[0-3]', '[^1-8]', '(1|10|)', '(0|2[45])', 'a'])
REGEXES = st.lists(st.tuples(ATOMS, st.sampled_from(['', '?', '{2}', '{1,3}', '*'])).map(''.join), max_size=3)


@quick
@given(REGEXES.map(''.join))
def test_a_regex_s_integers_are_all_found_once_and_in_order(regex):
    expected = [str(n) for n in range(3000) if re.fullmatch(regex, str(n))]
    found = Matches(regex, whole_numbers=True)
    texts = found.at(np.arange(min(found.size, len(expected) + 1))).tolist()
    assert [text for text in texts if int(text) < 3000] == expected


@quick
@given(st.sets(st.from_regex(r'[A-C]-[0-9]{1,2}', fullmatch=True), min_size=8), st.integers(0, 10**10))
def test_ids_of_a_form_never_repeat_however_far_the_rows_go(ids, first_row):
    form = Form.of(pd.Series(sorted(ids)), None, 0)
    written = pd.concat([form.cells(start, 1500, RNG, True) for start in (0, 1500 + first_row)])
    assert written.is_unique and written.str.fullmatch(r'[A-Z]-\d+').all()


def test_rejected_candidates_use_up_no_keys():
    class Sixes(SingleTableProgrammableConstraint):
        def is_valid(self, data):
            return data['x'] == 6

        def transform(self, data):
            return data

        def reverse_transform(self, data):
            return data

        def get_updated_metadata(self, metadata):
            return metadata

    table = keyed([f'{number:02}' for number in range(70)])
    metadata = describe(table, 'id', id={'sdtype': 'id', 'regex_format': '[0-9]{2}'})
    synthesizer = fit(table, metadata, [Sixes()], epochs=1)
    rows = sample(synthesizer, 100)
    assert rows['id'].is_unique and (rows['x'] == 6).all()
