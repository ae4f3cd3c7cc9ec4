"""The textbook's fixed priors, with their parameters as typed, on the raw weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from blr_core import limits
from blr_core.inference.conjugate import PriorRows, posterior_of
from blr_core.inference.moments import Moments
from blr_core.notices import InputError, quote, quote_all
from blr_core.priors.automatic import Automatic
from blr_core.priors.prior import Prior, PriorContext, positive
from blr_core.rounding import stated


class _Textbook(Prior):
    is_textbook = True

    def bound_to(self, names: Sequence[str]) -> Prior:
        return self.for_weights(names)

    def claims(self, context: PriorContext, noise_sd: float) -> tuple[np.ndarray, np.ndarray]:
        own = self.resolve(context)
        rows = own.rows
        if own.log_det is None:  # A faint Automatic prior closes any flat direction without moving the others.
            rows = np.vstack([rows, Automatic().resolve(context).rows * 1e-6])
        given, nothing = PriorRows(rows, noise_sd=own.noise_sd or noise_sd), Moments.empty(len(context.moments.means))
        weights = posterior_of(given, nothing, context.coordinates).combine(context.to_raw)
        return weights.centre, weights.scale

    @property
    def on_new_weights(self) -> str:
        by_position = any(np.ndim(value) for field, value in vars(self).items() if field != "names")
        return "Its prior is as vague as the vaguest one stated for a slope." if by_position else ""


@dataclass(frozen=True)
class NormalInverseGamma(_Textbook):
    """`w | σ² ~ N(mean, σ²·precision⁻¹)` and `σ² ~ InvGamma(a, b)`.

    `mean` is a number or a vector. `precision` is a number, a diagonal or a full matrix, and may be
    semidefinite. `names` are the weights that the entries belong to; a fit fills them in.
    """

    mean: Any = 0.0
    precision: Any = 1.0
    a: float = 1.0
    b: float = 1.0
    names: tuple[str, ...] | None = None

    kind = "normal_inverse_gamma"
    title = "Normal-Inverse-Gamma"
    purpose = "Type the textbook parameters"

    @property
    def phrase(self) -> str:
        return (
            f"a Normal-Inverse-Gamma prior with mean {_entries(self.mean)}, precision {_entries(self.precision)}, "
            f"a = {stated(self.a)} and b = {stated(self.b)}"
        )

    def __post_init__(self) -> None:
        _store(self, mean=_array(self.mean, "mean", 1), precision=_array(self.precision, "precision", 2))
        _store(self, a=positive(self.a, "`a`"), b=positive(self.b, "`b`"))
        _root(self.precision, "precision")

    def for_weights(self, names: Sequence[str]) -> NormalInverseGamma:
        mean, precision = _carried(self.mean, self.precision, "precision", self.names, names)
        return replace(self, mean=mean, precision=precision, names=tuple(names))

    def resolve(self, context: PriorContext) -> PriorRows:
        mean, precision = _sized(self.mean, self.precision, "precision", context.names)
        root = _root(precision, "precision")
        rows = _rows(root, mean, context)
        flat = len(mean) - len(root)
        if flat and len(null := context.spectrum.null):
            unit = rows.rows[:, :-1] / context.spectrum.scales
            held = unit / np.linalg.norm(unit, axis=1, keepdims=True) @ null.T
            if len(held) < len(null) or np.linalg.matrix_rank(held, 1e-8) < len(null):
                raise InputError(
                    f"Neither the data nor `precision` determine {quote_all(context.aliased)}. "
                    "Give those weights a positive precision, or remove the repeated column."
                )
        return replace(rows, a=self.a - flat / 2, b=self.b)

    def drawable(self, context: PriorContext) -> PriorRows | None:
        rows = self.resolve(context)
        return None if rows.log_det is None else rows


@dataclass(frozen=True, init=False)
class KnownNoise(_Textbook):
    """`w ~ N(mean, covariance)`, with noise of a known standard deviation.

    Bishop's precisions may be given instead: `alpha` for `1/covariance`, `beta` for `1/noise_sd²`.
    """

    noise_sd: float
    mean: Any
    covariance: Any
    names: tuple[str, ...] | None

    kind = "known_noise"
    title = "Known noise"
    purpose = "I know the noise level"

    @property
    def phrase(self) -> str:
        return (
            f"a normal prior with mean {_entries(self.mean)} and covariance {_entries(self.covariance)}, "
            f"and a known noise standard deviation of {stated(self.noise_sd)}"
        )

    def __init__(
        self,
        noise_sd: float | None = None,
        mean: Any = 0.0,
        covariance: Any = None,
        names: tuple[str, ...] | None = None,
        *,
        alpha: float | None = None,
        beta: float | None = None,
    ) -> None:
        if (noise_sd is None) == (beta is None):
            raise InputError("Give the noise once: either `noise_sd`, or its precision `beta`.")
        if alpha is not None and covariance is not None:
            raise InputError("Give the weights' spread once: either `covariance`, or its precision `alpha`.")
        if covariance is None:
            covariance = 1.0 if alpha is None else 1 / positive(alpha, "`alpha`")
        noise = positive(noise_sd, "`noise_sd`") if beta is None else positive(beta, "`beta`") ** -0.5
        _store(self, noise_sd=noise, mean=_array(mean, "mean", 1), covariance=_array(covariance, "covariance", 2))
        _store(self, names=names)
        root = _root(self.covariance, "covariance")
        if len(root) < root.shape[1]:
            raise InputError("`covariance` must be positive definite. Give every weight a variance above zero.")

    def for_weights(self, names: Sequence[str]) -> KnownNoise:
        return KnownNoise(
            self.noise_sd, *_carried(self.mean, self.covariance, "covariance", self.names, names), (*names,)
        )

    def resolve(self, context: PriorContext) -> PriorRows:
        """`PᵀP = σ²S₀⁻¹`."""
        mean, covariance = _sized(self.mean, self.covariance, "covariance", context.names)
        root = self.noise_sd * np.linalg.inv(_root(covariance, "covariance")).T
        return replace(_rows(root, mean, context), noise_sd=self.noise_sd)

    def drawable(self, context: PriorContext) -> PriorRows:
        return self.resolve(context)


def _entries(value: float | tuple) -> str:
    return f"({'; '.join(map(_entries, value))})" if isinstance(value, tuple) else stated(value)


def _store(prior: Prior, **fields: Any) -> None:
    for name, value in fields.items():
        object.__setattr__(prior, name, value)


def _array(value: Any, field: str, deepest: int) -> Any:
    """As a number or nested tuples, so that a prior can be compared, hashed and printed."""
    try:
        array = np.array(value, float)
    except TypeError, ValueError:
        array = np.array(np.nan)
    if array.ndim > deepest or not array.size or not (np.abs(array) < limits.LARGEST_NUMBER).all():
        shapes = "a number or a list of numbers" + (", or a square matrix" if deepest == 2 else "")
        raise InputError(f"{quote(field)} must be {shapes}, with no gaps or infinities.")
    listed = array.tolist()
    if array.ndim == 2:
        return tuple(map(tuple, listed))
    return tuple(listed) if array.ndim else listed


def _root(value: Any, field: str) -> np.ndarray:
    """Rows `P` with `PᵀP` equal to a semidefinite matrix, one for each direction that is not flat."""
    matrix = np.array(value, float, ndmin=1)
    if matrix.ndim == 2 and matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"{quote(field)} must be square, not {matrix.shape[0]} × {matrix.shape[1]}.")
    diagonal = matrix if matrix.ndim == 1 else matrix.diagonal()
    if (diagonal < 0).any():
        raise InputError(f"{quote(field)} must be positive semidefinite. Remove the negative entry on its diagonal.")
    if matrix.ndim == 1 or np.count_nonzero(matrix) == np.count_nonzero(diagonal):
        return np.diag(np.sqrt(diagonal))[diagonal > 0]
    scale = np.sqrt(np.where(diagonal > 0, diagonal, 1e-150))
    unit = matrix / scale / scale[:, None]
    if np.abs(unit - unit.T).max() > 1e-8:
        raise InputError(f"{quote(field)} must be symmetric. Make each entry equal to its mirror image.")
    values, vectors = np.linalg.eigh((unit + unit.T) / 2)
    if values[0] < -1e-10 * values[-1]:
        raise InputError(f"{quote(field)} must be positive semidefinite. Make the entries off its diagonal smaller.")
    kept = values > 1e-14 * len(values) * values[-1]
    return (np.sqrt(values[kept]) * vectors[:, kept]).T * np.sqrt(diagonal)


def _sized(mean: Any, spread: Any, field: str, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The mean as a vector and the spread as a matrix, for these weights."""
    for label, value in (("mean", mean), (field, spread)):
        if np.ndim(value) and len(value) != len(names):
            raise InputError(
                f"{quote(label)} has length {len(value)}, but the model has {len(names)} weights: "
                f"{quote_all(names, 12)}. Give one entry for each, or a single number."
            )
    ones = np.ones(len(names))
    return ones * mean, np.array(spread) if np.ndim(spread) == 2 else np.diag(ones * spread)


def _carried(mean: Any, spread: Any, field: str, old: Sequence[str] | None, new: Sequence[str]) -> tuple[Any, Any]:
    """Entries follow their names. A new weight gets mean 0 and the vaguest spread stated for a slope."""
    if old is None or tuple(old) == tuple(new):
        _sized(mean, spread, field, new)
        return mean, spread
    means, matrix = _sized(mean, spread, field, old)
    slopes = matrix.diagonal()[1:] if old[0] == "Intercept" and len(old) > 1 else matrix.diagonal()
    carried = np.eye(len(new)) * (slopes.min() if field == "precision" else slopes.max())
    there = [place for place, name in enumerate(new) if name in old]
    here = [old.index(new[place]) for place in there]
    carried[np.ix_(there, there)] = matrix[np.ix_(here, here)]
    centres = np.zeros(len(new))
    centres[there] = means[here]
    if np.ndim(spread):
        spread = carried if np.ndim(spread) == 2 else carried.diagonal()
    return centres if np.ndim(mean) else mean, spread


def _rows(root: np.ndarray, mean: np.ndarray, context: PriorContext) -> PriorRows:
    rows = context.coordinates.statement(root @ context.to_raw, root @ mean)
    if len(root) < len(mean):
        return PriorRows(rows)
    return PriorRows(rows, log_det=float(np.linalg.slogdet(root)[1] + np.log(context.to_raw.diagonal()).sum()))
