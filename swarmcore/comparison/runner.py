"""Makes one run of a comparison: one optimizer on one problem with one seed."""

import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import TIMEOUT_MAX
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmcore.comparison.entries import OptimizerEntry
from swarmcore.comparison.plan import Case
from swarmcore.comparison.records import recorded
from swarmcore.contracts.optimizer import Floats
from swarmcore.errors import CannotWrite, InputError, RunError, describe
from swarmcore.evaluation import interrupts
from swarmcore.evaluation.evaluators import Evaluator, evaluate_rows, open_evaluator
from swarmcore.evaluation.returns import ReturnError
from swarmcore.kernels import stop_deferring
from swarmcore.runs.comparison_runs import StoredRun
from swarmcore.runs.database import Database
from swarmcore.runs.journal import COMMIT_SECONDS, Journal
from swarmcore.search.driver import drive
from swarmcore.search.loop import Loop

# A noisy search's best value is a lucky draw, so its best point is scored afresh this often.
FRESH_DRAWS = 5


class RunKey(NamedTuple):
    case: int
    entry: int
    repeat: int
    budget: int
    code: int = 0
    """That of the optimizer, so that an edited one is run again."""


class Seeds(NamedTuple):
    first: int
    stride: int
    """From one problem to the next."""

    def of(self, case: int, repeat: int) -> int:
        return self.first + case * self.stride + repeat


@dataclass(frozen=True)
class Runner:
    """Is sent to each worker once, and then called with the keys of runs."""

    cases: Sequence[Case]
    entries: Sequence[OptimizerEntry]
    seeds: Seeds
    layout: np.dtype[Any]
    scratch: Path | None
    """Where a run keeps a journal while it lasts; workers on other machines have none."""
    isolating: bool = False
    """Evaluate in a further process, as under a time-out, whose death fails one candidate only."""

    def __call__(self, key: RunKey) -> StoredRun:
        try:
            return StoredRun(key, "", self._record(key))
        except (ReturnError, CannotWrite):
            raise
        except (Exception, SystemExit) as error:
            interrupts.check()  # A library may have turned Ctrl-C into this error.
            return StoredRun(key, _cause(error), np.empty(0))

    def evaluator(self, key: RunKey) -> AbstractContextManager[Evaluator]:
        """For evaluations outside a search."""
        case = self.cases[key.case]
        objective = case.problem.objective(case.options, self.seeds.of(key.case, key.repeat))
        return open_evaluator(objective, timeout=case.options.timeout)

    def journal_file(self, key: RunKey) -> Path | None:
        name = "-".join(map(str, key if key.code else key[:-1]))
        return self.scratch and self.scratch / f"{name}.sqlite"

    def _record(self, key: RunKey) -> Floats:
        case, entry = self.cases[key.case], self.entries[key.entry]
        seed = self.seeds.of(key.case, key.repeat)
        # The plan has validated each pair of a problem and an optimizer.
        options = case.options.model_copy(update={"optimizer": entry.optimizer, "seed": seed})
        if self.isolating:
            options = options.replace(timeout=options.timeout or TIMEOUT_MAX)
        stop_deferring()  # No optimizer's time may include loading Numba.
        began = time.perf_counter()
        with _scratch_journal(self.journal_file(key)) as journal:
            loop = case.problem.loop(options, journal, name=entry.stream)
            drive(loop, case.problem.objective(options, seed), options)
        numbers = recorded(loop, case, self.layout, time.perf_counter() - began)
        if options.noisy and not options.several():
            record = numbers.view(self.layout)[0]
            record["values"][0] = self._fresh_mean(key, loop, record["point"])
        return numbers

    def _fresh_mean(self, key: RunKey, loop: Loop, point: NDArray[Any]) -> float:
        cube = loop.setup.cube
        rows = cube.decode(np.tile(point[: len(cube.space)], (FRESH_DRAWS, 1)))
        with self.evaluator(key) as evaluator:
            draws = evaluate_rows(evaluator, rows)
        if draws.failed.all():
            raise RunError("every fresh evaluation of its best point failed")
        return float(draws.values[~draws.failed].mean())


class _LateJournal(Journal):
    """Is written only once the run has lasted as long as a commit may wait.

    Making and closing a file waits for the disk, and so takes longer than a whole quick run.
    """

    def __init__(self, database: Database) -> None:
        super().__init__(database, "main")
        self._from = time.monotonic() + COMMIT_SECONDS

    def commit(self) -> None:
        if time.monotonic() >= self._from:
            super().commit()


@contextmanager
def _scratch_journal(file: Path | None) -> Iterator[Journal | None]:
    if file is None:
        yield None
        return
    with closing(Database(file)) as database:
        yield _LateJournal(database)


def _cause(error: BaseException) -> str:
    """A crash is recorded as one line, which must then say where it happened."""
    if isinstance(error, InputError | RunError):
        return describe(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{Path(frame.filename).name}:{frame.lineno} in {frame.name}: {describe(error)}"
