"""An archive in the user's terms: candidates, and columns with names."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.contracts.fitness import Front
from swarmcore.results.archive import MAX_EXTRAS, Archive
from swarmcore.results.failures import causes_of
from swarmcore.results.pareto import ParetoArchive
from swarmcore.results.result import Chosen, Columns, Failure, Labels, Status
from swarmcore.runs.outcomes import Detail, Evaluations, Outcomes, no_outcomes
from swarmcore.space.cube import Cube

OWN_COLUMNS = ("evaluation", "value", "best", "violation", "failure")


def column_name(variable: str, objectives: Collection[str] = ()) -> str:
    """A variable's column in the history, kept apart from the history's own."""
    return f"x[{variable}]" if variable in OWN_COLUMNS or variable in objectives else variable


@dataclass(frozen=True)
class History:
    archive: Archive
    cube: Cube

    def status(self) -> Status:
        """The best so far. It stays as it is, though it is worked out only if someone looks."""
        archive, best = self.archive, self.archive.best
        pareto = archive.pareto.as_it_is_now() if archive.pareto else None

        def choose() -> Chosen:
            compromise = pareto().compromise() if pareto else None
            return self.chosen(compromise or (best.evaluation() if best else None))

        front = (lambda: self._front(pareto())) if pareto else None
        violation = best.violation if best else np.inf
        return Status(violation, archive.count, archive.failures.count, choose, front)

    def chosen(self, evaluation: Evaluations | None) -> Chosen:
        if evaluation is None:
            count = len(self.archive.goal.objectives)
            return Chosen(None, np.full(count, np.nan) if count else np.nan, {}, {}, None)
        (outcome,) = evaluation.outcomes.each()
        constraints = zip(outcome.constraint_names, outcome.constraints, strict=True)
        return Chosen(
            self.cube.space.candidate(self.cube.decode(evaluation.points.copy())[0]),
            np.array(outcome.value) if self.archive.pareto else outcome.value,
            {name: value for name, value in constraints if not np.isnan(value)},
            dict(outcome.detail.extras) if outcome.detail else {},
            evaluation.outcomes.ids.item(0) + 1,
        )

    def table(self) -> tuple[Columns, Labels]:
        archive, (points, outcomes) = self.archive, self.archive.history()
        failed, complete = outcomes.failed, outcomes.complete
        undecided = outcomes.undecided(archive.constraint_names)
        causes = np.full(len(outcomes), "", object)
        causes[failed] = causes_of(outcomes.take(failed))
        values = self._objectives(outcomes) or {"value": outcomes.values}
        columns = {
            "evaluation": outcomes.ids + 1,
            **{name: np.where(complete, column, np.nan) for name, column in values.items()},
            **({} if archive.pareto else {"best": archive.incumbents(outcomes.ids)}),
            "violation": np.where(failed | undecided, np.nan, outcomes.violations),
            "failure": causes,
            **self._variables(points),
        }
        names = archive.constraint_names
        constraints = dict(zip(names, outcomes.constraint_table(names).T.copy(), strict=True))
        details = [outcomes.details.get(n, _NO_DETAIL) for n in outcomes.ids.tolist()]
        course = {**_course(details, outcomes), "duration": outcomes.durations.copy()}
        course_labels = _join(columns, "evaluation", course)
        labels = Labels(
            _join(columns, "constraint", constraints),
            _join(columns, "extra", _extras(details)),
            course_labels,
        )
        # What was measured comes before how long it took.
        return columns | {label: columns.pop(label) for label in course_labels.values()}, labels

    def failures(self) -> list[Failure]:
        if not (failed := self.archive.failures.kept()):
            return []
        candidates = self.cube.space.candidates(self.cube.decode(failed.points))
        numbers = (failed.outcomes.ids + 1).tolist()
        return list(map(Failure, numbers, candidates, causes_of(failed.outcomes)))

    def _front(self, pareto: ParetoArchive) -> Front:
        space, objectives = self.cube.space, self.archive.goal.objectives
        nothing = Evaluations(np.empty((0, len(space))), no_outcomes(len(objectives)))
        points, outcomes = pareto.front() or nothing
        candidates = space.candidates(self.cube.decode(points))
        return Front(
            list(candidates) if space.named else candidates,
            outcomes.values.copy(),
            objectives,
            self._objectives(outcomes) | self._variables(points),
        )

    def _objectives(self, outcomes: Outcomes) -> Columns:
        names = self.archive.goal.objectives
        return {name: outcomes.values[:, j].copy() for j, name in enumerate(names)}

    def _variables(self, points: NDArray[np.float64]) -> Columns:
        columns = self.cube.space.table(self.cube.decode(points))
        return {column_name(name, self.archive.goal.objectives): c for name, c in columns.items()}


_NO_DETAIL = Detail()


def _join(columns: Columns, kind: str, more: Mapping[str, NDArray[Any]]) -> dict[str, str]:
    """Add columns under their names, or as `kind[name]` where that is taken."""
    labels = {}
    for name, column in more.items():
        label = name
        while label in columns or label in OWN_COLUMNS:
            label = f"{kind}[{label}]"
        labels[name], columns[label] = label, column
    return labels


def _course(details: list[Detail], outcomes: Outcomes) -> Columns:
    """How far each generator got. A stopped one has a last value, but no final one."""
    if not any(detail.curve for detail in outcomes.details.values()):
        return {}
    return {
        "steps": np.array([len(detail.curve) for detail in details]),
        "stopped": outcomes.stopped,
        "last_value": np.array([d.curve[-1] if d.curve else np.nan for d in details]),
    }


def _extras(details: list[Detail]) -> Columns:
    columns: Columns = {}
    counts = Counter(name for detail in details for name in detail.extras)
    commonest = dict(counts.most_common(MAX_EXTRAS))
    for name in filter(commonest.__contains__, counts):
        cells = [detail.extras.get(name) for detail in details]
        if any(isinstance(cell, str) for cell in cells):
            columns[name] = np.array(cells, object)
        else:
            columns[name] = np.array(cells, float if None in cells else None)
    return columns
