"""What a search over subsets is asked, and what it answers, however it goes about it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from blr_core.inference.moments import Moments

# Is told the share of the work that is done.
Progress = Callable[[float], object]
ALIASED = 1e-9
LISTED = 200


def unwatched(share: float) -> None:
    """The progress of work that nobody is waiting to hear about."""


def part_of(progress: Progress, start: float, length: float) -> Progress:
    return lambda share: progress(min(start + length * share, 1.0))


@dataclass(frozen=True)
class Block:
    """One term: its columns, and whether it is in every model. The others are *free*, and are numbered in order.

    `needs` holds the numbers of all the free terms that must be in a model with it, which come before it.
    `tilt` is added to the log weight of every model that holds it.
    """

    columns: Sequence[int]
    needs: tuple[int, ...] = ()
    always: bool = False
    tilt: float = 0.0


def free_blocks(blocks: Sequence[Block]) -> list[Block]:
    return [block for block in blocks if not block.always]


def columns_of(blocks: Sequence[Block], members: np.ndarray) -> np.ndarray:
    """Which columns each model holds, from which free terms it holds."""
    held = np.ones((len(members), sum(len(block.columns) for block in blocks)), bool)
    for term, block in enumerate(free_blocks(blocks)):
        held[:, list(block.columns)] = members[:, [term]]
    return held


@dataclass(frozen=True, eq=False)
class Subsets:
    """Some models, most probable first. `members` says which free terms each holds, shape (model, term)."""

    members: np.ndarray
    log_factors: np.ndarray
    probabilities: np.ndarray

    def __getitem__(self, places: slice | np.ndarray) -> Subsets:
        return Subsets(*(getattr(self, each.name)[places] for each in fields(self)))


@dataclass(frozen=True, eq=False)
class Weighing:
    """`log_odds` and `prior_log_odds` are each free term's odds of inclusion. `errors` are the standard errors of
    `log_odds`, and `draws` counts the draws behind them, if they were estimated by chains.

    `best` is for listing, and `typical` for averaging over: the best models again, or draws with their frequencies.
    `skipped` models were too large for the rows. `refitted` ones corrected a screen.
    """

    models: int
    skipped: int
    log_odds: np.ndarray
    prior_log_odds: np.ndarray
    errors: np.ndarray
    best: Subsets
    typical: Subsets
    draws: int = 0
    refitted: int = 0


def unit_factor(moments: Moments) -> tuple[np.ndarray, np.ndarray]:
    """The factor with every column scaled to length 1 (a constant one stays 0), and those lengths."""
    lengths = np.linalg.norm(moments.factor, axis=0)
    lengths = np.where(lengths > 1e-15 * np.sqrt(moments.weight) * np.abs(moments.means), lengths, np.inf)
    return moments.factor / lengths, lengths


def basis_of(columns: np.ndarray) -> np.ndarray:
    """Orthonormal columns with the same span, for columns that had length 1."""
    left, values, _ = np.linalg.svd(columns, full_matrices=False)
    return left[:, values > ALIASED]


def least_squares(moments: Moments, held: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rank and `1 − R²` of each model, from which columns it holds."""
    unit, lengths = unit_factor(moments)
    ranks, unexplained, response = np.empty(len(held), int), np.empty(len(held)), unit[:, -1]
    for model, columns in enumerate(held):
        basis = basis_of(unit[:, np.flatnonzero(columns)])
        ranks[model], unexplained[model] = basis.shape[1], np.sum((response - basis @ (response @ basis)) ** 2)
    return ranks, np.clip(unexplained, moments.rounding / lengths[-1] ** 2, 1)


def representatives(probabilities: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """At most this many places, and the share that each stands for. The probabilities fall from first to last.

    A model that deserves a whole place keeps its own share. An evenly spaced sample stands for the rest.
    """
    shares = probabilities / probabilities.sum()
    if len(shares) <= most:
        return np.arange(len(shares)), shares
    left = np.cumsum(shares[::-1])[::-1]
    own = int(np.argmax(shares[:most] * (most - np.arange(most)) <= left[:most]))
    rest, spare = np.cumsum(shares[own:]), most - own
    sampled = own + np.searchsorted(rest, (np.arange(spare) + 0.5) / spare * rest[-1])
    return np.append(np.arange(own), sampled), np.append(shares[:own], np.full(spare, rest[-1] / spare))
