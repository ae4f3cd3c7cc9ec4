"""A count of events, perhaps over an exposure."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from blr_core.data.source import Source
from blr_core.design.design import Design
from blr_core.design.formula import Factor
from blr_core.design.tally import Tally
from blr_core.families.linked import columns
from blr_core.families.linked.family import Linked
from blr_core.families.links import Link, LogRate
from blr_core.inference.links.likelihoods import NegativeBinomial
from blr_core.notices import InputError, quote


@dataclass(frozen=True, kw_only=True, repr=False)
class Count(Linked):
    """An exposure goes in the formula, as `offset(log(exposure))`."""

    name = "count"
    title = "A count"
    checks = ("Zeros", "Curvature", "Groups", "Independence", "Collinearity")
    kind = NegativeBinomial

    @property
    def fixed_dispersion(self) -> float | None:
        return self.dispersion

    @property
    def tally(self) -> Tally:
        return Tally(frequency=self.frequency or None)

    def suited_to(self, source: Source, response: Factor, taken: Collection[str]) -> Count:
        if response.transform:
            raise InputError("A count is modelled on the log scale already. Take the log off the response.")
        head, name = columns.first_rows(source, response.column)
        columns.require_counts(head, name)
        if self.frequency is not None:
            return self
        return replace(self, frequency=columns.frequency_column(head, [name, *taken]))

    def link(self, design: Design) -> Link:
        return LogRate()

    def description(self, design: Design) -> str:
        scatter = "Poisson" if self.dispersion == 0 else "negative binomial"
        return (
            f"{quote(design.formula.response.column)} was modelled as {scatter}, with the log of its mean linear in "
            f"the terms.{self._cases_sentence()}"
        )
