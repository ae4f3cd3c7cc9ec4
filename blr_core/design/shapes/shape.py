"""What every shape does: it reads and writes its formula text, learns its anchors, and names and builds its columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from blr_core import limits
from blr_core.notices import InputError, quote

# What a shape learned from the first rows, such as its knots. A model file stores them.
Anchors = tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class Extent:
    """What the first rows say of a column, after its transform. `unit` is what a date column counts in.

    `distinct` samples its values, for a shape that `needs_values`. `may_centre` says that shifting the column
    would leave the model the same. `spread` is its mean and sd, for a shape that `needs_spread`.
    """

    column: str
    low: float
    high: float
    distinct: np.ndarray
    unit: str | None
    may_centre: bool
    spread: tuple[float, float]

    def require_variation(self) -> None:
        if self.low == self.high:
            raise InputError(f"{quote(self.column)} has one value in every row, so it cannot carry a curve. Remove it.")


@dataclass(frozen=True)
class Shape:
    """The defaults are those of a straight line.

    `parameters` gives, for each argument after the column, the names that a formula may call it by.
    """

    function: ClassVar[str] = ""
    usage: ClassVar[str] = ""
    parameters: ClassVar[tuple[tuple[str, ...], ...]] = ()
    is_category: ClassVar[bool] = False
    is_cycle: ClassVar[bool] = False
    # The straight line is among its curves, so a formula need not hold both.
    contains_line: ClassVar[bool] = False
    # Its first column is the straight line.
    starts_straight: ClassVar[bool] = False
    # Its weights share one unit, so a chart may put them on one scale.
    has_one_unit: ClassVar[bool] = True
    needs_values: ClassVar[bool] = False
    needs_spread: ClassVar[bool] = False
    can_interact: ClassVar[bool] = True

    @classmethod
    def parse(cls, arguments: Sequence[str]) -> Self:
        """Raises `ValueError` if the arguments do not follow `usage`."""
        if arguments:
            raise ValueError
        return cls()

    @property
    def arguments(self) -> list[str]:
        return []

    def text(self, inner: str, plain: bool = False) -> str:
        """As a formula spells it, or `plain`, as a reader would name the term."""
        return f"{self.function}({', '.join([inner, *self.arguments])})" if self.function else inner

    @property
    def flexibility(self) -> int:
        """The highest power of the column that it can roughly follow."""
        return 1

    def learn(self, extent: Extent) -> Anchors:
        return ()

    def names(self, label: str, anchors: Anchors) -> list[str]:
        return [label]

    def columns(self, x: np.ndarray, anchors: Anchors, unit: str | None) -> list[np.ndarray]:
        return [x]

    def n_bends(self, anchors: Anchors) -> int:
        return 0

    def bends(self, x: np.ndarray, anchors: Anchors) -> list[np.ndarray]:
        """Further columns, whose weights are penalised and not reported."""
        return []

    def is_centred(self, anchors: Anchors) -> bool:
        """Whether its columns span the stated ones only together with a constant."""
        return False

    def as_raw(self, anchors: Anchors) -> np.ndarray | None:
        """A row for each column, which gives it as a sum of a constant and the columns that weights are shown for.

        None if those are the columns themselves.
        """
        return None

    def reach(self, anchors: Anchors) -> tuple[float, float]:
        """Where it can bend."""
        return -np.inf, np.inf

    def cycle_length(self, unit: str | None) -> float:
        """After how much of the column it repeats."""
        return np.inf


@dataclass(frozen=True)
class Straight(Shape):
    starts_straight = True


@dataclass(frozen=True)
class Curve(Shape):
    """A shape whose `size` the formula states."""

    size: int
    largest: ClassVar[int] = limits.CURVE_SIZE
    parameters: ClassVar[tuple[tuple[str, ...], ...]] = (("size", "df", "k", "n"),)

    def __post_init__(self) -> None:
        if not 1 <= self.size <= self.largest:
            raise InputError(f"The size of {quote(self.function)} must be from 1 to {self.largest}, not {self.size}.")

    @classmethod
    def parse(cls, arguments: Sequence[str]) -> Self:
        (size,) = arguments
        return cls(int(size))

    @property
    def arguments(self) -> list[str]:
        return [str(self.size)]

    @property
    def flexibility(self) -> int:
        return self.size

    def names(self, label: str, anchors: Anchors) -> list[str]:
        return [f"{self.function}({label})[{place}]" for place in range(1, self.size + 1)]
