"""Shares a batch out among workers, and hands back each piece as it finishes."""

import math
import queue
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import NamedTuple

from swarmcore.contracts.optimizer import Indices
from swarmcore.evaluation.scorer import Objective
from swarmcore.evaluation.sharing import sharing_threads
from swarmcore.runs.outcomes import Outcomes
from swarmcore.space.space import Rows

# Long enough to hide the trip to a worker, short enough to lose little in a crash.
PIECE_SECONDS = 0.1
# Long enough to hide the cost of calling a vectorized plugin on a thread.
SHORTEST_CALL_SECONDS = 0.02
# Evaluations take alike if the slowest piece's took at most this multiple of the quickest's.
ALIKE = 1.3


class Backend(NamedTuple):
    score: Callable[[Rows, Indices], Outcomes]
    """Blocks until it has outcomes for the first of the rows. Called from many threads."""
    width: int
    """How many evaluations it runs at once."""
    callers: int | None = None
    """How many calls to keep in flight, if more than `width`."""


class Dispatcher:
    def __init__(self, backend: Backend, objective: Objective, *, singly: bool) -> None:
        self._backend = backend
        self._objective = objective
        self._singly = singly
        self._threads = sharing_threads(backend.callers or backend.width)
        self._seconds_each = math.inf
        self._alike = False

    def evaluate(self, rows: Rows, indices: Indices) -> Iterator[Outcomes]:
        """Outcomes for some or all of `rows`, in the order in which they finish."""
        began = time.monotonic()
        finished: queue.SimpleQueue[Future[tuple[Outcomes, float]]] = queue.SimpleQueue()
        pieces = list(self._pieces(len(rows)))
        for piece in pieces:
            task = self._threads.submit(self._timed, rows[piece], indices[piece])
            task.add_done_callback(finished.put)
        done, paces = 0, []
        for _ in pieces:
            outcomes, pace = finished.get().result()
            paces.append(pace)
            done += len(outcomes.indices)
            yield outcomes.copy()  # An executor may hand back read-only arrays.
        worker_seconds = (time.monotonic() - began) * min(self._backend.width, len(pieces))
        self._seconds_each = (worker_seconds + 1e-9) / max(done, 1)
        self._alike = max(paces) <= ALIKE * min(paces)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _timed(self, rows: Rows, indices: Indices) -> tuple[Outcomes, float]:
        """Outcomes, and the seconds that each took."""
        began = time.monotonic()
        outcomes = self._backend.score(rows, indices)
        return outcomes, (time.monotonic() - began) / max(len(outcomes.indices), 1)

    def _pieces(self, count: int) -> Iterator[slice]:
        """Pieces shrink towards the end of a batch, so that workers finish together.

        Quick evaluations that take alike need no such balancing, and are spared its trips.
        """
        start, width = 0, self._backend.width
        share = math.ceil(count / width)
        even = self._alike and share <= self._lasting(PIECE_SECONDS)
        while start < count:
            shrinking = min(math.ceil((count - start) / (2 * width)), self._lasting(PIECE_SECONDS))
            if self._singly:
                size = 1
            elif not self._objective.vectorized:
                size = share if even else shrinking
            elif self._objective.threaded:
                size = min(share, max(shrinking, self._lasting(SHORTEST_CALL_SECONDS)))
            else:  # Its time may hardly depend on the size of a call, as on a GPU.
                size = share
            yield slice(start, start + size)
            start += size

    def _lasting(self, seconds: float) -> int:
        return max(int(seconds / self._seconds_each), 1)
