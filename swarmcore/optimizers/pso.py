"""Particle swarm optimization, by eqs. 14 and 15 of Zhang et al. (2013)."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt

from swarmcore.compiling import njit
from swarmcore.contracts.hooks import hookimpl
from swarmcore.contracts.optimizer import Floats, Moves, Optimizer, Sampler, Task
from swarmcore.optimizers.asynchronous_swarm import AsynchronousSwarm
from swarmcore.optimizers.bests import update_bests
from swarmcore.optimizers.draws import Stream, new_stream
from swarmcore.optimizers.flight import BOUNDARIES, Boundary, Flight, Swarm, fly
from swarmcore.optimizers.population import Population, first_population, restarts
from swarmcore.optimizers.steady_state import PopulationSampler
from swarmcore.optimizers.topologies import Topology, neighbourhoods, rewire


class PSO(Optimizer):
    """Particles that are drawn to their own best positions and to their neighbours'."""

    uses_blas: ClassVar[bool] = False

    population: int = Field(24, ge=2)
    """The number of particles."""
    topology: Topology = "random"
    """Whose best a particle follows: that of all, of two neighbours, of a hub that hears all, of
    four neighbours on a grid, or of three others drawn anew after a generation without gain."""
    inertia: NonNegativeFloat = 0.7
    """The share of its velocity that a particle keeps."""
    final_inertia: NonNegativeFloat | None = None
    """If given, the inertia moves in a straight line to this value over the planned budget."""
    cognitive: NonNegativeFloat = 1.55
    """The pull towards the particle's own best position."""
    social: NonNegativeFloat = 1.55
    """The pull towards the best position in its neighbourhood."""
    straight: float | None = Field(None, ge=0, le=1)
    """The share of moves whose random factors are the same for all variables. Those keep their
    direction, and so follow a valley that lies across the axes. But they keep a swarm in few
    dimensions, so the default is 1 - variables / 70, and at least 0."""
    max_velocity: float = Field(0.3, gt=0, le=1)
    """The longest step along a variable, as a share of its range."""
    boundary: Boundary = "rebound"
    """A particle that crosses a wall stays on it and turns back at half speed, stays on it at
    rest, is mirrored in it, or comes in at the opposite wall."""
    restart_after: PositiveInt | None = 50
    """A new swarm starts after this many generations without gain; with null, never."""

    def search(self, task: Task, rng: np.random.Generator) -> Moves:
        size, patience = self.population, self.restart_after or math.inf
        scheduled, rewired = self.final_inertia is not None, self.topology == "random"
        stream, flight, spent = new_stream(rng), tuple(self.flight(task, 0)), 0
        for run in restarts(task):
            points, scores = yield from first_population(run, size, rng)
            spent += max(size, len(run.starts))
            members, towards = Population.of(points, scores), rng.random(points.shape)
            informers = neighbourhoods(self.topology, size, stream)
            swarm = Swarm.launched(members, towards, informers)
            state = swarm.positions, swarm.velocities, tuple(swarm.bests), informers, swarm.draws
            idle_generations = -1  # The first scores are the bests, and so cannot improve them.
            while True:
                if scheduled:
                    flight = tuple(self.flight(task, spent))
                improved = _step(state, scores.values, scores.violations, flight, rewired, stream)
                idle_generations = 0 if improved else idle_generations + 1
                if idle_generations >= patience:
                    break
                scores = yield swarm.positions
                spent += size

    def sampler(self, task: Task, rng: np.random.Generator) -> Sampler:
        spent = itertools.count(self.population, self.population)  # After each generation.
        return PopulationSampler(
            task,
            rng,
            itertools.repeat(self.population),
            lambda members: _AsynchronousPSO(self, task, rng, members, spent),
        )

    def flight(self, task: Task, spent: int) -> Flight:
        """The settings of a move, once `spent` evaluations of the task's budget have been made."""
        inertia = self.inertia
        if self.final_inertia is not None:
            progress = (task.spent + spent) / max(task.spent + task.budget, 1)
            inertia += min(progress, 1) * (self.final_inertia - inertia)
        return Flight(
            inertia=inertia,
            cognitive=self.cognitive,
            social=self.social,
            straight=1 - task.dimension / 70 if self.straight is None else self.straight,
            max_velocity=self.max_velocity,
            boundary=BOUNDARIES.index(self.boundary),
        )


@njit(cache=True)
def _step(
    state: Any, values: Floats, violations: Floats, flight: Any, rewired: bool, stream: Stream
) -> bool:
    """Take in a generation's scores and move every particle. True if the best has improved.

    The `Swarm` and the `Flight` come as plain tuples, which Numba takes in a third of the time.
    """
    positions, velocities, bests, informers, draws = state
    swarm = Swarm(positions, velocities, Population(*bests), informers, draws)
    first: Any = np.int64(0)  # For a literal 0, Numba would compile the callees once more.
    improved = update_bests(swarm.bests, Population(positions, values, violations), first)
    if rewired and not improved:
        rewire(informers, stream)
    fly(swarm, Flight(*flight), first, len(positions), stream)
    return improved


class _AsynchronousPSO(AsynchronousSwarm):
    def __init__(
        self,
        settings: PSO,
        task: Task,
        rng: np.random.Generator,
        members: Population,
        spent: Iterator[int],
    ) -> None:
        self._settings, self._spent, self._stream = settings, spent, new_stream(rng)
        informers = neighbourhoods(settings.topology, settings.population, self._stream)
        super().__init__(task, rng, members, informers)
        self._flight = settings.flight(task, next(spent))

    def move(self, particle: int) -> None:
        fly(self.swarm, self._flight, particle, particle + 1, self._stream)

    def end_generation(self) -> None:
        self._flight = self._settings.flight(self.task, next(self._spent))
        if self.idle_generations and self._settings.topology == "random":
            rewire(self.swarm.informers, self._stream)
        self.stalled = self.idle_generations >= (self._settings.restart_after or math.inf)


@hookimpl
def swarmcore_plugins() -> Mapping[str, type]:
    return {"pso": PSO}
