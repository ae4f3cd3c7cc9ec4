"""Everything that the user has chosen about an analysis, as one value. It knows nothing of the dashboard."""

from dataclasses import dataclass, field

import numpy as np

from blr_core.data.options import ReadOptions
from blr_core.data.table import Table
from blr_core.priors import Automatic, Prior


@dataclass(frozen=True)
class Filter:
    """Keep the rows whose label is `among` these, or whose value is from `low` to `high`."""

    column: str
    among: tuple[str, ...] | None = None
    low: float = -np.inf
    high: float = np.inf


@dataclass(frozen=True)
class Choices:
    """`left_out` holds lines of the file. An empty `formula` stands for the first guess."""

    formula: str = ""
    options: ReadOptions = field(default_factory=ReadOptions)
    row_weights: str | None = None
    prior: Prior = field(default_factory=Automatic)
    left_out: tuple[int, ...] = ()
    filters: tuple[Filter, ...] = ()

    def select(self, table: Table) -> Table:
        """The rows that are chosen."""
        for each in self.filters:
            table = table.where(each.column, each.among, each.low, each.high)
        return table.without_lines(self.left_out)
