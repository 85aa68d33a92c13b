"""One search makes the first evaluations, and another goes on from all their results."""

import dataclasses
from collections.abc import Callable, Generator, Sequence
from contextlib import closing

import numpy as np

from swarmcore.contracts.optimizer import Evaluated, Floats, Moves, Sampler, Scores, Task


def first_evaluations(
    moves: Moves, count: int, task: Task
) -> Generator[Floats, Scores, Task | None]:
    """Follow `moves` for `count` evaluations. Return the task that is left, if any is."""
    parts, spent = [task.history] if task.history else [], 0
    with closing(moves):
        points = next(moves, None)
        while points is not None:
            scores = yield points
            parts.append(Evaluated(points, scores))
            spent += len(points)
            if spent >= count:
                rest = _after(task, task.spent + spent)
                return dataclasses.replace(rest, starts=task.starts[:0], history=joined(parts))
            try:
                points = moves.send(scores)
            except StopIteration:
                break
    return None


class Handover(Sampler):
    """`first` proposes until the run has `count` points, and then what `successor` makes."""

    def __init__(
        self, first: Sampler, count: int, task: Task, successor: Callable[[Task], Sampler]
    ) -> None:
        self._current, self._count, self._task, self._successor = first, count, task, successor
        self._told: list[Evaluated] | None = []
        """The results so far, until they have been handed over."""

    def ask(self, count: int, pending: Floats) -> Floats:
        if self._told is not None:
            spent = sum(len(part.points) for part in self._told) + len(pending)
            left = self._count - spent
            if 0 < left < count:
                first = self._current.ask(left, pending)
                if len(first) < left:  # The space has no more.
                    return first
                return np.vstack([first, self.ask(count - left, np.vstack([pending, first]))])
            if left <= 0:
                self._current = self._successor(_after(self._task, spent))
                if self._told:
                    self._current.tell(*joined(self._told))
                self._told = None
        return self._current.ask(count, pending)

    def tell(self, points: Floats, scores: Scores) -> None:
        if self._told is not None:
            self._told.append(Evaluated(points.copy(), scores))
        self._current.tell(points, scores)


def joined(parts: Sequence[Evaluated]) -> Evaluated:
    points = np.concatenate([part.points for part in parts])
    return Evaluated(points, Scores.concatenate([part.scores for part in parts]))


def _after(task: Task, spent: int) -> Task:
    """The task once the run has spent so many. Past its plan, it gets as many again."""
    left = task.spent + task.budget - spent
    return dataclasses.replace(task, spent=spent, budget=left if left > 0 else spent)
