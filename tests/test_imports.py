import subprocess
import sys

import pytest

CHECK = """
import warnings
warnings.filterwarnings('error', 'Failed to')
{first}
import sys, rdt, sdv, sdmetrics, sdv_prro
assert sdv.single_table.PRROSynthesizer is sdv_prro.PRROSynthesizer
assert sdv.cag.IfThen is sdv_prro.IfThen
assert rdt.transformers.SignalPruner is sdv_prro.SignalPruner
assert rdt.transformers.NumericalTokenizer is sdv_prro.NumericalTokenizer
assert sdmetrics.single_table.ReplacementUtility is sdv_prro.ReplacementUtility
defaults = rdt.transformers.get_default_transformers().values()
assert not [default for default in defaults if 'sdv_prro' in type(default).__module__]
assert not sys.modules.keys() & {{'transformers', 'be_great', 'dask', 'imblearn'}}
"""


@pytest.mark.parametrize(
    'first',
    [
        'import sdv',
        'import rdt',
        'import sdmetrics',
        'from sdv_prro import PRROSynthesizer',
        'from sdv_prro import SignalPruner',
        'from sdv_prro import UtilityReport',
        'import sdv_prro.storage',
    ],
)
def test_the_plugin_registers_in_any_import_order_and_changes_no_default(first, tmp_path):
    command = [sys.executable, '-c', CHECK.format(first=first)]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
