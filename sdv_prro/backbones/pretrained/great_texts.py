"""The ways in which a model fitted by be-great spells each of a column's tokens.

Such a model knows real numbers, not bins. Each bin therefore gets numbers from all over its range as
spellings. The trie stops reading digits once they settle the bin, so the bin collects their probability.
"""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import torch
from pandas.tseries.api import guess_datetime_format

from sdv_prro.codecs.field import Field
from sdv_prro.table.grid import Grid
from sdv_prro.table.values import date_numbers

Style = Callable[[float], str]
# On each side of a bin's typical value.
SPELLINGS = 64
# How be-great writes a column of timestamps.
TIMESTAMP_FORMAT = '%Y-%m-%d %H:%M:%S'


def great_texts(field: Field, attributes: dict[str, Any], model: Any, tokenizer: Any) -> list[list[str]]:
    """Each token's spellings, the typical one first. `attributes` are those of the GReaT object."""
    texts = [[label.strip()] for label in field.labels]
    labels = pd.Series([label for token, label in enumerate(field.labels) if token != field.missing])
    edges = np.empty(0) if field.edges is None else field.edges
    if field.name in map(str, attributes['num_cols']):
        typical = pd.to_numeric(labels, errors='coerce').to_numpy(float)
        grid = Grid.of_numbers(np.append(edges, typical))
        styles = _number_styles(grid, attributes.get('float_precision'))
    elif len(edges):
        typical = date_numbers(pd.to_datetime(labels, format='ISO8601', errors='coerce'))
        grid = Grid.of_dates(edges)
        styles = _date_styles((attributes.get('col_stats') or {}).get(field.name, {}).get('categories', []))
    else:
        return texts
    if not len(typical) or not np.isfinite(typical).all():
        return texts

    example = typical[len(typical) // 2]
    style = max(styles, key=lambda style: _log_prob(f'{field.name} is {style(example)},', model, tokenizer))
    texts[: len(typical)] = [[style(value)] for value in typical]
    taken = {text for (text,) in texts}
    for token, (low, middle, high) in enumerate(zip(edges, typical, edges[1:])):
        values = grid.snap(np.linspace([low, middle], [middle, high], SPELLINGS).ravel())
        inside = values[(values < high) | (token == len(typical) - 1)]
        others = set(map(style, inside)) - taken
        texts[token] += sorted(others)
        taken |= others
    return texts


def _number_styles(grid: Grid, precision: int | None) -> list[Style]:
    """be-great does not record whether it saw `39` or `39.0`."""
    if precision is not None:
        return [functools.partial(np.format_float_positional, precision=precision, trim='-')]
    as_integer: list[Style] = [lambda value: str(int(value))] if grid.step == 1 else []
    return [*as_integer, lambda value: str(float(value))]


def _date_styles(seen: list[str]) -> list[Style]:
    """The formats that read all dates `seen`, and that of timestamps."""
    with warnings.catch_warnings():
        warnings.simplefilter('ignore', UserWarning)
        guesses = [guess_datetime_format(text, dayfirst) for text in seen[:1] for dayfirst in (False, True)]
    parse = functools.partial(pd.to_datetime, seen, errors='coerce', utc=True)
    formats = [guess for guess in guesses if guess and parse(format=guess).notna().all()]
    return [functools.partial(_date_text, text_format) for text_format in [*formats[:1], TIMESTAMP_FORMAT]]


def _date_text(text_format: str, microseconds: float) -> str:
    return pd.Timestamp(int(microseconds), unit='us').strftime(text_format)


@torch.no_grad()
def _log_prob(text: str, model: Any, tokenizer: Any) -> float:
    pieces = torch.tensor([tokenizer.encode(text)])
    log_probs = model(pieces).logits[0, :-1].log_softmax(dim=1)
    return log_probs.gather(1, pieces[0, 1:, None]).sum().item()
