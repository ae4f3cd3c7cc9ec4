"""One effect to ask about, in the units that the sentences use."""

from dataclasses import dataclass

import numpy as np

from blr_core.answers.effects import Step, contrasts
from blr_core.families.links import Link
from blr_core.inference.distribution import Distribution
from blr_core.model.model import Model


@dataclass(frozen=True, eq=False)
class Question:
    """`link` words the `outcome`, and the same under the `prior` where that is not flat."""

    step: Step
    is_elasticity: bool
    link: Link
    outcome: Distribution
    prior: Distribution | None

    def chance(self, low: float, high: float = np.inf) -> float:
        """That the change, as worded, is from `low` to `high`."""
        return float(self.outcome.between(self.link.difference(low), self.link.difference(high)))

    @property
    def precision(self) -> float:
        """About a standard error of the change, as worded."""
        return float(abs(self.link.change(min(self.outcome.spread, 1e100))))


def question_of(model: Model, step: Step) -> Question:
    row, link, prior = contrasts(model, [step]), model.link, model.solution.prior_picture
    is_elasticity = step.kind == "percent" and link.gives_elasticity
    if is_elasticity:
        row, link = row / np.log(float(step.stop) / float(step.start)), Link()
    return Question(
        step, is_elasticity, link, model.posterior.combine(row)[0], prior.combine(row)[0] if prior else None
    )
