"""The curve functions: one number column becomes several."""

from functools import lru_cache

import numpy as np


def powers(x: np.ndarray, degree: int, centre: float, scale: float) -> list[np.ndarray]:
    columns = [(x - centre) / scale]
    for _ in range(degree - 1):
        columns.append(columns[-1] * columns[0])
    return columns


def bumps(x: np.ndarray, centres: tuple[float, ...], width: float) -> list[np.ndarray]:
    """`exp(−(x − c)² / 2·width²)` for each centre."""
    return [np.exp(-(((x - centre) / width) ** 2) / 2) for centre in centres]


def waves(x: np.ndarray, period: float, harmonics: int) -> list[np.ndarray]:
    """A sine and a cosine at the period, at half of it, at a third, and so on."""
    angle = 2 * np.pi * (x / period % 1)
    first = wave = np.cos(angle) + 1j * np.sin(angle)
    columns = []
    for _ in range(harmonics):
        # Exact zeros, so that a harmonic which vanishes on every row is seen to be constant.
        columns += [np.where(np.abs(part) < 1e-11, 0, part) for part in (wave.imag, wave.real)]
        wave = wave * first
    return columns


def natural_spline(x: np.ndarray, knots: tuple[float, ...]) -> list[np.ndarray]:
    """Natural cubic splines, straight beyond the ends. Column `j` is 1 at knot `j` and 0 at the others.

    So weight `j` is the curve's height at knot `j` above its height at the first knot.
    """
    places, pieces = np.array(knots), _pieces(knots)
    piece = np.searchsorted(places, x, side="right")
    offset = x - places[np.maximum(piece - 1, 0)]
    return [((d[piece] * offset + c[piece]) * offset + b[piece]) * offset + a[piece] for a, b, c, d in pieces]


@lru_cache(maxsize=64)
def _pieces(knots: tuple[float, ...]) -> np.ndarray:
    """Cubic coefficients, shape (column, power, piece), with a straight piece at either end."""
    gaps, heights = np.diff(knots)[:, None], np.eye(len(knots))[:, 1:]
    chords, bends = np.diff(heights, axis=0) / gaps, np.zeros_like(heights)
    if len(knots) > 2:
        inner = gaps[1:-1, 0]
        system = np.diag(2 * (gaps[:-1, 0] + gaps[1:, 0])) + np.diag(inner, 1) + np.diag(inner, -1)
        bends[1:-1] = np.linalg.solve(system, 6 * np.diff(chords, axis=0))
    slopes = chords - gaps * (2 * bends[:-1] + bends[1:]) / 6
    flat = np.zeros_like(heights[0])
    before = [heights[0], slopes[0], flat, flat]
    after = [heights[-1], chords[-1] + gaps[-1] * bends[-2] / 6, flat, flat]
    cubics = np.stack([heights[:-1], slopes, bends[:-1] / 2, np.diff(bends, axis=0) / (6 * gaps)], axis=1)
    return np.ascontiguousarray(np.concatenate([[before], cubics, [after]]).T)
