"""Leaving the choice of family to the first fit."""

from dataclasses import dataclass

from blr_core.families.normal import Normal


@dataclass(frozen=True)
class Auto(Normal):
    """A request, which no fitted model holds: `model.choosing` puts what it chose in its place."""

    name = "auto"
    title = "Automatic"
