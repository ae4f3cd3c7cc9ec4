"""The priors as users state them. docs/priors.md says when to use which."""

from blr_core.priors.prior import Prior
from blr_core.priors.scaled import Automatic, Beliefs, EvidenceTuned, Flat, ZellnerG
from blr_core.priors.textbook import KnownNoise, NormalInverseGamma

__all__ = ["Automatic", "Beliefs", "EvidenceTuned", "Flat", "KnownNoise", "NormalInverseGamma", "Prior", "ZellnerG"]
