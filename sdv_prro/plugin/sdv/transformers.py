"""Each column's RDT transformer, for `get_transformers` and `update_transformers`."""

from collections.abc import Mapping
from typing import Any

from rdt import transformers
from rdt.transformers.base import BaseMultiColumnTransformer, BaseTransformer
from sdv._utils import _get_transformer_init_kwargs
from sdv.data_processing.data_processor import DataProcessor

from sdv_prro.errors import InputError, nearest
from sdv_prro.plugin.rdt import tokenizers
from sdv_prro.table.made_up import DIGIT_SDTYPES
from sdv_prro.table.spec import MODELLED_SDTYPES, Entry, is_learned

_TOKENIZERS = {
    'ordinal': tokenizers.OrdinalTokenizer,
    'boolean': tokenizers.BooleanTokenizer,
    'numerical': tokenizers.NumericalTokenizer,
    'datetime': tokenizers.DatetimeTokenizer,
}


def default_transformer(entry: Entry, is_key: bool, protect: bool, locales: list[str]) -> Any:
    """A tokenizer for a learned column, and for any other its generator."""
    if is_key or not is_learned(entry):
        return default_generator(entry, is_key, locales)
    return _TOKENIZERS.get(entry['sdtype'], tokenizers.CategoricalTokenizer)(protect_rare_values=protect)


def default_generator(entry: Entry, is_key: bool, locales: list[str], repeats: bool = False) -> Any:
    """The RDT generator that SDV would give a column; None where serial numbers or random digits do."""
    if entry.get('regex_format'):
        return transformers.RegexGenerator(
            entry['regex_format'], 'unique' if is_key else 'scale', 'scrambled'
        )
    if entry['sdtype'] in ('id', 'unknown', *MODELLED_SDTYPES) or (
        entry['sdtype'] in DIGIT_SDTYPES and not is_key
    ):
        return None
    cardinality_rule = 'scale' if repeats else None
    return DataProcessor.create_anonymized_transformer(
        entry['sdtype'], entry, 'unique' if is_key else cardinality_rule, locales
    )


def check_transformer(name: str, transformer: Any, columns: Mapping[str, Entry]) -> None:
    """Raise unless the transformer, or None, suits its column."""
    if isinstance(transformer, BaseMultiColumnTransformer):
        raise InputError('Transformers of several columns are set by the options pruning= and column_order=.')
    if name not in columns:
        raise InputError(f'The table has no column {name!r}.{nearest(name, columns)}')
    if transformer is None:
        return
    if not isinstance(transformer, BaseTransformer):
        raise InputError(f'Column {name!r} needs an RDT transformer or None, not {transformer!r}.')
    if transformer.is_generator():
        # A saved model rebuilds a generator from its class name.
        if getattr(transformers, type(transformer).__name__, None) is not type(transformer):
            raise InputError(f"Column {name!r}: only RDT's own generators can be used, not {transformer!r}.")
    elif (sdtype := columns[name]['sdtype']) not in transformer.get_supported_sdtypes():
        raise InputError(
            f'Column {name!r} has the sdtype {sdtype!r}, which {transformer.get_name()} does not take.'
        )


def transformer_state(transformer: Any) -> Any:
    """One of our tokenizers as its class name and arguments. Any other is pickled as it is."""
    if getattr(tokenizers, type(transformer).__name__, None) is not type(transformer):
        return transformer
    return type(transformer).__name__, _get_transformer_init_kwargs(transformer)


def load_transformer(saved: Any) -> Any:
    """The inverse of `transformer_state`."""
    return getattr(tokenizers, saved[0])(**saved[1]) if isinstance(saved, tuple) else saved
