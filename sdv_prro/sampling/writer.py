"""Write rows step by step, under the rules and around the cells that are already known."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch

from sdv_prro.backbones.contract import Backbone, Cursor
from sdv_prro.backbones.cursors import LoneCursor
from sdv_prro.codecs.bins import LAST_RESORT
from sdv_prro.codecs.layout import Layout
from sdv_prro.codecs.steps import Step
from sdv_prro.rules.solver.lookahead import LookAhead
from sdv_prro.rules.solver.settled import Settled
from sdv_prro.rules.split_date import SplitDate
from sdv_prro.sampling.masks import Mask, product, without_missing
from sdv_prro.table.values import Values
from sdv_prro.target.labelling import HINT, Labelling, Target, positions


@dataclass
class Known:
    """Partial rows: recoded cells, and for each of their columns which rows give it."""

    values: Values
    given: dict[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray) -> 'Known':
        """Some of the rows, less the columns that none of them gives."""
        given = {name: mask[rows] for name, mask in self.given.items()}
        return Known(self.values.take(rows), {name: mask for name, mask in given.items() if mask.any()})


class Guide(Protocol):
    """Makes the known cells likelier, by weighting the tokens that are drawn before them."""

    def __call__(self, step: Step, known: Known) -> np.ndarray | None:
        """Positive `[rows or 1, tokens]`, or None."""


@dataclass
class Draft:
    """Written rows, some of which may be invalid."""

    values: Values
    tokens: dict[str, np.ndarray]
    # Weighted by the exponential of this, rows follow the model given their known cells. Invalid: -inf.
    log_weight: np.ndarray
    # The log probability of the known cells' tokens, each given the cells before it.
    log_mass: np.ndarray
    # For one batch: the label model's logits before steering, and the rules' weights on those tokens.
    label: tuple[np.ndarray, np.ndarray | None] | None = None

    @classmethod
    def joined(cls, drafts: list['Draft']) -> 'Draft':
        """Finished batches as one."""
        if len(drafts) == 1:
            return drafts[0]
        return cls(
            drafts[0].values.append(draft.values for draft in drafts[1:]),
            {name: np.concatenate([draft.tokens[name] for draft in drafts]) for name in drafts[0].tokens},
            np.concatenate([draft.log_weight for draft in drafts]),
            np.concatenate([draft.log_mass for draft in drafts]),
        )


@dataclass
class Writer:
    """All that it takes to write a row. The rules are compiled for one numbering of the categories."""

    layout: Layout
    backbone: Backbone
    look_ahead: LookAhead
    target: Target | None

    def draft(
        self, rows: int, rng: np.random.Generator, known: Known | None = None, guide: Guide | None = None
    ) -> Draft:
        """Write rows, in batches that suit the backbone."""
        drafts = []
        for batch in np.array_split(np.arange(rows), -(-rows // self.backbone.cursor_rows)):
            part = known.take(batch) if known is not None else Known(self.look_ahead.template, {})
            drafts.append(_Batch(self, len(batch), part, guide, rng).write())
        return Draft.joined(drafts)


class _Batch:
    """Rows while they are being written."""

    def __init__(
        self, writer: Writer, rows: int, known: Known, guide: Guide | None, rng: np.random.Generator
    ) -> None:
        self.layout, self.backbone, self.look_ahead = writer.layout, writer.backbone, writer.look_ahead
        self.target, self.known, self.guide, self.rng = writer.target, known, guide, rng
        blank = dict.fromkeys([*self.layout.codecs, HINT], np.full(rows, np.nan))
        self.values = self.look_ahead.template.with_raw(blank | known.values.raw)
        self.draft = Draft(self.values, {}, np.zeros(rows), np.zeros(rows))
        self.written: dict[str, np.ndarray | bool] = {}

    @torch.no_grad()
    def write(self) -> Draft:
        """Write every step, and mark the rows that break a rule all the same."""
        cursor, backbone_reads = self.backbone.start(len(self.values)), {x.name for x in self.backbone.fields}
        for step in self.layout.steps:
            self._write_step(step, cursor)
            if step.name in backbone_reads:
                cursor.advance(self.draft.tokens[step.name])
            self.written[step.name] = True
            for date in self.layout.split_dates:
                if date.name == step.name:
                    self._write_parts(date)
        for rule in self.look_ahead.rules:
            self.draft.log_weight[~rule.holds(self.values)] = -np.inf
        return self.draft

    def _write_step(self, step: Step, cursor: Cursor) -> None:
        """Draw from a proposal that knows the later given cells, then weight the rows back to the model."""
        given = self.known.given.get(step.name, np.False_)
        model_mask, proposal_mask = self._masks(step, given)
        if self.target and self.target.labelling and step.name == self.target.name:
            cursor = self._label_cursor(self.target.labelling, model_mask)
        prior = self._prior(step)
        guidance = self.guide(step, self.known) if self.guide and not given.all() else None
        model, proposal = product(model_mask.weights, prior), product(proposal_mask.weights, prior, guidance)

        tokens, drawn = self._draw_tokens(step, cursor, proposal, given)
        if not given.all():
            cells = step.draw(tokens, proposal_mask.allowed, proposal_mask.cut(tokens), self.values, self.rng)
            self.values.raw[step.name] = np.where(given, self.values.raw[step.name], cells)
            self.draft.log_weight[proposal_mask.stuck & drawn & ~given] = -np.inf
        if not given.any() and proposal_mask is model_mask and guidance is None:
            return

        # The weight is the cell's density under the model over its density under the proposal.
        with np.errstate(divide='ignore', invalid='ignore'):
            log_mass = cursor.log_prob(tokens, model)
            log_weight = log_mass - np.log(model_mask.share(tokens))
            if drawn.any():
                proposed = cursor.log_prob(tokens, proposal) - np.log(proposal_mask.share(tokens))
                log_weight -= np.where(drawn, proposed, 0)
            if given.any():
                log_weight += np.where(drawn, 0, step.log_density(tokens, self.values))
                self.draft.log_mass += np.where(given, np.where(drawn, -np.inf, log_mass), 0)
        # A known cell that no candidate could have written leaves them all equal.
        self.draft.log_weight += np.where(np.isfinite(log_weight), log_weight, np.log(LAST_RESORT))

    def _draw_tokens(
        self, step: Step, cursor: Cursor, proposal: np.ndarray | None, given: np.ndarray | np.bool_
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's token, and whether it was drawn, as it also is for a given cell that has none."""
        tokens = (
            np.where(given, step.encode(self.values), -1) if given.any() else np.full(len(self.values), -1)
        )
        if (drawn := tokens < 0).any():
            tokens = np.where(drawn, cursor.draw(proposal, self.rng), tokens)
        self.draft.tokens[step.name] = tokens
        return tokens, drawn

    def _masks(self, step: Step, given: np.ndarray | np.bool_) -> tuple[Mask, Mask]:
        """The model's mask sees the earlier cells. The proposal's also sees later ones that are given."""
        mask = self._mask(step, self.written)
        later = (self.known.given.keys() - self.written.keys() - {step.name}) & self.look_ahead.columns
        if mask.allowed is None or not later or given.all():
            return mask, mask
        return mask, self._mask(step, self.known.given | self.written)

    def _mask(self, step: Step, settled: Settled) -> Mask:
        allowed = self.look_ahead.allowed(step.name, self.values, settled)
        column = self.layout.codecs.get(step.name, step.codec)
        return Mask.of(step, step.narrow(allowed, column, self.values, self.known.given), self.values)

    def _label_cursor(self, labelling: Labelling, mask: Mask) -> Cursor:
        absolute = {step.name for step in self.layout.steps if step.is_absolute}
        tokens = {name: tokens for name, tokens in self.draft.tokens.items() if name in absolute}
        logits = labelling.model.logits(
            positions(labelling.features, self.layout.codecs, self.values, tokens)
        )
        self.draft.label = logits, mask.weights
        return LoneCursor(logits / labelling.steering.temperature + labelling.steering.bias)

    def _prior(self, step: Step) -> np.ndarray | None:
        """Weights that are part of the model: the mix of hints, and a target that is not missing."""
        if self.target and self.target.labelling and step.name == HINT:
            weights = self.target.labelling.steering.hint_weights
            return None if weights is None else weights[None]
        return without_missing(step) if self.target and step.name == self.target.name else None

    def _write_parts(self, date: SplitDate) -> None:
        """Write year, month and day. A row is invalid if they differ from given ones, or lack a label."""
        for part in date.parts:
            cells, known = date.part(part, self.values), self.values.raw[part]
            given = self.known.given.get(part, np.False_)
            agrees = (
                (cells == known)
                | (np.isnan(cells) & np.isnan(known))
                | self.known.given.get(date.name, False)
            )
            lacks_label = (cells == -1) & (part in date.spellings)
            self.draft.log_weight[np.where(given, ~agrees, lacks_label)] = -np.inf
            self.values.raw[part] = np.where(given, known, np.where(lacks_label, 0, cells))
