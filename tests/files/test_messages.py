import click
import pytest

from sdv_prro import read_table
from sdv_prro.cli.console import run_command


@pytest.mark.filterwarnings('always')
@pytest.mark.parametrize(
    ('content', 'advice'),
    [
        ('x\n1\n2\nabout `3`\n4\n', "Pass --missing 'about `3`', --drop-row 4 or --text 'x'."),
        ('n;x\na;1.234\n', "--decimal '.' or --decimal ','."),
        ('x\n01/02/2024\n', "--date-format '%m/%d/%Y' or --date-format '%d/%m/%Y'."),
        ('a,b\n1,2\n3,4\n5\n', '--drop-row 4, or settle the layout with --separator or --header-row.'),
        ('5,1\n3,8\n', 'pass --header-row 1.'),
    ],
)
def test_the_command_line_is_told_flags(tmp_path, capsys, content, advice):
    (tmp_path / 'a.csv').write_text(content)
    run_command(click.Command('read', callback=lambda: len(read_table(tmp_path / 'a.csv'))), [])
    assert advice in capsys.readouterr().err
