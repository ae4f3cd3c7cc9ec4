"""What is to be fitted, before any rows are read."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from blr_core.data.cells import match_name
from blr_core.data.columns.reading import Reading
from blr_core.data.source import Source
from blr_core.design.derived.expressions import sources_of
from blr_core.design.formula import Formula, Precision
from blr_core.design.learning import resolve_formula
from blr_core.design.parser import Vocabulary, parse_formula
from blr_core.families import Family, Normal
from blr_core.notices import Notice


class _Unread(Vocabulary):
    """Notes whether a formula can be understood only with all of a table's columns in view."""

    needs_all = False

    def others(self, response: str) -> list[str]:
        self.needs_all = True
        return ["."]

    def column(self, name: str, must_exist: bool) -> str:
        self.needs_all |= must_exist
        return name


@dataclass(frozen=True)
class Specification:
    """`formula` and `row_weights` are text, as the user writes them."""

    formula: str
    row_weights: str | None = None
    family: Family = field(default_factory=Normal)

    @cached_property
    def unread(self) -> tuple[Formula, bool]:
        """The formula before any table is read, and whether it needs all of a table's columns to be understood."""
        formula = parse_formula(self.formula, vocabulary := _Unread())
        return formula, vocabulary.needs_all

    def interpret(self, reading: Reading) -> tuple[Formula, Precision | None, tuple[Notice, ...]]:
        """Against a table's columns."""
        precision = None if self.row_weights is None else Precision.parse(self.row_weights, reading.columns)
        apart = [precision.column] if precision and precision.power == 1 else []
        apart += self.family.tally.columns if self.family.tally else []
        formula, notices = resolve_formula(self.formula, reading, [match_name(name, reading.columns) for name in apart])
        return formula, precision, notices

    def named_in(self, reading: Reading) -> tuple[Formula, list[str]]:
        """The formula as written, and the predictors that it names outright."""
        formula, _ = self.unread
        names = (match_name(name, reading.columns) for name in sources_of(formula.columns[1:]))
        return formula, [name for name in names if name]

    def suited_to(self, source: Source) -> Specification:
        if self.family.tally is None:
            return self
        formula, named = self.named_in(source.reading)
        return replace(self, family=self.family.suited_to(source, formula.response, named))
