"""The one stage that measures the real rows: categories, ranges, bins, and what rules learn from them.

It also decides what is withheld. The rest of a fit sees only its result.
"""

import itertools
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from sdv_prro.codecs.fitting import CodecOptions, fit_codec
from sdv_prro.codecs.layout import Layout
from sdv_prro.codecs.residuals import ResidualStep
from sdv_prro.codecs.steps import Step
from sdv_prro.errors import RuleError, nearest
from sdv_prro.rules.combinations import Combinations
from sdv_prro.rules.formula import Arithmetic
from sdv_prro.rules.predicates import Test
from sdv_prro.rules.rule import Increments, Logic, Rule, named_values
from sdv_prro.rules.split_date import SplitDate, as_written
from sdv_prro.table.grid import Grid
from sdv_prro.table.people import FEWEST_PEOPLE
from sdv_prro.table.secrets import number_holders, secret_labels
from sdv_prro.table.values import Values

# A rule that lists more of a column's numbers than this does not get a bin edge for each.
MOST_CUTS = 256


@dataclass
class Measured:
    """The layout, the learned rules, and the real rows as it would write them: with no withheld value."""

    layout: Layout
    rules: list[Rule]
    rows: Values


@dataclass
class RealRows:
    """The learned columns, each row's person, and how each column is to become tokens. Never saved."""

    values: Values
    people: np.ndarray
    options: Mapping[str, CodecOptions]

    def secrets(self, name: str) -> np.ndarray:
        """The values of a column that must not be released."""
        raw, options = self.values.raw[name], self.options[name]
        if not options.protect:
            return np.empty(0)
        if name in self.values.categories:
            return np.flatnonzero(
                secret_labels(raw, self.values.categories[name], self.people, options.is_personal)
            )
        values, holders = number_holders(raw, self.people, name in self.values.dates)
        return values[holders < FEWEST_PEOPLE]


def learn_rules(rules: list[Rule], real: RealRows) -> list[Rule]:
    """The rules, completed from the real rows, with one warning if any of those break them."""
    values = real.values
    learned = [rule.learn(values) for rule in rules]
    broken = [(rule, int((~rule.holds(values)).sum())) for rule in learned]
    counts = [
        f"{count:,} of {len(values):,} real rows break the rule '{rule}'" for rule, count in broken if count
    ]
    if counts:
        warnings.warn(f'{"; ".join(counts)}. They are kept for training.', stacklevel=2)
    warn_of_unseen_values(learned, values)
    return [
        _without_secrets(rule, real, learned) if isinstance(rule, Combinations) else rule for rule in learned
    ]


def _without_secrets(rule: Combinations, real: RealRows, rules: list[Rule]) -> Rule:
    """The rule, less each combination that it learned which holds a secret that no rule names."""
    is_kept = np.ones(len(rule.learned), bool)
    for name in rule.names if rule.learned else ():
        secrets = np.setdiff1d(real.secrets(name), real.values.encode(name, named_values(rules, name)))
        is_kept &= ~np.isin(rule.encoded(name, real.values)[len(rule.given) :], secrets)
    if rule.learned and not rule.given and not is_kept.any():
        raise RuleError(
            f"The rule '{rule}' allows only real values, and each is held by too few people to be released. "
            f'If they are no secret, pass `public_columns={list(rule.names)!r}`.'
        )
    return replace(rule, learned=tuple(itertools.compress(rule.learned, is_kept)))


def warn_of_unseen_values(rules: list[Rule], template: Values) -> None:
    """A rule that names a category which the column lacks is probably misspelt."""
    for rule in rules:
        named = [(name, value) for name, value in rule.named() if name in template.categories]
        unseen = [(name, value) for name, value in named if template.encode(name, [value])[0] == -1]
        if unseen:
            name, value = unseen[0]
            others = f' Nor do {len(unseen) - 1} more of its values occur.' if len(unseen) > 1 else ''
            warnings.warn(
                f"The rule '{rule}' names {value!r}, which column {name!r} never holds."
                f'{nearest(value, template.categories[name])}{others}',
                stacklevel=2,
            )


def measure(
    real_rows: RealRows,
    order: list[str],
    stated: list[Rule],
    computes_columns: bool,
    rng: np.random.Generator,
) -> Measured:
    """Fit every column's codec. With `computes_columns`, split dates and formulas change what is modelled."""
    learned = learn_rules(stated, real_rows)
    real, options, rules = real_rows.values, dict(real_rows.options), [as_written(rule) for rule in learned]
    dates = [rule for rule in rules if isinstance(rule, SplitDate) and computes_columns]
    for date in dates:
        real = date.with_borrowed_dates(real, rng)
        options[date.name] = CodecOptions(
            protect=options[date.parts[0]].protect, num_bins=options[date.parts[0]].num_bins
        )
        options |= {part: replace(options[part], protect=False) for part in date.parts}

    codecs = {
        name: fit_codec(real, name, _for_rules(options[name], name, real, rules), real_rows.people, rng)
        for name in real.raw
    }
    layout = Layout(codecs, real.dates, dates, [])
    recoded = layout.recode(real).raw
    rows = layout.template.with_raw(
        {name: codec.drawable(recoded[name], rng) for name, codec in codecs.items()}
    )

    date_of = {part: date.name for date in dates for part in date.parts}
    order = list(dict.fromkeys(date_of.get(name, name) for name in order))
    formulas = {
        rule.column: rule
        for rule in rules
        if isinstance(rule, Arithmetic) and computes_columns and rule.column in order
    }
    operands = {name: [date_of.get(x, x) for x in formula.operands] for name, formula in formulas.items()}
    steps = [
        ResidualStep.fit(formulas[name], rows, rng) if name in formulas else Step(name, codecs[name])
        for name in _after_their_operands(order, operands)
    ]
    return Measured(replace(layout, steps=steps), learned, rows)


def _for_rules(options: CodecOptions, name: str, real: Values, rules: list[Rule]) -> CodecOptions:
    """Keep the categories that rules name, and put bin edges where a rule's answer changes."""
    rules = [rule for rule in rules if name in rule.columns]
    if name in real.categories:
        positions = real.encode(name, named_values(rules, name))
        # A made-up label is as good as any other only to a rule that forbids some labels by name.
        forbids_by_name = all(
            isinstance(x, Logic) or (isinstance(x, Combinations) and x.forbidden) for x in rules
        )
        named = real.decode(name, positions[positions >= 0])
        return replace(options, named=named, allows_made_up=forbids_by_name)
    tests = [p for rule in rules if isinstance(rule, Logic) for p in rule.predicates if isinstance(p, Test)]
    listed = [real.encode(name, test.literals) for test in tests if test.column == name]
    listed += [np.unique(rule.encoded(name, real)) for rule in rules if isinstance(rule, Combinations)]
    cuts = [cut for cuts in listed if len(cuts) <= MOST_CUTS for cut in cuts if np.isfinite(cut)]
    increments = [int(rule.step) for rule in rules if isinstance(rule, Increments)]
    return replace(
        options, cuts=cuts, grid=Grid(float(np.lcm.reduce(increments))) if increments else options.grid
    )


def _after_their_operands(order: list[str], operands: Mapping[str, list[str]]) -> list[str]:
    """`order`, with each result put off until its operands are written."""
    written: dict[str, None] = {}
    waiting: list[str] = []
    for name in order:
        waiting.append(name)
        while ready := [name for name in waiting if written.keys() >= set(operands.get(name, ()))]:
            written |= dict.fromkeys(ready)
            waiting = [name for name in waiting if name not in written]
    return list(written)
