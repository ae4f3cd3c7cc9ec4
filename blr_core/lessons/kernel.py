"""The same prediction seen from the rows' side: a Gaussian process with known noise."""

from collections.abc import Callable

import numpy as np

from blr_core.inference.student import StudentT

Kernel = Callable[[np.ndarray, np.ndarray], np.ndarray]


def squared_exponential(length: float, height: float) -> Kernel:
    return lambda a, b: height**2 * np.exp(-(((a[:, None] - b) / length) ** 2) / 2)


def gaussian_process(kernel: Kernel, x: np.ndarray, y: np.ndarray, noise_sd: float, at: np.ndarray) -> StudentT:
    """A new observation: mean `k*ᵀ(K+σ²I)⁻¹y` and variance `k** − k*ᵀ(K+σ²I)⁻¹k* + σ²`."""
    lower = np.linalg.cholesky(kernel(x, x) + noise_sd**2 * np.eye(len(x)))
    white = np.linalg.solve(lower, kernel(x, at))
    variance = kernel(at, at).diagonal() - (white**2).sum(axis=0) + noise_sd**2
    return StudentT(np.linalg.solve(lower, y) @ white, np.sqrt(variance), np.inf)
