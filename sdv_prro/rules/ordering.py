"""The order of columns that rules with comparisons need."""

from sdv_prro.rules.predicates import Comparison
from sdv_prro.rules.rule import Logic, Rule
from sdv_prro.rules.split_date import as_written


def comparisons_last(order: list[str], rules: list[Rule], target: str | None) -> list[str]:
    """`order`, with one side of each comparison moved behind the other columns of its rule.

    When two compared cells fall in the same bin, chance decides which is larger. If both were drawn first,
    that would force the rule's other columns, such as whether a booking was cancelled, and skew their shares.
    """
    order = list(order)
    for rule in rules:
        logic = as_written(rule)
        predicates = logic.predicates if isinstance(logic, Logic) else []
        pairs = [predicate.columns for predicate in predicates if isinstance(predicate, Comparison)]
        if set(logic.columns) <= {name for pair in pairs for name in pair}:
            continue
        for pair in pairs:
            # A split date is not in `order`, so it stays where its parts are.
            sides = [name for name in order if name in pair]
            if sides and sides[-1] != target:
                last = max(position for position, name in enumerate(order) if name in rule.columns)
                order.insert(last, order.pop(order.index(sides[-1])))
    return order
