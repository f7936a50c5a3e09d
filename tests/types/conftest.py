import pytest

from sdv_prro import read_table


@pytest.fixture(params=['python', 'file'])
def load(request, tmp_path):
    """Gives a table back as it is, or as it is read from a CSV file."""

    def through_file(table):
        table.to_csv(tmp_path / 'table.csv', index=False)
        return read_table(tmp_path / 'table.csv')

    return through_file if request.param == 'file' else lambda table: table
