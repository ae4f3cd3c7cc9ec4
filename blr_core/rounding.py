"""Numbers rounded to what their uncertainty supports."""

import math
from decimal import ROUND_CEILING, Decimal


def rounded(value: float, margin: float | None = None, signed: bool = False) -> str:
    """To the second digit of `margin`; without one, to three or four significant digits."""
    if math.isnan(value):
        return "not determined"
    sign = "+" if signed else ""
    if value < 0:
        sign = "−"
    if math.isinf(value):
        return f"{sign}∞"
    size = abs(value)
    exact = margin is None or not 0 < margin < math.inf
    if margin is None or exact:
        margin = size / 100 or 10
    place = math.floor(math.log10(max(margin, size * 1e-11))) - 1
    size = round(size, -place)
    if not size:
        return "0"
    if not 1e-5 <= size < 1e12:
        mantissa, exponent = f"{size:.{max(math.floor(math.log10(size)) - place, 0)}e}".split("e")
        return f"{sign}{_trimmed(mantissa) if exact else mantissa}e{int(exponent)}".replace("-", "−")
    text = f"{size:,.{max(-place, 0)}f}"
    return sign + (_trimmed(text) if exact else text)


def _trimmed(text: str) -> str:
    return text.rstrip("0").rstrip(".") if "." in text else text


def outward(low: float, high: float) -> tuple[float, float]:
    """A range widened to the second digit of its width, so that its ends are no row's values.

    An end keeps its sign, and a range that has been widened stays as it is.
    """
    while low < high:
        place = max(math.floor(math.log10(high - low)) - 1, -290)
        wider = -_up_to(-low, place), _up_to(high, place)
        if wider == (low, high):
            break
        low, high = wider
    return low, high


def _up_to(value: float, place: int) -> float:
    """Rounded up at the digit worth `10**place`; a negative number too small for that, at its first digit."""
    number = Decimal(repr(float(value)))
    if value < 0:
        place = min(place, number.adjusted())
    return float(number.scaleb(-place).to_integral_value(ROUND_CEILING).scaleb(place))


def stated(value: float) -> str:
    """A value that someone chose, so with no uncertainty to round to."""
    value += 0  # Turns −0 into 0.
    return f"{value:,.10g}".replace("-", "−") if abs(value) >= 10_000 else f"{value:.6g}".replace("-", "−")


def with_interval(centre: float, low: float, high: float, signed: bool = False) -> tuple[str, str, str]:
    """The three, rounded alike. A lopsided interval's far end keeps only the digits that it deserves."""
    margin = min(abs(centre - low), abs(high - centre)) or abs(high - low) / 2
    a, b, c = (rounded(each, max(margin, abs(each - centre) / 10), signed) for each in (centre, low, high))
    return a, b, c


def bracketed(centre: float, low: float, high: float) -> str:
    return rounded(centre) if low == high else "{} ({} to {})".format(*with_interval(centre, low, high))


def percent(level: float) -> str:
    return f"{100 * level:.4g}%"


def chance(probability: float) -> str:
    """Never 0% or 100%, which a continuous posterior cannot give."""
    if math.isnan(probability):
        return ""
    if not 0.001 <= probability <= 0.999:
        return "under 0.1%" if probability < 0.5 else "over 99.9%"
    return f"{probability:.0%}" if 0.1 <= probability <= 0.9 else f"{probability:.1%}"


def factor(log_factor: float) -> str:
    """A Bayes factor from its log, however large."""
    if not math.isfinite(log_factor):
        return ""
    digits = log_factor / math.log(10)
    if -3 < digits < 6:
        return rounded(float(f"{10**digits:.3g}"))
    exponent = math.floor(digits + 0.003)
    return f"{10 ** (digits - exponent):.1f} × 10{str(exponent).translate(str.maketrans('-0123456789', '⁻⁰¹²³⁴⁵⁶⁷⁸⁹'))}"
