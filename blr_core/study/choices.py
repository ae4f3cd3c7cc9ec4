"""Everything that the user has chosen about an analysis, as one value. It knows nothing of the dashboard."""

from dataclasses import dataclass, field

from blr_core.comparison.bayes_factors import Scoring
from blr_core.comparison.search import MODEL_PRIORS
from blr_core.data.file import File
from blr_core.data.filters import Filter
from blr_core.data.options import ReadOptions
from blr_core.data.table import Table
from blr_core.priors import Automatic, Prior


@dataclass(frozen=True)
class Comparing:
    """`added` rivals join the usual ones, and `odds` gives the prior odds of any by its formula.

    `search` says that all subsets have been asked for, with the terms in `keep` in every model.
    """

    scoring: Scoring = field(default_factory=Scoring)
    added: tuple[str, ...] = ()
    odds: dict[str, float] = field(default_factory=dict)
    search: bool = False
    keep: tuple[str, ...] = ()
    model_prior: str = MODEL_PRIORS[0]


@dataclass(frozen=True)
class Batch:
    """A file added to the model, with the arguments of `Model.update`."""

    file: File
    options: ReadOptions = field(default_factory=ReadOptions)
    forget: float = 1.0
    force: bool = False


@dataclass(frozen=True)
class Choices:
    """`left_out` holds lines of the file. An empty `formula` stands for the first guess."""

    formula: str = ""
    options: ReadOptions = field(default_factory=ReadOptions)
    row_weights: str | None = None
    prior: Prior = field(default_factory=Automatic)
    left_out: tuple[int, ...] = ()
    filters: tuple[Filter, ...] = ()
    batches: tuple[Batch, ...] = ()
    comparing: Comparing = field(default_factory=Comparing)


def chosen_rows(table: Table, filters: tuple[Filter, ...], left_out: tuple[int, ...]) -> Table:
    for each in filters:
        table = table.where(each.column, each.among, each.low, each.high)
    return table.without_lines(left_out)
