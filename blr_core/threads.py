"""Work on a few chunks at once. NumPy and Arrow release the interpreter's lock while they compute."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache

WORKERS = min(4, os.cpu_count() or 1)
_RUN_CELLS = 1 << 15


def in_background[A, B](work: Callable[[A], B], items: Iterable[A]) -> Iterator[B]:
    """`map`, in order, with a bounded number of items in hand."""
    if isinstance(items, list) and len(items) == 1:
        yield work(items[0])
        return
    with ThreadPoolExecutor(WORKERS) as pool:
        pending: deque[Future[B]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > WORKERS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def in_shares[A, B](work: Callable[[Sequence[A]], B], items: Sequence[A], worth_it: bool) -> list[B]:
    """`work` on one consecutive share of the items for each thread; on all at once if threads are not `worth_it`."""
    if not worth_it or WORKERS == 1 or len(items) < 2:
        return [work(items)]
    size = -(-len(items) // WORKERS)
    first, *rest = (items[start : start + size] for start in range(0, len(items), size))
    others = [(share, _pool(os.getpid()).submit(work, share)) for share in rest]
    # A share that still waits behind another caller's is taken back, so no caller is slower than it would be alone.
    return [work(first), *(work(share) if future.cancel() else future.result() for share, future in others)]


def in_runs[B](work: Callable[[slice], B], rows: int, cells_a_row: int = 1) -> list[B]:
    """`work` on each run of the rows, in order.

    A run's arrays stay in the processor's cache and need no new pages of memory, which can cost more than the
    arithmetic. Threads take longer runs, since between short calls they only wait on each other for the interpreter.
    """
    is_large = rows * cells_a_row > 8 * _RUN_CELLS
    length = max(_RUN_CELLS * (4 if is_large else 1) // cells_a_row, 2048)
    runs = [slice(start, min(start + length, rows)) for start in range(0, max(rows, 1), length)]
    shares = in_shares(lambda own: [work(each) for each in own], runs, worth_it=is_large)
    return [result for share in shares for result in share]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Kept, since starting a thread costs a tenth of a short job. Threads do not survive a fork, hence `process`."""
    return ThreadPoolExecutor(WORKERS - 1)
