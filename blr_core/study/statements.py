"""All that the user has said about the prior, each part with the meaning that its weights had when it was said.

Nothing here is lost when the model changes. The prior in force is worked out from the parts that still apply.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from blr_core.families.linked.prior import suits_link
from blr_core.notices import quote_all
from blr_core.priors import Automatic, Beliefs, Prior
from blr_core.study.prior_meaning import Meaning

Meanings = Mapping[str, Meaning]
# The usual one is first.
CONFIDENCES = (0.9, 0.5, 0.8, 0.95, 0.99)


@dataclass(frozen=True)
class Belief:
    """A weight's range as typed. It counts once it is chosen and has both ends.

    `exact` is the mean and spread of one that arrived in that form, as from a model file.
    """

    weight: str
    meaning: Meaning
    low: float | None = None
    high: float | None = None
    confidence: float = CONFIDENCES[0]
    is_chosen: bool = True
    exact: tuple[float, float] | None = None

    @staticmethod
    def within(prior: Beliefs, weight: str, meaning: Meaning) -> Belief:
        """A prior keeps only a mean and a spread. The range with the fewest digits is the one that was typed."""
        ranges = {each: prior.range_of(weight, each, as_ratio=bool(meaning.ratio)) for each in CONFIDENCES}
        confidence = min(ranges, key=lambda each: min(len(repr(ranges[each])), 24))
        return Belief(weight, meaning, *ranges[confidence], confidence, exact=prior.stated[weight])

    @property
    def mean_and_sd(self) -> tuple[float, float] | None:
        if not self.is_chosen or self.low is None or self.high is None:
            return None
        stating = Beliefs.ratios if self.meaning.ratio else Beliefs.between
        return self.exact or stating({self.weight: (self.low, self.high)}, self.confidence).stated[self.weight]

    def obstacle(self, meanings: Meanings) -> str | None:
        """Why it does not apply to a model with these weights. None if it does."""
        if self.weight not in meanings:
            return "the model has no such weight"
        return self.meaning.change_to(meanings[self.weight])


@dataclass(frozen=True)
class Statement:
    """A whole prior. `meanings` covers the weights that it gives numbers for."""

    prior: Prior
    meanings: Meanings

    def obstacle(self, meanings: Meanings) -> str | None:
        if any(each.ratio for each in meanings.values()) and not suits_link(type(self.prior)):
            return "it is for an amount"
        changes = (meant.change_to(meanings[name]) for name, meant in self.meanings.items() if name in meanings)
        return next(filter(None, changes), None)


@dataclass(frozen=True)
class Statements:
    """The latest come first, so `priors[0]` is of the kind that the user wants."""

    priors: tuple[Statement, ...] = ()
    beliefs: tuple[Belief, ...] = ()

    def in_force(self, meanings: Meanings) -> Prior:
        if not self.priors:
            return Automatic()
        return self.recalled(type(self.priors[0].prior), meanings) or Automatic()

    def recalled(self, kind: type[Prior], meanings: Meanings) -> Prior | None:
        """The prior of one kind, as last stated for weights like these."""
        if kind is Beliefs:
            stated = {name: belief.mean_and_sd for name, belief in self.beliefs_about(meanings).items()}
            return Beliefs({name: pair for name, pair in stated.items() if pair})
        statement = self._latest(kind, meanings)
        return statement.prior if statement else None

    def beliefs_about(self, meanings: Meanings) -> dict[str, Belief]:
        """Those that apply, in the order of the weights."""
        latest = {belief.weight: belief for belief in reversed(self.beliefs) if not belief.obstacle(meanings)}
        return {name: latest[name] for name in meanings if name in latest}

    def with_belief(self, weight: str, meanings: Meanings, **changes: Any) -> Statements:
        """Change some fields of the belief about one weight."""
        old = self.beliefs_about(meanings).get(weight) or Belief(weight, meanings[weight])
        if changes.keys() & {"low", "high", "confidence"}:
            changes = {"is_chosen": True, "exact": None, **changes}
        others = (belief for belief in self.beliefs if belief is not old)
        return replace(self, beliefs=(replace(old, **changes), *others))

    def with_prior(self, prior: Prior, meanings: Meanings) -> Statements:
        old = self._latest(type(prior), meanings)
        known = {**old.meanings, **meanings} if old else meanings
        names = getattr(prior, "names", ())
        if names is None:
            prior, names = prior.for_weights(tuple(meanings)), meanings
        new = Statement(prior, {name: known[name] for name in names if name in known})
        stated = replace(self, priors=(new, *(each for each in self.priors if each is not old)))
        return stated._with_beliefs(prior, meanings) if isinstance(prior, Beliefs) else stated

    def put_by(self, meanings: Meanings) -> list[str]:
        """A sentence on each part of the wanted prior that does not apply to these weights."""
        if not self.priors:
            return []
        wanted, reasons = self.priors[0], dict[str, list[str]]()
        if self.recalled(type(wanted.prior), meanings) is None:
            return [
                f"Your {wanted.prior.title} prior no longer applies, since {wanted.obstacle(meanings)}. "
                "The Automatic one is used until you change back."
            ]
        if isinstance(wanted.prior, Beliefs):
            restated = {name for name, belief in self.beliefs_about(meanings).items() if belief.high is not None}
            for belief in self.beliefs:
                is_whole = belief.is_chosen and None not in (belief.low, belief.high)
                if is_whole and belief.weight not in restated and (reason := belief.obstacle(meanings)):
                    reasons.setdefault(reason, []).append(belief.weight)
        return [
            f"Your belief about {quote_all(dict.fromkeys(weights))} no longer applies, since {reason}. "
            "It is put by until you change back."
            for reason, weights in reasons.items()
        ]

    def _latest(self, kind: type[Prior], meanings: Meanings) -> Statement | None:
        return next((each for each in self.priors if type(each.prior) is kind and not each.obstacle(meanings)), None)

    def _with_beliefs(self, prior: Beliefs, meanings: Meanings) -> Statements:
        """With ranges that say just what the prior does. Those that agree with it stay as typed."""
        typed, beliefs = self.beliefs_about(meanings), list(self.beliefs)
        for name, meaning in meanings.items():
            old = typed.get(name)
            if prior.stated.get(name) == (old.mean_and_sd if old else None):
                continue
            if old:
                beliefs.remove(old)
            if name in prior.stated:
                beliefs.insert(0, Belief.within(prior, name, meaning))
        return replace(self, beliefs=tuple(beliefs))
