"""One run of an evolution strategy: a Gaussian for ordered variables, and odds for choices."""

from collections import deque

import numpy as np

from swarmcore.contracts.optimizer import Floats, Indices, Scores, Task
from swarmcore.optimizers.population import ROUNDING
from swarmcore.optimizers.portfolio.cells import Mask
from swarmcore.optimizers.portfolio.gaussian import Gaussian
from swarmcore.optimizers.portfolio.ledger import Ledger, Phase, Point
from swarmcore.optimizers.portfolio.odds import Odds
from swarmcore.optimizers.portfolio.penalty import Penalty
from swarmcore.optimizers.walls import fold, unfold

# A run with this step, as a share of each range, searches the whole cube.
GLOBAL_STEP = 0.2
# A run has chosen its basin once its step has shrunk to this share of the first.
SETTLED = 0.1
CHECK_EVERY = 4


def evolve(ledger: Ledger, start: Floats, step: float, size: int) -> Phase[Point]:
    """Sample `size` points a generation, from around `start`, until nothing more is to be had."""
    task, rng = ledger.task, ledger.rng
    choices = ledger.choices
    gaussian = _first_gaussian(task, ~choices, start, step, size)
    odds = None
    if choices.any():
        odds = Odds(choices.nonzero()[0], task.levels, start, trust=1 - step / GLOBAL_STEP)
    # Where each variable is among the Gaussian's. What a choice finds there is overwritten.
    sources = np.cumsum(~choices) - 1
    penalty, watch = Penalty(task.dimension), Watch(ledger, gaussian, size)
    while True:
        points = fold(gaussian.sample(rng))
        if odds:
            points = points.take(sources, axis=1)
            odds.fill(points, rng)
        scores = yield from ledger.evaluate(points)
        order = lesson = scores.order()
        if scores.violations[order[-1]]:
            lesson = penalty.order(scores, gaussian.weights)
        gaussian.learn(lesson)
        if odds:
            odds.learn(lesson, gaussian.weights)
        if watch.is_over(points, scores, order):
            return watch.best


def _first_gaussian(task: Task, ordered: Mask, start: Floats, step: float, size: int) -> Gaussian:
    if not ordered.any():  # With choices alone, it still supplies the weights of the ranks.
        return Gaussian(np.zeros(1), step, size)
    gaussian, levels = Gaussian(unfold(start[ordered]), step, size), task.levels[ordered]
    # A discrete variable must keep reaching the next cell, or it would freeze too early.
    reach = min(gaussian.parents / task.dimension, 0.2)
    gaussian.least = np.where(levels > 0, reach / levels, 0)
    return gaussian


class Watch:
    """Ends a run that is flat, hopeless or stagnant. No rule depends on the scale of values."""

    def __init__(self, ledger: Ledger, gaussian: Gaussian, size: int) -> None:
        self.best = ledger.nowhere
        self._ledger, self._gaussian = ledger, gaussian
        self._settled = SETTLED * gaussian.step
        self._window = 10 + 10 * ledger.task.dimension // size
        self._generation = self._idle = 0
        self._quartiles: deque[tuple[float, float]] = deque(maxlen=6 * self._window)

    def is_over(self, points: Floats, scores: Scores, order: Indices) -> bool:
        self._generation += 1
        last, self.best = self.best, self.best.or_better(points, scores)
        self._idle = self._idle + 1 if self.best is last else 0
        quartile = order[len(order) // 4]
        self._quartiles.append((scores.violations.item(quartile), scores.values.item(quartile)))
        if self._generation % CHECK_EVERY:
            return False
        if self._gaussian.is_degenerate():
            return True
        quartiles = list(self._quartiles)
        return self._generation >= self._window and (
            self._has_converged(quartiles[-self._window :]) or self._is_stagnant(quartiles)
        )

    def _has_converged(self, recent: list[tuple[float, float]]) -> bool:
        violation, value = sorted(recent)[len(recent) * 3 // 4]
        best = self.best
        if bool(violation) != bool(best.violation):
            return False
        lowest = best.violation or best.value
        spread = (violation or value) - lowest
        if not spread > ROUNDING * abs(lowest):
            return True
        settled = not violation and self._gaussian.widest < self._settled
        return settled and self._ledger.is_hopeless(lowest, spread)

    def _is_stagnant(self, quartiles: list[tuple[float, float]]) -> bool:
        span = 2 * self._window
        if len(quartiles) < 3 * span or self._idle < span:
            return False
        return sorted(quartiles[-span:])[span // 2] >= sorted(quartiles[:span])[span // 2]
