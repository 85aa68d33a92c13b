"""Runs the cells that the journal lacks.

To the evaluators and the journal, a cell is a candidate and its record a row of objectives.
"""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib import metadata
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rich import progress
from rich.console import Console

from swarmcore.comparison.cells import Cell, Runner, evaluator_of
from swarmcore.comparison.plan import Plan
from swarmcore.comparison.records import record_type, width, witnesses
from swarmcore.contracts.optimizer import Floats
from swarmcore.errors import InputError
from swarmcore.evaluation.evaluator import open_evaluator
from swarmcore.evaluation.scorer import Objective
from swarmcore.recipe.catalog import DISTRIBUTION
from swarmcore.runs.folder import RunFolder, make_folder
from swarmcore.runs.journal import Header
from swarmcore.runs.outcomes import WORKER_DIED, Outcomes
from swarmcore.search.fingerprint import check_unchanged
from swarmcore.search.loop import choose_seed
from swarmcore.search.progress import Progress
from swarmcore.search.recheck import POINTS_AFTER_EDIT, TOLERANCE, can_recheck, confirm, slack_for
from swarmcore.space.space import Space
from swarmcore.space.variables import MAX_INTEGER, Integer

SCRATCH = ".unfinished"
# Its journals do not name it.
FIRST_RELEASE = "0.1.0"


class Records(NamedTuple):
    """Arrays of shape `(problems, optimizers, repeats)`."""

    numbers: NDArray[Any]
    causes: NDArray[Any]
    """Why a run has no record; empty where it has one."""


class Campaign:
    def __init__(self, plan: Plan, folder: RunFolder) -> None:
        self._plan = plan
        self._journal = journal = folder.journal()
        self.seed = choose_seed(plan.layout.seed, journal)
        scratch = folder.path.absolute() / SCRATCH if plan.options.executor is None else None
        layout = record_type(plan.cases, journal.header.objectives if journal.header else None)
        self._runner = Runner(plan.cases, plan.entrants, self.seed, layout, scratch)
        self._width = width(layout)
        self._done: dict[Cell, Floats] = {}
        self._crashed: dict[Cell, str] = {}
        fingerprint, releases = plan.fingerprint(), []
        if journal.header is not None:
            releases = journal.header.fingerprint.get("releases", [FIRST_RELEASE])
            check_unchanged(journal, self.seed, fingerprint | {"releases": releases})
            for segment in range(journal.segment + 1):
                for cells, outcomes in journal.blocks(segment):
                    self._note(cells, outcomes)
            self._refuse_to_shrink()
            self._recheck(edited=journal.header.code != plan.code())
        self.releases = fingerprint["releases"] = self._releases(releases)
        """The versions of swarmcore that make its runs."""
        journal.begin(
            Header(self.seed, 0, len(Cell._fields), self._width, fingerprint, plan.code())
        )

    def finish(self) -> Records:
        """A run that crashed in an earlier sitting gets another try."""
        everything = list(self._cells())
        if waiting := [cell for cell in everything if cell not in self._done]:
            with self._scratch(), self._bar() as bar:
                task = bar.add_task("runs", total=len(everything))
                bar.advance(task, len(everything) - len(waiting))
                for count in self._run(self._runner, waiting):
                    bar.advance(task, count)
                if killed := list(filter(self._may_outlive_a_worker, waiting)):
                    list(self._run(replace(self._runner, isolating=True), killed))
        shape = len(self._plan.cases), len(self._plan.entrants), self._plan.layout.repeats
        numbers, causes = np.full((*shape, self._width), np.nan), np.full(shape, "", object)
        for cell in everything:
            if cell in self._done:
                numbers[cell[:3]] = self._done[cell]
            else:
                causes[cell[:3]] = self._crashed[cell]
        return Records(numbers.view(self._runner.layout)[..., 0], causes)

    @contextmanager
    def _scratch(self) -> Iterator[None]:
        """The journals of unfinished cells outlive a crash or an interrupt, but not a refusal."""
        with ExitStack() as removal:
            if scratch := self._runner.scratch:
                make_folder(scratch, exist_ok=True)
                removal.callback(shutil.rmtree, scratch, ignore_errors=True)
            try:
                yield
            except BaseException as error:
                if self._done or not isinstance(error, InputError):
                    removal.pop_all()
                raise

    def _cells(self) -> Iterator[Cell]:
        for repeat in range(self._plan.layout.repeats):
            for number, case in enumerate(self._plan.cases):
                for entrant in range(len(self._plan.entrants)):
                    yield Cell(number, entrant, repeat, case.budget)

    def _releases(self, stored: list[str]) -> list[str]:
        done = [cell in self._done for cell in self._cells()]
        current = [] if all(done) else [metadata.version(DISTRIBUTION)]
        return list(dict.fromkeys((stored if any(done) else []) + current))

    def _may_outlive_a_worker(self, cell: Cell) -> bool:
        died = cell not in self._done and self._crashed[cell] == WORKER_DIED
        return died and self._plan.cases[cell.case].options.on_error == "skip"

    def _run(self, runner: Runner, waiting: list[Cell]) -> Iterator[int]:
        """Yields how many cells each piece of work has finished."""
        cells, options, journal = np.array(waiting, float), self._plan.options, self._journal
        sources = (f for case in runner.cases for f in case.problem.sources(case.options))
        space = Space([Integer(0, MAX_INTEGER)] * len(Cell._fields))
        objective = Objective(
            space, lambda: runner, self._width, skip_errors=True, sources=tuple(sources)
        )
        journal.begin_segment()
        missing = np.arange(len(cells))
        with open_evaluator(objective, options.workers, options.executor, None) as evaluate:
            while len(missing):
                for outcomes in evaluate(cells[missing], missing):
                    if len(outcomes.indices):
                        journal.append(0, cells, outcomes)
                        journal.commit()
                        self._note(cells[outcomes.indices], outcomes)
                    if outcomes.error:
                        raise outcomes.error
                    missing = np.setdiff1d(missing, outcomes.indices, assume_unique=True)
                    yield len(outcomes.indices)

    def _note(self, cells: Floats, outcomes: Outcomes) -> None:
        indices = outcomes.indices.tolist()
        for row, index, record in zip(cells.astype(int), indices, outcomes.values, strict=True):
            cell = Cell(*row.tolist())
            if index in outcomes.causes:
                self._crashed[cell] = outcomes.causes[index]
                continue
            self._done[cell] = record
            if file := self._runner.journal_file(cell):
                file.unlink(missing_ok=True)

    def _refuse_to_shrink(self) -> None:
        for cell in self._done:
            if (
                cell.repeat >= self._plan.layout.repeats
                or cell.budget > self._plan.cases[cell.case].budget
            ):
                raise InputError(
                    f"{self._journal.folder}: already holds more repeats, or longer runs, than "
                    "were asked for. Ask for at least as many, or choose a new folder."
                )

    def _recheck(self, *, edited: bool) -> None:
        """Score stored points again, lest two fitnesses be mixed; more of them after an edit."""
        count = POINTS_AFTER_EDIT if edited else 1
        sample = {(cell.case, n % count): cell for n, cell in enumerate(sorted(self._done))}
        for cell in sample.values():
            case = self._plan.cases[cell.case]
            if not can_recheck(self._journal, noisy=case.options.noisy, edited=edited):
                continue
            best, *others = witnesses(self._done[cell].view(self._runner.layout)[0], case)
            slack = slack_for(best.values, others[0].values if others else TOLERANCE)
            with evaluator_of(case, self.seed + cell.repeat) as evaluate:
                confirm(self._journal, [best, *others], slack, case.cube, evaluate)

    def _bar(self) -> progress.Progress:
        return Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            disable=not self._plan.options.progress,
            redirect_stdout=False,
        )
