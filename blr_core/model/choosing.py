"""The automatic choice of family: the plain fit stands unless the rows give a clear reason that matters."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from blr_core import limits
from blr_core.data.table import Table
from blr_core.design.learning import rows_for
from blr_core.families import Auto, Family, Normal
from blr_core.families.noise.glance import Glance
from blr_core.families.noise.signs import REASONS, Trial
from blr_core.families.noise.solution import NoiseSolution
from blr_core.model.model import Model
from blr_core.notices import InputError, Notice, quote
from blr_core.priors import Automatic, Beliefs, Prior

_FEWEST_SPARE = 8
_MATTERS = np.log(1.1)
_ROWS_COMPARED = 500


def leaves_choice(prior: Prior | None) -> bool:
    """Any other prior is a wish for a particular textbook answer."""
    return prior is None or isinstance(prior, Automatic | Beliefs)


def family_under(prior: Prior | None, family: Family) -> Family:
    return Normal() if isinstance(family, Auto) and not leaves_choice(prior) else family


def chosen(plain: Model, sample: Table, whole: Callable[[], Table], fit: Callable[[Table, Family], Model]) -> Model:
    """`plain` is the normal fit under Automatic. The `whole` table is read only if the `sample` is suspect."""
    design, columns = plain.design, plain.columns
    is_open = not design.precision and design.n_columns <= limits.NOISE_COLUMNS
    if not is_open or columns.spare_rows < _FEWEST_SPARE or columns.fit_is_perfect:
        return plain
    if plain.profile.ranges[design.formula.response.column].is_binary:
        return plain
    try:
        glance = Glance(design, rows_for(design, sample), plain.posterior)
    except InputError:
        return plain
    for reason in REASONS:
        trials = []
        for family in reason.suspects(glance):
            table = whole()
            with suppress(InputError):
                model = fit(table, family)
                solution = model.solution
                assert isinstance(solution, NoiseSolution)
                if finding := reason.finding(glance, Trial(model.family, solution, model.rows_of(table))):
                    trials.append((solution.log_odds, finding, model))
        if trials:
            _, finding, model = max(trials, key=lambda trial: trial[0])
            if effect := _effect(plain, model, sample):
                return model.with_remark(Notice(f"{finding}, so {effect}.", "family"))
    return plain


def _effect(plain: Model, model: Model, sample: Table) -> str | None:
    """What the family did to the intervals, or None if it changed none by a tenth."""
    if plain.names != model.names:
        return "the intervals allow for it"
    before, after = (np.diff(each.weights.interval(0.95), axis=0)[0] for each in (plain, model))
    changes, first = np.log(after / before), int(plain.design.formula.intercept and len(before) > 1)
    place = first + int(np.abs(changes[first:]).argmax())
    if changes[first:].max() > _MATTERS:
        place = first + int(changes[first:].argmax())
    if abs(changes[place]) > _MATTERS:
        return f"the interval for {quote(plain.names[place])} is {_resized(changes[place])}"
    rows = model.rows_of(sample.sample(_ROWS_COMPARED))
    before, after = (each.predictor.left_out(rows)[0].spread for each in (plain, model))
    low, high = np.quantile(np.log(after / before), [0.05, 0.95])
    if max(-low, high) < _MATTERS:
        return None
    return f"a prediction's interval is up to {_resized(high if high > _MATTERS else low)}"


def _resized(change: float) -> str:
    ratio, way = np.exp(abs(change)), "wider" if change > 0 else "narrower"
    return f"{float(f'{ratio:.2g}'):,g} times {way}" if ratio >= 1.5 else f"{abs(np.expm1(change)):.0%} {way}"
