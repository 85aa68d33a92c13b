"""The optimizer that runs when none is named."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from swarmcore.contracts.hooks import hookimpl
from swarmcore.contracts.optimizer import Moves, Optimizer, Task
from swarmcore.optimizers.population import check_size
from swarmcore.optimizers.portfolio.ledger import Ledger
from swarmcore.optimizers.portfolio.strategy import strategy

DEFAULT_BATCH = 2


class Auto(Optimizer):
    """A portfolio that chooses from the space, the budget and what it sees of the fitness."""

    multi_objective: ClassVar[bool] = True

    batch: PositiveInt | None = None
    """Every batch is a multiple of this, so that as many workers are never idle; by default, even
    batches of mostly 4 or more. It changes the search, which the number of workers never does."""

    def search(self, task: Task, rng: np.random.Generator) -> Moves:
        batch = self.batch or DEFAULT_BATCH
        check_size(task, batch, "batch")
        if task.objectives > 1:
            from swarmcore.optimizers.pareto.contest import contest

            return contest(task, rng, batch)
        if task.permutations:
            from swarmcore.optimizers.restarted_ga import restarted_ga

            return restarted_ga(task, rng, batch)
        return _without_warnings(strategy(Ledger(task, batch, rng)))


def _without_warnings(moves: Moves) -> Moves:
    """Failures are infinite, so arithmetic on scores meets NaN. The fitness keeps its warnings."""
    step = np.errstate(all="ignore")(moves.send)
    points = step(None)  # type: ignore[arg-type]
    while True:
        points = step((yield points))


@hookimpl
def swarmcore_plugins() -> Mapping[str, type]:
    return {"auto": Auto}
