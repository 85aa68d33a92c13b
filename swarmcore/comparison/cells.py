"""A cell is one optimizer's run on one problem with one seed."""

import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import TIMEOUT_MAX
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmcore.comparison.entrants import Entrant
from swarmcore.comparison.plan import Case
from swarmcore.comparison.records import recorded
from swarmcore.comparison.scratch import scratch_journal
from swarmcore.contracts.optimizer import Floats
from swarmcore.errors import InputError, RunError
from swarmcore.evaluation.evaluator import Evaluate, open_evaluator
from swarmcore.evaluation.scorer import describe
from swarmcore.search.driver import drive
from swarmcore.search.loop import Loop
from swarmcore.search.recheck import evaluate_point

# A noisy search's best value is a lucky draw, so its best point is scored afresh this often.
FRESH_DRAWS = 5


class Cell(NamedTuple):
    case: int
    entrant: int
    repeat: int
    budget: int


@dataclass(frozen=True)
class Runner:
    """Runs cells, here or on a worker, and returns their records."""

    cases: Sequence[Case]
    entrants: Sequence[Entrant]
    seed: int
    layout: np.dtype[Any]
    scratch: Path | None
    """Where a cell keeps a journal while it runs; workers on other machines have none."""
    isolating: bool = False
    """Evaluate in a further process, as under a time-out, whose death fails one candidate only."""

    def journal_file(self, cell: Cell) -> Path | None:
        return self.scratch and self.scratch / f"{'-'.join(map(str, cell))}.sqlite"

    def __call__(self, numbers: NDArray[Any]) -> Floats:
        cell = Cell(*numbers.tolist())
        case, entrant = self.cases[cell.case], self.entrants[cell.entrant]
        seed = self.seed + cell.repeat
        # The plan has validated each pair of a problem and an optimizer.
        changes = {"optimizer": entrant.component.plugin, "seed": seed}
        options = case.options.model_copy(update=changes)
        if self.isolating:
            options = options.replace(timeout=options.timeout or TIMEOUT_MAX)
        began = time.perf_counter()
        with scratch_journal(self.journal_file(cell)) as journal:
            loop = case.problem.loop(options, journal, name=entrant.stream)
            with _placed():
                drive(loop, case.problem.objective(options, seed), options)
        record = recorded(loop, self.layout, case.budget, time.perf_counter() - began)
        if options.noisy and not loop.objectives:
            record.view(self.layout)[0]["values"][0] = _fresh_mean(case, loop)
        return record


def evaluator_of(case: Case, seed: int) -> AbstractContextManager[Evaluate]:
    """For evaluations outside a search."""
    objective = case.problem.objective(case.options, seed)
    return open_evaluator(objective, None, None, case.options.timeout)


def _fresh_mean(case: Case, loop: Loop) -> float:
    point = loop.tally.chosen()[loop.tally.point_columns]
    with evaluator_of(case, loop.seed) as evaluate:
        draws = [evaluate_point(point, loop.cube, evaluate) for _ in range(FRESH_DRAWS)]
    values = np.concatenate([draw.values for draw in draws])
    if not np.isfinite(values).any():
        raise RunError("every fresh evaluation of its best point failed")
    return float(values[np.isfinite(values)].mean())


@contextmanager
def _placed() -> Iterator[None]:
    """A crash is recorded as one line, which must then say where it happened."""
    try:
        yield
    except (InputError, RunError):
        raise
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}:{frame.lineno} in {frame.name}"
        raise RunError(f"{place}: {describe(error)}") from error
