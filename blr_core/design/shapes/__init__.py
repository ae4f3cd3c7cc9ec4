"""The ways that a column can enter a formula, one file a kind."""

from blr_core.design.shapes.bumps import Bumps
from blr_core.design.shapes.category import Category
from blr_core.design.shapes.cycle import Cycle
from blr_core.design.shapes.polynomial import Polynomial
from blr_core.design.shapes.scaled import Scaled
from blr_core.design.shapes.shape import Shape, Straight
from blr_core.design.shapes.smooth import Smooth
from blr_core.design.shapes.spline import Spline

__all__ = ["SHAPES", "Bumps", "Category", "Cycle", "Polynomial", "Shape", "Smooth", "Spline", "Straight"]

# By the function that a formula calls.
SHAPES: dict[str, type[Shape]] = {
    kind.function: kind for kind in (Smooth, Polynomial, Spline, Bumps, Cycle, Category, Scaled)
}
SHAPES |= {"s": Smooth, "factor": Category, "as.factor": Category}
