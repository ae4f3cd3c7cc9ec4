"""What is to be fitted, before any rows are read."""

from dataclasses import dataclass, field

from blr_core.data.cells import match_name
from blr_core.data.columns.reading import Reading
from blr_core.design.formula import Formula, Precision
from blr_core.design.learning import resolve_formula
from blr_core.families import Family, Normal
from blr_core.notices import Notice


@dataclass(frozen=True)
class Specification:
    """`formula` and `row_weights` are text, as the user writes them."""

    formula: str
    row_weights: str | None = None
    family: Family = field(default_factory=Normal)

    def interpret(self, reading: Reading) -> tuple[Formula, Precision | None, tuple[Notice, ...]]:
        """Against a table's columns."""
        precision = None if self.row_weights is None else Precision.parse(self.row_weights, reading.columns)
        only_weights = match_name(precision.column, reading.columns) if precision and precision.power == 1 else None
        formula, notices = resolve_formula(self.formula, reading, only_weights)
        return formula, precision, notices
