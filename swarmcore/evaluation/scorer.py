"""Calls the fitness, wherever that happens, and turns what it does into outcomes."""

import math
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from operator import methodcaller
from time import perf_counter
from typing import Any

import numpy as np

from swarmcore.contracts.fitness import Score
from swarmcore.contracts.optimizer import Floats, Indices
from swarmcore.errors import CannotWrite, describe
from swarmcore.evaluation import returns
from swarmcore.evaluation.cutoffs import Cutoffs
from swarmcore.evaluation.interrupts import received
from swarmcore.evaluation.jobs import Function, Halt, Job
from swarmcore.evaluation.numbers import as_numbers
from swarmcore.evaluation.returns import Labelled, ReturnError
from swarmcore.runs.outcomes import Detail, Outcome, Outcomes, all_feasible, failure
from swarmcore.space.choices import copied
from swarmcore.space.space import Rows, Space

# A scorer reports back this often, so that finished work reaches the journal and the stop rules.
REPORT_SECONDS = 0.05
# Evaluations that are quicker than this are not timed singly.
LAP_SECONDS = 2e-4
MAX_STEPS = 10_000_000

Lap = tuple[int, float]
"""How many evaluations had finished at a time."""


@dataclass(frozen=True)
class Objective:
    """Everything a worker needs. It is sent once, before `prepare` has built any state."""

    space: Space
    prepare: Callable[[], Function]
    count: int = 1
    """How many values the fitness returns for a candidate."""
    vectorized: bool = False
    threaded: bool = False
    constraints: tuple[Function, ...] = ()
    skip_errors: bool = False
    sources: tuple[Function, ...] = ()
    """The user's own functions, whose files a remote worker may not have."""

    def job(self) -> Job:
        return Job(lambda: Scorer(self).score, self.threaded, self.sources)


class Scorer:
    """An objective in the process where it runs.

    `score` gives outcomes for the first of some rows: for all, unless that takes long. An error
    that ends the run leaves it as a `Halt`, with what had finished.
    """

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._function = objective.prepare()
        self._constraints = [(_name_of(function), function) for function in objective.constraints]
        deep = objective.space.nested or (objective.vectorized and objective.space.named)
        self._copy = _deep_copy if deep else methodcaller("copy")
        self.score = self._together if objective.vectorized else self._one_by_one

    def _one_by_one(self, ids: Indices, rows: Rows, cutoffs: Cutoffs) -> Outcomes:
        function = self._constrained if self._constraints else self._function
        plain = float if self._objective.count == 1 else ()
        results: list[Any] = []
        all_plain = True
        began = perf_counter()
        laps, lap_ends = [(0, began)], began + LAP_SECONDS
        for candidate in self._objective.space.candidates(rows):
            try:
                result = function(candidate)
                if not isinstance(result, plain):
                    all_plain = False
                    result = self._outcome(result, cutoffs, ids.item(len(results)))
                if received:  # The fitness caught the interrupt, so its value is not to be trusted.
                    raise KeyboardInterrupt
            except BaseException as error:
                if not self._skips(error):
                    finished = _outcomes(ids, results, laps, all_plain=False) if results else None
                    raise Halt(error, finished, culprit=ids.item(len(results))) from None
                result, all_plain = failure(describe(error), self._objective.count), False
            results.append(result)
            if (now := perf_counter()) > lap_ends:
                laps.append((len(results), now))
                lap_ends = now + LAP_SECONDS
                if now > began + REPORT_SECONDS:
                    break
        return _outcomes(ids, results, laps, all_plain=all_plain)

    def _constrained(self, candidate: Any) -> "_Constrained":
        limits = self._limits(candidate)
        return _Constrained(self._function(candidate), limits)

    def _outcome(self, returned: Any, cutoffs: Cutoffs, number: int) -> Outcome:
        limits: list[Labelled] = []
        if isinstance(returned, _Constrained):
            returned, limits = returned.returned, returned.limits
        if isinstance(returned, Generator):
            return self._follow(returned, limits, cutoffs, number)
        return returns.one_outcome(returned, self._objective.count, limits)

    def _follow(
        self,
        steps: Generator[Any, None, Any],
        limits: list[Labelled],
        cutoffs: Cutoffs,
        number: int,
    ) -> Outcome:
        """Run a generator until it ends or is hopeless. What it yielded last is its outcome."""
        objectives, stopped = self._objective.count, False
        curve: list[float] = []
        try:
            with closing(_yields_of(steps)) as yields:
                for returned in yields:
                    outcome = returns.one_outcome(returned, objectives, limits)
                    curve.append(outcome.value if objectives == 1 else outcome.value[0])
                    if received or (stopped := cutoffs.stops(number, curve)):
                        break
                    if len(curve) > MAX_STEPS:
                        raise ReturnError(
                            f"the fitness is a generator, and has yielded more than {MAX_STEPS:,} "
                            "values for one candidate. It must come to an end by itself."
                        )
        except BaseException as error:
            if not self._skips(error):
                raise
            return failure(describe(error), objectives, curve)
        if not curve:
            raise ReturnError("the fitness is a generator, so it must yield at least one value")
        stopped = stopped and math.isfinite(curve[-1])
        estimate = cutoffs.estimate(number, curve) if stopped else None
        extras = outcome.detail.extras if outcome.detail else {}
        return outcome._replace(detail=Detail("", extras, curve, stopped, estimate))

    def _together(self, ids: Indices, rows: Rows, cutoffs: Cutoffs) -> Outcomes:
        objective, began = self._objective, perf_counter()
        # The fitness may overwrite its argument, and a skipped error needs the rows again.
        argument = objective.space.batch(rows.copy() if objective.skip_errors else rows)
        try:
            limits = self._limits(argument) if self._constraints else ()
            returned = self._function(argument)
            if received:
                raise KeyboardInterrupt
            seconds = perf_counter() - began
            return returns.many_outcomes(ids, returned, objective.count, seconds, limits)
        except BaseException as error:
            if not self._skips(error):
                raise Halt(error) from None
            if len(ids) == 1:
                failed = failure(describe(error), objective.count)
                return Outcomes.of(ids, [failed], perf_counter() - began)
        # Halving finds the candidates that raise, so that they alone fail.
        half = len(ids) // 2
        first = self._together(ids[:half], rows[:half], cutoffs)
        try:
            return Outcomes.concatenate([first, self._together(ids[half:], rows[half:], cutoffs)])
        except Halt as halt:
            finished = Outcomes.concatenate([first, halt.finished or first.take(slice(0))])
            raise Halt(halt.error, finished) from None

    def _limits(self, argument: Any) -> list[Labelled]:
        """What the constraints give, unchecked: where the fitness raises, it may be anything."""
        limits: list[Labelled] = []
        for name, constraint in self._constraints:
            returned = constraint(self._copy(argument))  # It may overwrite its argument.
            if isinstance(returned, float):
                limits.append((name, returned))
                continue
            named = returned if isinstance(returned, dict) else {name: returned}
            for label, given in named.items():
                # A copy, since the next function may use the same buffer.
                numbers = None if isinstance(given, float) else _detached(given)
                limits.append((label and str(label), given if numbers is None else numbers))
        return limits

    def _skips(self, error: BaseException) -> bool:
        ends_any_run = isinstance(error, ReturnError | CannotWrite | KeyboardInterrupt)
        return self._objective.skip_errors and not ends_any_run and not received


@dataclass(slots=True)
class _Constrained:
    returned: Any
    limits: list[Labelled]


def _yields_of(steps: Generator[Any, None, Any]) -> Generator[Any, None, None]:
    """A value that a generator returns would be dropped in silence, so it is refused."""
    returned = yield from steps
    if isinstance(returned, Score | Real):
        raise ReturnError(
            "the fitness is a generator, so its value is the last one that it yields, but it "
            f"returned {returned}. Yield that value instead."
        )


def _outcomes(ids: Indices, results: list[Any], laps: list[Lap], *, all_plain: bool) -> Outcomes:
    """`results` holds outcomes, and plain values where there was nothing more."""
    count = len(results)
    ids, seconds = ids if count == len(ids) else ids[:count], _durations(laps, count)
    if all_plain:
        return Outcomes(ids, np.fromiter(results, float, count), all_feasible(count), seconds)
    each = [result if isinstance(result, Outcome) else Outcome(result) for result in results]
    return Outcomes.of(ids, each, seconds)


def _durations(laps: list[Lap], count: int) -> Floats | float:
    """The evaluations of a lap share its time, and the one that ends it gets what ran over."""
    if len(laps) == 1:
        return (perf_counter() - laps[0][1]) / count
    durations: list[float] = []
    for (first, began), (last, ended) in pairwise([*laps, (count, perf_counter())]):
        if last > first:
            share = min(ended - began, LAP_SECONDS) / (last - first)
            durations += [share] * (last - first)
            durations[-1] += max(ended - began - LAP_SECONDS, 0)
    return np.array(durations)


def _name_of(function: Function) -> str | None:
    name = getattr(getattr(function, "func", function), "__name__", "")
    return name if name.isidentifier() else None


def _detached(given: Any) -> Any:
    return given.copy() if hasattr(given, "iloc") else as_numbers(given, truths=False)


def _deep_copy(argument: Any) -> Any:
    return copied(dict(argument) if isinstance(argument, dict) else argument)
