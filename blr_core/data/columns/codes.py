"""Numbers such as 999 and −99 that stand for a gap: at an end of their column, and far from the rest."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

_FEWEST_OTHERS = 5
_FAR = 3  # In widths of the range of the other values.
# Each run of nines, with how many it has: 99, −999, 99.9, −9.99.
_NINES = {
    sign * float(f"{'9' * whole}.{'9' * places}"): whole + places
    for sign in (1, -1)
    for whole in range(1, 11)
    for places in range(5)
    if (sign, whole, places) != (1, 1, 0)
}
# A survey's other reasons for a gap, such as 98 and 97, each with the code that it comes beside.
_BESIDE = {code - math.copysign(step, code): code for code in _NINES if code.is_integer() for step in (1, 2)}
_ROUND = frozenset(-float(digit * 10**power) for digit in range(1, 10) for power in range(2, 7))
_SUSPECTS = frozenset(_NINES) | frozenset(_BESIDE) | _ROUND


@dataclass(frozen=True)
class Spread:
    """How often each value that looks like a code is at an end of a column, and the range of the `others`."""

    low: float = math.inf
    high: float = -math.inf
    others: int = 0
    suspects: Counter[float] = field(default_factory=Counter)

    def __add__(self, other: Spread) -> Spread:
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Spread(low, high, self.others + other.others, self.suspects + other.suspects)

    def outside(self, codes: frozenset[float]) -> tuple[float, float]:
        """The range of all but these values."""
        kept = [value for value in self.suspects if value not in codes]
        return min([self.low, *kept]), max([self.high, *kept])


def extremes_of(values: np.ndarray) -> tuple[float, float]:
    """Both are NaN if any value is."""
    return (float(values.min()), float(values.max())) if len(values) else (math.inf, -math.inf)


def spread_of(values: np.ndarray, extremes: tuple[float, float] | None = None) -> Spread:
    low, high = extremes or extremes_of(values)
    if not math.isfinite(high - low):
        values = values[np.isfinite(values)]
        low, high = extremes_of(values)
    if low not in _SUSPECTS and high not in _SUSPECTS:
        return Spread(low, high, len(values))
    suspects, is_other = Counter[float](), np.ones(len(values), bool)
    while ends := _SUSPECTS.intersection((low, high)):
        for end in ends:
            differs = values != values.dtype.type(end)
            suspects[end] = len(values) - int(np.count_nonzero(differs))
            is_other &= differs
        if suspects.total() == len(values):
            return Spread(suspects=suspects)
        some = values[is_other.argmax()]
        low = float(values.min(where=is_other, initial=some)) if low in ends else low
        high = float(values.max(where=is_other, initial=some)) if high in ends else high
    return Spread(low, high, len(values) - suspects.total(), suspects)


def find_codes(spread: Spread, before: tuple[float, float] | None) -> tuple[frozenset[float], float | None]:
    """The values that are codes, and one that only the user can judge. `before` is the range of earlier files."""
    low, high = spread.low, spread.high
    if before:
        low, high = min(low, before[0]), max(high, before[1])
    if not spread.suspects or (spread.others < _FEWEST_OTHERS and not before):
        return frozenset(), None
    codes, doubt = set(), None
    for value in sorted(spread.suspects, key=lambda value: max(low - value, value - high)):
        if low <= value <= high:
            continue
        times, model = spread.suspects[value], _BESIDE.get(value, value)
        if high > low and model in spread.suspects and _is_code(model, spread.suspects[model], low, high):
            codes.add(value)
        elif value in _ROUND and low >= 0 and high > low and times >= 3:
            doubt = value  # As likely a fixed loss or fee as a code.
        else:
            low, high = min(low, value), max(high, value)
    return frozenset(codes), doubt


def _is_code(value: float, times: int, low: float, high: float) -> bool:
    distance = max(low - value, value - high) / (high - low)
    if value in _ROUND:
        return distance > _FAR * 2 or (distance > _FAR and low >= 0)
    if value > 0:
        are_prices = all(f"{end:.10g}".endswith(".99" if value % 1 else "9") for end in (low, high))
        return distance > (_FAR * 10 if are_prices else _FAR)
    if _NINES[value] == 1:
        return low >= 0 and distance > (1 if times > 1 else _FAR)
    is_alone_below_zero = low >= 0 and (times > 1 or _NINES[value] > 2 or distance > 0.5)
    return is_alone_below_zero or distance > 1


def rounded_outward(low: float, high: float) -> tuple[float, float]:
    """To one significant digit, so that a model file gives away no row's value."""
    return -_rounded_up(-low), _rounded_up(high)


def _rounded_up(value: float) -> float:
    digits, power = f"{min(max(value, -1e300), 1e300):e}".split("e")
    return float(f"{math.ceil(float(digits))}e{power}")
