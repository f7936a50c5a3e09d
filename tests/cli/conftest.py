import io
import shlex
import shutil
from contextlib import chdir, redirect_stderr, redirect_stdout
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from sdv_prro.cli.console import run_command
from sdv_prro.cli.main import cli


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope='session')
def prro():
    """Runs a command line in this process, since a new one takes seconds to import SDV."""

    def run(line):
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            status = run_command(cli, shlex.split(line))
        return Result(status, out.getvalue(), err.getvalue())

    return run


@pytest.fixture(scope='session')
def customers():
    rng, rows = np.random.default_rng(0), 300
    plan = rng.choice(['basic', 'plus', 'NA'], rows)
    fee = rng.gamma(4, 10, rows).round(2)
    table = pd.DataFrame(
        {
            'customer_id': [f'K-{n:04}' for n in range(rows)],
            'zip': rng.choice(['01067', '20095', '80331'], rows),
            'plan': plan,
            'tier': pd.Series(plan).map({'basic': 'B', 'plus': 'P', 'NA': 'N'}),
            'joined': pd.Timestamp('2023-01-01') + pd.to_timedelta(rng.integers(0, 700, rows), 'D'),
            'fee': fee,
            'churn': (fee + rng.normal(0, 15, rows) > 55).astype(int),
        }
    )
    table.loc[5, ['zip', 'fee']] = 'Lonely-Value', 98765.43
    return table


@pytest.fixture(scope='session')
def first_run(prro, customers, tmp_path_factory):
    """A folder with `customers.csv` as a German spreadsheet saves it, and what `run` made of it in `out`."""
    folder = tmp_path_factory.mktemp('run')
    customers.to_csv(folder / 'customers.csv', index=False, sep=';', decimal=',', date_format='%d.%m.%Y')
    with chdir(folder):
        result = prro('run customers.csv --target churn --output out --seed 1 --epochs 5')
    assert result.status == 0, result.err
    return folder, result


@pytest.fixture
def folder(first_run, tmp_path, monkeypatch):
    """A working folder with its own copy of those files."""
    shutil.copytree(first_run[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path
