"""A swarm without generations: a particle moves again as soon as its score has arrived."""

from abc import abstractmethod

import numpy as np

from swarmcore.contracts.optimizer import Floats, Indices, Scores, Task
from swarmcore.optimizers.bests import beats, update_bests
from swarmcore.optimizers.flight import Swarm
from swarmcore.optimizers.population import Population, best_distinct
from swarmcore.optimizers.steady_state import SteadyState

# Particles wait only for the latest pending points, up to this many times the swarm's size.
PATIENCE = 4


class AsynchronousSwarm(SteadyState):
    """Keeps track of whose turn it is, and of the particle that each pending point belongs to.

    If every particle is waiting for a score, one moves on without it.
    """

    def __init__(
        self, task: Task, rng: np.random.Generator, members: Population, informers: Indices
    ) -> None:
        self.task, self.rng, self.size = task, rng, len(members.points)
        # Gaps between members give velocities that suit a history which has converged too.
        self.swarm = Swarm.launched(members, np.roll(members.points, 1, axis=0), informers)
        self.idle_generations = 0
        """How many times in a row `size` results have arrived without improving the best."""
        self._results, self._improved = 0, False
        self._owners: dict[bytes, list[int]] = {}
        self._turns = members.scores.order().tolist()

    @abstractmethod
    def move(self, particle: int) -> None:
        """Give a particle its next position."""

    @abstractmethod
    def end_generation(self) -> None:
        """Called after every `size` results."""

    def learn(self, particle: int, found: Population) -> None:
        """Take in the score of a particle's position."""
        self._improved |= update_bests(self.swarm.bests, found, particle)
        self._results += 1
        if self._results % self.size == 0:
            self.idle_generations = 0 if self._improved else self.idle_generations + 1
            self._improved = False
            self.end_generation()

    def ask(self, count: int, pending: Floats) -> Floats:
        if len(self._owners) > 2 * len(pending):  # The others were told or cancelled.
            keys = map(np.ndarray.tobytes, pending)
            self._owners = {key: self._owners[key] for key in keys if key in self._owners}
        latest = pending[-PATIENCE * self.size :]
        waiting = {i for point in latest for i in self._owners.get(point.tobytes(), ())}
        points = np.empty((count, self.task.dimension))
        for point in points:
            particle = next((i for i in self._turns if i not in waiting), self._turns[0])
            self._turns.remove(particle)
            self._turns.append(particle)
            waiting.add(particle)
            self.move(particle)
            point[:] = self.swarm.positions[particle]
            self._owners.setdefault(point.tobytes(), []).append(particle)
        return points

    def tell(self, points: Floats, scores: Scores) -> None:
        found, unasked = Population.of(points, scores), []
        for k, point in enumerate(points):
            if owners := self._owners.get(point.tobytes()):
                self.learn(owners.pop(0), found.take(np.array([k])))
            else:
                unasked.append(k)
        if unasked:
            self._adopt(found.take(np.array(unasked)))

    def _adopt(self, unasked: Population) -> None:
        """Move the worst particles to the results that are better than their own bests."""
        positions, velocities, bests, *_ = self.swarm
        newcomers = best_distinct(self.task, unasked, self.size, self.rng)
        adopted = []
        for k, i in enumerate(bests.scores.order()[::-1][: len(newcomers.points)].tolist()):
            if beats(
                newcomers.values[k], newcomers.violations[k], bests.values[i], bests.violations[i]
            ):
                self._improved |= update_bests(bests, newcomers.take(np.array([k])), i)
                adopted.append(i)
        positions[adopted] = bests.points[adopted]
        others = self.rng.integers(self.size, size=len(adopted))
        velocities[adopted] = (bests.points[others] - positions[adopted]) / 2
        self._turns = adopted + [i for i in self._turns if i not in adopted]
