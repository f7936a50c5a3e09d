"""be-great and REaLTabFormer with their default settings, stopped after a number of CPU seconds.

REaLTabFormer needs `pip install --no-deps realtabformer==0.2.4 shapely`.
"""

import contextlib
import io
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import pandas as pd
import torch
import transformers
from be_great import GReaT

DTYPES = {'bf16': torch.bfloat16, 'fp32': torch.float32}
# The batch of be-great's default sampler.
GREAT_BATCH = 100


@contextlib.contextmanager
def _capped_trainer(seconds: float) -> Iterator[dict[str, float]]:
    """Stop any transformers Trainer after `seconds` of training, and count the rows that it saw."""
    result: dict[str, float] = {}

    class Cap(transformers.TrainerCallback):
        def on_train_begin(self, *_: Any, **__: Any) -> None:
            self.start = time.process_time()

        def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            spent = time.process_time() - self.start
            rows = state.global_step * args.train_batch_size * args.gradient_accumulation_steps
            result.update(train_s=spent, trained_rows_per_s=rows / spent)
            control.should_training_stop |= spent >= seconds

    with mock.patch('transformers.trainer.DEFAULT_CALLBACKS', [*transformers.trainer.DEFAULT_CALLBACKS, Cap]):
        yield result


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Away from the terminal and the working directory, to both of which the peers write."""
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        yield


def _trainer_settings(precision: str) -> dict[str, Any]:
    return {'bf16': precision == 'bf16', 'use_cpu': True, 'save_strategy': 'no', 'disable_tqdm': True}


def fit_great(
    train: pd.DataFrame, model: str, seconds: float, precision: str, folder: Path
) -> dict[str, float]:
    """Fit be-great and save it in `folder`."""
    with _quietly(), _capped_trainer(seconds) as result:
        great = GReaT(model, **_trainer_settings(precision))
        great.fit(train)
        great.save(str(folder))
    return result


def sample_great(
    folder: Path, rows: int, seconds: float, precision: str, guided: bool
) -> tuple[pd.DataFrame, dict[str, float]]:
    """What one of be-great's samplers returns until it has `rows` or runs out of time, and the time."""
    with _quietly():
        great = GReaT.load_from_dir(str(folder))
        great.model.to(DTYPES[precision])
        # The default length of 100 tokens cuts a wide row short, and wastes time on a narrow one.
        length = 5 + sum(_longest_cell(great, name) for name in great.columns)
        if guided:
            return _gather(lambda: great.sample(1, guided_sampling=True, device='cpu'), rows, seconds)
        return _gather(lambda: _one_batch(great, length), rows, seconds)


def _longest_cell(great: GReaT, name: str) -> int:
    stats = great.col_stats[name]
    values = stats.get('categories') or [f'{stats["min"]:g}', f'{stats["max"]:.0f}']
    return max(len(great.tokenizer.encode(f' {name} is {value},')) for value in values)


def _one_batch(great: GReaT, length: int) -> pd.DataFrame:
    """All rows of the default sampler's first fruitful batch. It would drop those past the number asked."""
    with mock.patch.object(pd.DataFrame, 'head', lambda frame, _: frame):
        return great.sample(1, k=GREAT_BATCH, max_length=length, device='cpu')


def _gather(
    draw: Callable[[], pd.DataFrame], rows: int, seconds: float
) -> tuple[pd.DataFrame, dict[str, float]]:
    start, parts = time.process_time(), [draw()]
    while sum(map(len, parts)) < rows and time.process_time() - start < seconds:
        parts.append(draw())
    return pd.concat(parts, ignore_index=True), {'sample_s': time.process_time() - start}


def run_realtabformer(
    train: pd.DataFrame, rows: int, seconds: float, precision: str
) -> tuple[pd.DataFrame, dict[str, float]]:
    """Its sample and its speed. It trains a GPT-2 of distilgpt2's size from scratch, by design."""
    from realtabformer import REaLTabFormer

    with _quietly(), _capped_trainer(seconds) as result:
        model = REaLTabFormer('tabular', report_to=[], **_trainer_settings(precision))
        # An argument that transformers 5 no longer takes.
        model.training_args_kwargs.pop('overwrite_output_dir')
        # Without its overfitting checks, so that all of the time goes to training.
        model.fit(train, device='cpu', n_critic=0)
        model.model.to(DTYPES[precision])
        start = time.process_time()
        synthetic = model.sample(rows, device='cpu')
        return synthetic, result | {'sample_s': time.process_time() - start}
