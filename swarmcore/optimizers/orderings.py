"""Operators on `(n, items)` orders of item numbers, which keep each row a permutation."""

import numpy as np

from swarmcore.compiling import njit
from swarmcore.contracts.optimizer import Indices
from swarmcore.optimizers.draws import Stream, below, uniform


@njit(cache=True, nogil=True)
def order_crossover(children: Indices, rate: float, stream: Stream) -> None:
    """Davis (1985): a child keeps a stretch of one parent, and the rest in the other's order."""
    count, size = children.shape
    parents = children.copy()
    kept = np.empty(size, np.bool_)
    for first in range(0, count - 1, 2):
        if uniform(stream) >= rate:
            continue
        start, end = _stretch(stream, size)
        for i, mate in ((first, first + 1), (first + 1, first)):
            kept[:] = False
            for j in range(start, end):
                kept[parents[i, j]] = True
            place = 0
            for item in parents[mate]:
                if not kept[item]:
                    place = end if place == start else place
                    children[i, place] = item
                    place += 1


@njit(cache=True, nogil=True)
def inversion(children: Indices, levels: Indices, rate: float, stream: Stream) -> None:
    """Reverse one stretch of a child, with the chance `rate` for each of its items."""
    count, size = children.shape
    for i in range(count):
        if uniform(stream) < rate * size:
            start, end = _stretch(stream, size)
            for step in range((end - start) // 2):
                left, right = start + step, end - 1 - step
                children[i, left], children[i, right] = children[i, right], children[i, left]


@njit(cache=True, nogil=True)
def _stretch(stream: Stream, size: int) -> tuple[int, int]:
    """The start and end of a run of at least two places, where there are two."""
    one = below(stream, size)
    other = (one + 1 + below(stream, size - 1)) % size
    return min(one, other), max(one, other) + 1
