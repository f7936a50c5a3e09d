"""The table in docs/architecture.md says exactly which parts import which."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / 'sdv_prro'


def documented():
    """Each part, from the top of the table, with the parts that its last cell lists."""
    page = (ROOT / 'docs' / 'architecture.md').read_text(encoding='utf-8')
    rows = re.findall(r'^\| `(.+?)` \|.*\|(.*)\|$', page.partition('## Parts')[2].partition('\n## ')[0], re.M)
    return {part: set(re.findall('`(.+?)`', imports)) for part, imports in rows}


def part_of(path):
    """The longest listed prefix of a source file's path. Other top-level modules are everyone's."""
    relative = path.relative_to(PACKAGE).as_posix()
    parts = [part for part in documented() if relative.startswith(part)]
    assert parts or '/' not in relative, f'{relative} is in no part of the table'
    return max(parts, key=len, default=None)


def imported_files(path):
    for node in ast.walk(ast.parse(path.read_text(encoding='utf-8'))):
        if isinstance(node, ast.ImportFrom) and node.module.partition('.')[0] == 'sdv_prro':
            module = ROOT.joinpath(*node.module.split('.'))
            for alias in node.names:
                files = [module / f'{alias.name}.py', module.with_suffix('.py')]
                # A name from the top-level package is one of the plugin's exports.
                yield next((file for file in files if file.exists()), PACKAGE / 'plugin' / '__init__.py')


def test_the_table_lists_every_import_and_no_other():
    actual = {part: set() for part in documented()}
    for path in PACKAGE.rglob('*.py'):
        imported = set(map(part_of, imported_files(path))) - {part_of(path), None}
        if part_of(path):
            actual[part_of(path)] |= imported
        else:
            assert not imported, f'{path.name} is imported by every part, so it may import none'
    assert actual == documented()


def test_each_part_imports_only_those_above_it():
    above = set()
    for part, imports in documented().items():
        assert imports <= above, part
        above.add(part)


def test_the_files_that_the_page_names_exist():
    page = (ROOT / 'docs' / 'architecture.md').read_text(encoding='utf-8')
    named = set(re.findall(r'`([\w/]+(?:\.pyi?|/))`', page))
    assert [name for name in named if not (PACKAGE / name).exists() and not (ROOT / name).exists()] == []
