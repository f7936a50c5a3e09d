"""Find columns that are sums, differences, products, ratios or multiples of up to three others."""

import math
from collections.abc import Collection, Iterator

import numpy as np

from sdv_prro.errors import RuleError
from sdv_prro.rules.formula import Arithmetic
from sdv_prro.suggestions.evidence import LEAST_EVIDENCE, Candidate, shuffle_test
from sdv_prro.suggestions.linear import find_relations
from sdv_prro.table.values import DAY, Values

# A product of two columns is also offered where it is only close, with this median error at most.
MOST_MEDIAN_ERROR = 0.05
MOST_TOLERANCE = 0.5
MOST_DIGITS = 7
SCREENING_ROWS = 500


class FormulaFinder:
    """Collects formulas that form no cycle, and none of which follows from the others."""

    def __init__(self, values: Values, rate: float, operands_only: Collection[str]) -> None:
        self.values, self.rate, self.operands_only = values, rate, operands_only
        self.rules: dict[str, Arithmetic] = {}
        self.candidates: list[Candidate] = []
        self._names = [name for name in values.raw if name not in values.categories and '`' not in name]
        self._tests = 16.0 * len(self._names) ** 4
        # Copies and multiples go first, so that longer formulas are not found once for each of them.
        for is_long in (False, True):
            for is_product in (False, True):
                self._search(is_long, is_product)

    @property
    def copies(self) -> list[str]:
        """The columns that one other column decides."""
        return [name for name, rule in self.rules.items() if len(rule.operands) == 1]

    def family(self, name: str) -> list[str]:
        """A column and all those that it is computed from."""
        operands = self.rules[name].operands if name in self.rules else []
        return [name, *(member for operand in operands for member in self.family(operand))]

    def _search(self, is_long: bool, is_product: bool) -> None:
        skipped = {*self.copies, *(self.values.dates if is_product else ())}
        names = [name for name in self._names if name not in skipped]
        if len(names) < 2:
            return
        cells = np.column_stack([self._quantities(name) for name in names])
        with np.errstate(divide='ignore'):
            cells = np.log(np.abs(cells)) if is_product else cells
        accepted = np.empty((0, len(names)))
        for relation in find_relations(np.where(np.isfinite(cells), cells, np.nan), is_long):
            columns, signs = zip(*relation)
            vector = np.bincount(columns, signs, len(names))
            stacked = np.vstack([accepted, vector])
            is_new = not len(accepted) or np.linalg.matrix_rank(stacked) > len(accepted)
            if is_new and self._accept({names[column]: sign for column, sign in relation}, is_product):
                accepted = stacked

    def _quantities(self, name: str) -> np.ndarray:
        return self.values.raw[name] / self._unit(name)

    def _unit(self, name: str) -> float:
        return DAY if name in self.values.dates else 1

    def _accept(self, signs: dict[str, int], is_product: bool) -> bool:
        """Keep the first rearrangement of the relation that the rows obey, and say whether there is one."""
        first_rows = self.values.take(slice(SCREENING_ROWS))
        for rule in self._rearrangements(signs, is_product):
            if rule.column in self.rules or rule.column in self.operands_only or self._closes_cycle(rule):
                continue
            try:
                if rule.learn(first_rows).holds(first_rows).mean() < 0.98 - self.rate:
                    continue
                rule = rule.learn(self.values)
            except RuleError:  # it divides by zero, or mixes dates and numbers
                continue
            strength = shuffle_test(rule, self.values, self.rate, self._tests, rule.columns)
            if strength >= LEAST_EVIDENCE:
                self.rules[rule.column] = rule
                parameters = dict(column_name=rule.column, expression=rule.text, tolerance=rule.tolerance)
                self.candidates.append(Candidate('Formula', parameters, strength))
                return True
        return False

    def _closes_cycle(self, rule: Arithmetic) -> bool:
        return any(rule.column in self.family(operand) for operand in rule.operands)

    def _rearrangements(self, signs: dict[str, int], is_product: bool) -> Iterator[Arithmetic]:
        """The relation solved for each column, totals first: as it is, with a constant, with a tolerance."""
        results = sorted(reversed(signs), key=lambda name: list(signs.values()).count(signs[name]))
        operands = {
            result: {name: -sign * signs[result] for name, sign in signs.items() if name != result}
            for result in results
        }
        exact = [Arithmetic(result, _expression(operands[result], is_product)) for result in results]
        yield from exact
        for rule in exact:
            for constant in self._constants(rule, is_product):
                yield Arithmetic(rule.column, _expression(operands[rule.column], is_product, constant))
        if is_product and list(operands[results[0]].values()) == [1, 1]:
            yield from self._with_tolerance(exact[0])

    def _constants(self, rule: Arithmetic, is_product: bool) -> Iterator[tuple[float, int]]:
        """The missing factor or offset, with its sign in the expression, shortest first."""
        with np.errstate(all='ignore'):
            actual, expected = self._quantities(rule.column), rule.expected(self.values)
            gaps = actual / expected if is_product else actual - expected / self._unit(rule.column)
        gaps = gaps[np.isfinite(gaps) & (gaps != 0)]
        if not len(gaps) or not (median := float(np.median(gaps))):
            return
        forms = [(median, 1), (1 / median, -1)] if is_product else [(abs(median), int(np.sign(median)))]
        rounded = [(float(f'{x:.{n}g}'), sign) for n in range(1, MOST_DIGITS + 1) for x, sign in forms]
        yield from sorted(dict.fromkeys(rounded), key=lambda constant: len(f'{constant[0]:.12g}'))

    def _with_tolerance(self, rule: Arithmetic) -> Iterator[Arithmetic]:
        errors = np.abs(rule.residual(self.values))
        errors = errors[~np.isnan(errors)]
        if len(errors) and np.median(errors) <= MOST_MEDIAN_ERROR:
            widest = np.quantile(errors, 1 - self.rate / 3, method='higher')
            yield Arithmetic(rule.column, rule.text, math.ceil(min(widest, MOST_TOLERANCE) * 100) / 100)


def _expression(operands: dict[str, int], is_product: bool, constant: tuple[float, int] | None = None) -> str:
    """Text for the operands, each added or multiplied if its sign is 1, else subtracted or divided."""
    terms = [(name if name.isidentifier() else f'`{name}`', sign) for name, sign in operands.items()]
    if constant:
        number, sign = constant
        position = 0 if is_product and sign > 0 else len(terms)
        terms.insert(position, (f'{number:.12g}', sign))
    terms.sort(key=lambda term: -term[1])
    if terms[0][1] < 0:
        terms.insert(0, ('1' if is_product else '0', 1))
    symbols = {1: '*', -1: '/'} if is_product else {1: '+', -1: '-'}
    return terms[0][0] + ''.join(f' {symbols[sign]} {text}' for text, sign in terms[1:])
