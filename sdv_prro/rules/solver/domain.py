"""A column's values, grouped into the classes that no rule can tell apart."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sdv_prro.rules.predicates import Test
from sdv_prro.table.allowed import Allowed
from sdv_prro.table.grid import Extent
from sdv_prro.table.rows import group_rows
from sdv_prro.table.values import Values

# Past this, patterns share one row of intervals, since each could need as many as there are cells.
MOST_MERGED_CELLS = 200


class Domain:
    """Cells are categories, or the points of `cuts` and the stretches between them. The last is missing."""

    def __init__(
        self,
        name: str,
        extent: Extent,
        template: Values,
        tests: list[Test],
        listed: list[np.ndarray],
        cuts: Iterable[float],
        compared: bool,
    ) -> None:
        """Cells share a class unless a test, a `listed` value or being `compared` separates them."""
        self.extent, self.is_category = extent, name in template.categories
        self._last: tuple[np.ndarray, Allowed] | None = None
        if self.is_category:
            examples = np.arange(len(template.categories[name]), dtype=float)
            drawable = examples <= extent.range[1]
        else:
            examples, drawable = self._split(extent, np.array(list(cuts), float))
        examples = np.append(examples, np.nan)
        self.drawable = np.append(drawable, extent.has_missing)

        cells = np.arange(len(examples))
        signature = [cells if compared else np.zeros_like(cells)]
        signature += [test.truth(template.with_raw({name: examples})) for test in tests]
        signature += [
            np.where(np.isin(cells, self.cells(values[self.has(values)])), cells, -1) for values in listed
        ]
        self.class_of, first = group_rows(signature)
        self.examples = template.with_raw({name: examples[first]})
        self.support = np.bincount(self.class_of, self.drawable) > 0

    def _split(self, extent: Extent, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Set the cells' ends; give a value from each cell, and whether it can be drawn."""
        cuts = np.append(cuts, extent.range)
        cuts = np.unique(cuts[np.isfinite(cuts)])
        self._cell_starts = np.append(np.c_[cuts, np.nextafter(cuts, np.inf)], np.nan)
        ends = np.concatenate([[-np.inf], np.repeat(cuts, 2), [np.inf]])
        is_stretch = np.arange(len(ends) - 1) % 2 == 0
        low, high = extent.grid.above(ends[:-1], is_stretch), extent.grid.below(ends[1:], is_stretch)
        drawable = (low <= high) & (low >= extent.range[0]) & (high <= extent.range[1])
        # A cell that cannot be drawn may still be given as a condition, off the grid.
        self.low = np.where(drawable, low, np.where(is_stretch, np.nextafter(ends[:-1], np.inf), ends[:-1]))
        self.high = np.where(drawable, high, np.where(is_stretch, np.nextafter(ends[1:], -np.inf), ends[1:]))
        return self.low, drawable

    def has(self, raw: np.ndarray) -> np.ndarray:
        """Which of these encoded literals are values of the column."""
        return raw != -1 if self.is_category else np.ones(len(raw), bool)

    def cells(self, raw: np.ndarray) -> np.ndarray:
        """Each value's cell."""
        if self.is_category:
            return np.fmin(raw, len(self.drawable) - 1).astype(np.intp)
        # NaN sorts after everything, and so falls into the last cell.
        return np.searchsorted(self._cell_starts, raw, side='right')

    def classes(self, raw: np.ndarray) -> np.ndarray:
        """Each value's class."""
        return self.class_of[self.cells(raw)]

    def allowed(self, classes: np.ndarray, index: np.ndarray) -> Allowed:
        """The drawable values of `[patterns, classes]`."""
        # The network remembers its small answers, so batch after batch brings the same array.
        last = self._last
        if last is None or last[0] is not classes:
            last = self._last = classes, self._values(classes, index[:0])
        return replace(last[1], index=index)

    def _values(self, classes: np.ndarray, index: np.ndarray) -> Allowed:
        cells = np.flatnonzero(self.drawable[:-1])
        present, missing = classes[:, self.class_of[cells]], classes[:, self.class_of[-1]] & self.drawable[-1]
        if self.is_category:
            return Allowed(index, present, missing)
        allowed = Allowed(index, present, missing, self.low[None, cells], self.high[None, cells])
        return allowed.merged(self.extent.grid) if len(cells) <= MOST_MERGED_CELLS else allowed
