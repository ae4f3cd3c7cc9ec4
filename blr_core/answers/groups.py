"""Which groups really are higher or lower, once chance has been allowed for."""

from dataclasses import dataclass

import numpy as np

from blr_core.answers.cases import encode
from blr_core.inference.distribution import Distribution
from blr_core.model.model import Model


@dataclass(frozen=True, eq=False)
class Ranking:
    """The groups that have rows, highest first. `effects` and `raw` are measured from the average group's `typical`
    response, on the model's scale."""

    name: str
    labels: list[str]
    counts: np.ndarray
    effects: Distribution
    raw: np.ndarray
    typical: float

    def clear(self, level: float) -> tuple[list[str], list[str]]:
        """Those whose interval lies above the average, highest first, and those below it, lowest first."""
        lower, upper = self.effects.interval(level)
        labels = np.array(self.labels, object)
        return labels[lower > 0].tolist(), labels[upper < 0][::-1].tolist()


def ranking_of(model: Model, name: str) -> Ranking:
    groups = model.grouping(name)
    effects = groups.effects()
    order = np.argsort(-effects.mean, kind="stable")
    order = order[groups.counts[order] > 0]
    typical = float(model.predictor.forecast(encode(model, [{}])).mean.median[0])
    labels = [groups.labels[place] for place in order]
    return Ranking(groups.name, labels, groups.counts[order], effects[order], groups.raw_means[order], typical)
