"""Matrix products on blocks that have a row for each column of the design, and many columns.

OpenBLAS gives a large product to several threads, which for a narrow block is slower than using one. So a
narrow block goes to it as a stack of short pieces, and callers may run several blocks on threads of their own.
"""

import math
from typing import Any

import numpy as np

_NARROW = 64
# The most multiplications that OpenBLAS leaves to one thread, in a general product and in a symmetric one.
_LONE_PRODUCT, _LONE_SQUARE = 260_000, 430_000
# A block whose length is a multiple of this is cut into pieces with nothing left over.
STRIDE = 512
# With AVX-512, OpenBLAS has a general product for small results that is far quicker than its symmetric one.
_HAS_SMALL_PRODUCTS = "X86_V4" in np.show_config("dicts").get("SIMD Extensions", {}).get("found", ())
_STRIP = 12
_LINE = 8  # The numbers in one line of the processor's cache.


def suits_threads(size: int, blocks: int) -> bool:
    """Whether the blocks are narrow enough, and many enough, to repay handing some to other threads."""
    return size < _NARROW and blocks >= 4


def _suits_strips(size: int) -> bool:
    return _HAS_SMALL_PRODUCTS and size < _NARROW


def empty_block(size: int, length: int) -> np.ndarray:
    """Room for `size` rows and then some of zeros, laid out as BLAS reads them fastest. Each starts a cache line."""
    height = size
    if _suits_strips(size):
        height += 1  # NumPy chooses the symmetric product unless the two sides differ.
    elif size % 4 >= 2:
        height += -size % 4  # That one takes four rows faster than two or three.
    lines = math.ceil(length / _LINE)
    if lines % 2 == 0:
        lines += 1  # An odd number keeps the rows from vying for one place in the cache.
    step = lines * _LINE
    room = np.empty(height * step + _LINE)
    start = -room.ctypes.data // room.itemsize % _LINE
    block = room[start : start + height * step].reshape(height, step)[:, :length]
    block[size:] = 0
    return block


def _piece(block: np.ndarray, height: int, most: int = _LONE_PRODUCT) -> tuple[int, int]:
    """The length of a piece, and that of the part of the block that is cut into them."""
    size, length = block.shape
    piece = STRIDE if height and 0 < size <= _NARROW else 0
    while piece * size * height > most:
        piece //= 2
    return (piece, length - length % piece) if 0 < piece < length else (0, 0)


def _stacked(block: np.ndarray, piece: int) -> np.ndarray:
    return block.reshape(len(block), -1, piece).swapaxes(0, 1)


def cross_products(block: np.ndarray, size: int) -> np.ndarray:
    """`rows·rowsᵀ`, for the block's first `size` rows. Only its lower triangle is sure to be filled in."""
    in_strips = _suits_strips(size)
    piece, cut = _piece(block, _STRIP) if in_strips else _piece(block, len(block), _LONE_SQUARE)
    if not cut:
        return (block @ block.T)[:size, :size]
    stack, rest = _stacked(block[:, :cut], piece), block[:, cut:]
    result = (_by_strips(stack, size) if in_strips else stack @ stack.swapaxes(1, 2)).sum(axis=0).T
    if rest.size:
        result += rest @ rest.T
    return result[:size, :size]


def _by_strips(stack: np.ndarray, size: int) -> np.ndarray:
    """Each piece's cross-products, from the diagonal rightward."""
    pieces = np.zeros((len(stack), stack.shape[1], stack.shape[1]))
    for start in range(0, size, _STRIP):
        strip = slice(start, min(start + _STRIP, size))
        np.matmul(stack[:, strip], stack[:, start:].swapaxes(1, 2), out=pieces[:, strip, start:])
    return pieces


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
