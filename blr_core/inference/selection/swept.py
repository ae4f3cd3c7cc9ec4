"""One swept cross-product matrix for each chain, from which a neighbouring model's fit can be read.

Sweeping a column in or out is one rank-one update. The last diagonal entry is then `1 − R²`.
"""

from dataclasses import dataclass

import numpy as np
lazy from scipy.linalg.blas import dger

_PIVOT = 1e-10


@dataclass(frozen=True, eq=False)
class Trial:
    """Each chain's fit if `columns` changed sides. `steps` are the sweeps: a column, and the chains that make it."""

    columns: np.ndarray
    ranks: np.ndarray
    unexplained: np.ndarray
    steps: list[tuple[int, np.ndarray]]


class Swept:
    """A column that is `held` stays unswept for as long as it repeats others that are."""

    def __init__(self, products: np.ndarray, held: np.ndarray) -> None:
        self._add_outer = dger
        self._products, self._held = products, held
        self._matrices = np.empty((len(held), *products.shape))
        self._by_column = [matrix.T for matrix in self._matrices]
        self.updates = self.small_cells = 0
        self.refresh()

    def refresh(self) -> None:
        """From the start again, so that rounding errors do not pile up."""
        self._matrices[:] = self._products
        self._swept = np.zeros_like(self._held)
        for column, held in enumerate(self._held.T):
            self._sweep(column, held & (self._matrices[:, column, column] > _PIVOT))
        self.ranks = self._swept.sum(axis=1)
        self._find_idle()

    @property
    def unexplained(self) -> np.ndarray:
        return self._matrices[:, -1, -1]

    def _find_idle(self) -> None:
        self._idle = np.flatnonzero((self._held != self._swept).any(axis=0))

    def trial(self, columns: np.ndarray) -> Trial:
        if len(columns) != 1 or len(self._idle):
            return self._trial_of_several(columns)
        column = int(columns[0])
        pivots, leaving = self._matrices[:, column, column], self._swept[:, column]
        entering = pivots > _PIVOT
        moving = leaving | entering
        change = self._matrices[:, column, -1] ** 2 / np.where(moving, pivots, np.inf)
        return Trial(columns, self.ranks + entering - leaving, self.unexplained - change, [(column, moving)])

    def _trial_of_several(self, columns: np.ndarray) -> Trial:
        """Sweeps a copy of just the rows and columns involved: first out, then in."""
        involved = np.union1d(columns, self._idle)
        wanted, swept = self._held[:, involved], self._swept[:, involved]
        wanted[:, np.searchsorted(involved, columns)] ^= True
        places = np.append(involved, -1)
        small, ranks, steps = self._matrices[:, places[:, None], places], self.ranks.copy(), []
        for sign, candidates in ((-1, swept & ~wanted), (1, wanted & ~swept)):
            for place in np.flatnonzero(candidates.any(axis=0)).tolist():
                pivots, moving = small[:, place, place], candidates[:, place]
                if sign > 0:
                    moving = moving & (pivots > _PIVOT)
                if moving.any():
                    scaled = small[:, place] / np.where(moving, pivots, np.inf)[:, None]
                    small -= scaled[:, :, None] * small[:, None, place]
                    ranks += sign * moving
                    steps.append((int(involved[place]), moving))
        self.small_cells += small.size * (len(steps) + 1)
        return Trial(columns, ranks, small[:, -1, -1], steps)

    def accept(self, trial: Trial, chosen: np.ndarray) -> None:
        for column, moving in trial.steps:
            self._sweep(column, moving & chosen)
        self._held[:, trial.columns] ^= chosen[:, None]
        self.ranks = np.where(chosen, trial.ranks, self.ranks)
        self._find_idle()

    def _sweep(self, column: int, moving: np.ndarray) -> None:
        chains = moving.nonzero()[0]
        rows = self._matrices[chains, column]
        inverses = -1 / rows[:, column]
        for chain, inverse, row in zip(chains.tolist(), inverses.tolist(), rows, strict=True):
            self._add_outer(inverse, row, row, 1, 1, self._by_column[chain], 1, 1, 1)
        # A swept column's pivot is negative, so one rule serves for sweeping in and out.
        rows *= np.abs(inverses)[:, None]
        rows[:, column] = inverses
        self._matrices[chains, column] = self._matrices[chains, :, column] = rows
        self._swept[:, column] ^= moving
        self.updates += len(chains)
