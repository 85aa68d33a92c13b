"""What the methods of a portfolio share: the task, the count and the best point so far."""

from collections.abc import Generator
from typing import NamedTuple, TypeVar

import numpy as np
from numba import njit

from swarmcore.contracts.optimizer import Floats, Indices, Scores, Task
from swarmcore.optimizers.portfolio.cells import unordered
from swarmcore.optimizers.topologies import champion

Outcome = TypeVar("Outcome")
Phase = Generator[Floats, Scores, Outcome]
"""A stretch of a search, which returns something when it ends."""

# With many variables, batches are held to about this many numbers.
BATCH_COORDINATES = 1_000_000
# A search that is behind the best ends once this many times its recent gain would not catch up.
HOPE = 10


class Point(NamedTuple):
    """An evaluated point."""

    x: Floats
    value: float
    violation: float

    def height(self, weight: float) -> float:
        """The value, with a penalty of this weight on the violation."""
        return self.value + weight * self.violation if self.violation < np.inf else np.inf

    def beats(self, other: "Point") -> bool:
        return (self.violation, self.value) < (other.violation, other.value)

    def or_better(self, points: Floats, scores: Scores) -> "Point":
        """This point, or the best of `points` if that beats it."""
        best = champion(*scores)
        value, violation = scores.values.item(best), scores.violations.item(best)
        if (violation, value) < (self.violation, self.value):
            return Point(points[best].copy(), value, violation)
        return self


class Ledger:
    def __init__(self, task: Task, batch: int, rng: np.random.Generator) -> None:
        self.task, self.batch, self.rng = task, batch, rng
        self.spent = 0
        self.choices = unordered(task)
        self.nowhere = self.best = Point(np.full(task.dimension, 0.5), np.inf, np.inf)
        self.largest_batch = self.whole_batches(BATCH_COORDINATES // task.dimension + 1)

    @property
    def left(self) -> int:
        """Planned evaluations not yet spent. A run that outlasts its plan gets as many again."""
        return self.task.budget - self.spent if self.spent < self.task.budget else self.spent

    def whole_batches(self, count: int) -> int:
        return whole_batches(count, self.batch)

    def evaluate(self, points: Floats) -> Phase[Scores]:
        """Random points fill up the batch, where workers would otherwise wait."""
        count = len(points)
        if spare := -count % self.batch:
            points = np.concatenate((points, self.rng.random((spare, points.shape[1]))))
        scores = yield points
        self.spent += len(points)
        self.best = self.best.or_better(points, scores)
        return Scores(scores.values[:count], scores.violations[:count]) if spare else scores

    def evaluate_along(self, x: Floats, axes: Indices, places: Floats) -> Phase[Scores]:
        """Evaluate copies of `x`, the k-th of them moved to `places[k]` on `axes[k]`."""
        values, violations = np.empty(len(axes)), np.empty(len(axes))
        for first in range(0, len(axes), self.largest_batch):
            part = slice(first, first + self.largest_batch)
            points = _moved(x, axes[part], places[part])
            values[part], violations[part] = yield from self.evaluate(points)
        return Scores(values, violations)

    def is_hopeless(self, height: float, recent_gain: float) -> bool:
        return not self.best.violation and self.best.value < height - HOPE * recent_gain


@njit(cache=True, nogil=True)
def _moved(x: Floats, axes: Indices, places: Floats) -> Floats:
    points = np.empty((len(axes), len(x)))
    for i in range(len(axes)):
        for j in range(len(x)):
            points[i, j] = x[j]
        points[i, axes[i]] = places[i]
    return points


def whole_batches(count: int, batch: int) -> int:
    """`count`, rounded up to a multiple of `batch`."""
    return -(-count // batch) * batch


def is_constrained(scores: Scores) -> bool:
    """Whether a point was infeasible, as opposed to failed."""
    return bool(((scores.violations > 0) & (scores.violations < np.inf)).any())
