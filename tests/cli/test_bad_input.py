import os
import re
import signal

import pytest

from sdv_prro.cli import judge


def files(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob('*')}


@pytest.mark.parametrize(
    ('line', 'message'),
    [
        ('run nothing.csv -o new', 'does not exist'),
        ('run customers.csv -o new --targt churn', '--target'),
        ('run customers.csv -o new --target Churn', "Did you mean 'churn'"),
        ('run customers.csv -o new --target churn --positive-class 7', '7'),
        ('run customers.csv -o new --target churn --positive-class yes', 'takes numbers'),
        ('run customers.csv -o new --target churn --exclude-features fees', "Did you mean 'fee'"),
        ('run customers.csv -o new --metadata customers.csv', 'not valid JSON'),
        ('run customers.csv -o new --pruning lots', 'threshold'),
        ('run customers.csv -o new --device abacus', 'abacus'),
        ('run customers.csv -o new --entity customer', "Did you mean 'customer_id'"),
        ('run customers.csv -o new --entity churn --target churn', 'cannot be the target'),
        ('run customers.csv -o new --public plans', "Did you mean 'plan'"),
        ('run customers.csv -o new --type fees=numerical', "Did you mean 'fee'"),
        ('run customers.csv -o new --type fee=money', 'money'),
        ('run customers.csv -o new --type plan=numerical', 'plan'),
        ('run customers.csv -o out', '--force'),
        ('run out/synthetic.csv -o out --force', 'is an input'),
        ('run customers.csv -o customers.csv', 'is a file'),
        ('init customers.csv -o ./out/../customers.csv --force', 'is an input'),
        ('init customers.csv --accept-rule 99', 'no rule 99'),
        ('fit customers.csv -o nowhere/m.pkl', "'nowhere' does not exist"),
        ('fit customers.csv -o m.pkl --workers 2', 'need Parquet'),
        ('fit out -o m.pkl', 'not valid Parquet'),
        ('sample customers.csv -n 5 -o a.csv', 'not a whole model'),
        ('sample out/model.pkl -n 0 -o a.csv', '--rows'),
        ('sample out/model.pkl -n 5 -o a.doc', 'End its name'),
        ('sample out/model.pkl -n 999999999 -o a.csv', 'need a folder'),
        ('sample out/model.pkl -n 5 -o out', 'holds other data'),
        ('sample out/model.pkl -n 5 -o shards --where plan=plus', 'need a file'),
        ('sample out/model.pkl -n 5 -o a.csv --where plans=plus', "Did you mean 'plan'"),
        ('sample out/model.pkl -n 5 -o a.csv --where plan=gold', 'gold'),
        ('sample out/model.pkl -n 5 -o a.csv --where fee=high', 'takes numbers'),
        ('sample out/model.pkl -n 5 -o a.csv --class-share 1=half', 'from 0 to 1'),
        ('sample out/model.pkl -n 5 -o a.csv --class-share 1=0.9 --class-share 0=0.9', 'add up'),
        ('report customers.csv out/synthetic.csv --target churn', '--holdout or --split'),
        ('report customers.csv out/synthetic.csv --split out/synthetic.csv', 'not the split.csv'),
        ('report customers.csv out/split.csv', "no column 'customer_id'"),
    ],
)
def test_one_line_names_the_cause_and_nothing_is_written(prro, folder, line, message):
    before = files(folder)
    result = prro(f'{line} --quiet')
    [error] = [text for text in result.err.splitlines() if not text.startswith('Warning: ')]
    assert re.match(f'Error: .*{message}', error)
    assert result.status in (1, 2)
    assert files(folder) == before


@pytest.mark.parametrize('number', [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_the_earlier_output_as_it_was(prro, folder, monkeypatch, number):
    before = files(folder)
    monkeypatch.setattr(judge, 'judge', lambda *_: os.kill(os.getpid(), number))
    # A shell starts a background job with Ctrl-C ignored.
    former = signal.signal(signal.SIGINT, signal.default_int_handler)
    result = prro('run customers.csv -o out --force --epochs 1 --quiet')
    signal.signal(signal.SIGINT, former)
    assert (result.status, result.err.splitlines()[-1]) == (130, 'Interrupted.')
    assert files(folder) == before


def test_damage_anywhere_in_a_model_is_one_line(prro, folder):
    whole = (folder / 'out' / 'model.pkl').read_bytes()
    for position in (12, 16, 20, 32, len(whole) // 2, len(whole) - 3, len(whole) - 1):
        damaged = bytearray(whole)
        damaged[position] ^= 0x21
        (folder / 'damaged.pkl').write_bytes(damaged)
        result = prro('sample damaged.pkl -n 5 -o a.csv --quiet')
        assert result.status == 1 and re.fullmatch('Error: .*(damaged|not a whole).*\n', result.err)
