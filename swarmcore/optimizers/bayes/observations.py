"""What a search has seen: its own results, and those of a prior."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from swarmcore.contracts.optimizer import Evaluated, Floats, Indices, Scores, Task

Mask = NDArray[np.bool_]

MAX_MODELLED = 200
"""The most rows that the acquisition function's models see."""
MAX_PRIOR_ROWS = 150
EARLIEST = 11
"""How many of the first results give the usual size and spread of an output."""
FAR_ABOVE = 100.0
"""Past this multiple of the usual spread, an output says only that its point is bad."""
CONTENDERS = NEIGHBOURS = 20
LARGEST = 1e100
"""Outputs are held to this multiple of their median size, so that their squares are finite."""


class Observations:
    """Snapped points with their scores: first the prior's, then the run's own as they were told."""

    def __init__(self, task: Task, prior: Evaluated | None) -> None:
        self._task = task
        self.points = np.empty((0, task.dimension))
        self.violations = np.empty(0)
        """Infinite for a failure."""
        self._outputs = np.empty((0, task.objectives))
        self.first_own = 0
        """The number of the prior's rows."""
        self._differences: list[Floats] = []
        """How far each value that was measured again lies above the prior's."""
        if prior is not None:
            # From worst to best, as a search would have met them.
            rows = best_and_spread(prior.scores.order(), MAX_PRIOR_ROWS)[::-1]
            self.add(Evaluated(prior.points[rows], prior.scores.take(rows)))
            self.first_own = len(self)

    def __len__(self) -> int:
        return len(self.points)

    def add(self, results: Evaluated) -> None:
        points, scores = self._task.snap(results.points), results.scores
        outputs = np.column_stack([scores.values, scores.constraints])
        values = outputs[:, : self._task.objectives]
        failed = ~np.isfinite(values).all(axis=1) | ~np.isfinite(scores.violations)
        outputs[failed] = np.nan
        width = max(self._outputs.shape[1], outputs.shape[1])
        self._outputs = np.vstack([_widened(self._outputs, width), _widened(outputs, width)])
        self.points = np.vstack([self.points, points])
        self.violations = np.append(self.violations, np.where(failed, np.inf, scores.violations))
        if self.first_own:
            distances = cdist(points, self.points[: self.first_own], "chebyshev")
            for new, old in np.argwhere((distances < 1e-9) & ~failed[:, None]):
                if not self.failed[old]:
                    self._differences.append(values[new] - self._outputs[old, : values.shape[1]])

    @property
    def failed(self) -> Mask:
        return np.isinf(self.violations)

    @property
    def constrained(self) -> bool:
        return self._outputs.shape[1] > self._task.objectives

    @property
    def first_trusted(self) -> int:
        """The rows from here on describe this run's problem.

        Those of the prior do if its points that were evaluated again gave the same values.
        """
        if not self._differences:
            return self.first_own
        size = np.nanmin(np.abs(self._outputs[: self.first_own, : self._task.objectives]), axis=0)
        return 0 if (np.abs(self._differences) <= 1e-6 * size).all() else self.first_own

    def outputs(self) -> Floats:
        """A column for each objective and then each constraint, each of a size near 1.

        An unknown one is NaN. If only the sum of the violations was told, it is the constraint.
        """
        outputs, violations = self._outputs.copy(), self.violations
        if self._differences:
            outputs[: self.first_own, : self._task.objectives] += np.mean(self._differences, 0)
        if not self.constrained and violations[violations < np.inf].any():
            outputs = np.column_stack([outputs, np.where(violations < np.inf, violations, np.nan)])
        sizes = [typical_size(_earliest(column)) for column in outputs.T]
        scaled: Floats = (outputs / sizes).clip(-LARGEST, LARGEST)
        return scaled

    def scores(self) -> Scores:
        values = np.nan_to_num(self._outputs[:, : self._task.objectives], nan=np.inf)
        return Scores(values if self._task.objectives > 1 else values[:, 0], self.violations)

    def differ(self) -> bool:
        """Whether the results that did not fail leave a model anything to learn."""
        values = self._outputs[~self.failed, : self._task.objectives]
        violations = self.violations[~self.failed]
        return bool((values != values[:1]).any() or (violations != violations[:1]).any())

    def modelled_rows(self, count: int) -> Indices:
        """At most `count` rows, half of them where the search has done best."""
        order = self.scores().order()
        if self._task.noisy and self._task.objectives == 1 and len(self) > count:
            order = self._around_best(order)
        return best_and_spread(order, count)

    def _around_best(self, order: Indices) -> Indices:
        """Rows by their distance from the good point whose neighbours rank best.

        Choosing noisy rows by their own values would show a model only the lucky draws.
        """
        ranks, best_rank = order.argsort(), np.inf
        for row in order[:CONTENDERS]:
            distances = cdist(self.points[row][None], self.points)[0]
            rank = ranks[np.argpartition(distances, NEIGHBOURS)[:NEIGHBOURS]].mean()
            if rank < best_rank:
                best_rank, from_best = rank, distances
        return np.argsort(from_best, kind="stable")


def typical_size(numbers: Floats) -> float:
    """The median of the distinct sizes above 0, which no common penalty value can move far."""
    sizes = np.unique(np.abs(numbers))
    sizes = sizes[(sizes > 0) & (sizes < np.inf)]
    return float(sizes[(len(sizes) - 1) // 2]) if len(sizes) else 1.0


def broken_rows(outputs: Floats) -> Mask:
    """The rows with an output far above the usual ones, as a penalty or a pole gives."""
    broken = np.zeros(len(outputs), bool)
    for column in outputs.T:
        if len(usual := _earliest(column)):
            broken |= column - usual.min() > FAR_ABOVE * typical_size(usual - usual.min())
    return broken


def _earliest(column: Floats) -> Floats:
    """The first known outputs. They are spread over the space, whereas later ones crowd."""
    return column[np.isfinite(column)][:EARLIEST]


def best_and_spread(order: Indices, count: int) -> Indices:
    """At most `count` rows: half from the front of `order`, and half spaced through the rest."""
    if len(order) <= count:
        return order
    half = count // 2
    return order[np.append(np.arange(half), np.linspace(half, len(order) - 1, half).astype(int))]


def are_new(task: Task, points: Floats, taken: Floats, resolution: float) -> Mask:
    """Which snapped points differ from all of `taken`, in a cell or by more than `resolution`."""
    tolerance = np.where(task.levels > 0, 1e-15, resolution)
    distances = cdist(points / tolerance, taken / tolerance, "chebyshev")
    new: Mask = distances.min(axis=1, initial=np.inf) > 1
    return new


def _widened(outputs: Floats, width: int) -> Floats:
    """Constraints are unknown in the rows that were told before any evaluation had shown them."""
    return np.hstack([outputs, np.full((len(outputs), width - outputs.shape[1]), np.nan)])
