"""Work on a few chunks at once. NumPy and Arrow release the interpreter's lock while they compute."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")
WORKERS = min(4, os.cpu_count() or 1)


def in_background(work: Callable[[A], B], items: Iterable[A]) -> Iterator[B]:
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


def in_shares(work: Callable[[Sequence[A]], B], items: Sequence[A], worth_it: bool) -> list[B]:
    """`work` on one consecutive share of the items for each thread; on all at once if threads are not `worth_it`."""
    if not worth_it or WORKERS == 1 or len(items) < 2:
        return [work(items)]
    size = -(-len(items) // WORKERS)
    first, *rest = (items[start : start + size] for start in range(0, len(items), size))
    others = [(share, _pool(os.getpid()).submit(work, share)) for share in rest]
    # A share that still waits behind another caller's is taken back, so no caller is slower than it would be alone.
    return [work(first), *(work(share) if future.cancel() else future.result() for share, future in others)]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Kept, since starting a thread costs a tenth of a short job. Threads do not survive a fork, hence `process`."""
    return ThreadPoolExecutor(WORKERS - 1)
