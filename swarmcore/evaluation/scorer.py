"""Calls the fitness, wherever that happens, and turns what it does into outcomes."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any

import numpy as np

from swarmcore.contracts.fitness import Score
from swarmcore.contracts.optimizer import Indices
from swarmcore.errors import CannotWrite, RunError
from swarmcore.evaluation import returns
from swarmcore.runs.outcomes import Outcomes, failure, halt, merge
from swarmcore.space.space import Rows, Space

Function = Callable[[Any], Any]

# A scorer reports back this often, so that finished work reaches the journal and the stop rules.
REPORT_SECONDS = 0.2
MAX_CAUSE_LENGTH = 300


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


class Scorer:
    """An objective in the process where it runs."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._function: Function | None = None
        self._preparing = threading.Lock()

    def prepare(self) -> Function:
        with self._preparing:
            if self._function is None:
                self._function = self._objective.prepare()
        return self._function

    @property
    def score(self) -> Callable[[Rows, Indices], Outcomes]:
        """Outcomes for the first of some rows: all, unless that takes long or one raises."""
        return self._together if self._objective.vectorized else self._one_by_one

    def _one_by_one(self, rows: Rows, indices: Indices) -> Outcomes:
        function = self._function or self.prepare()
        space, constraints = self._objective.space, self._objective.constraints
        objectives = self._objective.count
        ready = float if objectives == 1 else ()
        values: list[Any] = []
        violations = np.zeros(len(rows))
        causes = {}
        raised = culprit = None
        due = monotonic() + REPORT_SECONDS
        for candidate in space.candidates(rows):
            try:
                if constraints:
                    value, violations[len(values)] = self._constrained(function, candidate)
                else:
                    value = function(candidate)
                if not isinstance(value, ready):
                    value, own_violation = returns.one_score(value, objectives)
                    if own_violation:
                        violations[len(values)] += own_violation
            except BaseException as error:
                if not self._skips(error):
                    raised, culprit = error, int(indices[len(values)])
                    break
                value = np.nan if objectives == 1 else [np.nan] * objectives
                violations[len(values)] = 0
                causes[int(indices[len(values)])] = describe(error)
            values.append(value)
            if monotonic() > due:
                break
        done = len(values)
        numbers = np.fromiter(values, float, done) if objectives == 1 else np.array(values, float)
        if done < len(rows):
            indices, violations = indices[:done], violations[:done]
        return Outcomes(indices, numbers, violations, causes, raised, culprit)

    def _constrained(self, function: Function, candidate: Any) -> tuple[Any, float]:
        """Limits are read last: where the fitness raises, a constraint may return anything."""
        nested, limits = self._objective.space.nested, []
        for constraint in self._objective.constraints:
            limits.append(constraint(_copy(candidate) if nested else candidate.copy()))
        value, total = function(candidate), 0.0
        for limit in limits:
            total += returns.violation(limit)
        return value, total

    def _together(self, rows: Rows, indices: Indices) -> Outcomes:
        function = self._function or self.prepare()
        objective, count = self._objective, len(rows)
        # The fitness may overwrite its argument, and a skipped error needs the rows again.
        argument = objective.space.batch(rows.copy() if objective.skip_errors else rows)
        try:
            limits: Sequence[Any] = ()
            if objective.constraints:
                limits = _limits(objective.constraints, argument)
            values, violations = function(argument), np.zeros(count)
            if isinstance(values, Score):
                values, limits = values.value, [*values.constraints, *limits]
            for limit in limits:
                violations += returns.violations(limit, count)
            values = returns.many_values(values, count, objective.count)
            return Outcomes(indices, values, violations, {})
        except BaseException as error:
            if not self._skips(error):
                return halt(error)
            if count == 1:
                return failure(int(indices[0]), describe(error), objective.count)
        # Halving finds the candidates that raise, so that they alone fail.
        half = count // 2
        first = self._together(rows[:half], indices[:half])
        if first.error:
            return first
        second = self._together(rows[half:], indices[half:])
        return replace(merge([first, second]), error=second.error)

    def _skips(self, error: BaseException) -> bool:
        ends_any_run = isinstance(error, returns.ReturnError | CannotWrite | KeyboardInterrupt)
        return self._objective.skip_errors and not ends_any_run


def describe(error: BaseException) -> str:
    kind = "" if type(error) is RunError else f"{type(error).__name__}: "
    return f"{kind}{error}".removesuffix(": ")[:MAX_CAUSE_LENGTH]


def _limits(constraints: Sequence[Function], argument: Any) -> list[Any]:
    return [constraint(_copy(argument)) for constraint in constraints]


def _copy(argument: Any) -> Any:
    """For a constraint, which may overwrite its argument."""
    if isinstance(argument, dict):
        return {name: _copy(value) for name, value in argument.items()}
    return argument.copy() if isinstance(argument, np.ndarray | list) else argument
