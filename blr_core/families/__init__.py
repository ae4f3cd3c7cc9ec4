"""How the response scatters about its mean, one file a family."""

from blr_core.families.automatic import Auto
from blr_core.families.family import Family
from blr_core.families.linked.binary import Binary
from blr_core.families.linked.count import Count
from blr_core.families.noise.drifting import Drifting
from blr_core.families.noise.robust import Robust
from blr_core.families.noise.uneven import Uneven
from blr_core.families.normal import Normal
from blr_core.notices import unknown

__all__ = ["Auto", "Binary", "Count", "Drifting", "Family", "Normal", "Robust", "Uneven"]

DEFAULT = "auto"
FAMILIES: dict[str, type[Family]] = {
    each.name: each for each in (Auto, Normal, Drifting, Uneven, Robust, Binary, Count)
}


def as_family(family: str | Family) -> Family:
    if isinstance(family, Family):
        return family
    if not isinstance(family, str) or family not in FAMILIES:
        raise unknown("family called", str(family), list(FAMILIES))
    return FAMILIES[family]()
