"""A fitted model of one table: sample it, complete its rows, and score them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from sdv_prro.errors import ConditionError, RuleError
from sdv_prro.rules.rule import Rule
from sdv_prro.rules.solver.lookahead import LookAhead
from sdv_prro.sampling.conditioning import complete, describe
from sdv_prro.sampling.guide import PairGuide
from sdv_prro.sampling.writer import Known, Writer
from sdv_prro.table.values import Values
from sdv_prro.target.labelling import HINT

# Sampling gives up if fewer than one row in this many is valid.
MOST_TRIES_PER_ROW = 2000


@dataclass
class TableModel:
    """Rows go in and come out as `Values`."""

    writer: Writer
    losses: list[dict[str, float]]

    @property
    def rules(self) -> list[Rule]:
        """The rules that every row obeys."""
        return self.writer.look_ahead.rules

    def with_rules(self, added: list[Rule]) -> 'TableModel':
        """The same model under more rules. Raises if they cannot hold together."""
        return replace(self, writer=self._recompiled(self.rules + added, self.writer.layout.template))

    def sample(self, rows: int, rng: np.random.Generator) -> Values:
        """Valid rows. The few that the look-ahead could not keep valid are drawn again."""
        parts, found, tried = [], 0, 0
        while found < rows:
            if tried > MOST_TRIES_PER_ROW * (found + self.writer.backbone.probe_rows // 128):
                raise RuleError(
                    f'Only {found:,} of {tried:,} rows obeyed the rules: {"; ".join(map(str, self.rules))}. '
                    'If some were added after fitting, fit again.'
                )
            count = min(-(-(rows - found) * (tried + 1) // (found + 1)), 8 * self.writer.backbone.cursor_rows)
            draft = self.writer.draft(count, rng)
            valid = np.isfinite(draft.log_weight)
            parts.append(draft.values if valid.all() else draft.values.take(valid))
            found, tried = found + int(valid.sum()), tried + count
        return parts[0].append(parts[1:]).take(slice(rows))

    def complete(self, known: Known, rng: np.random.Generator, fills_gaps: bool = False) -> Values:
        """One valid row for each partial row. With `fills_gaps`, open cells are not left missing."""
        writer, known = self._writer_for(known.values), self._with_dates(known)
        known = Known(*writer.look_ahead.deduced(known.values, known.given))
        impossible = np.flatnonzero(~writer.look_ahead.possible(known.values, known.given))
        if len(impossible):
            row = known.take(impossible[:1])
            culprits = writer.look_ahead.conflict(row.values, row.given)
            raise ConditionError(f'No row with {describe(row, 0)} can obey the rules: {"; ".join(culprits)}.')
        for rule in self.rules:
            if set(rule.columns) <= known.given.keys():
                whole = np.all([known.given[name] for name in rule.columns], axis=0)
                if (broken := np.flatnonzero(whole & ~rule.holds(known.values))).size:
                    raise ConditionError(
                        f'No row with {describe(known, broken[0])} can obey the rule: {rule}.'
                    )
        return complete(writer, known, PairGuide(writer, fills_gaps, rng), rng)

    def log_prob(self, values: Values) -> np.ndarray:
        """The log probability of each whole, recoded row's categories and bins."""
        writer, rng = self._writer_for(values), np.random.default_rng(0)
        layout, everywhere = writer.layout, np.ones(len(values), bool)
        known = self._with_dates(Known(values, dict.fromkeys(values.raw, everywhere)))
        cases = [known]
        if (first := layout.steps[0]).name == HINT:
            # The hint is hidden, so a row's probability is the sum over all hints.
            hints = first.codec.draw(np.arange(first.codec.size), None, rng)
            columns = (known.values.raw | {HINT: np.full(len(values), hint)} for hint in hints)
            cases = [Known(known.values.with_raw(raw), known.given | {HINT: everywhere}) for raw in columns]
        drafts = (writer.draft(len(values), rng, case) for case in cases)
        masses = [np.where(np.isfinite(draft.log_weight), draft.log_mass, -np.inf) for draft in drafts]
        foreign = np.any([layout.codecs[name].is_foreign(raw) for name, raw in values.raw.items()], axis=0)
        return np.where(foreign, -np.inf, special.logsumexp(masses, axis=0))

    def _with_dates(self, known: Known) -> Known:
        """A split date is known wherever all of its parts are."""
        for date in self.writer.layout.split_dates:
            if set(date.parts) <= known.given.keys():
                whole = np.all([known.given[part] for part in date.parts], axis=0)
                known = Known(date.joined(known.values), known.given | {date.name: whole})
        return known

    def _writer_for(self, values: Values) -> Writer:
        """Known cells may bring categories of their own, which the rules must then be able to read."""
        own = self.writer.layout.template.categories
        is_same = all(len(labels) == len(own[name]) for name, labels in values.categories.items())
        return self.writer if is_same else self._recompiled(self.rules, values.with_raw({}))

    def _recompiled(self, rules: list[Rule], template: Values) -> Writer:
        return replace(self.writer, look_ahead=LookAhead(rules, self.writer.layout.extents, template))
