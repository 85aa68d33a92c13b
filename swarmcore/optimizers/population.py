"""What population methods share: their members, and how they start."""

import dataclasses
import itertools
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np

from swarmcore.contracts.optimizer import Floats, Indices, Scores, Task
from swarmcore.settings import Fault, SettingError

MAX_COORDINATES = 10_000_000
# Values that differ by less than this share of their size differ by rounding alone.
ROUNDING = 1e-14
# A point that starts near a prior one lies up to this share of a gap between two others from it.
PRIOR_STEP = 0.5


class Population(NamedTuple):
    """`(n, dimension)` points with their scores, in a form that kernels can take."""

    points: Floats
    values: Floats
    violations: Floats

    @staticmethod
    def of(points: Floats, scores: Scores) -> "Population":
        return Population(points, scores.values, scores.violations)

    @property
    def scores(self) -> Scores:
        return Scores(self.values, self.violations)

    def take(self, members: Indices | slice) -> "Population":
        return Population(self.points[members], self.values[members], self.violations[members])

    def join(self, others: "Population") -> "Population":
        return Population(*map(np.concatenate, zip(self, others, strict=True)))

    def ranked(self) -> "Population":
        """A copy, from best to worst."""
        return self.take(self.scores.order())


def check_size(task: Task, size: int, setting: str = "population") -> None:
    if size * task.dimension > MAX_COORDINATES:
        limit = f"{setting} times variables must not exceed {MAX_COORDINATES:,}"
        raise SettingError(
            Fault(("optimizer", setting), f"{limit}, got {size:,} x {task.dimension:,}")
        )


def first_population(
    task: Task, size: int, rng: np.random.Generator
) -> Generator[Floats, Scores, tuple[Floats, Scores]]:
    """Evaluate the start points, filled up with new ones, and return the best `size`.

    The best of the run's history are members already. The new points lie near the best prior
    points, if there are any, and otherwise anywhere.
    """
    check_size(task, size)
    known = best_distinct(task, Population.of(*task.history), size, rng) if task.history else None
    missing = max(size - len(task.starts) - (len(known.points) if known else 0), 0)
    near = near_prior(task, size, rng)[:missing]
    points = np.concatenate([task.starts, near, rng.random((missing - len(near), task.dimension))])
    if known and not len(points):
        return known.points, known.scores
    scores = yield points
    if known and len(known.points):
        members = Population.of(points, scores).join(known)
        points, scores = members.points, members.scores
    kept = np.sort(scores.order()[:size])
    return points[kept], scores.take(kept)


def near_prior(task: Task, size: int, rng: np.random.Generator) -> Floats:
    """New points for up to half of a population, one beside each of the best prior points.

    Prior scores only choose the points. They may be stale, and a member that held a score which
    is too good would never be replaced.
    """
    if task.prior is None:
        return np.empty((0, task.dimension))
    prior = Population.of(*task.prior)
    scored = prior.take(np.flatnonzero(prior.violations < np.inf))
    points = best_distinct(task, scored, max(size // 2, 2), rng).points
    if len(points) < 2:  # The engine has put the best one among the start points.
        return points[:0]
    others = rng.permutation(points)
    steps = PRIOR_STEP * rng.random((len(points), 1)) * (others - np.roll(others, 1, axis=0))
    ordered = np.isin(task.kinds, ("real", "integer"))
    moved: Floats = (points + steps * ordered).clip(0, 1)
    return moved[: size // 2]


def best_distinct(
    task: Task, members: Population, count: int, rng: np.random.Generator
) -> Population:
    """At most `count` members, best first, each for another candidate. Chance settles ties."""
    if not len(members.points):
        return members
    ranked = members.take(rng.permutation(len(members.points))).ranked()
    places: dict[bytes, int] = {}
    for place, candidate in enumerate(task.snap(ranked.points)):
        places.setdefault(candidate.tobytes(), place)
        if len(places) == count:
            break
    return ranked.take(np.array(list(places.values())))


def restarts(task: Task) -> Iterator[Task]:
    """The task of each run, without end. Only the first has start points and earlier results."""
    yield task
    afresh = dataclasses.replace(task, starts=task.starts[:0], prior=None, history=None)
    yield from itertools.repeat(afresh)
