"""What the methods of the portfolio share: the task, the count and the best point so far."""

from collections.abc import Generator
from typing import NamedTuple, TypeVar

import numpy as np

from swarmcore.contracts.optimizer import Floats, Indices, Scores, Task
from swarmcore.optimizers.bests import best_index
from swarmcore.optimizers.cells import unordered
from swarmcore.optimizers.cma.termination import Standing

Outcome = TypeVar("Outcome")
Phase = Generator[Floats, Scores, Outcome]
"""A stretch of a search, which returns something when it ends."""

# With many variables, batches are held to about this many numbers.
BATCH_COORDINATES = 1_000_000


class Solution(NamedTuple):
    """An evaluated point."""

    x: Floats
    value: float
    violation: float
    constraints: Floats

    @classmethod
    def at(cls, row: int, points: Floats, scores: Scores) -> "Solution":
        value, violation = scores.values.item(row), scores.violations.item(row)
        return cls(points[row].copy(), value, violation, scores.constraints[row].copy())

    @property
    def standing(self) -> Standing:
        return self.violation, self.value

    def or_better(self, points: Floats, scores: Scores) -> "Solution":
        """This solution, or the best of `points` if that beats it."""
        row = best_index(scores.values, scores.violations)
        if (scores.violations.item(row), scores.values.item(row)) < self.standing:
            return Solution.at(row, points, scores)
        return self


class PortfolioState:
    def __init__(self, task: Task, batch: int, rng: np.random.Generator) -> None:
        self.task, self.batch, self.rng = task, batch, rng
        self.spent = 0
        self.choices = unordered(task)
        self.nowhere = Solution(np.full(task.dimension, 0.5), np.inf, np.inf, np.empty(0))
        self.best = self.nowhere
        self.lowest_constraints = np.empty(0)
        """The lowest value that each constraint has had."""
        self.workers = 0
        """How many points an asynchronous run evaluates at once; 0 in any other run."""
        self.largest_batch = self.whole_batches(BATCH_COORDINATES // task.dimension + 1)
        if task.history is not None and len(task.history.points):
            self.record(*task.history)

    @property
    def left(self) -> int:
        """Planned evaluations not yet spent. A run that outlasts its plan gets as many again."""
        return self.task.budget - self.spent if self.spent < self.task.budget else self.spent

    @property
    def constrained(self) -> bool:
        return len(self.lowest_constraints) > 0

    def whole_batches(self, count: int) -> int:
        return whole_batches(count, self.batch)

    def record(self, points: Floats, scores: Scores) -> None:
        self.best = self.best.or_better(points, scores)
        if count := scores.constraints.shape[1]:
            lowest = self.lowest_constraints if self.constrained else np.full(count, np.inf)
            self.lowest_constraints = np.fmin(lowest, np.fmin.reduce(scores.constraints))

    def evaluate(self, points: Floats) -> Phase[Scores]:
        """Random points fill up the batch, where workers would otherwise wait."""
        count = len(points)
        if spare := -count % self.batch:
            points = np.concatenate((points, self.rng.random((spare, points.shape[1]))))
        scores = yield points
        self.spent += len(points)
        self.record(points, scores)
        if self.constrained and not scores.constraints.size:  # All of them failed.
            unknown = np.full((len(points), len(self.lowest_constraints)), np.nan)
            scores = Scores(scores.values, scores.violations, unknown)
        return scores.take(slice(count)) if spare else scores

    def evaluate_along(self, x: Floats, axes: Indices, places: Floats) -> Phase[Scores]:
        """Evaluate copies of `x`, the k-th of them moved to `places[k]` on `axes[k]`."""
        parts = []
        for first in range(0, len(axes), self.largest_batch):
            part = slice(first, first + self.largest_batch)
            points = x[None].repeat(len(axes[part]), axis=0)
            points[np.arange(len(points)), axes[part]] = places[part]
            parts.append((yield from self.evaluate(points)))
        return Scores.concatenate(parts)


def whole_batches(count: int, batch: int) -> int:
    """`count`, rounded up to a multiple of `batch`."""
    return -(-count // batch) * batch


def is_constrained(scores: Scores) -> bool:
    """Whether a point was infeasible, as opposed to failed."""
    return bool(((scores.violations > 0) & (scores.violations < np.inf)).any())
