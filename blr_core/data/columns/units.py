"""The unit of a number column, and whether a later file keeps to it."""

import unicodedata

from blr_core.data.columns.evidence import Evidence
from blr_core.notices import quote

SECONDS = "s"
SIXTIETHS = "h:mm or m:ss"
_SYNONYMS = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "jpy": "¥", "inr": "₹", "percent": "%", "sec": "s"}


def unit_of(evidence: Evidence, stated: str | None) -> str | None:
    """From the cells, together with what the header or a workbook's format has `stated`."""
    if evidence.is_clock:
        return SIXTIETHS if evidence.counts["two parts"] == evidence.counts["clock"] else SECONDS
    parts = {_key(part): part for part in (stated, *sorted(evidence.signs), evidence.unit) if part}
    return " ".join(parts.values()) or None


def _key(unit: str) -> str:
    """Equal for two spellings of a unit. Case counts only where it tells milli from mega."""
    plain = "".join(unicodedata.normalize("NFKC", unit).split()).rstrip(".").replace("μ", "u")
    if plain.casefold() in _SYNONYMS:
        return _SYNONYMS[plain.casefold()]
    return plain[0] + plain[1:].casefold() if plain.startswith("M") and len(plain) <= 3 else plain.casefold()


def are_different(unit: str | None, before: str | None) -> bool:
    """Bare numbers are taken to be in the model's unit."""
    return bool(unit and before and _key(unit) != _key(before))


def is_percent(unit: str | None) -> bool:
    return _key(unit or "") == "%"


def changed_unit(
    name: str, unit: str | None, before: str | None, span: tuple[float, float], span_before: tuple[float, float] | None
) -> str | None:
    """Why a later file's column cannot join the model's, if it cannot."""
    if are_different(unit, before):
        return f"{quote(name)} is in {quote(unit)} here, but in {quote(before)} in the model. Convert it first."
    if span_before is None or is_percent(unit) == is_percent(before):
        return None
    if is_percent(unit) and _are_fractions(span_before) and not _are_fractions(span):
        return f"{quote(name)} is in percent here, but the model learned fractions. Write 12% as 0.12 first."
    if is_percent(before) and _are_fractions(span) and span[1] > 0 and span_before[0] >= 1 > span[1]:
        return f"{quote(name)} holds fractions here, but the model learned percent. Write 0.12 as 12% first."
    return None


def _are_fractions(span: tuple[float, float]) -> bool:
    return -1 <= span[0] <= span[1] <= 1
