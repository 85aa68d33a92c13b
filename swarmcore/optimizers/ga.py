"""A genetic algorithm: select, cross, mutate, and keep the best."""

import itertools
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, NonNegativeInt

from swarmcore.compiling import njit
from swarmcore.contracts.hooks import hookimpl
from swarmcore.contracts.optimizer import Floats, Indices, Moves, Optimizer, Sampler, Scores, Task
from swarmcore.optimizers.bests import beats
from swarmcore.optimizers.breeding import Breeder
from swarmcore.optimizers.crossover import CROSSOVERS, Crossover
from swarmcore.optimizers.draws import Stream, new_stream
from swarmcore.optimizers.mutation import MUTATIONS, Mutation
from swarmcore.optimizers.population import Population, first_population
from swarmcore.optimizers.selection import Selection, rank, roulette, tournament
from swarmcore.optimizers.steady_state import PopulationSampler, SteadyState

Probability = Annotated[float, Field(ge=0, le=1)]


class GA(Optimizer):
    """A real-coded genetic algorithm."""

    uses_blas: ClassVar[bool] = False

    population: int = Field(64, ge=2)
    """The number of parents, and of children in each generation."""
    selection: Selection = "tournament"
    """How parents are picked."""
    tournament_size: int = Field(2, ge=1, le=1000)
    """How many members compete for each pick of a tournament."""
    crossover: Crossover = "blend"
    """How two parents' numbers are mixed. Their choices are always crossed uniformly."""
    crossover_rate: Probability = 1.0
    """The chance that a pair is mixed."""
    mutation: Mutation = "polynomial"
    """How a number is changed. A choice always becomes any other choice."""
    mutation_rate: Probability | None = None
    """The chance that a gene is changed; by default 1 / variables, and at most a half."""
    elitism: NonNegativeInt | None = None
    """How many of the best parents compete with the children for a place; by default all."""

    def search(self, task: Task, rng: np.random.Generator) -> Moves:
        points, scores = yield from first_population(task, self.population, rng)
        parents = Population.of(points, scores).ranked()
        breeder, stream, elite = self.breeder(task), new_stream(rng), self.elite
        while True:
            children = parents.points.take(self.select(parents, self.population, stream), axis=0)
            breeder.breed(children, stream)
            scores = yield children
            survive(parents, elite, children, scores)

    def sampler(self, task: Task, rng: np.random.Generator) -> Sampler:
        sizes = itertools.repeat(self.population)
        return PopulationSampler(task, rng, sizes, partial(_SteadyStateGA, self, task, rng))

    @property
    def elite(self) -> int:
        return self.population if self.elitism is None else min(self.elitism, self.population)

    def breeder(self, task: Task) -> Breeder:
        cross, mutate = CROSSOVERS[self.crossover], MUTATIONS[self.mutation]
        return Breeder(task, cross, self.crossover_rate, mutate, self.mutation_rate)

    def select(self, members: Population, count: int, stream: Stream) -> Indices:
        """The members that become the next `count` parents."""
        picks = np.empty(count, np.int64)
        if self.selection == "tournament":
            tournament(members.values, members.violations, picks, stream, self.tournament_size)
        else:
            wheel = rank if self.selection == "rank" else roulette
            wheel(members.values, members.violations, picks, stream)
        return picks


class _SteadyStateGA(SteadyState):
    """Children are bred when they are asked for, and each competes as soon as it is scored."""

    def __init__(
        self, settings: GA, task: Task, rng: np.random.Generator, members: Population
    ) -> None:
        self._settings, self._parents = settings, members.ranked()
        self._breeder, self._stream = settings.breeder(task), new_stream(rng)

    def ask(self, count: int, pending: Floats) -> Floats:
        picks = self._settings.select(self._parents, count + count % 2, self._stream)
        children = self._parents.points[picks]
        self._breeder.breed(children, self._stream)
        return children[:count]

    def tell(self, points: Floats, scores: Scores) -> None:
        # The best member always stays, or a history that is told in parts could push it out.
        survive(self._parents, max(self._settings.elite, 1), points, scores)


def survive(parents: Population, elite: int, children: Floats, scores: Scores) -> None:
    """Replace the parents, which are ranked, by the best of the children and `elite` parents.

    If those are too few, the best of the other parents stay.
    """
    found = children, scores.values, scores.violations
    _merge(tuple(parents), elite, found, scores.order())


@njit(cache=True, nogil=True)
def _merge(parents: Any, elite: int, children: Any, child_order: Indices) -> None:
    """Merge two ranked populations. They come as plain tuples, which Numba takes more quickly."""
    points, values, violations = parents
    child_points, child_values, child_violations = children
    stays, parent = np.ones(len(points), np.bool_), 0
    for place in range(len(points)):
        if place - parent < len(child_order):
            child = child_order[place - parent]
            # Children win ties, which lets a population cross a plateau.
            stays[place] = parent < elite and beats(
                values[parent], violations[parent], child_values[child], child_violations[child]
            )
        parent += stays[place]
    # From the last place to the first, so that no parent is overwritten before it has moved.
    for place in range(len(points) - 1, -1, -1):
        if stays[place]:
            parent -= 1
            values[place], violations[place] = values[parent], violations[parent]
            for j in range(points.shape[1]):
                points[place, j] = points[parent, j]
        else:
            child = child_order[place - parent]
            values[place], violations[place] = child_values[child], child_violations[child]
            for j in range(points.shape[1]):
                points[place, j] = child_points[child, j]


@hookimpl
def swarmcore_plugins() -> Mapping[str, type]:
    return {"ga": GA}
