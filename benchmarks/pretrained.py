"""What a pretrained backbone costs and gives: `python -m benchmarks.pretrained FOLDER PART...`.

FOLDER holds `rule-study/` and `tables/`, as the other benchmarks read them. The parts are
  peers: beside be-great and REaLTabFormer, after the same training time;
  order: the target first against the target last, with the backbone writing it;
  size:  against the compact backbone, at 50, 200 and 2,000 rows.
Every system writes `--rows` rows. Five untuned models train on those and are tested on up to 12,000 other
real rows. Shape and trend errors are SDMetrics', in percent. All times and caps are CPU seconds.
"""

import contextlib
import time
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
import torch
import transformers

import sdv_prro
from benchmarks import peers, pretrained_peers
from benchmarks.fidelity import MOST_TEST_ROWS, quality_errors
from benchmarks.rule_study import POSITIVE, TARGET
from benchmarks.store import RESULTS, Store
from benchmarks.tables import Table, load_table, plain_metadata
from sdv_prro.backbones.pretrained.backbone import PretrainedBackbone
from sdv_prro.reports.training import score_models

SIDE_BY_SIDE = ('rule_study', 'adult')
SMALL_TABLES = ('heart_disease', 'haberman', 'acute_inflammation')
SIZES = (50, 200, 2000)
# Real rows on which the two backbones' likelihoods are compared.
LIKELIHOOD_ROWS = 200

Result = dict[str, Any]


@dataclass(frozen=True)
class Case:
    """A table's training rows, and other real rows to test on."""

    table: Table
    test: pd.DataFrame
    seed: int

    @classmethod
    def load(cls, folder: Path, name: str, seed: int, rows: int = max(SIZES)) -> 'Case':
        if name == 'rule_study':
            files = (folder / 'rule-study' / f'{part}-{seed}.csv.gz' for part in ('train', 'holdout'))
            train, test = map(pd.read_csv, files)
            table = Table(name, train, plain_metadata(name, train), TARGET, POSITIVE, 'binary')
        else:
            table = load_table(folder / 'tables', name)
            train, *others = table.split(seed)
            test = pd.concat(others, ignore_index=True)
        test = test.sample(min(len(test), MOST_TEST_ROWS), random_state=seed)
        return cls(replace(table, data=train[:rows]), test, seed)

    def auc(self, train: pd.DataFrame) -> float:
        table = self.table
        return score_models(train, self.test, table.metadata, table.target, table.positive)['AUC'].mean()

    def valid_rows(self, synthetic: pd.DataFrame) -> int:
        """Rows with only real categories, numbers in the real range, and gaps where real rows have some."""
        is_valid = np.ones(len(synthetic), bool)
        for name, real in self.table.data.items():
            cells = synthetic[name]
            if pd.api.types.is_numeric_dtype(real):
                fits = pd.to_numeric(cells, errors='coerce').between(real.min(), real.max())
            else:
                fits = cells.isin(real.dropna())
            is_valid &= fits | (cells.isna() & real.hasnans)
        return int(is_valid.sum())

    def judge(self, synthetic: pd.DataFrame, sample_seconds: float, rows: int) -> Result:
        """Validity and speed of all of a sample, and the quality of its first `rows` rows."""
        valid = self.valid_rows(synthetic)
        result = {
            'returned': len(synthetic),
            'valid_%': 100 * valid / max(len(synthetic), 1),
            'valid_rows_per_s': valid / sample_seconds,
        }
        if len(synthetic) < rows / 5:
            return result
        # An invented class can teach nothing, and the downstream models refuse it.
        labelled = synthetic[synthetic[self.table.target].isin(self.table.data[self.table.target])]
        errors = quality_errors(self.table, self.table.data, synthetic[:rows])
        return result | {'auc': self.auc(labelled[:rows])} | errors


def timed(action: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return action(), time.process_time() - start


@contextlib.contextmanager
def training_speed() -> Iterator[Result]:
    """The rows that a pretrained backbone trains on in a second, its looks at held-out rows included."""
    result: Result = {}
    forward, start, rows = PretrainedBackbone.forward, 0.0, 0

    def counting(backbone: PretrainedBackbone, tokens: torch.Tensor, allowed: Any) -> Any:
        nonlocal start, rows
        start = start or time.process_time()
        rows += len(tokens) * torch.is_grad_enabled()
        losses = forward(backbone, tokens, allowed)
        spent = time.process_time() - start
        result.update(train_s=spent, trained_rows_per_s=rows / spent)
        return losses

    with mock.patch.object(PretrainedBackbone, 'forward', counting):
        yield result


def judge_synthesizer(synthesizer: Any, case: Case, rows: int) -> Result:
    sample, seconds = timed(partial(synthesizer.sample, rows))
    return case.judge(sample[case.table.name], seconds, rows)


def measure_product(case: Case, options: dict[str, Any], rows: int) -> Result:
    table = case.table
    synthesizer = peers.build(peers.PRODUCT, table, case.seed, options)
    # The product's cap is on the wall clock, which would charge it for other programs' work.
    with mock.patch('time.monotonic', time.process_time), training_speed() as result:
        _, seconds = timed(partial(synthesizer.fit, {table.name: table.data}))
    log_probs = np.asarray(synthesizer.log_prob({table.name: case.test[:LIKELIHOOD_ROWS]})[table.name])
    result |= {'fit_s': seconds, 'nats_per_row': -log_probs[np.isfinite(log_probs)].mean()}
    return result | judge_synthesizer(synthesizer, case, rows)


class Study:
    """The three parts, each a series of stored results."""

    def __init__(self, arguments: Namespace) -> None:
        self.arguments = arguments
        self.load = partial(Case.load, arguments.folder)
        self._store = Store('pretrained_product', arguments.fresh)
        self._peer_store = Store('pretrained', arguments.fresh)

    def peers(self) -> Iterator[Result]:
        for name in SIDE_BY_SIDE:
            case = self.load(name, self.arguments.seed)
            yield self._real(case)
            yield from self._rivals(case)
            yield self._pretrained('PRRO', case, self.arguments.seconds)
            yield self._pretrained('PRRO, no label model', case, self.arguments.seconds, label_model=None)

    def order(self) -> Iterator[Result]:
        for name in SMALL_TABLES:
            for seed in self._seeds():
                case = self.load(name, seed)
                yield self._real(case)
                for order in ('target_first', 'target_last'):
                    seconds = self.arguments.short_seconds
                    yield self._pretrained(order, case, seconds, column_order=order, label_model=None)

    def size(self) -> Iterator[Result]:
        for name in SIDE_BY_SIDE:
            for rows in SIZES:
                is_largest = rows == max(SIZES)
                for seed in self._seeds()[: 1 if is_largest else None]:
                    case = self.load(name, seed, rows)
                    yield self._real(case)
                    yield self._product('compact', case, {})
                    seconds = self.arguments.seconds if is_largest else self.arguments.short_seconds
                    yield self._pretrained('pretrained', case, seconds)

    def _seeds(self) -> range:
        return range(self.arguments.seed, self.arguments.seed + self.arguments.repeats)

    def _once(
        self, system: str, case: Case, settings: dict[str, Any], measure: Callable[[], Result]
    ) -> Result:
        key = {'table': case.table.name, 'train_rows': len(case.table.data), 'seed': case.seed}
        key |= {'settings': settings, 'rows': self.arguments.rows, 'threads': self.arguments.threads}
        return self._store.once(key, measure, show=True) | {'system': system}

    def _real(self, case: Case) -> Result:
        return self._once('real', case, {'real': True}, lambda: {'auc': case.auc(case.table.data)})

    def _product(self, system: str, case: Case, options: dict[str, Any]) -> Result:
        options = options | self.arguments.options
        return self._once(system, case, options, partial(measure_product, case, options, self.arguments.rows))

    def _pretrained(self, system: str, case: Case, seconds: float, **options: Any) -> Result:
        options |= {'backbone': self.arguments.model, 'max_fit_seconds': seconds}
        return self._product(
            system, case, options | {'backbone_options': {'precision': self.arguments.precision}}
        )

    def _rivals(self, case: Case) -> Iterator[Result]:
        """The peers' samples and be-great's weights are kept, since they take longest to make."""
        given, train = self.arguments, case.table.data
        rows, seconds, precision = given.rows, given.seconds, given.precision
        key = {'table': case.table.name, 'seconds': seconds, 'rows': rows, 'precision': precision}
        key |= {'seed': case.seed, 'threads': given.threads, 'model': given.model}
        kept = RESULTS / 'pretrained' / '-'.join(Path(str(part)).name for part in key.values())
        kept.mkdir(parents=True, exist_ok=True)
        weights = kept / 'weights'

        def judged(system: str, sample: Callable[[], tuple[pd.DataFrame, Result]]) -> Result:
            path = kept / f'{system}.csv'

            def sample_and_keep() -> Result:
                transformers.set_seed(case.seed)
                synthetic, speeds = sample()
                synthetic.to_csv(path, index=False)
                return speeds

            speeds = self._peer_store.once(key | {'system': system}, sample_and_keep, show=True)
            synthetic = pd.read_csv(path, keep_default_na=False, na_values=[''])
            judge = partial(case.judge, synthetic, speeds['sample_s'], rows)
            return speeds | self._once(system, case, key | {'system': system}, judge)

        def adopt() -> Result:
            synthesizer = sdv_prro.PRROSynthesizer.from_great(
                weights,
                case.table.metadata,
                {case.table.name: train},
                backbone_options={'precision': precision},
                random_state=case.seed,
                verbose=False,
            )
            return judge_synthesizer(synthesizer, case, rows)

        fit = partial(pretrained_peers.fit_great, train, given.model, seconds, precision, weights)
        fitted = self._peer_store.once(key | {'system': 'be-great fit'}, fit, show=True)
        sample = partial(pretrained_peers.sample_great, weights, rows, precision=precision)
        yield fitted | judged('be-great', partial(sample, seconds=2 * seconds, guided=False))
        yield judged('be-great guided', partial(sample, seconds=seconds / 6, guided=True))
        yield self._once('from_great', case, key | {'system': 'from_great'}, adopt)
        yield judged(
            'REaLTabFormer', partial(pretrained_peers.run_realtabformer, train, rows, seconds, precision)
        )


def main() -> None:
    parser = peers.command_line(__doc__)
    parser.add_argument('parts', nargs='+', choices=['peers', 'order', 'size'])
    parser.add_argument('--model', default='distilbert/distilgpt2')
    parser.add_argument('--precision', choices=pretrained_peers.DTYPES, default='bf16')
    parser.add_argument('--seconds', type=int, default=120, help='the cap on a fit of 2,000 rows')
    parser.add_argument('--short-seconds', type=int, default=40, help='the cap on a smaller fit')
    parser.add_argument('--rows', type=int, default=500)
    parser.add_argument('--repeats', type=int, default=1, help='splits of each small table')
    arguments = parser.parse_args()
    warnings.simplefilter('ignore')
    peers.prepare(arguments.threads)

    study = Study(arguments)
    for part in arguments.parts:
        results = pd.DataFrame(getattr(study, part)()).drop(columns=['seed', 'threads', 'rows'])
        means = results.groupby(['table', 'train_rows', 'system'], sort=False).mean(numeric_only=True)
        print(means.round(3).to_string())


if __name__ == '__main__':
    main()
