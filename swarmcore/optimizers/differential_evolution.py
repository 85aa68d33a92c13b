"""SciPy's differential evolution, as a baseline."""

from collections.abc import Mapping
from contextlib import suppress
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from swarmcore.contracts.hooks import hookimpl
from swarmcore.contracts.optimizer import Floats, Moves, Optimizer, Task
from swarmcore.optimizers.bests import all_tie, update_bests
from swarmcore.optimizers.population import Population, first_population, restarts

MEMBERS_PER_VARIABLE = 15
MAX_DEFAULT_POPULATION = 1000


class _Enough(Exception):
    """Leaves SciPy once it has made its trial points."""


class DifferentialEvolution(Optimizer):
    """SciPy's differential evolution, started afresh whenever its members all tie."""

    uses_blas: ClassVar[bool] = False

    population: int | None = Field(None, ge=6)
    """The number of members; by default 15 a variable, and at most 1000."""
    strategy: Literal["best1bin", "rand1bin", "currenttobest1bin", "best1exp", "rand1exp"] = (
        "best1bin"
    )
    """How a trial point is made, in SciPy's words."""
    crossover_rate: float = Field(0.7, ge=0, le=1)
    """The chance that a trial takes a variable from the mutant."""

    def search(self, task: Task, rng: np.random.Generator) -> Moves:
        size = self.population or min(MEMBERS_PER_VARIABLE * task.dimension, MAX_DEFAULT_POPULATION)
        for run in restarts(task):
            members = Population.of(*(yield from first_population(run, size, rng)))
            while not all_tie(members.scores):
                members = members.ranked()
                trials = self._trials(members.points, rng)
                update_bests(members, Population.of(trials, (yield trials)), 0)

    def _trials(self, ranked: Floats, rng: np.random.Generator) -> Floats:
        """The trial point that SciPy makes for each member of a population, given best first.

        SciPy calls the fitness itself. Its first call, with the members, is answered with their
        ranks, and its second brings the trials, so no thread has to wait inside it.
        """
        from scipy.optimize import differential_evolution

        asked = []

        def ranks(columns: Floats) -> Floats:
            asked.append(columns.T.copy())
            if len(asked) == 2:
                raise _Enough
            return np.arange(len(ranked), dtype=float)

        with suppress(_Enough):
            differential_evolution(
                ranks,
                [(0, 1)] * ranked.shape[1],
                strategy=self.strategy,
                recombination=self.crossover_rate,
                init=ranked,
                updating="deferred",
                vectorized=True,
                seed=rng,
            )
        return asked[-1]


@hookimpl
def swarmcore_plugins() -> Mapping[str, type]:
    return {"differential-evolution": DifferentialEvolution}
