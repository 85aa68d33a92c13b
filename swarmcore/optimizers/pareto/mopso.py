"""Speed-constrained multi-objective PSO (SMPSO; Nebro et al., 2009)."""

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from numba import njit
from pydantic import Field, NonNegativeFloat

from swarmcore.contracts.hooks import hookimpl
from swarmcore.contracts.optimizer import Floats, Moves, Optimizer, Scores, Task
from swarmcore.optimizers.draws import Stream, new_stream, uniform
from swarmcore.optimizers.mutation import polynomial
from swarmcore.optimizers.pareto.elite import Elite, costs_of
from swarmcore.optimizers.population import first_population

MAX_SPEED = 0.5
# Every sixth particle is mutated after its move.
TURBULENT = slice(None, None, 6)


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
        bests, best_costs, best_violations = (
            starts.copy(),
            costs_of(scores),
            scores.violations.copy(),
        )
        positions, velocities = starts.copy(), np.zeros_like(starts)
        stream = new_stream(rng)
        while True:
            guides = elite.picks(len(positions), elite.leaders, stream)
            fly(positions, velocities, bests, guides, self.inertia, stream)
            shaken = positions[TURBULENT].copy()
            polynomial(shaken, task.levels, 1 / task.dimension, stream)
            positions[TURBULENT] = shaken
            scores = yield positions
            elite.admit(positions, scores)
            found = costs_of(scores), scores.violations
            _remember(positions, *found, bests, best_costs, best_violations)


@njit(cache=True, nogil=True)
def fly(
    positions: Floats,
    velocities: Floats,
    bests: Floats,
    guides: Floats,
    inertia: float,
    stream: Stream,
) -> None:
    """Move every particle. All arrays are `(particles, dimension)`."""
    size, dimension = positions.shape
    for i in range(size):
        cognitive, social = 1.5 + uniform(stream), 1.5 + uniform(stream)
        r1, r2 = uniform(stream), uniform(stream)
        phi = cognitive + social
        # Negative, as published: past phi = 4 a particle moves away, which keeps the swarm wide.
        constriction = 2 / (2 - phi - math.sqrt(phi * phi - 4 * phi)) if phi > 4 else 1.0
        for j in range(dimension):
            x = positions[i, j]
            pull = cognitive * r1 * (bests[i, j] - x) + social * r2 * (guides[i, j] - x)
            v = min(max(constriction * (inertia * velocities[i, j] + pull), -MAX_SPEED), MAX_SPEED)
            positions[i, j] = min(max(x + v, 0.0), 1.0)
            velocities[i, j] = v if positions[i, j] == x + v else -v


@njit(cache=True, nogil=True)
def _remember(
    positions: Floats,
    costs: Floats,
    violations: Floats,
    bests: Floats,
    best_costs: Floats,
    best_violations: Floats,
) -> None:
    """A particle's own best moves to its position, unless it dominates that or violates less."""
    for i in range(len(positions)):
        gains = loses = False
        for j in range(costs.shape[1]):
            gains |= costs[i, j] < best_costs[i, j]
            loses |= costs[i, j] > best_costs[i, j]
        dominated = loses and not gains
        if violations[i] > best_violations[i] or (
            violations[i] == best_violations[i] and dominated
        ):
            continue
        best_violations[i] = violations[i]
        for j in range(costs.shape[1]):
            best_costs[i, j] = costs[i, j]
        for j in range(positions.shape[1]):
            bests[i, j] = positions[i, j]


@hookimpl
def swarmcore_plugins() -> Mapping[str, type]:
    return {"mopso": MOPSO}
