"""Significance tests for a rule. The null hypothesis is that its columns are independent."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from sdv_prro.rules.rule import Rule
from sdv_prro.table.values import Values

# A corrected p-value of 0.001: each search errs on at most one table in a thousand.
LEAST_EVIDENCE = 3.0
# Where chance would break a rule in more rows than this, any rate above zero allows one exception.
EXPECTED_FOR_ONE_EXCEPTION = 50


@dataclass(frozen=True)
class Candidate:
    """A constraint in SDV's dict form, with its evidence."""

    class_name: str
    parameters: dict[str, Any]
    evidence: float

    def to_dict(self) -> dict[str, Any]:
        return {'class_name': self.class_name, 'parameters': self.parameters}


def evidence(rows: ArrayLike, broken: ArrayLike, chance: ArrayLike, tests: float) -> np.ndarray:
    """Minus log10 of the p-value of so few `broken` rows, if each broke with probability `chance`.

    Chernoff's bound stands in for the binomial tail, which would underflow; the correction for the
    number of `tests` is Bonferroni's.
    """
    rows = np.maximum(rows, 1)
    share, chance = np.divide(broken, rows), np.clip(chance, 1e-12, 1 - 1e-12)
    nats = rows * (rel_entr(share, chance) + rel_entr(1 - share, 1 - chance))
    return np.where(share < chance, nats, 0) / np.log(10) - np.log10(max(tests, 1))


def nearly_none(broken: ArrayLike, expected: ArrayLike, rate: float) -> np.ndarray:
    """Whether the rows that break a rule are few beside those that chance would give."""
    at_least = np.where(np.greater(expected, EXPECTED_FOR_ONE_EXCEPTION), 1, 0) if rate > 0 else 0
    return np.less_equal(broken, np.maximum(np.multiply(rate, expected), at_least))


def shuffle_test(rule: Rule, values: Values, rate: float, tests: float, names: list[str]) -> float:
    """The evidence for a rule against shuffling any one of `names`; minus infinity if it fails.

    The column that matters least decides, so a rule gains nothing from a needless column.
    """
    values = values.with_raw({name: values.raw[name] for name in rule.columns})
    complete = values.complete(rule.columns)
    broken, rows = int((~rule.holds(values)).sum()), int(complete.sum())
    if not rows or not nearly_none(broken, rows, rate):
        return -np.inf
    values, rng = values.take(complete), np.random.default_rng(0)
    shuffled = (values.with_raw(values.raw | {name: rng.permutation(values.raw[name])}) for name in names)
    expected = min(int((~rule.holds(other)).sum()) for other in shuffled)
    if not nearly_none(broken, expected, rate):
        return -np.inf
    return float(evidence(rows, broken, expected / (rows + 1), tests))
