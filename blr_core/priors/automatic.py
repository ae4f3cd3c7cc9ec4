"""Priors that leave most to the data. They take their scale from it, and so are resolved again on every update."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from blr_core import limits
from blr_core.inference.conjugate import PriorRows
from blr_core.inference.distribution import check_level
from blr_core.inference.moments import triangle
from blr_core.notices import InputError, Notice, listing, quote, unknown
from blr_core.priors.prior import Prior, PriorContext, positive
from blr_core.rounding import rounded

_WIDTH = 2.5
_DRIFT = 100


def centred_on_zero(root: np.ndarray) -> np.ndarray:
    return np.column_stack([root, np.zeros(len(root))])


def automatic_root(context: PriorContext) -> np.ndarray:
    """After forgetting it still spans all the rows, so that a category which goes quiet keeps a bounded interval.

    But a slope that drifts can be far steeper than the whole history suggests, so the other weights get a wider one.
    """
    spectrum = context.spectrum
    root = np.sqrt(context.noise_variance) / spectrum.response_scale / _WIDTH * spectrum.root * spectrum.scales
    if context.remembered is None:
        return root
    is_level = np.array(context.lone_levels)
    return triangle(root * is_level, root * ~is_level / _DRIFT)


@dataclass(frozen=True)
class Automatic(Prior):
    """Lets the data speak, whatever the units, and still answers where Flat cannot."""

    kind = "automatic"
    title = "Automatic"
    purpose = "Let the data speak"
    is_neutral = True
    follows_noise = True

    @property
    def phrase(self) -> str:
        return (
            "a weakly informative conjugate prior, centred on no effect and scaled to the data (a g-prior whose "
            f"spread on the standardised scale is {_WIDTH}), with the reference prior on the noise variance"
        )

    def resolve(self, context: PriorContext) -> PriorRows:
        """`P = (√v/2.5)·S·Vᵀ` on the standardised columns; with no row to spare, `P = √D·I`."""
        context.require_variation()
        spectrum, variance = context.spectrum, context.noise_variance
        noise = float(np.sqrt(variance))
        if spectrum.dof >= 1:
            return PriorRows(centred_on_zero(automatic_root(context)), a=-spectrum.rank / 2, stand_in_sd=noise)
        root = np.sqrt(len(spectrum.scales) * context.moments.weight / spectrum.count) * np.diag(spectrum.scales)
        return PriorRows(centred_on_zero(root), a=1, b=variance, stand_in_sd=noise)

    def drawable(self, context: PriorContext) -> PriorRows:
        rows = self.resolve(context)
        return rows.with_noise(rows.stand_in_sd)

    def notices(self, context: PriorContext) -> tuple[Notice, ...]:
        if context.spectrum.dof >= 1:
            return ()
        return (
            Notice(
                "There are no more rows than weights, so the prior drives the result. Add rows or remove terms.",
                "prior",
                warning=True,
            ),
        )


def log_range(name: str, low: float, high: float) -> tuple[float, float]:
    if not 0 < low < high:
        raise InputError(
            f"The ratio for {quote(name)} runs from {low:g} to {high:g}. Both ends must be above zero, with the lower "
            "first: from half to double is 0.5 to 2."
        )
    return float(np.log(low)), float(np.log(high))


@dataclass(frozen=True)
class Beliefs(Prior):
    """`{weight's name: (mean, sd)}` in the user's units. The other weights stay automatic."""

    stated: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    kind = "beliefs"
    title = "Beliefs"
    purpose = "I know roughly how large some effects are"
    follows_noise = True

    def __post_init__(self) -> None:
        try:
            pairs = {str(name): (float(mean), sd) for name, (mean, sd) in self.stated.items()}
        except AttributeError, TypeError, ValueError:
            raise InputError('Give each belief as a mean and a spread, such as `{"price": (-1.5, 0.7)}`.') from None
        for name, (mean, _) in pairs.items():
            if not abs(mean) < limits.LARGEST_NUMBER:
                raise InputError(f"The mean of the belief about {quote(name)} must be a finite number.")
        checked = {
            name: (mean, positive(sd, f"The spread (sd) of {quote(name)}")) for name, (mean, sd) in pairs.items()
        }
        object.__setattr__(self, "stated", checked)

    @staticmethod
    def between(ranges: Mapping[str, tuple[float, float]], confidence: float = 0.9) -> Beliefs:
        """Each weight lies in its range with probability `confidence`."""
        stated = {}
        for name, (low, high) in ranges.items():
            if not low < high:
                raise InputError(f"The range for {quote(name)} runs from {low:g} to {high:g}. Put the lower end first.")
            stated[name] = (low + high) / 2, (high - low) / 2 / float(special.ndtri(0.5 + check_level(confidence) / 2))
        return Beliefs(stated)

    @staticmethod
    def ratios(ranges: Mapping[str, tuple[float, float]], confidence: float = 0.9) -> Beliefs:
        """For a yes/no response or a count: each weight's odds ratio or rate ratio lies in its range."""
        return Beliefs.between({name: log_range(name, *ends) for name, ends in ranges.items()}, confidence)

    def range_of(self, name: str, confidence: float, as_ratio: bool = False) -> tuple[float, float]:
        """As `between` takes it, or `ratios`."""
        mean, sd = self.stated[name]
        ends = mean + sd * special.ndtri(0.5 + confidence / 2) * np.array([-1, 1])
        low, high = (float(f"{end:.12g}") for end in (np.exp(np.clip(ends, -200, 200)) if as_ratio else ends))
        return low, high

    def for_weights(self, names: Sequence[str]) -> Beliefs:
        return Beliefs({name: belief for name, belief in self.stated.items() if name in names})

    @property
    def phrase(self) -> str:
        return self.added_to(Automatic().phrase, "conjugate")

    def added_to(self, automatic: str, kind: str = "normal") -> str:
        beliefs = [
            f"{quote(name)} (mean {rounded(mean)}, SD {rounded(sd)})" for name, (mean, sd) in self.stated.items()
        ]
        if not beliefs:
            return automatic
        return f"informative {kind} priors on {listing(beliefs, 20)}, added to {automatic}"

    def claims(self, context: PriorContext, noise_sd: float) -> tuple[np.ndarray, np.ndarray]:
        centres, spreads = np.array([self.stated.get(name, (0, np.inf)) for name in context.names]).T
        return centres, spreads

    def statements(self, context: PriorContext) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The combinations of the weights that are spoken of, with their means and spreads."""
        for name in self.stated:
            if name not in context.names:
                raise unknown("weight called", name, context.names)
        means, spreads = np.array(list(self.stated.values())).reshape(-1, 2).T
        return context.to_raw[[context.names.index(name) for name in self.stated]], means, spreads

    def _rows(self, context: PriorContext) -> np.ndarray:
        chosen, means, spreads = self.statements(context)
        return context.coordinates.statement(chosen, means) * (np.sqrt(context.noise_variance) / spreads)[:, None]

    def resolve(self, context: PriorContext) -> PriorRows:
        automatic, stated = Automatic().resolve(context), self._rows(context)
        return replace(automatic, rows=np.vstack([stated, automatic.rows]), a=automatic.a + len(stated) / 2)

    def drawable(self, context: PriorContext) -> PriorRows:
        """The beliefs exactly as stated: Automatic keeps only what it says of the other weights, given these."""
        automatic, stated = Automatic().drawable(context), self._rows(context)
        spoken, _ = np.linalg.qr(np.linalg.solve(automatic.rows[:, :-1].T, stated[:, :-1].T))
        return replace(automatic, rows=np.vstack([stated, automatic.rows - spoken @ (spoken.T @ automatic.rows)]))

    def notices(self, context: PriorContext) -> tuple[Notice, ...]:
        return Automatic().notices(context)


@dataclass(frozen=True)
class Flat(Prior):
    """No prior information. The intervals equal the classical ones."""

    kind = "flat"
    title = "Flat"
    purpose = "Match classical least squares"
    is_neutral = True
    follows_noise = True

    @property
    def phrase(self) -> str:
        return "the reference prior p(w, σ²) ∝ 1/σ²"

    def resolve(self, context: PriorContext) -> PriorRows:
        context.require_variation()
        context.require_full_rank(self.title, spare=1)
        size = len(context.names)
        return PriorRows(np.zeros((0, size + 1)), a=-size / 2)
