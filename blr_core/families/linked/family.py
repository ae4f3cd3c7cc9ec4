"""What the families with a link share: they hold their rows, and solve for pseudo-rows."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from blr_core.design.design import Design
from blr_core.design.rows import Rows
from blr_core.families.family import Family, RowPass
from blr_core.families.linked.solution import LinkedSolution, events_of
from blr_core.inference.links.held import Events, Held
from blr_core.inference.links.likelihoods import Likelihood
from blr_core.inference.links.passes import settled_in_passes
from blr_core.inference.memory import Memory
from blr_core.inference.mixed.group_sums import GroupSums
from blr_core.inference.moments import Moments
from blr_core.notices import InputError, quote
from blr_core.priors import Automatic
from blr_core.priors.prior import Prior, PriorContext
from blr_core.threads import in_runs

# A streamed source is held if its rows come to no more numbers than this, and is otherwise read several times.
MOST_HELD = 1 << 23


@dataclass(frozen=True, kw_only=True, repr=False)
class Linked(Family):
    """`frequency` names a column that says how many cases each row stands for; "" stops one being looked for.

    `dispersion` fixes `κ`, which is otherwise learned.
    """

    frequency: str | None = None
    dispersion: float | None = None

    kind: ClassVar[type[Likelihood]]

    def __post_init__(self) -> None:
        if not isinstance(self.frequency, str | None):
            raise InputError(f"`frequency` is the name of a column, not {quote(self.frequency)}.")
        if self.dispersion is not None and not (
            isinstance(self.dispersion, int | float) and 0 <= self.dispersion < 100
        ):
            raise InputError("The dispersion must be a number from 0 up to 100, or None to learn it.")

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in vars(self).items() if value is not None)
        return f"{type(self).__name__}({', '.join(given)})"

    @property
    @abstractmethod
    def fixed_dispersion(self) -> float | None:
        """None where it is learned."""

    def _held(self, design: Design, rows: Rows, places: np.ndarray | None = None) -> Held:
        """A copy, since the columns may be views of a DataFrame that its owner goes on to edit."""
        size, everything = (len(rows), slice(None)) if places is None else (len(places), places)
        columns, vectors = np.empty((design.n_columns, size)), np.empty((2, size))

        def fill(run: slice) -> None:
            cases = rows.block(run if places is None else places[run])
            for target, column in zip(columns[:, run], design.columns(cases), strict=True):
                target[:] = column
            vectors[0, run], vectors[1, run] = design.response(cases), design.offset(cases)

        in_runs(fill, size, design.n_columns + 1 if design.anchors or design.levels else 1)
        at, ones = rows.at(everything), np.broadcast_to(1.0, size)
        trials, weights = (ones if each is None else np.array(each[at]) for each in (rows.trials, rows.frequencies))
        events = vectors[0] if rows.trials is None else np.round(vectors[0] * trials)
        groupings, first = design.formula.groupings, int(design.formula.intercept)
        return Held(
            columns,
            events,
            trials,
            vectors[1],
            weights,
            tuple(np.array(rows.values[each.key][at]) for each in groupings),
            tuple(len(design.groups[each.name]) for each in groupings),
            tuple(tuple(place - first for place in design.slope_places(each)) for each in groupings),
        )

    def reduce(
        self, design: Design, rows: Rows, places: np.ndarray | None = None, shares: np.ndarray | None = None
    ) -> Moments:
        if design.precision:
            raise InputError(
                "Row weights are for an amount. If a row of yes/no values or counts stands for several cases, name "
                "that column as the family's `frequency`."
            )
        if not len(held := self._held(design, rows, places)):
            return Moments.empty(design.n_columns + 1)
        if shares is not None:
            held = replace(held, weights=held.weights * np.maximum(shares, 1e-30))
        sizes = held.trials if self.kind.has_ceiling else np.exp(np.clip(held.offsets, -100, 100))
        if (sizes == 1).all() and (held.weights == 1).all():
            moments = held.moments(held.events, None)
        else:
            moments = held.moments(held.events / sizes, sizes * held.weights)
        groups = moments.detail if isinstance(moments.detail, GroupSums) else None
        count = moments.count if shares is None else shares.sum()
        return replace(moments, count=count, detail=Events(float(held.weights.sum()), held, (), groups))

    def merged_chunks(self, first: Moments, second: Moments) -> Moments:
        moments = first + second
        events = moments.detail
        if isinstance(events, Events) and (held := events.held) and held.cells > MOST_HELD:
            few = held.sample(len(held) * MOST_HELD // held.cells // 8)
            return replace(moments, detail=replace(events, held=few, is_sample=True))
        return moments

    def completed(self, design: Design, moments: Moments, read: RowPass) -> Moments:
        if not (events := events_of(moments)).is_sample:
            return moments
        memory = Memory.of(moments)
        frame = self.solve(design, memory, Automatic(), PriorContext.of(design, memory)).frame
        settled = settled_in_passes(
            events,
            self.kind,
            frame,
            self.fixed_dispersion,
            lambda work, merge: read(lambda rows: work(self._held(design, rows)), merge),
        )
        return replace(moments, detail=settled)

    def solve(self, design: Design, memory: Memory, prior: Prior, context: PriorContext) -> LinkedSolution:
        return LinkedSolution(design, memory, prior, context, self.kind, self.fixed_dispersion)

    def _cases_sentence(self) -> str:
        return f" Each row stood for as many cases as its {quote(self.frequency)}." if self.frequency else ""
