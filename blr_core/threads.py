"""Work on a few chunks at once. NumPy and Arrow release the interpreter's lock while they compute."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import count
from typing import Any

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


def shared_out[A, B](work: Callable[[A], B], items: Sequence[A], worth_it: bool) -> list[B]:
    """`work` on each item, by whichever thread is free, if threads are `worth_it`. The results keep their order."""
    if not worth_it or len(items) < 2:
        return list(map(work, items))
    places, results = count(), dict[int, B]()

    def take() -> None:
        while (place := next(places)) < len(items):
            results[place] = work(items[place])

    at_once(*[take] * WORKERS)
    return [results[place] for place in range(len(items))]


def at_once(first: Callable[[], Any], *others: Callable[[], Any], worth_it: bool = True) -> list[Any]:
    """Each job's result. The first runs on the caller's thread."""
    if not worth_it or WORKERS == 1:
        return [job() for job in (first, *others)]
    begun = [(job, _pool(os.getpid()).submit(job)) for job in others]
    # A job that still waits behind another caller's is taken back, so no caller is slower than it would be alone.
    return [first(), *(job() if future.cancel() else future.result() for job, future in begun)]


def in_runs[B](work: Callable[[slice], B], rows: int, cells_a_row: int = 1) -> list[B]:
    """`work` on each run of the rows, in order.

    A run's arrays stay in the processor's cache and need no new pages of memory, which can cost more than the
    arithmetic. Threads take longer runs, since between short calls they only wait on each other for the interpreter.
    """
    is_large = rows * cells_a_row > 8 * _RUN_CELLS
    length = max(_RUN_CELLS * (4 if is_large else 1) // cells_a_row, 2048)
    runs = [slice(start, min(start + length, rows)) for start in range(0, max(rows, 1), length)]
    return shared_out(work, runs, worth_it=is_large)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Kept, since starting a thread costs a tenth of a short job. Threads do not survive a fork, hence `process`."""
    return ThreadPoolExecutor(WORKERS - 1)
