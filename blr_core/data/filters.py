"""A rule on which rows to keep. A model remembers those of its first table, and applies them to later ones."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Filter:
    """Keep the rows whose label is `among` these, or whose value is from `low` to `high`."""

    column: str
    among: tuple[str, ...] | None = None
    low: float = -math.inf
    high: float = math.inf
