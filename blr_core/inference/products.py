"""Matrix products on blocks that have a row for each column of the design, and many columns.

OpenBLAS gives a large product to several threads, which for a narrow block is slower than using one. So a
narrow block goes to it as a stack of short pieces, and callers may run several blocks on threads of their own.
"""

from typing import Any

import numpy as np

_NARROW = 64
_LONE_PRODUCT = 1 << 18
STRIDE = 512
# With AVX-512, OpenBLAS has a general product for small results that is far quicker than its symmetric one.
_HAS_SMALL_PRODUCTS = "X86_V4" in np.show_config("dicts").get("SIMD Extensions", {}).get("found", ())
_STRIP = 12
_LINE = 8  # The numbers in one line of the processor's cache.


def suits_threads(size: int, blocks: int) -> bool:
    """Whether the blocks are narrow enough, and many enough, to repay handing some to other threads."""
    return size < _NARROW and blocks > 4


def _in_strips(size: int) -> bool:
    return _HAS_SMALL_PRODUCTS and size < _NARROW


def empty_block(size: int, length: int) -> np.ndarray:
    """Room for `size` rows and then some of zeros, laid out as BLAS reads them fastest. Each starts a cache line."""
    height = size
    if _in_strips(size):
        height += 1  # NumPy chooses the symmetric product unless the two sides differ.
    elif size % 4 >= 2:
        height += -size % 4  # That one takes four rows faster than two or three.
    step = (-(-length // _LINE) | 1) * _LINE  # An odd number of lines keeps the rows from vying for one place there.
    room = np.empty(height * step + _LINE)
    start = -room.ctypes.data // room.itemsize % _LINE
    block = room[start : start + height * step].reshape(height, step)[:, :length]
    block[size:] = 0
    return block


def _piece(block: np.ndarray, height: int) -> tuple[int, int]:
    """The length of a piece, which divides `STRIDE`, and that of the part of the block that is cut into them."""
    size, length = block.shape
    if not (height and 0 < size <= _NARROW):
        return 0, 0
    piece = min(1 << (_LONE_PRODUCT // (size * height)).bit_length() >> 1, STRIDE)
    return (piece, length - length % piece) if 0 < piece < length else (0, 0)


def _stacked(block: np.ndarray, piece: int) -> np.ndarray:
    return block.reshape(len(block), -1, piece).swapaxes(0, 1)


def cross_products(block: np.ndarray, size: int) -> np.ndarray:
    """`rows·rowsᵀ`, for the block's first `size` rows. Only its lower triangle is sure to be filled in."""
    height = _STRIP if _in_strips(size) else len(block)
    piece, cut = _piece(block, height)
    if not cut:
        return (block @ block.T)[:size, :size]
    stack, rest = _stacked(block[:, :cut], piece), block[:, cut:]
    pieces = np.zeros((len(stack), len(block), len(block)))
    for start in range(0, size, height):
        strip = slice(start, min(start + height, size) if height == _STRIP else None)
        np.matmul(stack[:, strip], stack[:, start:].swapaxes(1, 2), out=pieces[:, strip, start:])
    result = pieces.sum(axis=0).T
    if rest.size:
        result += rest @ rest.T
    return result[:size, :size]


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
