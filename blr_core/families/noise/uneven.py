"""An amount whose scatter changes along a predictor or the prediction, or between the levels of a category."""

from dataclasses import dataclass, field, replace

import numpy as np

from blr_core.data.cells import match_name
from blr_core.design.design import Design, EncodedCases
from blr_core.design.learning import rows_for
from blr_core.design.rows import Rows
from blr_core.families.noise.axis import Axis
from blr_core.families.noise.family import Batch, NoiseFamily
from blr_core.families.noise.glance import PREDICTION, Glance, glance_at, scatter_axes
from blr_core.families.normal import Normal
from blr_core.inference.noise.ensemble import Ensemble
from blr_core.inference.noise.posterior import NoisePosterior
from blr_core.inference.noise.scatter import NumberScatter, Scatter, level_ensemble
from blr_core.notices import InputError, quote, unknown

_Z = " scatter"
_ROWS_TO_CHOOSE_ON = 3000
_AXES_TRIED = 2
# A plain number gives far wider intervals beyond the rows than its log does, so it must win by this much.
_AGAINST_PLAIN = np.log(10)


@dataclass(frozen=True)
class Uneven(NoiseFamily):
    """`along` is a predictor, or `"the prediction"`. If it is not given, the evidence chooses. The first fit fixes
    the `axis`."""

    along: str | None = None
    axis: Axis | None = field(default=None, repr=False)

    name = "uneven"
    title = "An amount with uneven scatter"
    noise_words = "a standard deviation that varies about a middle value"
    reads_back = True
    method = (
        "How the scatter changes was integrated out numerically, without sampling. Given that, the posterior is exact."
    )

    def __post_init__(self) -> None:
        if not isinstance(self.along, str | None):
            raise InputError('`along` names one predictor, as in `Uneven(along="x")`.')

    @property
    def _axis(self) -> Axis:
        assert self.axis is not None
        return self.axis

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.axis.design.inputs()) if self.axis else ()

    @property
    def request(self) -> Uneven:
        return Uneven(self.along)

    @property
    def subject(self) -> str:
        return PREDICTION if self.along == PREDICTION else quote(self.along)

    def description(self, design: Design) -> str:
        if self._axis.levels:
            how = f"a standard deviation for each level of {self.subject} (standard normal priors on their logs)"
        else:
            how = f"a standard deviation that is {'a power' if self._axis.is_log else 'exponential'} "
            how += f"{'of' if self._axis.is_log else 'in'} {self.subject}"
        return f"Errors were modelled as independent and normal, with {how}."

    def settled(self, design: Design, rows: Rows) -> Uneven:
        if self.axis:
            return replace(self, axis=self.axis.with_levels_of(design))
        plain = Normal().reduce(design, rows)
        self._require_noise(design, self.solved_alone(design, plain).context)
        glance, cases = glance_at(design, rows, plain), rows.block()
        axes = self._axes(glance)
        options = [Uneven(name, form) for name, axis in axes.items() for form in axis.forms(cases)]
        if not options:
            raise InputError(
                "Uneven scatter needs something to follow: a number that varies, or a category of 2 to 12 levels. "
                "Add such a predictor, or choose another family."
            )
        places = np.arange(0, len(rows), 1 + len(rows) // _ROWS_TO_CHOOSE_ON)

        def merit(option: Uneven) -> float:
            log_odds = option.solved_alone(design, option.reduce(design, rows, places)).log_odds
            has_log = any(each.along == option.along and each._axis.is_log for each in options)
            return log_odds - _AGAINST_PLAIN if has_log and not option._axis.is_log else log_odds

        return max(options, key=merit) if len(options) > 1 else options[0]

    def _axes(self, glance: Glance) -> dict[str, Axis]:
        if self.along is None:
            ranked = sorted(glance.unevenness.items(), key=lambda each: -each[1].clarity)
            return scatter_axes(glance, [name for name, _ in ranked[:_AXES_TRIED]])
        predictors = glance.design.formula.predictors
        if self.along == PREDICTION:
            return scatter_axes(glance, [PREDICTION])
        if (name := match_name(self.along, predictors)) is None:
            raise unknown("predictor for the scatter to follow called", self.along, [*predictors, PREDICTION])
        return scatter_axes(glance, [name])

    def screened(self, rows: Rows) -> Rows:
        if self.axis is None or set(self.axis.design.formula.predictors) <= set(rows.formula.predictors):
            return rows
        rows = replace(rows, problems=list(rows.problems))
        for name in self.columns:
            rows.refuse(name, "is blank", rows.table.is_blank(rows.table.find(name)))
        return rows

    def with_inputs(self, design: Design, rows: Rows) -> Rows:
        """A rival model shares the axis, though it may lack its predictors."""
        is_known = self._axis.recoded(design, rows.block(slice(0))) is not None
        if is_known or not all(match_name(name, rows.table.columns) for name in self.columns):
            return rows
        own = rows_for(self._axis.design, rows.table, response=False)
        return replace(rows, values=rows.values | {_Z: self._axis.z(own.values)})

    def situation(self, design: Design, cases: EncodedCases) -> tuple[np.ndarray, ...]:
        if _Z in cases:
            return (cases[_Z],)
        own = self._axis.recoded(design, cases)
        return () if own is None else (self._axis.z(own),)

    def _first(self, batch: Batch) -> Ensemble:
        axis, (z,), weighing = self._axis, batch.situation, batch.plain.weighing()
        if axis.levels:
            return level_ensemble(batch.block, z, len(axis.levels), weighing.roughly)
        scatter = NumberScatter(np.zeros((1, 1)), np.zeros(1), np.array(axis.ends), np.array(float(axis.is_log)))
        return scatter.ensemble(batch.block, z, weighing)

    def _later(self, earlier: Ensemble, batch: Batch) -> Ensemble:
        scatter, (z,) = earlier.noise, batch.situation
        if not isinstance(scatter, NumberScatter):
            return level_ensemble(batch.block, z, len(self._axis.levels), batch.plain.weighing().roughly, earlier.parts)
        scatter = scatter.reaching(z, earlier.members[0].count)
        return earlier.with_rows(scatter, scatter.reduced(batch.block, z, scatter.settings))

    def _settings(self, posterior: NoisePosterior) -> dict[str, np.ndarray]:
        axis, noise, scatter = self._axis, posterior.setting_draws[0], posterior.noise
        assert isinstance(scatter, Scatter)
        places = scatter.ends if isinstance(scatter, NumberScatter) else np.arange(len(axis.levels))
        names = [f"sd for {level}" for level in axis.levels] or [f"sd at the {end} end" for end in ("low", "high")]
        return dict(zip(names, noise * np.exp(scatter.log_sds(posterior.noise_draws, places)), strict=True))
