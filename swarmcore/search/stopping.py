"""When a search ends, and the reason that it gives."""

import math
import time

from swarmcore.search.options import Stop
from swarmcore.search.tally import INCUMBENT, Tally

# With no success in a fifth of the planned budget, held within these counts, a run gives up.
FAILURES_TO_GIVE_UP = (100, 1000)


class Referee:
    """Applies the stop rules. All but the clock are judged between batches, so workers agree."""

    def __init__(self, stop: Stop, dimension: int, seconds_spent: float) -> None:
        self._stop = stop
        self.budget = stop.budget(dimension) or math.inf
        fewest, most = FAILURES_TO_GIVE_UP
        self._hopeless: float = min(max(stop.planned(dimension) // 5, fewest), most)
        self.timed = stop.seconds is not None
        self.quiet_until = 0 if stop.ruled else min(self.budget, self._hopeless)
        """No rule can end the search before it has this many evaluations."""
        self._spent = seconds_spent
        self._started: float | None = None

    def seconds(self) -> float:
        """The clock starts at the first evaluation, so compiling and replay cost no time."""
        return self._spent + (0 if self._started is None else time.monotonic() - self._started)

    def start_clock(self) -> None:
        self._started = self._started or time.monotonic()

    def out_of_time(self) -> bool:
        return self._stop.seconds is not None and self.seconds() >= self._stop.seconds

    def reason(self, tally: Tally) -> str | None:
        stop, evaluated = self._stop, tally.evaluated
        if stop.target is not None and tally.sign * (tally.best[INCUMBENT] - stop.target) <= 0:
            return f"target of {stop.target:g} reached"
        if evaluated >= self.budget:
            return f"budget of {self.budget} evaluations spent"
        if stop.seconds is not None and self.out_of_time():
            return f"time limit of {stop.seconds:g} seconds reached"
        if stop.patience is not None and evaluated - tally.improved() > stop.patience:
            return f"patience spent: no improvement in {stop.patience} evaluations"
        if evaluated >= self._hopeless:
            if tally.failed == evaluated:
                return "stopped early"
            self._hopeless = math.inf
            self.quiet_until = 0 if stop.ruled else self.budget
        return None
