"""`help()` on anything public names every parameter, and shows an example that works."""

import ast
import doctest
import inspect
import re
import subprocess
import sys
from functools import cached_property
from importlib import import_module
from pathlib import Path

import pytest

import sdv_prro

PUBLIC = [
    *(f'sdv_prro.{name}' for name in sdv_prro.__all__),
    'sdv_prro.demo.adult_rules',
    'sdv_prro.demo.load_adult',
    'sdv_prro.scale.reduce.reduce_table',
]


@pytest.fixture(params=PUBLIC, ids=lambda path: path.rpartition('.')[2])
def public(request):
    module, _, name = request.param.rpartition('.')
    return getattr(import_module(module), name)


def is_ours(function):
    return inspect.isfunction(function) and function.__module__.startswith('sdv_prro')


def documented_functions(public):
    """Each function of ours that a user calls through `public`, with the docstring that describes it."""
    if not inspect.isclass(public):
        yield public, inspect.getdoc(public)
        return
    if is_ours(public.__init__):
        own = inspect.cleandoc(public.__init__.__doc__ or '')
        yield public.__init__, f'{inspect.getdoc(public)}\n\n{own}'
    for name in dir(public):
        member = inspect.getattr_static(public, name)
        if isinstance(member, property):
            function = member.fget
        elif isinstance(member, cached_property):
            function = member.func
        else:
            function = getattr(member, '__func__', member)
        if not name.startswith('_') and is_ours(function):
            yield function, inspect.getdoc(getattr(public, name)) or ''


def section(docstring, heading):
    found = re.search(rf'^{heading}:\n((?: .*\n|\n)+)', docstring + '\n', re.MULTILINE)
    return found[1] if found else ''


def test_every_parameter_is_described(public):
    missing = []
    for function, docstring in documented_functions(public):
        described = re.findall(r'^    \*{0,2}(\w+)(?: \(.*\))?:', section(docstring, 'Args'), re.MULTILINE)
        names = inspect.signature(function).parameters.keys() - {'self', 'cls', *described}
        missing += [f'{function.__qualname__}({name})' for name in sorted(names)]
    assert missing == []


def test_every_result_is_described(public):
    missing = []
    for function, docstring in documented_functions(public):
        returns_something = inspect.signature(function).return_annotation not in (None, 'None')
        is_described = section(docstring, 'Returns') or section(docstring, 'Yields')
        if not docstring or (returns_something and not is_described):
            missing.append(function.__qualname__)
    assert missing == []


def test_there_is_an_example_and_every_example_works(public, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parser = doctest.DocTestParser()
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    own = inspect.getdoc(public)
    assert any(example.want for example in parser.get_examples(section(own, 'Example')))
    methods = [text for function, text in documented_functions(public) if function.__name__ != '__init__']
    failures = []
    for docstring in dict.fromkeys([own, *methods]):
        runner.run(parser.get_doctest(docstring, {}, public.__name__, None, 0), out=failures.append)
    assert not failures, ''.join(failures)


def test_type_checkers_see_the_same_exports():
    stub = ast.parse(Path(sdv_prro.__file__).with_suffix('.pyi').read_text(encoding='utf-8'))
    # A stub exports only what it imports as `name as name`.
    exported = [node.asname for node in ast.walk(stub) if isinstance(node, ast.alias)]
    assert exported == sdv_prro.__all__
    assert [getattr(sdv_prro, name).__name__ for name in exported] == exported
    assert not hasattr(sdv_prro, 'IfThan')


def test_the_package_and_its_errors_import_no_host_library():
    code = 'import sys; from sdv_prro import InputError; print(*sys.modules)'
    loaded = subprocess.check_output([sys.executable, '-c', code], text=True).split()
    assert not {'sdv', 'rdt', 'sdmetrics', 'torch', 'pandas'} & set(loaded)
