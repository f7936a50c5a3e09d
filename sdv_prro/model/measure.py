"""The one stage that measures the real rows: categories, ranges, bins, and what rules learn from them.

It also decides what is withheld. The rest of a fit sees only its result.
"""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from sdv_prro.codecs.fitting import CodecOptions, fit_codec
from sdv_prro.codecs.layout import Layout
from sdv_prro.codecs.residuals import ResidualStep
from sdv_prro.codecs.steps import Step
from sdv_prro.errors import nearest
from sdv_prro.rules.combinations import Combinations
from sdv_prro.rules.formula import Arithmetic
from sdv_prro.rules.predicates import Test
from sdv_prro.rules.rule import Increments, Logic, Rule
from sdv_prro.rules.split_date import SplitDate, as_written
from sdv_prro.table.grid import Grid
from sdv_prro.table.values import Values

# A rule that lists more of a column's numbers than this does not get a bin edge for each.
MOST_CUTS = 256


@dataclass
class Measured:
    """The layout, and the real rows as it would write them: recoded, and with no withheld value."""

    layout: Layout
    rows: Values


def learn_rules(rules: list[Rule], real: Values, protect: bool) -> list[Rule]:
    """The rules, completed from the real rows, with one warning if any of those break them."""
    learned = [rule.learn(real) for rule in rules]
    broken = [(rule, int((~rule.holds(real)).sum())) for rule in learned]
    counts = [
        f"{count:,} of {len(real):,} real rows break the rule '{rule}'" for rule, count in broken if count
    ]
    if counts:
        warnings.warn(f'{"; ".join(counts)}. They are kept for training.', stacklevel=2)
    warn_of_unseen_values(learned, real)
    return [rule.without_lone_values(real) for rule in learned] if protect else learned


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
    real: Values,
    order: list[str],
    options: Mapping[str, CodecOptions],
    rules: list[Rule],
    computes_columns: bool,
    rng: np.random.Generator,
) -> Measured:
    """Fit every column's codec. With `computes_columns`, split dates and formulas change what is modelled."""
    rules, options = [as_written(rule) for rule in rules], dict(options)
    dates = [rule for rule in rules if isinstance(rule, SplitDate) and computes_columns]
    for date in dates:
        real = date.with_borrowed_dates(real, rng)
        options[date.name] = replace(options[date.parts[0]], seen_only=False)
        options |= {part: replace(options[part], protect=False) for part in date.parts}

    codecs = {
        name: fit_codec(real, name, _for_rules(options[name], name, real, rules), rng) for name in real.raw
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
    return Measured(replace(layout, steps=steps), rows)


def _for_rules(options: CodecOptions, name: str, real: Values, rules: list[Rule]) -> CodecOptions:
    """Keep the categories that rules name, and put bin edges where a rule's answer changes."""
    rules = [rule for rule in rules if name in rule.columns]
    if name in real.categories:
        literals = [literal for rule in rules for column, literal in rule.named() if column == name]
        positions = real.encode(name, literals)
        return replace(options, named=real.decode(name, positions[positions >= 0]))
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
