"""Student-t noise. Each member has one number of degrees of freedom `ν`, and is a normal approximation at its mode.

At the mode, with scale `s`, a row of residual `r` has the weight `ω = (ν+1)/(ν + r²/s²)`. The precision of the fit is
`c·XᵀΩX/s²`, where `c` is the likelihood's mean curvature. So a member holds the rows with those weights and with each
residual stretched by `1/√c`, which gives that precision with `σ = s/√c`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from blr_core.inference.mixed.mixture import Mixture, tabulated
from blr_core.inference.mixed.posterior import Members
from blr_core.inference.moments import Moments
from blr_core.inference.noise.block import Block
from blr_core.inference.noise.ensemble import Ensemble
from blr_core.inference.noise.noise import Noise, Outlook
from blr_core.inference.posterior import DesignRows
from blr_core.inference.products import dot
from blr_core.inference.student import StudentT
from blr_core.notices import InputError

FREEDOMS = (1, 1.4, 2, 3, 4, 6, 9, 15, 30)
# From a member's moments: the block's residuals, and `σ`.
Fit = Callable[[Moments, Block], tuple[np.ndarray, float]]
_PILOT_ROWS = 2000
_MOST_ROUNDS = 60
# Of a standard error.
_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class TailMixture(Mixture):
    """Its members differ in their tails, so residuals are measured as normal scores."""

    def residuals(self, value: Any) -> Any:
        above = self.above(value)
        below = self._average(special.stdtr(self.members.dof, self.members.residuals(np.expand_dims(value, -1))))
        return np.sign(below - above) * -special.ndtri(np.maximum(np.minimum(above, below), 1e-300))

    @property
    def standard(self) -> StudentT:
        return StudentT(0.0, 1.0, np.inf)

    @property
    def _freedoms(self) -> np.ndarray:
        """Every element has the same."""
        return self.members.dof.reshape(-1, self.members.dof.shape[-1])[:1].max(axis=0, initial=0.1)

    def _own_quantiles(self, probability: Any) -> np.ndarray:
        return replace(self.members, dof=self._freedoms).quantile(probability)

    def _standard_curves(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        below, density = np.empty((2, *t.shape))
        for dof in set(self._freedoms.tolist()):
            own = self._freedoms == dof
            below[:, own], density[:, own] = tabulated(t[:, own], dof)
        return below, density


@dataclass(frozen=True, eq=False)
class Tails(Noise):
    """The settings are `ν` and `c`."""

    kind = "tails"

    def sizes(self, settings: np.ndarray) -> np.ndarray:
        return np.sqrt(settings[:, 1])

    def ahead(self, rows: DesignRows) -> Outlook:
        return Outlook(self.settings[:, 1])

    def _independent(self, member: int, sizes: np.ndarray, draws: int, random: np.random.Generator) -> np.ndarray:
        return random.standard_t(self.settings[member, 0], (draws, len(sizes))) * sizes

    def precisions(self, own: np.ndarray, misses: np.ndarray) -> np.ndarray:
        return _weights(misses / np.sqrt(own), self.settings[:, 0])

    def new_rows(self, members: Members, centres: np.ndarray, leverage: np.ndarray, own: np.ndarray) -> Mixture:
        """The fit's own uncertainty is given the noise's tails, which errs on the wide side."""
        dof = np.broadcast_to(1 / (1 / self.settings[:, 0] + 1 / members.dof), centres.shape)
        return TailMixture(members.nodes.weights, StudentT(centres, members.noises * np.sqrt(leverage + own), dof))

    def left_out(
        self, members: Members, observed: np.ndarray, centres: np.ndarray, leverage: np.ndarray, own: np.ndarray
    ) -> tuple[Mixture, np.ndarray]:
        """With the other rows' weights held as they are."""
        misses = observed[:, None] - centres
        shares = np.minimum(leverage * self.precisions(own, misses / members.noises), 1 - 1e-12)
        centres = observed[:, None] - misses / (1 - shares)
        return self.new_rows(members, centres, leverage / (1 - shares), own), shares

    def continued(self, members: Sequence[Moments], block: Block, fit: Fit) -> list[Moments]:
        """With later rows. The earlier ones keep their weights."""
        result = []
        for (freedom, curvature), member in zip(self.settings, members, strict=True):
            # The earlier rows are the safer start, unless so little is remembered of them that they cannot be fitted.
            is_enough = member.count >= len(block.columns) + 3
            residuals, noise = fit(member if is_enough else member + block.moments(block.columns, 0.0), block)
            start = _Mode(residuals, noise * np.sqrt(curvature), curvature, member)
            result.append(_climbed(block, fit, freedom, start, member).member)
        return result


@dataclass(frozen=True, eq=False)
class _Mode:
    residuals: np.ndarray
    scale: float
    curvature: float
    member: Moments


def _weights(t: np.ndarray, freedom: Any) -> np.ndarray:
    return (freedom + 1) / (freedom + t * t)


def _climbed(block: Block, fit: Fit, freedom: float, mode: _Mode, earlier: Moments | None = None) -> _Mode:
    """Reweights the rows until the fit stands still."""
    residuals, scale, curvature, width = mode.residuals, mode.scale, mode.curvature, len(block.centre)
    for _ in range(_MOST_ROUNDS):
        t = residuals / scale
        weights = _weights(t, freedom)
        if earlier is None:
            bends = block.total(weights * (2 * freedom / (freedom + 1) * weights - 1)) / block.count
            curvature = max(bends, 0.3 * (freedom + 1) / (freedom + 3))
            # What they sum to at the mode. Imposing it makes the scale settle in a few rounds.
            weights *= (block.count + width / freedom) / block.total(weights)
        stretched = block.columns[-1] + (1 / np.sqrt(curvature) - 1) * residuals
        if earlier:
            member = _joined(
                earlier, block, block.whitened(stretched, weights), residuals * np.sqrt(weights), curvature
            )
        else:
            member = block.with_response(stretched, weights)
        moved, noise = fit(member, block)
        shift = dot(weights, (moved - residuals) ** 2) / noise**2
        growth = np.log(noise * np.sqrt(curvature) / scale)
        if shift < width * _TOLERANCE**2 and growth**2 * block.count < _TOLERANCE:
            break
        # The stretch can carry a step past the mode, and by more than the step itself where the curvature is slight.
        residuals = residuals + min(1, 1.6 * (curvature if earlier else np.sqrt(curvature))) * (moved - residuals)
        scale *= np.exp(growth)
    # The Student-t likelihood over the normal one that the member's moments stand for.
    excess = 2 * StudentT(0, 1, freedom).log_density(t) + np.log(2 * np.pi / curvature) + weights * t * t
    return _Mode(residuals, scale, curvature, replace(member, log_weights=member.log_weights + block.total(excess)))


def _joined(earlier: Moments, block: Block, white: np.ndarray, misses: np.ndarray, curvature: float) -> Moments:
    """Against earlier rows, later ones pull by `XᵀΩr/c`, which is more than the stretch gives them.

    So the part of the residuals that pulls is stretched the rest of the way, and the squares that this adds are taken
    off again, so that they do not pass for noise.
    """
    x = (white[:-1] / np.maximum(np.linalg.norm(white[:-1], axis=1, keepdims=True), 1e-300)).T
    pull = x @ np.linalg.lstsq(x, misses, rcond=1e-10)[0]
    white[-1] += (1 / curvature - 1 / np.sqrt(curvature)) * pull
    member = earlier + block.moments(white, 0.0)
    factor, added = member.factor.copy(), pull @ pull * (1 / curvature - 1) / curvature
    factor[-1, -1] = np.sqrt(max(factor[-1, -1] ** 2 - added, earlier.factor[-1, -1] ** 2))
    return replace(member, factor=factor)


def trimmed_weights(columns: np.ndarray) -> np.ndarray:
    """Least trimmed squares of the last of these on the others: the fit of the half of the rows that agree best."""
    x, y = columns[:-1].T, columns[-1]
    lengths = np.maximum(np.linalg.norm(x, axis=0), 1e-300)
    x, (rows, width) = x / lengths, x.shape
    half = min((rows + width + 1) // 2, rows)
    picks = np.argsort(np.random.default_rng(0).random((60, rows)), axis=1)[:, : width + 1]
    for kept in (60, 10, 10, 3, 3, 3, 1):
        own = x[picks].swapaxes(1, 2)
        weights = (np.linalg.pinv(own @ x[picks], 1e-12, hermitian=True) @ (own @ y[picks][:, :, None]))[:, :, 0]
        squares = (y - weights @ x.T) ** 2
        picks = np.argpartition(squares, half - 1, axis=1)[:, :half]
        best = np.argsort(np.take_along_axis(squares, picks, axis=1).sum(axis=1))[:kept]
        picks = picks[best]
    return weights[best[0]] / lengths


def _typical(residuals: np.ndarray, block: Block) -> float:
    """The scale collapses if most rows fit exactly."""
    middle = float(np.quantile(np.abs(residuals), min(0.5 + len(block.centre) / 2 / len(block), 1), method="lower"))
    if middle <= 1e-9 * np.abs(block.columns[-1]).mean():
        raise InputError(
            "Over half of the rows lie exactly on one fit, so there is no scatter to judge outliers by. "
            "Use the normal family, and leave out any rows that are wrong."
        )
    return middle / 0.7


def robust_ensemble(
    block: Block,
    fit: Fit,
    weigh: Callable[[Sequence[Moments]], np.ndarray],
    trimmed: Callable[[Block], np.ndarray] | None,
    may_sample: bool,
) -> Ensemble:
    """Each member climbs from least squares and from the `trimmed` fit's residuals, and keeps the better mode.

    If the rows are many and it `may_sample`, that choice is made on a sample.
    """
    # In an order of their own, so that shuffling the file changes nothing.
    pilot = block.take(np.argsort(block.columns[-1], kind="stable"))
    step = len(block) // max(_PILOT_ROWS, 20 * len(block.centre)) if may_sample else 1
    pilot = pilot.take(np.arange(step // 2, len(block), step)) if step > 1 else pilot
    plain = pilot.moments(pilot.columns, 0.0)
    starts = [(fit(plain, pilot)[0], FREEDOMS[::-1]), *([(trimmed(pilot), FREEDOMS)] if trimmed else [])]
    found: dict[float, list[_Mode]] = {freedom: [] for freedom in FREEDOMS}
    for residuals, freedoms in starts:
        mode = _Mode(residuals, _typical(residuals, pilot), 1.0, plain)
        for freedom in freedoms:
            found[freedom].append(mode := _climbed(pilot, fit, freedom, mode))
        _typical(mode.residuals, pilot)
    settings, members = [], []
    for freedom, modes in found.items():
        mode = modes[int(weigh([each.member for each in modes]).argmax())] if trimmed else modes[0]
        if step > 1:
            mode = _climbed(block, fit, freedom, replace(mode, residuals=fit(mode.member, block)[0]))
        settings.append((freedom, mode.curvature))
        # Heavier tails say less about the scale, which Laplace's method counts in their favour.
        members.append(replace(mode.member, log_weights=mode.member.log_weights + np.log1p(3 / freedom)))
    return Ensemble(
        Tails(np.array(settings), np.zeros(2)), np.full(len(members), -np.log(len(members))), tuple(members)
    )
