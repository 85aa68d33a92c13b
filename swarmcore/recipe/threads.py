"""The threads on which a recipe's plugins work, outside the search itself."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

from swarmcore.contracts.fitness import Fitness, Item, Output
from swarmcore.evaluation.interrupts import WAKE_SECONDS


def spread(
    function: Callable[[Item], Output], items: Iterable[Item], workers: int | None
) -> list[Output]:
    """`function` of each item, on threads."""
    if (workers or 1) == 1:
        return list(map(function, items))
    threads = ThreadPoolExecutor(workers)
    try:
        tasks = [threads.submit(function, item) for item in items]
        results = []
        for task in tasks:
            while wait([task], WAKE_SECONDS).not_done:
                continue
            results.append(task.result())
        return results
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


@contextmanager
def blas_for(fitness: Fitness) -> Iterator[None]:
    """A threaded fitness gets one BLAS thread, so that workers neither crowd nor change it."""
    if not fitness.threaded:
        yield
        return
    import scipy.linalg  # noqa: F401  # It has a BLAS of its own, which must be loaded to be limited.
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        yield
