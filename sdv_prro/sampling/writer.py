"""Write rows step by step, under the rules and around the cells that are already known."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import torch

from sdv_prro.backbones.contract import Backbone, Cursor
from sdv_prro.backbones.cursors import LoneCursor
from sdv_prro.codecs.bins import LAST_RESORT, Bins
from sdv_prro.codecs.layout import Layout
from sdv_prro.codecs.steps import Coder, ResidualStep, Step
from sdv_prro.rules.rule import Rule
from sdv_prro.rules.solver.lookahead import LookAhead, Settled
from sdv_prro.rules.split_date import as_written
from sdv_prro.sampling.masks import Mask, product, without_missing
from sdv_prro.table.allowed import Allowed
from sdv_prro.table.values import Values
from sdv_prro.target.labelling import HINT, Labelling, positions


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
    """Makes the known cells likelier, by tilting the draws before them."""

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
    # The label model's logits before steering, and the weights that the rules gave the target's tokens.
    label: tuple[np.ndarray, np.ndarray | None] | None = None
    # The columns that are written in every row.
    settled: dict[str, np.ndarray | bool] = field(default_factory=dict)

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


def look_ahead(layout: Layout, rules: list[Rule], template: Values) -> LookAhead:
    """The rules, compiled for the columns that have a step."""
    coders: dict[str, Coder] = {}
    for step in layout.steps:
        coder = layout.coders.get(step.name)
        if coder is not None:
            coders[step.name] = _unbounded(coder) if isinstance(step, ResidualStep) else coder
    return LookAhead([as_written(rule) for rule in rules], coders, template)


def _unbounded(coder: Coder) -> Coder:
    """A formula's result may leave its usual range, if known operands demand it."""
    if not isinstance(coder, Bins) or not coder.count:
        return coder
    reach = coder.grid.snap(np.array([1e3 * np.abs(coder.range).max() + 1]))
    return Bins(coder.grid, -reach, reach, np.array([0.0, 1.0]), np.array([0, 1]), True)


class Writer:
    """A backbone, a label model and rules, at work on one numbering of the categories."""

    def __init__(
        self,
        layout: Layout,
        backbone: Backbone,
        target: str | None,
        labelling: Labelling | None,
        rules: list[Rule],
        template: Values,
    ) -> None:
        self.layout, self.backbone, self.target, self.labelling = layout, backbone, target, labelling
        self.rules, self.template = rules, template
        self.look_ahead = look_ahead(layout, rules, template)
        self.backbone_reads = {field.name for field in backbone.fields}

    def draft(
        self, rows: int, rng: np.random.Generator, known: Known | None = None, guide: Guide | None = None
    ) -> Draft:
        """Write rows, in batches that suit the backbone."""
        drafts = []
        for batch in np.array_split(np.arange(rows), -(-rows // self.backbone.cursor_rows)):
            part = known.take(batch) if known is not None else Known(self.template, {})
            drafts.append(self._batch(len(batch), rng, part, guide))
        return Draft.joined(drafts)

    @torch.no_grad()
    def _batch(self, rows: int, rng: np.random.Generator, known: Known, guide: Guide | None) -> Draft:
        blank = dict.fromkeys([*self.layout.coders, *self.backbone_reads], np.full(rows, np.nan))
        draft = Draft(self.template.with_raw(blank | known.values.raw), {}, np.zeros(rows), np.zeros(rows))
        cursor = self.backbone.start(rows)
        for step in self.layout.steps:
            self._write(step, cursor, draft, known, guide, rng)
            if step.name in self.backbone_reads:
                cursor.advance(draft.tokens[step.name])
            draft.settled[step.name] = True
            self._write_parts(step.name, draft, known)
        for rule in self.rules:
            draft.log_weight[~rule.holds(draft.values)] = -np.inf
        return draft

    def _write(
        self,
        step: Step,
        cursor: Cursor,
        draft: Draft,
        known: Known,
        guide: Guide | None,
        rng: np.random.Generator,
    ) -> None:
        """Draw the step's cell in the rows that do not give it, and weigh every row."""
        values, given = draft.values, known.given.get(step.name, np.False_)
        own, aimed = self._masks(step, draft, known)
        if self.labelling and step.name == self.target:
            draft.label, steering = (
                (self._label_logits(self.labelling, draft), own.weights),
                self.labelling.steering,
            )
            cursor = LoneCursor(draft.label[0] / steering.temperature + steering.bias)
        tilt, nudge = self._tilt(step), guide(step, known) if guide and not given.all() else None
        proposal = product(aimed.weights, tilt, nudge)

        # A given cell with no token of its own stays as it is, and the backbone reads a drawn one.
        tokens = np.where(given, step.encode(values), -1) if given.any() else np.full(len(values), -1)
        if (drawn := tokens < 0).any():
            tokens = np.where(drawn, cursor.draw(proposal, rng), tokens)
        draft.tokens[step.name] = tokens
        if not given.all():
            cells = step.draw(tokens, aimed.allowed, aimed.cut(tokens), values, rng)
            values.raw[step.name] = np.where(given, values.raw[step.name], cells)
            draft.log_weight[aimed.stuck & ~given & drawn] = -np.inf
        if not given.any() and aimed is own and nudge is None:
            return

        # The weight is the cell's density under the model over its density as it was drawn.
        with np.errstate(divide='ignore', invalid='ignore'):
            mass = cursor.log_prob(tokens, product(own.weights, tilt))
            gain = mass - np.log(own.share(tokens))
            if drawn.any():
                gain -= np.where(drawn, cursor.log_prob(tokens, proposal) - np.log(aimed.share(tokens)), 0)
            if given.any():
                gain += np.where(drawn, 0, step.log_density(tokens, values))
                draft.log_mass += np.where(given, np.where(drawn, -np.inf, mass), 0)
        # A known cell that no candidate could have written leaves them all equal.
        draft.log_weight += np.where(np.isfinite(gain), gain, np.log(LAST_RESORT))

    def _masks(self, step: Step, draft: Draft, known: Known) -> tuple[Mask, Mask]:
        """The model's own mask sees earlier cells. The one to draw under also sees later, known ones."""
        own = Mask.of(step, self._allowed(step, draft.values, draft.settled, known), draft.values)
        ahead = (known.given.keys() - draft.settled.keys() - {step.name}) & self.look_ahead.columns
        if own.allowed is None or not ahead or known.given.get(step.name, np.False_).all():
            return own, own
        allowed = self._allowed(step, draft.values, known.given | draft.settled, known)
        return own, Mask.of(step, allowed, draft.values)

    def _allowed(self, step: Step, values: Values, settled: Settled, known: Known) -> Allowed | None:
        allowed = self.look_ahead.allowed(step.name, values, settled)
        column = self.layout.coders.get(step.name)
        if isinstance(step, ResidualStep) and isinstance(column, Bins):
            pinned = [known.given[name] for name in step.formula.columns if name in known.given]
            is_free = ~np.any([np.zeros(len(values), bool), *pinned], axis=0)
            ends = (np.where(is_free, end, np.nan) for end in column.range)
            allowed = (allowed or Allowed.anything(len(values))).within(*ends)
            # A division by zero gives a missing result only in a column that has such.
            return allowed.only(missing=~np.isinf(step.formula.expected(values)) | column.has_missing)
        return allowed

    def _label_logits(self, labelling: Labelling, draft: Draft) -> np.ndarray:
        residuals = {step.name for step in self.layout.steps if isinstance(step, ResidualStep)}
        tokens = {name: tokens for name, tokens in draft.tokens.items() if name not in residuals}
        return labelling.model.logits(positions(labelling.features, self.layout.coders, draft.values, tokens))

    def _tilt(self, step: Step) -> np.ndarray | None:
        """What the model adds to the backbone's own odds."""
        if step.name == HINT and self.labelling and self.labelling.steering.hint_weights is not None:
            return self.labelling.steering.hint_weights[None]
        return without_missing(step) if step.name == self.target else None

    def _write_parts(self, name: str, draft: Draft, known: Known) -> None:
        for date in (date for date in self.layout.split_dates if date.name == name):
            for part in date.parts:
                cells, real = date.part(part, draft.values), draft.values.raw[part]
                given = known.given.get(part, np.False_)
                agrees = (cells == real) | (np.isnan(cells) & np.isnan(real)) | known.given.get(name, False)
                lacks_spelling = (cells == -1) & (part in date.spellings)
                draft.log_weight[np.where(given, ~agrees, lacks_spelling)] = -np.inf
                draft.values.raw[part] = np.where(given, real, np.where(lacks_spelling, 0, cells))
