"""A hybrid of PSO and GA: the particles' own bests are also a population that breeds."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from swarmcore.compiling import njit
from swarmcore.contracts.hooks import hookimpl
from swarmcore.contracts.optimizer import Floats, Indices, Moves, Optimizer, Sampler, Task
from swarmcore.optimizers.asynchronous_swarm import AsynchronousSwarm
from swarmcore.optimizers.bests import all_tie, beats, update_bests
from swarmcore.optimizers.draws import Stream, below, new_stream, uniform
from swarmcore.optimizers.flight import REBOUND, Flight, Swarm, fly
from swarmcore.optimizers.population import MAX_COORDINATES, Population, first_population, restarts
from swarmcore.optimizers.steady_state import PopulationSampler
from swarmcore.optimizers.topologies import neighbourhoods

# The operators that give a particle its next position: it flies, or all or a few genes are bred.
FLY, ALL_GENES, FEW_GENES = range(3)
FIRST_SHARES = 0.25, 0.6, 0.15
LEAST_SHARE, LEARNING_RATE = 0.05, 0.1
FLIGHT = Flight(
    inertia=0.6, cognitive=1.5, social=1.5, straight=0.5, max_velocity=1.0, boundary=REBOUND
)
# In the terms of differential evolution: p of current-to-pbest, the least F, and CR for few genes.
ELITE_SHARE, LEAST_SCALE, GENE_RATE = 0.2, 0.4, 0.1
# After this many generations without gain, a larger swarm starts.
PATIENCE = 60
GROWTH, MAX_GROWTH = 1.5, 16


class PSOGA(Optimizer):
    """A swarm whose particles fly or are bred, each way as often as it has lately paid."""

    uses_blas: ClassVar[bool] = False

    population: int | None = Field(None, ge=2)
    """The particles of the first swarm; by default 16 + 1.5 a variable, and at most 100. Each
    restart adds half as many again."""

    def search(self, task: Task, rng: np.random.Generator) -> Moves:
        for run, size in zip(restarts(task), self._sizes(task), strict=True):
            yield from _generations(run, size, rng)

    def sampler(self, task: Task, rng: np.random.Generator) -> Sampler:
        start = partial(_SteadyStateHybrid, task, rng)
        return PopulationSampler(task, rng, self._sizes(task), start)

    def _sizes(self, task: Task) -> Iterator[int]:
        size = self.population or min(16 + 3 * task.dimension // 2, 100)
        largest = min(MAX_GROWTH * size, MAX_COORDINATES // task.dimension)
        while True:
            yield size
            size = min(math.ceil(GROWTH * size), largest)


class Operators(NamedTuple):
    """The state of adaptive operator selection, by probability matching."""

    chosen: Indices
    """The operator behind each particle's position."""
    shares: Floats
    """The chance of each operator."""
    successes: Floats
    """For each operator, a moving average of how often it has improved a particle's own best."""

    @staticmethod
    def untried(size: int) -> "Operators":
        return Operators(np.zeros(size, np.int64), np.array(FIRST_SHARES), np.ones(3))


def _generations(task: Task, size: int, rng: np.random.Generator) -> Moves:
    """One swarm, until its members tie or its best has stood for long."""
    members = Population.of(*(yield from first_population(task, size, rng)))
    towards, stream = rng.random(members.points.shape), new_stream(rng)
    swarm = Swarm.launched(members, towards, neighbourhoods("random", size, stream))
    operators, best_scores = Operators.untried(size), swarm.bests.scores
    idle_generations, improved = 0, True
    while idle_generations < PATIENCE and not all_tie(best_scores):
        idle_generations = 0 if improved else idle_generations + 1
        fly(swarm, FLIGHT, 0, size, stream)
        breed(swarm, operators, best_scores.order(), 0, size, stream)
        found = Population.of(swarm.positions, (yield swarm.positions))
        reward(operators, swarm.bests, found, 0)
        improved = update_bests(swarm.bests, found, 0)


class _SteadyStateHybrid(AsynchronousSwarm):
    def __init__(self, task: Task, rng: np.random.Generator, members: Population) -> None:
        size, self._stream = len(members.points), new_stream(rng)
        super().__init__(task, rng, members, neighbourhoods("random", size, self._stream))
        self._operators = Operators.untried(size)

    def move(self, particle: int) -> None:
        fly(self.swarm, FLIGHT, particle, particle + 1, self._stream)
        order = self.swarm.bests.scores.order()
        breed(self.swarm, self._operators, order, particle, particle + 1, self._stream)

    def learn(self, particle: int, found: Population) -> None:
        reward(self._operators, self.swarm.bests, found, particle)
        super().learn(particle, found)

    def end_generation(self) -> None:
        self.stalled = self.idle_generations >= PATIENCE or all_tie(self.swarm.bests.scores)


@njit(cache=True, nogil=True)
def breed(
    swarm: Swarm, operators: Operators, order: Indices, first: int, stop: int, stream: Stream
) -> None:
    """Draw an operator for each particle from `first` up to `stop`, and breed those that don't fly.

    A child is the current-to-pbest mutant of differential evolution, made of the own bests that
    `order` ranks: x + F (elite - x) + F (better - worse). That step becomes its velocity.
    """
    positions, velocities, bests = swarm.positions, swarm.velocities, swarm.bests.points
    chosen, shares, _ = operators
    size, dimension = positions.shape
    for i in range(first, stop):
        u = uniform(stream)
        chosen[i] = int(u >= shares[FLY]) + int(u >= 1 - shares[FEW_GENES])
        if chosen[i] == FLY:
            continue
        elite = order[below(stream, max(int(ELITE_SHARE * size), 2))]
        one = below(stream, size)
        other = (one + 1 + below(stream, size - 1)) % size
        better, worse = order[min(one, other)], order[max(one, other)]
        scale = LEAST_SCALE + (1 - LEAST_SCALE) * uniform(stream)
        always_bred = below(stream, dimension)
        for j in range(dimension):
            x = bests[i, j]
            if chosen[i] == ALL_GENES or j == always_bred or uniform(stream) < GENE_RATE:
                gene = x + scale * (bests[elite, j] - x + bests[better, j] - bests[worse, j])
                x = x / 2 if gene < 0 else (x + 1) / 2 if gene > 1 else gene  # Halfway to a wall.
            positions[i, j], velocities[i, j] = x, x - bests[i, j]


@njit(cache=True, nogil=True)
def reward(operators: Operators, bests: Population, found: Population, first: int) -> None:
    """Move the operators' shares towards their rates of success, for particles from `first` on."""
    chosen, shares, successes = operators
    decay = (1 - LEARNING_RATE) ** (len(found.values) / len(chosen))
    for operator in range(3):
        successes[operator] = max(decay * successes[operator], 1e-30)
    for k in range(len(found.values)):
        i = first + k
        if beats(found.values[k], found.violations[k], bests.values[i], bests.violations[i]):
            successes[chosen[i]] += LEARNING_RATE / (shares[chosen[i]] * len(chosen))
    total = successes[FLY] + successes[ALL_GENES] + successes[FEW_GENES]
    for operator in range(3):
        shares[operator] = LEAST_SHARE + (1 - 3 * LEAST_SHARE) * successes[operator] / total


@hookimpl
def swarmcore_plugins() -> Mapping[str, type]:
    return {"pso-ga": PSOGA}
