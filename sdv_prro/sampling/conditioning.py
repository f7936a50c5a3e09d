"""Complete partial rows from the model's conditional distribution, by weighting candidates.

Masking alone would draw the cells before a known one as if it were not there. So each request gets many
candidates, each weighted by how likely it made the known cells, and the best are kept: none of them twice.
"""

import warnings

import numpy as np

from sdv_prro.errors import ConditionError
from sdv_prro.sampling.writer import Guide, Known, Writer
from sdv_prro.table.rows import group_rows
from sdv_prro.table.values import Values

BATCH_CELLS = 4_000_000
# How many times its usual budget a request may take while it has too few valid candidates.
PERSISTENCE = 8


class _Reservoir:
    """A weighted sample without replacement for each group of equal requests, and its weights' sums."""

    def __init__(self, wanted: np.ndarray) -> None:
        self.wanted = wanted
        self.tried = np.zeros(len(wanted), np.int64)
        self.peak = np.full(len(wanted), -1e30)
        # Of the weights over the largest, and of their squares.
        self.total, self.squares = np.zeros((2, len(wanted)))
        self.kept: Values | None = None
        self.groups, self.keys = np.empty(0, np.intp), np.empty(0)

    def add(self, rows: Values, groups: np.ndarray, log_weight: np.ndarray, rng: np.random.Generator) -> None:
        """Add candidates."""
        count, peak = len(self.wanted), self.peak.copy()
        np.maximum.at(peak, groups, log_weight)
        shrink, weights = np.exp(self.peak - peak), np.exp(log_weight - peak[groups])
        self.total = self.total * shrink + np.bincount(groups, weights, count)
        self.squares = self.squares * shrink**2 + np.bincount(groups, weights**2, count)
        self.peak, self.tried = peak, self.tried + np.bincount(groups, minlength=count)

        # Gumbel noise picks a single row exactly; exponential noise is nearer to exact for many.
        noise = rng.standard_exponential(len(groups))
        keys = log_weight + np.where(self.wanted[groups] < 10, -np.log(noise), noise)
        valid = np.flatnonzero(np.isfinite(log_weight))
        rows = rows.take(valid) if self.kept is None else self.kept.append([rows.take(valid)])
        groups, keys = np.append(self.groups, groups[valid]), np.append(self.keys, keys[valid])
        order = np.lexsort([-keys, groups])
        rank = np.arange(len(order)) - np.searchsorted(groups[order], np.arange(count))[groups[order]]
        best = order[rank < self.wanted[groups[order]]]
        self.kept, self.groups, self.keys = rows.take(best), groups[best], keys[best]

    @property
    def short(self) -> np.ndarray:
        """The groups with fewer valid candidates than they want."""
        return np.bincount(self.groups, minlength=len(self.wanted)) < self.wanted

    @property
    def effective(self) -> np.ndarray:
        """How many equally weighted candidates each group's are worth."""
        return self.total**2 / np.maximum(self.squares, 1e-30)

    def progress(self) -> np.ndarray:
        """1 once no candidate is heavy enough to be picked twice, or the effective sample size is ample."""
        return np.maximum(self.total / (self.wanted + 6), self.effective / (3 * self.wanted + 12))


def complete(writer: Writer, known: Known, guide: Guide, rng: np.random.Generator) -> Values:
    """One row for each known row, in the same order."""
    cells = [np.where(given, known.values.raw[name], np.inf) for name, given in known.given.items()]
    groups, first = group_rows([np.zeros(len(known)), *cells])
    reservoir = _fill_reservoir(writer, known, wanted := np.bincount(groups), first, guide, rng)
    if (rough := np.flatnonzero((wanted >= 20) & (reservoir.effective < wanted / 2))).size:
        warnings.warn(
            f'Rows with {describe(known, first[rough[0]])} are so rare in the model that their other cells '
            'follow the condition only in part. Ask for fewer such rows at a time.',
            stacklevel=2,
        )
    # The kept rows are sorted by their keys, so deal them out at random within each group.
    requests = np.lexsort([rng.random(len(groups)), groups])
    return reservoir.kept.take(np.argsort(requests))  # type: ignore[union-attr]


def _fill_reservoir(
    writer: Writer,
    known: Known,
    wanted: np.ndarray,
    first: np.ndarray,
    guide: Guide,
    rng: np.random.Generator,
) -> _Reservoir:
    """Draw candidates for each group, whose cells are those of its `first` row, until it has enough."""
    reservoir, steps = _Reservoir(wanted), len(writer.layout.steps)
    # A slow backbone, or a wide table, affords far fewer candidates.
    effort = writer.backbone.probe_rows
    budget = wanted * max(effort // 64, 8, effort**2 // 4 // max(steps, 16) // len(known))
    is_exact, batch_rows = _needs_no_weights(writer, known), min(BATCH_CELLS // steps, 16 * effort)
    asked = wanted if is_exact else 2 * wanted + min(effort // 512, 12)
    while asked.any():
        # A round is 16 batches at most, so each group gets only its share of what it asks.
        asked = np.ceil(asked * min(1, 16 * batch_rows / asked.sum())).astype(np.int64)
        for batch in np.array_split(np.repeat(np.arange(len(wanted)), asked), -(-asked.sum() // batch_rows)):
            draft = writer.draft(len(batch), rng, known.take(first[batch]), guide)
            reservoir.add(draft.values, batch, draft.log_weight, rng)
        short, progress, tried = reservoir.short, reservoir.progress(), reservoir.tried
        limit = np.where(short, PERSISTENCE * budget, budget)
        limit = np.where(reservoir.total > 0, limit, np.minimum(limit, 16 * effort))
        if (hopeless := np.flatnonzero(short & (tried >= limit))).size:
            raise ConditionError(
                f'Found too few valid rows with {describe(known, first[hopeless[0]])} in '
                f'{tried[hopeless[0]]:,} tries. The model and its rules make that all but impossible.'
            )
        more = np.ceil(tried * (1.15 / progress.clip(0.15, 1) - 1)).astype(np.int64)
        needs_more = short if is_exact else short | (progress < 1)
        asked = np.where(needs_more, np.minimum(more, limit - tried), 0).clip(0)
    return reservoir


def describe(known: Known, row: int) -> str:
    """A row's known cells, for a message."""
    names = [name for name, given in known.given.items() if given[row]]
    cells = [f'{name}={known.values.decode(name, known.values.raw[name][[row]])[0]!r}' for name in names]
    return ', '.join(cells[:8] + ['...'] * (len(cells) > 8)) or 'no known cell'


def _needs_no_weights(writer: Writer, known: Known) -> bool:
    """Whether the known cells are simply the first ones of every row."""
    first = {step.name for step in writer.layout.steps[: len(known.given)]}
    return first == known.given.keys() and all(given.all() for given in known.given.values())
