"""When a search ends, and the reason that it gives."""

import sys
import time

from swarmcore import kernels
from swarmcore.results.archive import Archive
from swarmcore.runs.journal import Times
from swarmcore.search.options import Stop
from swarmcore.search.steps import Steps

# With no success in a fifth of the planned budget, held within these counts, a run gives up.
FAILURES_TO_GIVE_UP = (100, 1000)


class Clock:
    """It starts at the first evaluation, and stands still while our kernels are compiled."""

    def __init__(self, earlier: Times) -> None:
        self.workers = 1
        self._earlier = earlier
        self._started: float | None = None

    def start(self) -> None:
        self._started = self._started or _now()

    def times(self) -> Times:
        seconds = _now() - self._started if self._started else 0
        return Times(self._earlier.wall + seconds, self._earlier.workers + self.workers * seconds)


def _now() -> float:
    return time.monotonic() - kernels.compile_seconds()


class StopRules:
    def __init__(self, stop: Stop, dimension: int, clock: Clock, steps: Steps) -> None:
        self._clock, self._steps = clock, steps
        self._seconds, self._target, self._patience = stop.seconds, stop.target, stop.patience
        self.budget = stop.budget(dimension) or sys.maxsize
        fewest, most = FAILURES_TO_GIVE_UP
        self._hopeless = min(max(stop.planned(dimension) // 5, fewest), most)
        self._improved_after = -1
        if stop.seconds:  # Loading Numba later would use up some of the time.
            kernels.stop_deferring()

    def out_of_time(self) -> bool:
        return self._seconds is not None and self._clock.times().wall >= self._seconds

    def reason(self, archive: Archive, pending: int, in_batches: bool) -> str | None:
        count, steps = archive.count, self._steps
        if (
            self._target is not None
            and (best := archive.best)
            and (best.violation, best.cost) <= (0, archive.signs.item(0) * self._target)
        ):
            return f"target of {self._target:g} reached"
        if count >= self.budget:
            return f"budget of {self.budget} evaluations spent"
        if steps.budget is not None and not pending and not steps.capacity():
            return f"budget of {steps.budget} steps spent"
        if self._seconds is not None and self.out_of_time():
            return f"time limit of {self._seconds:g} seconds reached"
        if self._patience is not None and self._is_stale(archive, self._patience, in_batches):
            return f"patience spent: no improvement in {self._patience} evaluations"
        if archive.failures.count == count >= self._hopeless:
            return "stopped early"
        return None

    def _is_stale(self, archive: Archive, patience: int, in_batches: bool) -> bool:
        # A look at a front takes a sort, so one is taken only if the last look would not do.
        if archive.count - self._improved_after > patience:
            self._improved_after = archive.last_improvement(by_arrival=not in_batches)
        return archive.count - self._improved_after > patience
