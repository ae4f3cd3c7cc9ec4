"""Yes or no, or so many successes out of so many trials."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from blr_core.data.columns.labels import identities, number_label
from blr_core.data.source import Source
from blr_core.design.design import Design
from blr_core.design.formula import Factor
from blr_core.design.tally import Tally, meaning_of
from blr_core.families.linked import columns
from blr_core.families.linked.family import Linked
from blr_core.families.links import Link, Logit
from blr_core.inference.links.likelihoods import Binomial
from blr_core.notices import InputError, quote, quote_all, unknown


@dataclass(frozen=True, kw_only=True, repr=False)
class Binary(Linked):
    """The response is the `event` or the `other` value; or with `trials`, a number of successes."""

    event: str | None = None
    other: str | None = None
    trials: str | None = None

    name = "binary"
    title = "Yes or no"
    checks = ("Chances", "Curvature", "Groups", "Independence", "Collinearity")
    kind = Binomial

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.trials, str | None):
            raise InputError(f"`trials` is the name of a column, not {quote(self.trials)}.")
        for field in ("event", "other"):
            if not isinstance(value := getattr(self, field), str | None):
                label = number_label(float(value)) if isinstance(value, int | float) else str(value)
                object.__setattr__(self, field, label)
        if self.trials and self.event is not None:
            raise InputError("With `trials`, the response is a number of successes, so it has no `event` to choose.")

    @property
    def fixed_dispersion(self) -> float | None:
        return self.dispersion if self.trials else 0.0

    @property
    def request(self) -> Binary:
        return replace(self, other=None)

    @property
    def tally(self) -> Tally:
        labels = None if self.event is None or self.other is None else (self.event, self.other)
        return Tally(labels, self.trials, self.frequency or None)

    def suited_to(self, source: Source, response: Factor, taken: Collection[str]) -> Binary:
        if response.transform:
            raise InputError("A yes/no response has no log. Take it off, or model the response as an amount.")
        head, name = columns.first_rows(source, response.column)
        if self.trials:
            columns.require_counts(head, name)
            return replace(self, trials=head.find(self.trials))
        frequency = columns.frequency_column(head, [name, *taken]) if self.frequency is None else self.frequency
        if self.event is not None and self.other is not None:
            return replace(self, frequency=frequency)
        values = columns.values_of(source, name)
        is_yes_or_no = columns.are_yes_and_no(values)
        has_two = len(values) == 2 and len(head) >= columns.FEWEST_WITH_TWO_NUMBERS
        if (
            self.event is None
            and not (is_yes_or_no or has_two)
            and (trials := columns.trials_column(head, name, taken))
        ):
            return replace(self, trials=trials)
        if len(values) > 2:
            raise InputError(
                f"{quote(name)} has more than two values, such as {quote_all(values)}. Filter it to two, or if it "
                "counts successes, name the column of trials that they are out of."
            )
        if len(values) < 2:
            raise InputError(f"{quote(name)} has the same value in every row, so there is nothing to explain.")
        if self.event is not None:
            values = _with_first(values, self.event, name)
        return replace(self, event=values[0], other=values[1], frequency=frequency)

    def link(self, design: Design) -> Link:
        return Logit()

    def description(self, design: Design) -> str:
        response = quote(design.formula.response.column)
        if not self.trials:
            what = f"The log odds that {response} is {quote(self.event)}"
            return f"{what} were modelled as linear in the terms (logistic regression).{self._cases_sentence()}"
        return (
            f"{response} was modelled as binomial out of {quote(self.trials)}, with log odds linear in the "
            f"terms.{self._cases_sentence()}"
        )


def _with_first(values: list[str], event: str, column: str) -> list[str]:
    keys = identities([*values, event])
    for place, value in enumerate(values):
        if keys[value] == keys[event] or (meaning_of(value) is not None and meaning_of(value) == meaning_of(event)):
            return [value, values[1 - place]]
    raise unknown(f"value of {quote(column)} called", event, values)
