"""What a weight means in a model. A name is not enough: `x` is another quantity once it interacts with `z`."""

from collections.abc import Mapping
from dataclasses import dataclass

from blr_core.design.design import Design
from blr_core.design.formula import Term, term_name
from blr_core.design.tally import Tally
from blr_core.notices import quote


@dataclass(frozen=True)
class Meaning:
    """`terms` are those that share the weight's effect: its own, and any curve or interaction that holds its columns.

    `references` gives what each of their columns is measured from or in: a baseline, a unit of time or a transform.
    `ratio` says what kind of ratio it is the log of, if the response counts events.
    """

    response: str
    terms: frozenset[frozenset[str]]
    references: Mapping[str, str]
    ratio: str = ""

    def change_to(self, other: Meaning) -> str | None:
        """Why what was said under this meaning does not hold under the other. None if it does."""
        if self.response != other.response:
            return f"it was about {quote(self.response)}"
        if self.ratio != other.ratio:
            return f"it was stated as {self.ratio or 'a change in an amount'}"
        if self.terms != other.terms:
            return "a curve or an interaction has changed what a weight means"
        for column, reference in self.references.items():
            if other.references.get(column, reference) != reference:
                return f"{quote(column)} has a new baseline or scale"
        return None


def _ratio(tally: Tally | None) -> str:
    if tally is None:
        return ""
    if tally.labels:
        return f"a ratio of the odds of {quote(tally.labels[0])}"
    return f"a ratio of the odds for each of {quote(tally.trials)}" if tally.trials else "a ratio of rates"


def meanings_of(design: Design) -> dict[str, Meaning]:
    """By the name of each weight."""
    formula, response = design.formula, design.formula.response.label
    references = {factor.column: factor.label for factor in formula.factors}
    references |= {column: clock.unit for column, clock in design.clocks.items()}
    references |= {column: levels[0] for column, levels in design.levels.items()}
    holding: dict[str, set[Term]] = {column: set() for column in references}
    for term in formula.terms:
        for factor in term:
            holding[factor.column].add(term)

    meanings, ratio = {}, _ratio(design.tally)
    if formula.intercept:
        meanings[design.names[0]] = Meaning(response, frozenset(), references, ratio)
    for (term, span), in_full in zip(design.spans.items(), design.in_full, strict=True):
        related = set.intersection(*(holding[factor.column] for factor in term))
        names = frozenset(frozenset(term_name((factor,)) for factor in each) for each in related)
        used = {factor.column: references[factor.column] for each in related for factor in each}
        for factor, has_every_level in zip(term, in_full, strict=True):
            if has_every_level:
                used[factor.column] = ""  # Its weights are then not differences from a baseline.
        for place in span:
            meanings[design.names[place]] = Meaning(response, names, used, ratio)
    return meanings
