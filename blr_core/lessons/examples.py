"""The small, seeded examples behind the Learn page. Every number comes from the same core as a user's fit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from blr_core.batches.batching import Batching
from blr_core.batches.replay import Replay
from blr_core.data.source import as_table
from blr_core.inference.distribution import Distribution
from blr_core.inference.student import StudentT
from blr_core.lessons.kernel import Kernel, gaussian_process, squared_exponential
from blr_core.model.fitting import fit_model
from blr_core.model.model import Model
from blr_core.model.specification import Specification
from blr_core.priors import KnownNoise, NormalInverseGamma, Prior

TRUE_LINE = (-0.3, 0.5)
BUMPS = "y ~ gaussian(x, 9) - 1"


@dataclass(frozen=True, eq=False)
class Example:
    """Points, and the model after each number of them that the lesson shows."""

    x: np.ndarray
    y: np.ndarray
    models: dict[int, Model]

    @property
    def last(self) -> Model:
        return self.models[max(self.models)]


def _example(x: np.ndarray, y: np.ndarray, formula: str, prior: Prior, counts: Sequence[int] = ()) -> Example:
    table = as_table(pd.DataFrame({"x": x, "y": y}))
    replay = Replay(fit_model(table, Specification(formula), prior)[0], table, Batching(1))
    return Example(x, y, {count: replay[count] for count in counts or [len(x)]})


def _sine(points: int, noise_sd: float) -> tuple[np.ndarray, np.ndarray]:
    """From 0 to 1 inclusive, so that the bumps sit at eighths, in an order that spreads the early points out."""
    random = np.random.default_rng(4)
    x = np.linspace(0, 1, points)[np.argsort((np.arange(points) * 0.618 + 0.44) % 1)]
    return x, np.sin(2 * np.pi * x) + noise_sd * random.standard_normal(points)


def predicted(model: Model, x: np.ndarray, new: bool = True) -> Distribution:
    """A new observation at each `x`, or the mean response there."""
    found = model.predictor.forecast({"x": x})
    return found.new if new else found.mean


def shrinking(penalty: float) -> tuple[Example, Example]:
    """Ten points and nine bumps: with next to no prior, and with the prior whose mode is ridge at `penalty`."""
    x, y = _sine(10, 0.3)
    loose, tight = (KnownNoise(0.3, alpha=each / 0.3**2) for each in (1e-14, penalty))
    return _example(x, y, BUMPS, loose), _example(x, y, BUMPS, tight)


def line(noise_sd: float) -> Example:
    random = np.random.default_rng(7)
    x = random.uniform(-1, 1, 20)
    y = TRUE_LINE[0] + TRUE_LINE[1] * x + noise_sd * random.standard_normal(20)
    return _example(x, y, "y ~ x", KnownNoise(noise_sd, covariance=1.0), (0, 1, 2, 3, 20))


def line_surfaces(example: Example, count: int, axis: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
    """Over intercept (columns) and slope (rows): the newest point's likelihood, and the posterior's density."""
    posterior, grid = (
        example.models[count].conjugate("This lesson").posterior,
        np.stack(np.meshgrid(axis, axis), axis=-1),
    )
    centres, white = posterior.whiten(np.eye(2))
    distances = (grid - centres) @ np.linalg.inv(white).T / posterior.noise
    newest = StudentT(grid @ [1, example.x[count - 1]], posterior.noise, np.inf).density(example.y[count - 1])
    return newest if count else None, np.exp(-(distances**2).sum(axis=-1) / 2)


def curve(alpha: float, beta: float) -> Example:
    return _example(*_sine(25, 0.25), BUMPS, KnownNoise(alpha=alpha, beta=beta), (1, 2, 4, 25))


def unknown_noise(count: int) -> tuple[Example, Example]:
    """A level with its noise learned, and the same with the noise taken as known at that estimate."""
    y = 1 + np.random.default_rng(3).standard_normal(40)
    x = np.arange(1.0, 41)
    learned = _example(x, y, "y ~ 1", NormalInverseGamma(0, 0.5, a=1.5, b=1.5), [count])
    noise = learned.last.conjugate("This lesson").posterior.noise
    return learned, _example(x, y, "y ~ 1", KnownNoise(noise, covariance=noise**2 / 0.5), [count])


def joint_density(model: Model, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """`N(μ | mₙ, σ²/Λₙ) · InvGamma(σ² | aₙ, bₙ)`, with a row for each variance."""
    posterior, level = model.conjugate("This lesson").posterior, model.weights[0]
    a, b = posterior.dof / 2, posterior.dof / 2 * posterior.noise**2
    noise = np.exp(a * np.log(b) - special.gammaln(a) - (a + 1) * np.log(variances) - b / variances)
    given = StudentT(level.mean, level.spread / posterior.noise * np.sqrt(variances)[:, None], np.inf)
    return given.density(means) * noise[:, None]


def two_priors(count: int) -> dict[str, Distribution]:
    """The slope, truly 1, as two people who start far apart see it after `count` points."""
    random = np.random.default_rng(5)
    x = random.standard_normal(2000)
    y = x + random.standard_normal(2000)
    people = {"Sceptic: slope near −1": -1.0, "Enthusiast: slope near 3": 3.0}
    priors = {name: KnownNoise(1, mean, 0.4**2) for name, mean in people.items()}
    return {name: _example(x, y, "y ~ x - 1", each, [count]).last.weights[0] for name, each in priors.items()}


def occam(points: int) -> list[Example]:
    """Polynomials of degree 0 to 9 on one noisy sine, each with `w ~ N(0, 5²·I)` on powers of x from −1 to 1."""
    x, y = _sine(points, 0.25)
    formulas = ["y ~ 1", *(f"y ~ poly(x, {degree})" for degree in range(1, 10))]
    return [_example(2 * x - 1, y, formula, KnownNoise(0.25, covariance=25.0)) for formula in formulas]


def kernel_views(length: float, at: np.ndarray) -> tuple[Example, dict[str, Distribution]]:
    """One prediction from the weights, from the kernel that they imply, and from a squared-exponential kernel."""
    example = _example(*_sine(8, 0.2), BUMPS, KnownNoise(0.2, covariance=1.0))
    design = example.last.design

    def implied(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return design.matrix({"x": a}) @ design.matrix({"x": b}).T

    kernels: dict[str, Kernel] = {"kernel": implied, "smooth": squared_exponential(length, 1.0)}
    views = {name: gaussian_process(each, example.x, example.y, 0.2, at) for name, each in kernels.items()}
    return example, {"weights": predicted(example.last, at), **views}
