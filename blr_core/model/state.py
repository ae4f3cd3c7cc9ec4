"""The parts of a model: all that its file holds."""

from dataclasses import dataclass

from blr_core.data.filters import Filter
from blr_core.data.options import ReadingHabits
from blr_core.design.design import Design
from blr_core.design.profile import Profile
from blr_core.families import Family
from blr_core.inference.memory import Memory
from blr_core.model.learning.ledger import Ledger
from blr_core.notices import Notice
from blr_core.priors import Prior


@dataclass(frozen=True, eq=False, repr=False)
class State:
    """`habits` and `filters` say how later rows are read and chosen, and `ledger` knows the old ones again.

    `remarks` are the notices that only the rows could give.
    """

    design: Design
    family: Family
    memory: Memory
    prior: Prior
    profile: Profile
    habits: ReadingHabits
    filters: tuple[Filter, ...]
    ledger: Ledger
    remarks: tuple[Notice, ...]
