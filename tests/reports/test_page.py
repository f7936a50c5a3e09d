"""The HTML page: what it shows, what it never shows, and how Chromium renders it."""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from sdv_prro.reports.groups import group_cells
from tests.reports.helpers import customers, describe, judge, page_of, rule

MARKUP = '</script><b>'
# Frames the page at two widths, since headless Chromium has no window as narrow as a phone.
PROBE = """<iframe src="page.html" width="1280"></iframe><iframe src="page.html" width="360"></iframe>
<script>onload = () => document.body.textContent = JSON.stringify([frames[0], frames[1]].map(frame => ({
  overflow: frame.document.documentElement.scrollWidth - frame.innerWidth,
  scrolling: [...frame.document.querySelectorAll('.scroll')].filter(x=>x.scrollWidth > x.clientWidth).length,
  sections: [...frame.document.querySelectorAll('section')].map(section => section.id),
  captions: [...frame.document.querySelectorAll('figcaption b')].map(caption => caption.textContent),
})))</script>"""


@pytest.fixture(scope='module')
def marked_up():
    def table(seed):
        rows = customers(300, seed).replace({'pro': f'pro{MARKUP}', 'yes': f'yes{MARKUP}'})
        return rows.rename(columns={'plan': MARKUP, 'churn': f'churn{MARKUP}', 'spend': 'long' * 40})

    rules = [rule('IfThen', when={MARKUP: f'pro{MARKUP}'}, then={'age': {'>=': 30}})]
    metadata = {'tables': {MARKUP: describe(table(0))['tables']['customers']}}
    return judge(
        *map(table, range(4)), metadata, rules, target=f'churn{MARKUP}', models={MARKUP: 'Gaussian NB'}
    )


def browse(path):
    """The page's DOM after loading, and what it wrote to the console."""
    chromium = shutil.which('chromium')
    if chromium is None:
        pytest.skip('chromium is not on PATH')
    flags = ['--headless', '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-sync']
    flags += ['--disable-background-networking', '--disable-component-update']
    flags += ['--host-resolver-rules=MAP * ~NOTFOUND', f'--user-data-dir={path.parent / "profile"}']
    flags += ['--allow-file-access-from-files', '--enable-logging=stderr', '--dump-dom']
    flags += ['--no-sandbox'] if hasattr(os, 'geteuid') and os.geteuid() == 0 else []
    run = subprocess.run(
        [chromium, *flags, path.as_uri()], capture_output=True, text=True, timeout=120, check=True
    )
    return run.stdout, [line for line in run.stderr.splitlines() if 'CONSOLE' in line]


def test_chromium_finds_no_error_at_laptop_and_phone_widths(marked_up, tmp_path):
    page_of(marked_up, tmp_path)
    # The planted error proves that the console is being read.
    (tmp_path / 'probe.html').write_text(PROBE + '<script>planted()</script>')
    dom, console = browse(tmp_path / 'probe.html')
    assert len(console) == 1
    assert 'planted' in console[0]
    laptop, phone = json.loads(html.unescape(re.search(r'<body>(.*)</body>', dom, re.S)[1]))
    assert laptop['sections'] == [
        'verdict',
        'privacy',
        'utility',
        'classes',
        'distributions',
        'overfitting',
        'rules',
    ]
    assert MARKUP in laptop['captions']
    assert laptop['scrolling'] == 0
    assert laptop['overflow'] <= 0
    assert phone['overflow'] <= 0


def test_markup_stays_text_and_nothing_is_fetched(marked_up, tmp_path):
    page = page_of(marked_up, tmp_path)
    assert html.escape(MARKUP) in page
    assert not re.search(r'</?script|src=|href=|url\(|@import', page)
    assert MARKUP not in json.dumps(marked_up.get_visualization('Value Shares').data[0].x.tolist())


def test_no_private_rare_or_extreme_value_shows_even_if_the_synthetic_rows_copy_it(
    real, validation, tmp_path
):
    def personal(table, prefix):
        numbers = np.arange(len(table))
        return table.assign(
            key=[f'{prefix}-key-{n}' for n in numbers],
            agent=[f'agent-{n % 3}' for n in numbers],
            city=[f'Smalltown-{n % 3}' for n in numbers],
            note=[f'{prefix}-note-{n}' for n in numbers],
            born=pd.Timestamp('1990-01-01') + pd.to_timedelta(9 * numbers, 'D'),
        )

    real = personal(real, 'real')
    real.loc[0, ['plan', 'age', 'spend', 'born']] = ['unicorn', 7000, -987654.0, pd.Timestamp('1931-01-01')]
    real.loc[1, 'churn'] = 'abducted'
    metadata = describe(real, key='id', agent='id', city={'sdtype': 'city', 'pii': True})
    rules = [
        rule('IfThen', when={'plan': 'unicorn'}, then={'age': {'>': 30}}),
        rule('IfThen', when={'plan': 'pro'}, then={'age': {'<=': 7000}}),
        rule('IfThen', when={'city': 'Smalltown-1'}, then={'plan': 'pro'}),
        rule('OneToOne', column_names=['agent', 'city']),
        rule('FixedCombinations', column_names=['plan', 'age']),
        rule('ForbiddenCombinations', column_names=['plan', 'churn'], combinations=[['unicorn', 'abducted']]),
    ]
    copied = pd.concat([real, *[real[:2]] * 50])
    report = judge(real, copied, None, personal(validation, 'other'), metadata, rules, positive_class='yes')
    page = page_of(report, tmp_path)
    secrets = r'-key-|agent-|Smalltown|-note-|unicorn|abducted|7,?000|987,?654|1931'
    assert re.findall(secrets, page) == []
    assert 'basic' in page
    assert 'left out: key, agent, city, note' in page


@pytest.mark.parametrize(
    ('real', 'labels'),
    [
        ([*np.linspace(0.123, 7, 9)], ['(any value)']),
        ([11.0, 19, 23, 37, 41, 43, 47, 53, 59, 61, 67, 71, 73, 79], ['< 60', '≥ 60']),
        ([0.0] * 50 + [1.0] * 49 + [99.0, np.nan], ['0', '1', '(other)', '(missing)']),
        ([0.0] * 2000 + list(range(1, 12)), ['0', '> 0']),
        ([*np.linspace(0, 0.4, 99), 1e9], ['< 0.1', '0.1 to <0.2', '0.2 to <0.3', '≥ 0.3']),
    ],
)
def test_numbers_are_grouped_without_their_extremes(real, labels):
    assert group_cells(pd.Series(real), len(real), most=5).labels == labels


def test_a_missing_folder_is_named(report, tmp_path):
    with pytest.raises(FileNotFoundError, match='nowhere'):
        report.save_html(tmp_path / 'nowhere' / 'page.html')
