import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / 'README.md', *sorted((ROOT / 'docs').glob('*.md'))]


def code_of(page):
    return re.findall(r'^```python\n(.*?)^```', page.read_text(encoding='utf-8'), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize('page', [page for page in PAGES if code_of(page)], ids=lambda page: page.name)
def test_the_code_of_each_page_runs_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {'__name__': '__main__'}
    for block in code_of(page):
        exec(compile(block, page.name, 'exec'), names)


@pytest.mark.parametrize('page', PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r'\]\((?!http|#)([^)#]+)', page.read_text(encoding='utf-8'))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize('example', sorted((ROOT / 'examples').glob('*.py')), ids=lambda path: path.name)
def test_each_example_runs_and_says_something(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, 'argv', [str(example)])
    runpy.run_path(str(example), run_name='__main__')
    assert capsys.readouterr().out.strip()
