"""Following a replay through all of its steps."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd
from scipy import special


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
    def intervals(self, steps: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Of the raw weights, shape (step, weight)."""

    @abstractmethod
    def scores(self, level: float) -> pd.DataFrame: ...


def score_table(
    sizes: np.ndarray,
    coverage: np.ndarray,
    rmse: np.ndarray,
    log_score: np.ndarray,
    misfit: np.ndarray,
    dof: np.ndarray,
) -> pd.DataFrame:
    """`misfit` is each batch's mean squared miss over the expected one, which an F distribution describes."""
    surprised = misfit > 1.5
    surprised[surprised] = special.fdtrc(sizes[surprised], np.minimum(dof, 1e9)[surprised], misfit[surprised]) < 0.002
    columns = {"rows": sizes, "coverage": coverage, "rmse": rmse, "log_score": log_score, "surprised": surprised}
    return pd.DataFrame(columns, pd.RangeIndex(1, len(sizes) + 1, name="step"))
