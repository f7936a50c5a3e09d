"""Fit, load and sample a synthesizer from the command line's options."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sdv.sampling import Condition
from sdv.utils import load_synthesizer

from sdv_prro.cli.console import progress, shows_bars
from sdv_prro.cli.inputs import typed_settings, typed_value
from sdv_prro.errors import InputError, nearest
from sdv_prro.plugin.rdt.pruner import SignalPruner
from sdv_prro.plugin.sdv.metadata import PRROMetadata
from sdv_prro.plugin.sdv.synthesizer import PRROSynthesizer

_ROWS_TO_LEARN_TYPES = 200
_PICKLE_ERRORS = (
    pickle.UnpicklingError,
    AttributeError,
    EOFError,
    ImportError,
    OverflowError,
    TypeError,
    ValueError,
)


def fit(
    table: pd.DataFrame,
    metadata: PRROMetadata,
    settings: dict[str, Any],
    seed: int,
    weights: np.ndarray | None = None,
    transformers: dict[str, Any] | None = None,
) -> PRROSynthesizer:
    """A synthesizer trained on these rows."""
    keywords = typed_settings(settings, table, metadata.target)
    for name in ('pruning', 'label_model'):
        if keywords.get(name) == 'none':
            keywords[name] = None
    if isinstance(keywords.get('pruning'), float):
        keywords['pruning'] = SignalPruner(threshold=keywords['pruning'])
    synthesizer = PRROSynthesizer(metadata, random_state=seed, verbose=shows_bars(), **keywords)
    if transformers:
        synthesizer.update_transformers(transformers)
    progress(f'Fitting {len(table):,} rows of {table.shape[1]:,} columns')
    synthesizer.fit(dict.fromkeys(metadata.tables, table), sample_weight=weights)
    return synthesizer


def load(path: Path) -> PRROSynthesizer:
    """The synthesizer in a file."""
    refusal = InputError(f"'{path}' is not a whole model file from `sdv-prro fit` or `sdv-prro run`.")
    with path.open('rb') as file:
        if file.read(1) != pickle.PROTO:
            raise refusal
    try:
        synthesizer = load_synthesizer(path)
    except InputError:
        raise
    # The checksum cannot cover the pickle's own first and last bytes, where damage raises any of these.
    except _PICKLE_ERRORS as error:
        raise refusal from error
    if not isinstance(synthesizer, PRROSynthesizer):
        raise refusal
    synthesizer.verbose = shows_bars()
    return synthesizer


def sample(
    synthesizer: PRROSynthesizer,
    rows: int,
    seed: int,
    conditions: Sequence[str] = (),
    class_shares: Sequence[str] = (),
) -> pd.DataFrame:
    """Rows that meet every `COLUMN=VALUE` of `conditions` and `CLASS=SHARE` of `class_shares`."""
    progress(f'Sampling {rows:,} rows')
    known = _known_values(conditions, _example(synthesizer)) if conditions else {}
    shares = typed_shares(class_shares, synthesizer)
    synthesizer.reset_sampling(random_state=seed)
    if not known:
        return _only(synthesizer.sample(rows, class_shares=shares or None))
    if not shares:
        return _only(synthesizer.sample_from_conditions([Condition(known, rows)]))
    if synthesizer.target in known or not np.isclose(sum(shares.values()), 1):
        raise InputError(
            'Beside --condition, class shares must add up to 1, and no condition may fix the target.'
        )
    counts = np.diff(np.round(np.cumsum([0, *shares.values()]) * rows)).astype(int).tolist()
    groups = [Condition(known | {synthesizer.target: label}, n) for label, n in zip(shares, counts) if n]
    return _only(synthesizer.sample_from_conditions(groups)).sample(frac=1, random_state=seed)


def _example(synthesizer: PRROSynthesizer) -> pd.DataFrame:
    return synthesizer.sample_shard(0, _ROWS_TO_LEARN_TYPES, 0)


def _only(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    [table] = tables.values()
    return table


def _known_values(conditions: Sequence[str], example: pd.DataFrame) -> dict[str, Any]:
    known = {}
    for condition in conditions:
        # A name and a value may both hold "=", as in income=<=50K.
        names = [name for name in example if condition.startswith(f'{name}=')]
        if not names:
            name = condition.partition('=')[0]
            raise InputError(f'The model has no column {name!r}.{nearest(name, example)}')
        name = max(names, key=len)
        if name in known:
            raise InputError(f'Two conditions name {name!r}, but a row holds one value.')
        known[name] = typed_value(condition[len(name) + 1 :], example[name])
    return known


def typed_shares(class_shares: Sequence[str], synthesizer: PRROSynthesizer) -> dict[Any, float]:
    """Each `CLASS=SHARE`, with the class in the target's type."""
    if not class_shares:
        return {}
    if synthesizer.target is None:
        raise InputError('--class-share needs a model that was fitted with --target.')
    labels, shares = _example(synthesizer)[synthesizer.target], {}
    for pair in class_shares:
        label, _, word = pair.rpartition('=')
        share = pd.to_numeric(word, errors='coerce')
        if not 0 <= share <= 1:
            raise InputError(f'The share in --class-share {pair!r} must be a number from 0 to 1.')
        shares[typed_value(label, labels)] = float(share)
    return shares
