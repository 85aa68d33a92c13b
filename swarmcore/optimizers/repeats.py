"""Keeps a search from paying twice for a candidate, where the space has only so many."""

import itertools
from collections import defaultdict, deque
from collections.abc import Collection

import numpy as np

from swarmcore.contracts.optimizer import Floats, Moves, Sampler, Scores, Task
from swarmcore.space.variables import Real

# A search may propose so many repeats for each new point, and save up so many. Beyond that it is
# stalled, and untried neighbours are evaluated for it, which bounds its work per evaluation.
REPEATS_EARNED, REPEATS_SAVED = 4, 200
# Neighbours are picked from this many times as many draws.
SURPLUS = 4
# Under deep conditions, nearly every draw is one of a few shallow candidates. So after this many
# rounds it draws around the latest ones that it found, which have untried neighbours.
ROUNDS_NEARBY, LATEST_FOUND = 4, 32


def can_repeat(task: Task) -> bool:
    """Whether a candidate can come up twice, and would then score the same."""
    return not task.noisy and not any(
        isinstance(v, Real) and v.step is None and v.low < v.high and not v.when
        for v in task.variables.values()
    )


class EvaluationCache:
    """The scores of the candidates that were tried, by a 64-bit hash of each."""

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        self._task, self._rng = task, rng
        self.rows: dict[int, int] = {}
        self._table = np.empty((0, 1 + task.objectives))
        """The violation, the objectives and the constraints."""
        self._allowance = REPEATS_SAVED
        self._grid: deque[tuple[int, Floats]] | None = None
        self._latest_found: deque[Floats] = deque(maxlen=LATEST_FOUND)

    def keys(self, points: Floats) -> list[int]:
        return [hash(point.tobytes()) for point in self._task.snap(points)] if len(points) else []

    def add(self, keys: list[int], scores: Scores) -> None:
        rows = [self.rows.setdefault(key, len(self.rows)) for key in keys]
        added = np.column_stack((scores.violations, scores.values, scores.constraints))
        height, width = self._table.shape
        if len(self.rows) > height or added.shape[1] > width:
            padding = (0, len(self.rows)), (0, max(added.shape[1] - width, 0))
            self._table = np.pad(self._table, padding, constant_values=np.nan)
        self._table[rows, : added.shape[1]] = added

    def scores(self, keys: list[int]) -> Scores:
        found, objectives = self._table[[self.rows[key] for key in keys]], self._task.objectives
        values = found[:, 1] if objectives == 1 else found[:, 1 : 1 + objectives]
        return Scores(values.copy(), found[:, 0].copy(), found[:, 1 + objectives :].copy())

    def is_stalled(self, new: int, repeats: int) -> bool:
        """Count what a search has just proposed, and tell whether it repeats itself too much."""
        self._allowance = min(
            max(self._allowance + REPEATS_EARNED * new - repeats, 0), REPEATS_SAVED
        )
        return not self._allowance

    def untried(self, near: Floats, count: int, taken: Collection[int]) -> dict[int, Floats]:
        """`count` candidates that are neither tried nor `taken`; fewer only if none is left."""
        found: dict[int, Floats] = {}
        rounds = itertools.count()
        while len(found) < count:
            if next(rounds) >= ROUNDS_NEARBY and self._latest_found:
                near = np.array(self._latest_found)
            points = self._neighbours(near, SURPLUS * count)
            for key, point in zip(self.keys(points), points, strict=True):
                if len(found) < count and key not in self.rows and key not in taken:
                    found[key] = point
                    self._latest_found.append(point)
            crowded = self._task.size <= SURPLUS * (len(self.rows) + len(taken) + count)
            if len(found) < count and crowded:
                return self._from_the_grid(found, count, taken)
        return found

    def _neighbours(self, near: Floats, count: int) -> Floats:
        """Copies of points, from one with a single coordinate redrawn to one with all redrawn."""
        rng, dimension = self._rng, self._task.dimension
        redrawn = np.ceil(dimension ** np.linspace(0, 1, count))[:, None]
        lots = rng.random((count, dimension)).argsort(axis=1)
        bases = near[rng.integers(len(near), size=count)]
        return np.where(lots < redrawn, rng.random((count, dimension)), bases)

    def _from_the_grid(
        self, found: dict[int, Floats], count: int, taken: Collection[int]
    ) -> dict[int, Floats]:
        if self._grid is None:
            points = self._rng.permutation(self._task.grid())
            self._grid = deque(zip(self.keys(points), points, strict=True))
        passed = []  # These stay in the grid until they have a score, since they may be cancelled.
        while self._grid and len(found) < count:
            key, point = self._grid.pop()
            if key not in self.rows:
                passed.append((key, point))
                if key not in taken:
                    found.setdefault(key, point)
        self._grid.extendleft(passed)
        return found


def without_repeats(moves: Moves, task: Task, rng: np.random.Generator, batch: int) -> Moves:
    """Answer the repeats of `moves` from memory, and end once every candidate was tried."""
    cache = EvaluationCache(task, rng)
    if task.history is not None:
        cache.add(cache.keys(task.history.points), task.history.scores)
    points = next(moves)
    while len(cache.rows) < task.size:
        keys = cache.keys(points)
        new: dict[int, Floats] = {}
        for key, point in zip(keys, points, strict=True):
            if key not in cache.rows:
                new.setdefault(key, point)
        wanted = len(points) if cache.is_stalled(len(new), len(points) - len(new)) else len(new)
        new |= cache.untried(points, wanted + -wanted % batch - len(new), taken=new)
        if new:
            cache.add(list(new), (yield np.array(list(new.values()))))
        points = moves.send(cache.scores(keys))


class WithoutRepeats(Sampler):
    """The same for a sampler. A repeat of a pending candidate waits for that one's score."""

    def __init__(self, inner: Sampler, task: Task, rng: np.random.Generator) -> None:
        self._inner, self._task, self._cache = inner, task, EvaluationCache(task, rng)
        self._waiting: defaultdict[int, list[Floats]] = defaultdict(list)

    def ask(self, count: int, pending: Floats) -> Floats:
        cache = self._cache
        busy = dict(zip(cache.keys(pending), pending, strict=True))
        for cancelled in self._waiting.keys() - busy.keys():
            del self._waiting[cancelled]
        offered: list[Floats] = []
        while len(offered) < count:
            waiting = [point for points in self._waiting.values() for point in points]
            points = self._inner.ask(count - len(offered), np.vstack([pending, *offered, *waiting]))
            for key, point in zip(cache.keys(points), points, strict=True):
                is_new = not self._answers(key, point, busy)
                new = {key: point} if is_new else {}
                if cache.is_stalled(is_new, not is_new):
                    new = cache.untried(point[None], 1, taken=busy)
                    if not new:  # Every candidate is tried or pending.
                        return np.reshape(offered, (-1, self._task.dimension))
                busy |= new
                offered += new.values()
        return np.reshape(offered, (-1, self._task.dimension))

    def _answers(self, key: int, point: Floats, busy: Collection[int]) -> bool:
        """Whether the point is a repeat. It then gets its score, now or once that has come."""
        if key in self._cache.rows:
            self._inner.tell(point[None], self._cache.scores([key]))
        elif key in busy:
            self._waiting[key].append(point)
        return key in self._cache.rows or key in busy

    def tell(self, points: Floats, scores: Scores) -> None:
        keys = self._cache.keys(points)
        self._cache.add(keys, scores)
        self._inner.tell(points, scores)
        for key in keys:
            if repeats := self._waiting.pop(key, None):
                self._inner.tell(np.array(repeats), self._cache.scores([key] * len(repeats)))
