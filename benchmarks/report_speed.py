"""Time UtilityReport on Adult: `python -m benchmarks.report_speed FOLDER`.

The training 40% is the real data. The holdout 40% stands in for as many synthetic rows, so that the time
does not depend on a synthesizer. Each time covers `generate`, with the control and the strong model, and
`save_html`.
"""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks.tables import load_table
from sdv_prro import UtilityReport


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('folder', type=Path, help='the folder of the data')
    parser.add_argument('--table', default='adult')
    parser.add_argument('--jobs', type=int, default=2)
    parser.add_argument('--models', nargs='+', default=['fast', 'all'])
    arguments = parser.parse_args()

    table = load_table(arguments.folder, arguments.table)
    train, holdout, validation = table.split()
    print(f'{len(train):,} real, {len(holdout):,} synthetic and {len(validation):,} validation rows')
    for models in arguments.models:
        wall, cpu = time.perf_counter(), time.process_time()
        report = UtilityReport(table.target, table.positive, models, n_jobs=arguments.jobs)
        report.generate(train, holdout, table.metadata, verbose=False, validation_data=validation)
        with tempfile.TemporaryDirectory() as folder:
            report.save_html(Path(folder, 'report.html'))
        print(f'{models}: {time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} CPU s')


if __name__ == '__main__':
    main()
