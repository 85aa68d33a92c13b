"""The portfolio's asynchronous form: a steady-state swarm uses the workers that it leaves idle."""

import dataclasses
from collections import defaultdict

import numpy as np

from swarmcore.contracts.optimizer import Floats, Moves, Sampler, Scores, Task
from swarmcore.optimizers.portfolio.state import PortfolioState
from swarmcore.optimizers.portfolio.strategy import portfolio
from swarmcore.optimizers.pso_ga import PSOGA

# The portfolio plans with this share of the budget, and the swarm takes about the rest.
PORTFOLIO_SHARE = 0.7


class OpenBatch:
    """A generator's batch, handed out in parts and scored in any order."""

    def __init__(self, points: Floats) -> None:
        self._points, self._offered = points, 0
        self._rows: defaultdict[bytes, list[int]] = defaultdict(list)
        self._scores: dict[int, Scores] = {}

    def take(self, count: int) -> Floats:
        points = self._points[self._offered : self._offered + count]
        for row, point in enumerate(points, self._offered):
            self._rows[point.tobytes()].append(row)
        self._offered += len(points)
        return points

    def tell(self, point: Floats, score: Scores) -> bool:
        """False if the point is not one that it waits for."""
        if not (rows := self._rows.get(point.tobytes())):
            return False
        self._scores[rows.pop()] = score
        if not rows:
            del self._rows[point.tobytes()]
        return True

    def fail_unless_pending(self, pending: Floats) -> None:
        """A cancelled point counts as a failure, so that nothing waits for it."""
        if not self._rows:
            return
        possible = pending[np.isin(pending[:, 0], self._points[:, 0])]
        for key in self._rows.keys() - {point.tobytes() for point in possible}:
            for row in self._rows.pop(key):
                self._scores[row] = Scores(np.array([np.inf]), np.array([np.inf]))

    def scores(self) -> Scores | None:
        """None until every point has one."""
        if len(self._scores) < len(self._points):
            return None
        return Scores.concatenate([self._scores[row] for row in range(len(self._points))])


class PortfolioSampler(Sampler):
    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        planned = dataclasses.replace(task, budget=int(PORTFOLIO_SHARE * task.budget) + 1)
        self._state = PortfolioState(planned, 1, rng)
        self._moves: Moves | None = None
        self._batch = OpenBatch(task.starts[:0])
        self._swarm = PSOGA().sampler(task, rng)
        self._asked = self._answered = False

    def ask(self, count: int, pending: Floats) -> Floats:
        self._state.workers = len(pending) + count
        self._batch.fail_unless_pending(pending)
        # A process that only asks and then ends would begin the portfolio again each time. So it
        # begins once an answer has come back, and until then the swarm goes on from the history.
        if self._moves is None and self._answered:
            self._moves = portfolio(self._state)
            self._batch = OpenBatch(next(self._moves))
        elif self._moves and (scores := self._batch.scores()):
            self._batch = OpenBatch(self._moves.send(scores))
        self._asked, points = True, self._batch.take(count)
        if len(points) == count:
            return points
        others = self._swarm.ask(count - len(points), np.concatenate((pending, points)))
        return np.concatenate((points, others))

    def tell(self, points: Floats, scores: Scores) -> None:
        self._answered = self._asked
        others = np.ones(len(points), bool)
        for row in range(len(points) if self._moves else 0):
            others[row] = not self._batch.tell(points[row], scores.take(np.array([row])))
        # The swarm never sees the portfolio's points, on which it would collapse.
        if others.any():
            self._state.record(points[others], scores.take(others))
            self._swarm.tell(points[others], scores.take(others))
