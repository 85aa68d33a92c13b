"""Speed-constrained multi-objective PSO (SMPSO; Nebro et al., 2009)."""

import math
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeFloat

from swarmcore.compiling import njit
from swarmcore.contracts.hooks import hookimpl
from swarmcore.contracts.optimizer import Floats, Moves, Optimizer, Scores, Task
from swarmcore.optimizers.draws import Stream, new_stream, uniform
from swarmcore.optimizers.mutation import polynomial
from swarmcore.optimizers.pareto.elite import Elite, costs_of
from swarmcore.optimizers.population import Population, first_population

# The speed constraint: half of a variable's range.
MAX_SPEED = 0.5
# Every sixth particle is mutated after its move.
MUTATED = slice(None, None, 6)


class MOPSO(Optimizer):
    """A particle swarm for several objectives, which follows the least crowded of its front."""

    uses_blas: ClassVar[bool] = False
    multi_objective: ClassVar[bool] = True

    population: int = Field(50, ge=2)
    """The number of particles."""
    leaders: int = Field(100, ge=1)
    """The most non-dominated points that are kept for particles to follow."""
    inertia: NonNegativeFloat = 0.1
    """The share of its velocity that a particle keeps."""

    def search(self, task: Task, rng: np.random.Generator) -> Moves:
        positions, scores = yield from first_population(task, self.population, rng)
        elite = Elite(positions, scores, self.leaders)
        yield from self.flights(elite, positions, scores, task, rng)

    def flights(
        self, elite: Elite, starts: Floats, scores: Scores, task: Task, rng: np.random.Generator
    ) -> Moves:
        """Fly a particle from each of `starts`, which have `scores`, after the elite's leaders."""
        bests = Population(starts.copy(), costs_of(scores), scores.violations.copy())
        swarm, stream = Swarm(starts.copy(), np.zeros_like(starts), bests), new_stream(rng)
        positions = swarm.positions
        while True:
            fly(swarm, elite.picks(len(positions), elite.leaders, stream), self.inertia, stream)
            mutants = positions[MUTATED].copy()
            polynomial(mutants, task.levels, 1 / task.dimension, stream)
            positions[MUTATED] = mutants
            scores = yield positions
            elite.admit(positions, scores)
            _update_bests(bests, Population(positions, costs_of(scores), scores.violations))


class Swarm(NamedTuple):
    """The state of a swarm. Each array has a row for each particle."""

    positions: Floats
    velocities: Floats
    bests: Population
    """Each particle's own best position, with a value for each objective."""


@njit(cache=True, nogil=True)
def fly(swarm: Swarm, leaders: Floats, w: float, stream: Stream) -> None:
    """Move each particle, with the inertia `w`, towards its own best and its row of `leaders`."""
    positions, velocities, bests = swarm.positions, swarm.velocities, swarm.bests.points
    size, dimension = positions.shape
    for i in range(size):
        c1, c2 = 1.5 + uniform(stream), 1.5 + uniform(stream)
        r1, r2 = uniform(stream), uniform(stream)
        phi = c1 + c2
        # The constriction coefficient. It is negative, as published: past phi = 4 a particle
        # moves away, which keeps the swarm wide.
        chi = 2 / (2 - phi - math.sqrt(phi * phi - 4 * phi)) if phi > 4 else 1.0
        for j in range(dimension):
            x = positions[i, j]
            pull = c1 * r1 * (bests[i, j] - x) + c2 * r2 * (leaders[i, j] - x)
            v = min(max(chi * (w * velocities[i, j] + pull), -MAX_SPEED), MAX_SPEED)
            positions[i, j] = min(max(x + v, 0.0), 1.0)
            velocities[i, j] = v if positions[i, j] == x + v else -v  # It turns back at a wall.


@njit(cache=True, nogil=True)
def _update_bests(bests: Population, found: Population) -> None:
    """A particle's own best moves to its position, unless it dominates that or violates less."""
    best_points, best_values, best_violations = bests
    points, values, violations = found
    for i in range(len(points)):
        gains = loses = False
        for j in range(values.shape[1]):
            gains |= values[i, j] < best_values[i, j]
            loses |= values[i, j] > best_values[i, j]
        dominated = loses and not gains
        if violations[i] > best_violations[i] or (
            violations[i] == best_violations[i] and dominated
        ):
            continue
        best_violations[i] = violations[i]
        for j in range(values.shape[1]):
            best_values[i, j] = values[i, j]
        for j in range(points.shape[1]):
            best_points[i, j] = points[i, j]


@hookimpl
def swarmcore_plugins() -> Mapping[str, type]:
    return {"mopso": MOPSO}
