"""The columns of a fitted table, and the steps in which a row is written."""

from dataclasses import dataclass
from functools import cached_property

from sdv_prro.codecs.codec import Codec
from sdv_prro.codecs.steps import Step
from sdv_prro.rules.split_date import SplitDate
from sdv_prro.state import saved_as
from sdv_prro.table.grid import Extent
from sdv_prro.table.values import Values


@saved_as('layout')
@dataclass
class Layout:
    """Every column has a codec. A split date is one more column, and its parts have no step of their own."""

    codecs: dict[str, Codec]
    date_formats: dict[str, str | None]
    split_dates: list[SplitDate]
    steps: list[Step]

    @cached_property
    def template(self) -> Values:
        """No rows, but each column's categories or date format."""
        categories = {name: x.categories for name, x in self.codecs.items() if x.categories is not None}
        return Values({}, categories, self.date_formats)

    @property
    def extents(self) -> dict[str, Extent]:
        """The cells that each column with a step can take."""
        return {x.name: x.extent(self.codecs[x.name]) for x in self.steps if x.name in self.codecs}

    def recode(self, values: Values) -> Values:
        """Number the categories as the codecs do; any that they lack come after theirs."""
        return values.renumbered(self.template)
