"""An amount with occasional wild values: Student-t noise, which gives such rows little weight."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from blr_core.design.design import Design
from blr_core.families.noise.family import Batch, NoiseFamily
from blr_core.families.noise.solution import NoiseSolution
from blr_core.inference.mixed.group_sums import GroupSums
from blr_core.inference.moments import Moments
from blr_core.inference.noise.block import Block
from blr_core.inference.noise.ensemble import Ensemble
from blr_core.inference.noise.posterior import NoisePosterior
from blr_core.inference.noise.tails import Fit, Tails, robust_ensemble, trimmed_weights
from blr_core.inference.posterior import DesignRows
from blr_core.inference.products import product

_MOST_TRIMMED = 40


@dataclass(frozen=True)
class Robust(NoiseFamily):
    name = "robust"
    title = "An amount with outliers"
    checks = ("Curvature", "Even spread", "Groups", "Independence", "Collinearity")
    noise_words = "a typical distance, outliers aside,"
    discounts = True
    method = (
        "For each number of degrees of freedom, the posterior was approximated about its mode (Laplace's method), "
        "without sampling, and these were weighted by their evidence."
    )

    def description(self, design: Design) -> str:
        return (
            "Errors were modelled as independent and Student-t, with 1 to 30 degrees of freedom, so that outlying "
            "rows count for little."
        )

    def _first(self, batch: Batch) -> Ensemble:
        design = batch.plain.design
        trimmed = None
        if not design.is_penalised and design.n_columns <= _MOST_TRIMMED:
            trimmed = partial(_trimmed_residuals, design.formula.intercept)
        weigh = batch.plain.weighing()
        return robust_ensemble(batch.block, _fit(batch.plain), weigh, trimmed, not design.formula.groupings)

    def _later(self, earlier: Ensemble, batch: Batch) -> Ensemble:
        tails = earlier.noise
        assert isinstance(tails, Tails)
        return replace(earlier, members=tuple(tails.continued(earlier.members, batch.block, _fit(batch.plain))))

    def _settings(self, posterior: NoisePosterior) -> dict[str, np.ndarray]:
        return {"degrees of freedom": posterior.noise_draws[:, 0]}


def is_discounted(row_weights: np.ndarray) -> np.ndarray:
    """Whether each row counts for under a quarter of a typical one."""
    return row_weights < np.median(row_weights) / 4


def _trimmed_residuals(intercept: bool, block: Block) -> np.ndarray:
    columns = block.columns if intercept else block.columns[1:] + block.centre[:, None]
    return columns[-1] - trimmed_weights(columns) @ columns[:-1]


def _fit(plain: NoiseSolution) -> Fit:
    return partial(_penalised_fit if plain.design.is_penalised else _least_squares, plain)


def _least_squares(plain: NoiseSolution, member: Moments, block: Block) -> tuple[np.ndarray, float]:
    coordinates = plain.context.coordinates
    rows = coordinates.factor(member)
    lengths = np.maximum(np.linalg.norm(rows[:, :-1], axis=0), 1e-300)
    weights, _, rank, _ = np.linalg.lstsq(rows[:, :-1] / lengths, rows[:, -1], rcond=1e-11)
    misfit = np.append(-weights / lengths, 1)
    noise = np.linalg.norm(rows @ misfit) / np.sqrt(max(member.count - rank, 1))
    if not coordinates.intercept:
        misfit = np.append(block.centre @ misfit, misfit)
    return product(misfit[None], block.columns)[0], max(float(noise), 1e-150)


def _penalised_fit(plain: NoiseSolution, member: Moments, block: Block) -> tuple[np.ndarray, float]:
    """With the penalties' spreads at their posterior mean. Groups that the member has not met are new ones."""
    posterior = plain.at_mean_spreads(member)
    columns = list(block.columns[1:] + block.centre[:, None])
    rows = DesignRows([*[np.ones(1)] * plain.design.formula.intercept, *columns[:-1]], len(block))
    met = member.detail.groupings if isinstance(member.detail, GroupSums) else ()
    levels = tuple(np.where(codes < len(each.counts), codes, -1) for codes, each in zip(block.codes, met, strict=True))
    fitted = posterior.rough_fit(replace(rows, levels=levels or None))
    return columns[-1] - fitted, float(posterior.members.noises[0])
