"""Following a replay through all of its steps."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from blr_core.inference.posterior import Posterior


class Track(ABC):
    @property
    @abstractmethod
    def first_step(self) -> int:
        """The step from which on every one has an answer."""

    @property
    @abstractmethod
    def noise_assumed(self) -> np.ndarray:
        """The steps with too few rows to estimate the noise, which borrow the whole table's."""

    @abstractmethod
    def posteriors(self, steps: Sequence[int]) -> list[Posterior]:
        """At rising steps, from `first_step` on."""

    @abstractmethod
    def intervals(self, steps: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Of the raw weights, shape (step, weight)."""

    @abstractmethod
    def scores(self, level: float) -> pd.DataFrame: ...


def is_surprising(misfit: np.ndarray, rows: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Whether each batch's mean squared miss, over the expected one, is both large and unlikely for an F statistic."""
    large = misfit > 1.5
    large[large] = special.fdtrc(rows[large], np.minimum(freedom, 1e9)[large], misfit[large]) < 0.002
    return large


def score_table(
    sizes: np.ndarray, coverage: np.ndarray, rmse: np.ndarray, log_score: np.ndarray, surprised: np.ndarray
) -> pd.DataFrame:
    columns = {"rows": sizes, "coverage": coverage, "rmse": rmse, "log_score": log_score, "surprised": surprised}
    return pd.DataFrame(columns, pd.RangeIndex(1, len(sizes) + 1, name="step"))
