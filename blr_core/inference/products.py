"""Matrix products on blocks that have a row for each column of the design, and many columns.

OpenBLAS gives a large product to several threads, which for a narrow block is slower than using one. So a
narrow block goes to it as a stack of short pieces, and callers may run several blocks on threads of their own.
"""

from typing import Any

import numpy as np

_NARROW = 64
_LONE_PRODUCT = 250_000


def suits_threads(size: int, blocks: int) -> bool:
    """Whether the blocks are narrow enough, and many enough, to repay handing some to other threads."""
    return size < _NARROW and blocks > 4


def padded(size: int) -> int:
    """The height to give a block, with rows of zeros: BLAS takes four rows faster than it takes two or three."""
    return size if size % 4 < 2 else size + -size % 4


def _piece(block: np.ndarray, height: int) -> tuple[int, int]:
    """The length of a piece, and that of the part of the block that is cut into them."""
    size, length = block.shape
    piece = min(_LONE_PRODUCT // (size * height), 1024) // 8 * 8 if height and 0 < size <= _NARROW else 0
    return (piece, length - length % piece) if 0 < piece < length else (0, 0)


def _stacked(block: np.ndarray, piece: int) -> np.ndarray:
    return block.reshape(len(block), -1, piece).swapaxes(0, 1)


def cross_products(block: np.ndarray) -> np.ndarray:
    """`block·blockᵀ`."""
    piece, cut = _piece(block, len(block))
    result = block[:, cut:] @ block[:, cut:].T
    if cut:
        stack = _stacked(block[:, :cut], piece)
        result += (stack @ stack.swapaxes(1, 2)).sum(axis=0)
    return result


def product(matrix: np.ndarray, block: np.ndarray) -> np.ndarray:
    """`matrix·block`."""
    piece, cut = _piece(block, len(matrix))
    result = np.empty((len(matrix), block.shape[1]))
    np.matmul(matrix, block[:, cut:], out=result[:, cut:])
    if cut:
        np.matmul(matrix, _stacked(block[:, :cut], piece), out=_stacked(result[:, :cut], piece))
    return result


def dot(block: np.ndarray, vector: np.ndarray) -> Any:
    """Along the last axis, without BLAS: its threads, once woken, would spin on the cores that ours need."""
    return np.einsum("...i,i->...", block, vector)
