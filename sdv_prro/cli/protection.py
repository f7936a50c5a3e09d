"""Fit until the synthetic rows pass the audit, protecting more each time, or give up."""

import warnings
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from sdv_prro.cli import judge, model
from sdv_prro.errors import InputError, listed
from sdv_prro.plugin.rdt.tokenizers import DatetimeTokenizer, NumericalTokenizer
from sdv_prro.plugin.sdv.metadata import PRROMetadata
from sdv_prro.plugin.sdv.synthesizer import PRROSynthesizer
from sdv_prro.reports.privacy.audit import DISCLOSURE
from sdv_prro.table.spec import Kind

# The bins and the most epochs of each further attempt.
RETRIES = ((12, 10), (6, 3), (4, 1))
_TOKENIZERS = {Kind.NUMBER: NumericalTokenizer, Kind.DATE: DatetimeTokenizer}


class Audited(NamedTuple):
    """A model, its rows and their report, and the words for whatever more protection that took."""

    synthesizer: PRROSynthesizer
    rows: pd.DataFrame
    report: judge.AuditedReport
    metadata: PRROMetadata
    remedies: str


@dataclass
class _Protection:
    """What has been added to the user's settings."""

    made_up: set[str] = field(default_factory=set)
    tokenizers: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)

    def tighten(self, failure: judge.AuditFailure, bins: int, epochs: int) -> None:
        """Treat each leaking column, and where whole rows leak, let the model learn less of every column."""
        spec, leaking = failure.reader.spec, failure.audit.leaking_columns
        rows_leak = failure.audit.failed != [DISCLOSURE]
        needed = {spec.target, *(name for rule in failure.reader.rules for name in rule.columns)}
        for name, column in spec.columns.items():
            if column.kind in _TOKENIZERS:
                if name in leaking or (rows_leak and column.entry['sdtype'] in ('numerical', 'datetime')):
                    self.tokenizers[name] = _TOKENIZERS[column.kind](num_bins=bins)
            elif name in leaking and name not in needed:
                self.made_up.add(name)
        if rows_leak:
            self.settings['epochs'] = epochs

    def applied_to(self, metadata: PRROMetadata) -> PRROMetadata:
        """A copy in which the columns to make up are identifiers."""
        metadata = metadata.copy()
        for name in self.made_up:
            metadata.update_column(name, sdtype='id')
        return metadata

    def __str__(self) -> str:
        remedies = {
            f'made-up identifiers in {listed(map(repr, sorted(self.made_up)))}': self.made_up,
            f'coarser bins for {listed(map(repr, self.tokenizers))}': self.tokenizers,
            f'--epochs {self.settings.get("epochs")}': self.settings,
        }
        return '; '.join(words for words, is_used in remedies.items() if is_used)


def audited_rows(
    train: pd.DataFrame,
    unseen: pd.DataFrame,
    metadata: PRROMetadata,
    settings: dict[str, Any],
    seed: int,
    rows: int,
    models: str,
) -> Audited:
    """Rows that pass the audit. Whoever turned protection off gets the first rows, whatever it finds."""
    protection, retries, must_pass = _Protection(), list(RETRIES), settings.get('protect_rare_values', True)
    while True:
        described = protection.applied_to(metadata)
        synthesizer = model.fit(
            train, described, settings | protection.settings, seed, transformers=protection.tokenizers
        )
        synthetic = model.sample(synthesizer, rows, seed)
        try:
            report = judge.judge(train, synthetic, unseen, described, settings, models, must_pass)
        except judge.AuditFailure as failure:
            if retries:
                bins, epochs = retries[0]
                protection.tighten(failure, bins, min(epochs, settings.get('epochs', epochs)))
            if not retries or not str(protection):
                raise InputError(
                    f'The privacy audit failed, so nothing was written. {failure} Leave a column out with '
                    '--drop, name one that holds no secret with --public, or say whom rows are about with '
                    '--entity.'
                ) from failure
            del retries[0]
            warnings.warn(
                f'The privacy audit failed. {failure} Trying again with {protection}.', stacklevel=2
            )
        else:
            return Audited(synthesizer, synthetic, report, described, str(protection))
