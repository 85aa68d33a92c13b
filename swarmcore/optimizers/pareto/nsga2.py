"""NSGA-II (Deb et al., 2002), on the operators of the genetic algorithm."""

import itertools
from collections.abc import Mapping
from functools import partial
from typing import ClassVar

import numpy as np
from pydantic import Field

from swarmcore.compiling import njit
from swarmcore.contracts.hooks import hookimpl
from swarmcore.contracts.optimizer import Floats, Moves, Optimizer, Sampler, Scores, Task
from swarmcore.optimizers.breeding import Breeder
from swarmcore.optimizers.crossover import CROSSOVERS, Crossover
from swarmcore.optimizers.draws import Stream, below, new_stream, uniform
from swarmcore.optimizers.ga import Probability
from swarmcore.optimizers.mutation import MUTATIONS, Mutation
from swarmcore.optimizers.pareto.elite import Elite
from swarmcore.optimizers.population import Population, first_population
from swarmcore.optimizers.steady_state import PopulationSampler, SteadyState

# A differential step takes from this part of a gap to all of it, on a log scale.
LEAST_SCALE = 0.03


class NSGA2(Optimizer):
    """A genetic algorithm for several objectives, by non-dominated sorting and crowding."""

    uses_blas: ClassVar[bool] = False
    multi_objective: ClassVar[bool] = True

    population: int = Field(100, ge=2)
    """The number of parents, and of children in each generation."""
    crossover: Crossover = "sbx"
    """How two parents' numbers are mixed."""
    crossover_rate: Probability = 0.9
    """The chance that a pair is mixed."""
    mutation: Mutation = "polynomial"
    """How a number is changed."""
    mutation_rate: Probability | None = None
    """The chance that a gene is changed; by default 1 / variables, and at most a half."""
    differential: Probability = 0.0
    """The share of children that are a parent plus part of the gap between two members. Such steps
    follow the edge of a constraint."""

    def search(self, task: Task, rng: np.random.Generator) -> Moves:
        first = yield from first_population(task, self.population, rng)
        yield from self.generations(Elite(*first, self.population), task, rng)

    def sampler(self, task: Task, rng: np.random.Generator) -> Sampler:
        sizes = itertools.repeat(self.population)
        return PopulationSampler(task, rng, sizes, partial(_SteadyStateNSGA2, self, task, rng))

    def generations(self, elite: Elite, task: Task, rng: np.random.Generator) -> Moves:
        """The paper's main loop: breed Q from P, and keep the best of both as the next P."""
        breeder, stream = self.breeder(task), new_stream(rng)
        shifted = int(self.differential * self.population)
        while True:
            children = _offspring(elite, breeder, self.population - shifted, shifted, stream)
            elite.admit(children, (yield children))

    def breeder(self, task: Task) -> Breeder:
        cross, mutate = CROSSOVERS[self.crossover], MUTATIONS[self.mutation]
        return Breeder(task, cross, self.crossover_rate, mutate, self.mutation_rate)


class _SteadyStateNSGA2(SteadyState):
    """The population is sorted again whenever a child has been scored."""

    def __init__(
        self, settings: NSGA2, task: Task, rng: np.random.Generator, members: Population
    ) -> None:
        self._differential, self._rng = settings.differential, rng
        self._elite = Elite(members.points, members.scores, settings.population)
        self._breeder, self._stream = settings.breeder(task), new_stream(rng)

    def ask(self, count: int, pending: Floats) -> Floats:
        shifted = int(self._rng.binomial(count, self._differential))
        in_pairs = count - shifted + (count - shifted) % 2
        return _offspring(self._elite, self._breeder, in_pairs, shifted, self._stream)[:count]

    def tell(self, points: Floats, scores: Scores) -> None:
        # Sorting a long history at once would take quadratic time.
        for first in range(0, len(points), self._elite.size):
            part = slice(first, first + self._elite.size)
            self._elite.admit(points[part], scores.take(part))


def _offspring(elite: Elite, breeder: Breeder, bred: int, shifted: int, stream: Stream) -> Floats:
    """`shifted` children by a differential step, then `bred` ones by crossover and mutation."""
    children = elite.picks(shifted + bred, len(elite.points), stream)
    breeder.breed(children[shifted:], stream)
    if shifted:
        _differential_step(children[:shifted], elite.points, stream)
    return children


@njit(cache=True, nogil=True)
def _differential_step(children: Floats, members: Floats, stream: Stream) -> None:
    """Move each child by x + F (a - b), for two random members a and b."""
    for i in range(len(children)):
        a, b = below(stream, len(members)), below(stream, len(members))
        scale = LEAST_SCALE ** uniform(stream)
        for j in range(children.shape[1]):
            moved = children[i, j] + scale * (members[a, j] - members[b, j])
            children[i, j] = min(max(moved, 0.0), 1.0)


@hookimpl
def swarmcore_plugins() -> Mapping[str, type]:
    return {"nsga2": NSGA2}
