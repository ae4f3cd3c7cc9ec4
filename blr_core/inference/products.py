"""Matrix products on blocks that have a row for each column of the design, and many columns.

OpenBLAS gives a large product to several threads, which for a narrow block is slower than using one. So a
narrow block goes to it as a stack of short pieces, and callers may run several blocks on threads of their own.
"""

from typing import Any

import numpy as np

_NARROW = 64
_LONE_PRODUCT = 250_000
# With AVX-512, OpenBLAS has a general product for results this small that takes under half the time of its symmetric one.
_SMALL = 35 if "X86_V4" in np.show_config("dicts")["SIMD Extensions"].get("found", ()) else 0
_LINE = 8  # The numbers in one line of the processor's cache.


def suits_threads(size: int, blocks: int) -> bool:
    """Whether the blocks are narrow enough, and many enough, to repay handing some to other threads."""
    return size < _NARROW and blocks > 4


def empty_block(size: int, length: int) -> np.ndarray:
    """Room for `size` rows, laid out as BLAS reads them fastest.

    Each starts a cache line. Rows of zeros may follow, since a symmetric product takes four faster than two or three.
    """
    height = size if size <= _SMALL or size % 4 < 2 else size + -size % 4
    step = length + -length % _LINE
    room = np.empty(height * step + _LINE)
    start = -room.ctypes.data // room.itemsize % _LINE
    block = room[start : start + height * step].reshape(height, step)[:, :length]
    block[size:] = 0
    return block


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
    if not cut:
        return result
    stack = _stacked(block[:, :cut], piece)
    if len(block) > _SMALL:
        return result + (stack @ stack.swapaxes(1, 2)).sum(axis=0)
    # Leaving a row out keeps NumPy from choosing the symmetric product.
    result[1:] += (stack[:, 1:] @ stack.swapaxes(1, 2)).sum(axis=0)
    result[0, 1:] = result[1:, 0]
    result[0, 0] = dot(block[0], block[0])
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
