"""The `cmaes` library's CMA-ES with IPOP restarts (Auger and Hansen, 2005), as a yardstick."""

import math
from collections.abc import Mapping

import numpy as np
from pydantic import Field

from swarmcore.contracts.hooks import hookimpl
from swarmcore.contracts.optimizer import Moves, Optimizer, Task
from swarmcore.optimizers.population import MAX_COORDINATES, all_tie, check_size
from swarmcore.optimizers.walls import fold, unfold

# The library's update takes memory for population x variables x variables numbers.
MAX_CORRELATED = 100
MAX_GROWTH = 64


class CMAES(Optimizer):
    """CMA-ES from the `cmaes` library. Each restart doubles the population."""

    population: int | None = Field(None, ge=4)
    """The points in a generation of the first run; by default 4 + 3 ln(variables)."""
    step: float = Field(0.2, gt=0, le=1)
    """The standard deviation that a run starts with, as a share of each variable's range."""

    def search(self, task: Task, rng: np.random.Generator) -> Moves:
        import cmaes

        correlated = task.dimension <= MAX_CORRELATED
        strategy = cmaes.CMA if correlated else cmaes.SepCMA
        size = self.population or 4 + int(3 * math.log(task.dimension))
        check_size(task, size)
        affordable = MAX_COORDINATES // task.dimension ** (2 if correlated else 1)
        largest = max(min(MAX_GROWTH * size, affordable), size)
        start = rng.random(task.dimension)
        if len(task.starts):
            start = task.starts[(yield task.starts).order()[0]]
        while True:
            seed = int(rng.integers(2**32))
            run = strategy(unfold(start), self.step, seed=seed, population_size=size)
            while True:
                samples = np.array([run.ask() for _ in range(size)])
                scores = yield fold(samples)
                if all_tie(scores):
                    break
                # Ranks carry the feasibility rules and the failures into the library.
                run.tell([(samples[i], rank) for rank, i in enumerate(scores.order())])
                if run.should_stop():
                    break
            start, size = rng.random(task.dimension), min(2 * size, largest)


@hookimpl
def swarmcore_plugins() -> Mapping[str, type]:
    return {"cma-es": CMAES}
