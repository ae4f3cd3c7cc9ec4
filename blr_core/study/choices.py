"""Everything that the user has chosen about an analysis, as one value. It knows nothing of the dashboard."""

from dataclasses import dataclass, field

from blr_core.comparison.bayes_factors import Scoring
from blr_core.comparison.search import MODEL_PRIORS
from blr_core.data.file import File
from blr_core.data.filters import Filter
from blr_core.data.options import ReadOptions
from blr_core.data.table import Table
from blr_core.design.formula import Formula
from blr_core.families import Auto, Family
from blr_core.priors import Automatic, Prior
from blr_core.study.statements import Statements


@dataclass(frozen=True)
class Comparing:
    """`added` rivals join the usual ones, and `odds` gives the prior odds of any by its formula.

    `search` asks for all subsets in the report, with the terms in `keep` in every model. `g` is the last one typed.
    `as_a` and `as_b` hold the formulas picked to stand side by side, the latest first, with "" for the current model.
    """

    scoring: Scoring = field(default_factory=Scoring)
    added: tuple[str, ...] = ()
    odds: dict[str, float] = field(default_factory=dict)
    search: bool = False
    keep: tuple[str, ...] = ()
    model_prior: str = MODEL_PRIORS[0]
    g: float | None = None
    as_a: tuple[str, ...] = ()
    as_b: tuple[str, ...] = ()

    @property
    def is_in_use(self) -> bool:
        """Whether the user has set anything up on the Compare page."""
        return self != Comparing()


@dataclass(frozen=True)
class Batch:
    """A file added to the model, with the arguments of `Model.update` and any of its lines to leave out."""

    file: File
    options: ReadOptions = field(default_factory=ReadOptions)
    forget: float = 1.0
    force: bool = False
    new_only: bool = False
    left_out: tuple[int, ...] = ()


@dataclass(frozen=True)
class PutBy:
    """What earlier changes displaced, kept so that changing back restores it.

    `formulas` gives, for a column, the formula from just before it left the predictors or became the response.
    `rivals` explain other responses, and `grouped` left the predictors to become a group term.
    `sheets` holds the choices made on each other sheet.
    """

    formulas: dict[str, Formula] = field(default_factory=dict)
    rivals: tuple[str, ...] = ()
    grouped: tuple[str, ...] = ()
    sheets: dict[str | None, Choices] = field(default_factory=dict)


@dataclass(frozen=True)
class Choices:
    """`left_out` holds lines of the file. An empty `formula` stands for the first guess.

    `prior` is the one in force. `revise` works it out from the `statements`, and adds to them a new one given here.
    """

    formula: str = ""
    options: ReadOptions = field(default_factory=ReadOptions)
    row_weights: str | None = None
    family: Family = field(default_factory=Auto)
    prior: Prior = field(default_factory=Automatic)
    left_out: tuple[int, ...] = ()
    filters: tuple[Filter, ...] = ()
    batches: tuple[Batch, ...] = ()
    comparing: Comparing = field(default_factory=Comparing)
    statements: Statements = field(default_factory=Statements)
    put_by: PutBy = field(default_factory=PutBy)


def chosen_rows(table: Table, filters: tuple[Filter, ...], left_out: tuple[int, ...]) -> Table:
    for each in filters:
        table = table.where(each.column, each.among, each.low, each.high)
    return table.without_lines(left_out)
