"""All that a search keeps in memory: its counts, its best, and a history of bounded size."""

import copy
import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np

from swarmcore.contracts.fitness import Direction
from swarmcore.contracts.optimizer import Floats, Indices, Scores
from swarmcore.kernels import deferred
from swarmcore.results.failures import Failures
from swarmcore.results.pareto import Compromise, ParetoArchive, signs_of
from swarmcore.runs.outcomes import Detail, Evaluations, Outcomes, no_outcomes

MAX_ROWS = 100_000
MAX_NUMBERS = 4_000_000
MAX_PIECES = 2048
MAX_EXTRAS = 1000
# Curves and extras thin a history once they take this much, unless it is short.
MAX_DETAIL_BYTES, ALWAYS_KEPT = 2**28, 10_000
NUMBER_BYTES = 32
UNDECIDED_VIOLATION = 1e-100


class Goal(NamedTuple):
    """What makes one evaluation better than another."""

    maximize: bool
    objectives: Mapping[str, Direction]
    """Empty unless there are several."""
    front_size: int
    compromise: Compromise | None = None

    @property
    def signs(self) -> Floats:
        """The factors that turn values into costs."""
        return signs_of(self.objectives or {"": "maximize" if self.maximize else "minimize"})


class Best(NamedTuple):
    violation: float
    cost: float
    id: int
    point: Floats
    outcomes: Outcomes
    row: int

    def evaluation(self) -> Evaluations:
        return Evaluations(self.point[None], self.outcomes.take(slice(self.row, self.row + 1)))


class Archive:
    """What it holds does not depend on the order in which evaluations are added.

    The history keeps the ids that are multiples of `stride`. The point of id `n` is in row
    `n % len(points)`. That length is odd and the stride a power of two, so when the stride
    doubles, new points fall exactly on those that it drops.
    """

    def __init__(self, dimension: int, goal: Goal) -> None:
        self.goal, self.signs = goal, goal.signs
        self.count = 0
        self.extent = 0
        """One more than the highest id."""
        self.stride = 1
        self.constraint_names: tuple[str, ...] = ()
        self.extra_names: set[str] = set()
        """Once they are more than `MAX_EXTRAS`, no more are added."""
        self._detail_bytes = self._detail_bytes_when_compacted = 0
        self._capacity = min(MAX_ROWS, MAX_NUMBERS // (dimension + 4)) | 1
        self.failures = Failures(self._capacity)
        self.pareto = (
            ParetoArchive(self.signs, goal.front_size, goal.compromise, MAX_NUMBERS // dimension)
            if goal.objectives
            else None
        )
        self._points = np.empty((self._capacity, dimension))
        self._best = np.full(3 + dimension, np.inf)
        """The best evaluation's violation, cost and id, and then its point."""
        self._best_among: tuple[Outcomes, int] | None = None
        self._best_arrival = -1
        self._pieces = [no_outcomes(len(self.signs))]
        self._compact_at = self._capacity
        self._improvements = np.empty(0, np.int64), np.empty(0)
        """The ids at which the best feasible cost fell, and those costs."""
        self._dropped_seconds = 0.0

    def add(self, points: Floats, outcomes: Outcomes) -> Scores:
        """Take in evaluations, and return what an optimizer is to be told of them."""
        ids = outcomes.ids
        if outcomes.constraint_names:
            self._learn_names(outcomes.constraint_names)
        values, costs = outcomes.values, outcomes.values.copy()
        if outcomes.details:
            self._weigh(outcomes.details.values())
            values, costs = _final_values(outcomes), _told_values(outcomes)
        if (last := ids.item(-1)) >= self.extent:
            self.extent = last + 1
        while self.extent > self.stride * self._capacity or (self._detail_bytes and self._bulky()):
            self.stride *= 2
        violations = outcomes.violations.copy()
        row, failed = _take_in(
            ids,
            points,
            values,
            costs,
            violations,
            self.signs,
            self.stride,
            self._points,
            self._best,
        )
        if row >= 0:
            self._best_among, self._best_arrival = (outcomes, row), self.count + row
        if failed:
            self.failures.add(Evaluations(points, outcomes).take(outcomes.failed))
        if self.pareto:
            self.pareto.add(Evaluations(points, outcomes))
        self.count += len(ids)
        self._pieces.append(outcomes)
        heavy = self._detail_bytes > self._detail_bytes_when_compacted + MAX_DETAIL_BYTES
        if self.count > self._compact_at or len(self._pieces) > MAX_PIECES or heavy:
            self._compact()
        if self.constraint_names:
            return _with_constraints(costs, violations, outcomes, self.constraint_names)
        return Scores(costs, violations)

    def score(self, outcomes: Outcomes, names: tuple[str, ...] = ()) -> Scores:
        """Outcomes as an optimizer sees them, with the constraints that are known or `names`."""
        costs, violations = _told_values(outcomes), outcomes.violations.copy()
        _to_costs(costs, violations, self.signs)
        return _with_constraints(costs, violations, outcomes, names or self.constraint_names)

    @property
    def best(self) -> Best | None:
        """With several objectives: the least violating, and then the best in the first."""
        if self._best_among is None:
            return None
        violation, cost, number = self._best[:3].tolist()
        return Best(violation, cost, int(number), self._best[3:].copy(), *self._best_among)

    def history(self) -> Evaluations:
        """Every evaluation, or evenly spaced ones and the best."""
        self._compact()
        (outcomes,) = self._pieces
        kept = Evaluations(self._points[outcomes.ids % len(self._points)], outcomes)
        if self.best and self.best.id % self.stride:
            return Evaluations.merge([kept, self.best.evaluation()])
        return kept

    def incumbents(self, ids: Indices) -> Floats:
        """The best feasible value up to each of the history's ids; NaN before there is one."""
        self._compact()
        improved_at, costs = self._improvements
        values: Floats = self.signs[0] * np.append(np.nan, costs)
        return values[improved_at.searchsorted(ids, "right")]

    def ranked(self) -> Evaluations:
        """The history's evaluations that have a final value, best first."""
        history = self.history()
        history = history.take(history.outcomes.complete)
        return history.take(self.score(history.outcomes).order()) if self.best else history

    def chosen(self) -> Evaluations | None:
        """The evaluation that stands for the search: the best, or a front's compromise."""
        compromise = self.pareto.compromise() if self.pareto else None
        return compromise or (self.best.evaluation() if self.best else None)

    def claims(self) -> list[Evaluations]:
        """The evaluations that a result stands or falls with."""
        ends = self.pareto.ends() if self.pareto else None
        return list(filter(None, [self.chosen(), ends]))

    def last_improvement(self, *, by_arrival: bool) -> int:
        """How many evaluations came before the best, or the front's newest member; -1 if none.

        They are counted in the order in which they were asked for, or else added.
        """
        if self.pareto and (members := self.pareto.members()):
            return self.pareto.newest_arrival() if by_arrival else int(members.outcomes.ids[-1])
        if not self.best:
            return -1
        return self._best_arrival if by_arrival else self.best.id

    def seconds(self) -> float:
        """The time that all the evaluations took."""
        self._compact()
        return self._dropped_seconds + float(np.nansum(self._pieces[0].durations))

    def snapshot(self) -> Self:
        """A copy that later evaluations leave alone, and to which none can be added."""
        self._compact()
        frozen = copy.copy(self)
        frozen._points = self._points[: self.extent or 1].copy()
        frozen._pieces, frozen.failures = self._pieces.copy(), self.failures.snapshot()
        frozen._best, frozen.extra_names = self._best.copy(), self.extra_names.copy()
        frozen.pareto = self.pareto and self.pareto.snapshot()
        return frozen

    def _learn_names(self, names: tuple[str, ...]) -> None:
        if names != self.constraint_names:
            self.constraint_names = tuple(dict.fromkeys(self.constraint_names + names))
            self._capacity = min(self._capacity, MAX_NUMBERS // len(self.constraint_names) + 1)
            self._compact_at = min(self._compact_at, self.count + self._capacity)

    def _weigh(self, details: Iterable[Detail]) -> None:
        for detail in details:
            extras = detail.extras
            if len(self.extra_names) <= MAX_EXTRAS:
                self.extra_names.update(extras)
            texts = sum(len(extra) for extra in extras.values() if isinstance(extra, str))
            self._detail_bytes += texts + NUMBER_BYTES * (len(detail.curve) + len(extras))

    def _bulky(self) -> bool:
        """Whether curves and extras need a longer stride. Each name takes a cell in every row."""
        cells = self.extent * min(len(self.extra_names), MAX_EXTRAS)
        too_heavy = self._detail_bytes + NUMBER_BYTES * cells > self.stride * MAX_DETAIL_BYTES
        return too_heavy and self.extent > self.stride * ALWAYS_KEPT

    def _compact(self) -> None:
        """Join the pieces into one, and drop what the stride passes over."""
        if len(self._pieces) == 1:
            return
        outcomes = Outcomes.merge(self._pieces)
        if not self.pareto:
            self._improvements = self._with_improvements(outcomes)
        if self.stride > 1:
            kept = outcomes.ids % self.stride == 0
            self._dropped_seconds += float(np.nansum(outcomes.durations[~kept]))
            outcomes = outcomes.take(kept)
        self._pieces, self._compact_at = [outcomes], self.count + self._capacity
        self._detail_bytes_when_compacted = self._detail_bytes

    def _with_improvements(self, outcomes: Outcomes) -> tuple[Indices, Floats]:
        feasible = outcomes.complete & (outcomes.violations == 0)
        new = _falls(outcomes.ids, np.where(feasible, self.signs[0] * outcomes.values, np.inf))
        ids = np.append(self._improvements[0], new[0])
        costs = np.append(self._improvements[1], new[1])
        order = ids.argsort(kind="stable")
        ids, lowest = _falls(ids[order], costs[order])
        # Only the last one before each of the history's rows will ever be read.
        last = np.diff(-(-ids // self.stride), append=-1) != 0
        return ids[last], lowest[last]


def _falls(ids: Indices, costs: Floats) -> tuple[Indices, Floats]:
    """The ids and costs that are lower than all before them."""
    fell = costs < np.minimum.accumulate(np.append(np.inf, costs))[:-1]
    return ids[fell], costs[fell]


def _with_constraints(
    costs: Floats, violations: Floats, outcomes: Outcomes, names: tuple[str, ...]
) -> Scores:
    known = np.where(violations[:, None] < np.inf, outcomes.constraint_table(names), np.nan)
    if outcomes.details:  # These rank behind the feasible ones, and ahead of the infeasible.
        violations[outcomes.undecided(names)] = UNDECIDED_VIOLATION
    return Scores(costs, violations, known)


def _final_values(outcomes: Outcomes) -> Floats:
    values = outcomes.values.copy()
    values[outcomes.stopped] = np.nan
    return values


def _told_values(outcomes: Outcomes) -> Floats:
    values = outcomes.values.copy()
    for row, number in enumerate(outcomes.ids.tolist() if outcomes.details else ()):
        if (detail := outcomes.details.get(number)) and detail.estimate is not None:
            values[row] = detail.estimate if math.isfinite(values[row]) else values[row]
    return values


@deferred(lambda values, *_: values.size)
def _to_costs(values: Floats, violations: Floats, signs: Floats) -> int:
    """Turn `(n,)` or `(n, k)` values into costs. A failure gets inf, also as its violation."""
    costs, k = values.reshape(-1), len(signs)
    failed = 0
    for i in range(len(violations)):
        finite = np.isfinite(violations[i])
        for j in range(k):
            costs[i * k + j] *= signs[j]
            finite &= np.isfinite(costs[i * k + j])
        if not finite:
            for j in range(k):
                costs[i * k + j] = np.inf
            violations[i] = np.inf
            failed += 1
    return failed


@deferred(lambda ids, points, *_: points.size)
def _take_in(
    ids: Indices,
    points: Floats,
    values: Floats,
    costs: Floats,
    violations: Floats,
    signs: Floats,
    stride: int,
    kept: Floats,
    best: Floats,
) -> tuple[int, int]:
    """Make the scores, keep the history's points, and update `best` from the final `values`.

    Returns the row of a new best, or -1, and the number of failures.
    """
    failed = _to_costs(costs, violations, signs)
    finals, best_row, dimension = values.reshape(-1), -1, points.shape[1]
    for i in range(len(ids)):
        if ids[i] & (stride - 1) == 0:
            row = np.uint64(ids[i] if ids[i] < len(kept) else ids[i] % len(kept))
            for j in range(dimension):
                kept[row, j] = points[i, j]
        violation, cost = violations[i], signs[0] * finals[i * len(signs)]
        # The order of `bests.beats`, whose import would load Numba. The earlier id wins a tie.
        wins = (violation, cost, float(ids[i])) < (best[0], best[1], best[2])
        if wins and np.isfinite(violation) and np.isfinite(cost):
            best[0], best[1], best[2], best_row = violation, cost, ids[i], i
    if best_row >= 0:
        for j in range(dimension):
            best[3 + j] = points[best_row, j]
    return best_row, failed
