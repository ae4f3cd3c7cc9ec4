"""The priors as users state them. docs/priors.md says when to use which."""

from blr_core.notices import InputError, quote, quote_all
from blr_core.priors.automatic import Automatic, Beliefs, Flat
from blr_core.priors.prior import Prior
from blr_core.priors.shrinking import EvidenceTuned, ZellnerG
from blr_core.priors.textbook import KnownNoise, NormalInverseGamma

__all__ = ["Automatic", "Beliefs", "EvidenceTuned", "Flat", "KnownNoise", "NormalInverseGamma", "Prior", "ZellnerG"]

# By the name that a model file stores, in the order that the Prior page lists them.
KINDS: dict[str, type[Prior]] = {
    each.kind: each for each in (Automatic, Beliefs, Flat, EvidenceTuned, ZellnerG, NormalInverseGamma, KnownNoise)
}
# Those that need no parameters.
NAMED: dict[str, type[Prior]] = {"automatic": Automatic, "flat": Flat, "g": ZellnerG, "evidence-tuned": EvidenceTuned}


def as_prior(prior: object) -> Prior:
    if isinstance(prior, Prior):
        return prior
    if isinstance(prior, str) and prior.lower() in NAMED:
        return NAMED[prior.lower()]()
    raise InputError(f"The prior must come from `blr.priors` or be one of {quote_all(NAMED)}, not {quote(prior)}.")
