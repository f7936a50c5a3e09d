"""Synthetic tables that train good models and never break a business rule.

Names resolve on first use: SDV, RDT and SDMetrics load this package from their entry points while
they are still being imported, so it must not import any of them itself.
"""

from importlib import import_module
from typing import Any

from sdv_prro import moved  # noqa: F401

_HOMES = {
    'PRROSynthesizer': 'plugin.sdv.synthesizer',
    'PRROMetadata': 'plugin.sdv.metadata',
    'PRROSampler': 'plugin.sampler',
    'DateParts': 'plugin.sdv.constraints',
    'ForbiddenCombinations': 'plugin.sdv.constraints',
    'Formula': 'plugin.sdv.constraints',
    'IfThen': 'plugin.sdv.constraints',
    'OneToOne': 'plugin.sdv.constraints',
    'Column': 'rules.predicates',
    'suggest_rules': 'suggestions.suggest',
    'SignalPruner': 'plugin.rdt.pruner',
    'ColumnReorderer': 'plugin.rdt.reorderer',
    'BooleanTokenizer': 'plugin.rdt.tokenizers',
    'CategoricalTokenizer': 'plugin.rdt.tokenizers',
    'DatetimeTokenizer': 'plugin.rdt.tokenizers',
    'NumericalTokenizer': 'plugin.rdt.tokenizers',
    'OrdinalTokenizer': 'plugin.rdt.tokenizers',
    'AppendantUtility': 'reports.metrics',
    'ReplacementUtility': 'reports.metrics',
    'UtilityReport': 'reports.utility_report',
    'RuleReport': 'reports.rule_report',
    'split_table': 'reports.split',
    'read_table': 'files.read',
    'write_table': 'files.write',
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return getattr(import_module(f'{__name__}.{_HOMES[name]}'), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
