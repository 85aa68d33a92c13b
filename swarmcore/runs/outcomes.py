"""The record of evaluations, in columns. It is never changed once it is made."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmcore.contracts.optimizer import Floats, Indices

Selection = Indices | NDArray[np.bool_] | slice


class Detail(NamedTuple):
    """What only some evaluations have."""

    cause: str = ""
    """Why the fitness returned nothing."""
    extras: Mapping[str, Any] = {}
    curve: Sequence[float] = ()
    """What a generator yielded, step by step."""
    stopped: bool = False
    """The generator was closed before its end, so its value is not final."""
    estimate: float | None = None
    """What the optimizer is told in place of the value."""


class Outcome(NamedTuple):
    """What one evaluation gave."""

    value: Any
    violation: float = 0.0
    constraint_names: tuple[str, ...] = ()
    constraints: Sequence[float] = ()
    detail: Detail | None = None


@dataclass(slots=True)
class Outcomes:
    """What some evaluations gave. One has failed if its value or its violation is not finite."""

    ids: Indices
    """Rising. A run numbers its candidates from 0, in the order in which they are asked for."""
    values: Floats
    """As the fitness returned them; NaN where it returned nothing. `(n, k)` for `k` objectives."""
    violations: Floats
    """The sum of the positive constraint values."""
    seconds: Floats | float
    """How long each took, or one figure for all; NaN where unknown."""
    constraint_names: tuple[str, ...] = ()
    constraints: Floats | None = None
    """`(n, m)`, with NaN where an evaluation did not give one; None if there are no names."""
    details: dict[int, Detail] = field(default_factory=dict)
    """By id."""

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def of(cls, ids: Indices, each: Sequence[Outcome], seconds: Floats | float) -> "Outcomes":
        """Single outcomes, as columns."""
        values = np.array([outcome.value for outcome in each], float)
        violations = np.array([outcome.violation for outcome in each], float)
        details = {n: o.detail for n, o in zip(ids.tolist(), each, strict=True) if o.detail}
        names = _union([outcome.constraint_names for outcome in each])
        constraints = np.array([_in_order(o, names) for o in each], float) if names else None
        return cls(ids, values, violations, seconds, names, constraints, details)

    @classmethod
    def concatenate(cls, pieces: Sequence["Outcomes"]) -> "Outcomes":
        """In the order of the pieces, so the ids need not rise."""
        pieces = [piece for piece in pieces if piece.ids.size] or pieces[:1]
        if len(pieces) == 1:
            return pieces[0]
        names = _union([piece.constraint_names for piece in pieces])
        return cls(
            np.concatenate([piece.ids for piece in pieces]),
            np.concatenate([piece.values for piece in pieces]),
            np.concatenate([piece.violations for piece in pieces]),
            _joined_durations(pieces),
            names,
            np.concatenate([piece.constraint_table(names) for piece in pieces]) if names else None,
            {number: detail for piece in pieces for number, detail in piece.details.items()},
        )

    @classmethod
    def merge(cls, pieces: Sequence["Outcomes"]) -> "Outcomes":
        """Pieces that finished in any order, as one."""
        joined = cls.concatenate(pieces)
        return joined.take(_rising(joined.ids))

    def take(self, rows: Selection) -> "Outcomes":
        ids, details = self.ids[rows], self.details
        return Outcomes(
            ids,
            self.values[rows],
            self.violations[rows],
            self.durations[rows],
            self.constraint_names,
            None if self.constraints is None else self.constraints[rows],
            {n: details[n] for n in ids.tolist() if n in details} if details else {},
        )

    def each(self) -> list[Outcome]:
        names = self.constraint_names
        columns = self.ids, self.values, self.violations, self.constraint_table(names)
        return [
            Outcome(value, violation, names, constraints, self.details.get(number))
            for number, value, violation, constraints in zip(
                *(column.tolist() for column in columns), strict=True
            )
        ]

    def constraint_table(self, names: tuple[str, ...]) -> Floats:
        """A column for each of `names`, which include its own."""
        if self.constraints is not None and names == self.constraint_names:
            return self.constraints
        table = np.full((len(self), len(names)), np.nan)
        if self.constraints is not None:
            place = {name: column for column, name in enumerate(names)}
            table[:, [place[name] for name in self.constraint_names]] = self.constraints
        return table

    def longest(self) -> float:
        return self.seconds if isinstance(self.seconds, float) else float(self.seconds.max())

    @property
    def durations(self) -> Floats:
        return np.full(len(self), self.seconds) if isinstance(self.seconds, float) else self.seconds

    @property
    def failed(self) -> NDArray[np.bool_]:
        finite = np.isfinite(self.values)
        return ~((finite.all(axis=1) if finite.ndim > 1 else finite) & np.isfinite(self.violations))

    @property
    def stopped(self) -> NDArray[np.bool_]:
        return np.isin(self.ids, [n for n, detail in self.details.items() if detail.stopped])

    def undecided(self, names: tuple[str, ...]) -> NDArray[np.bool_]:
        """Which were stopped before they showed whether they meet the constraints `names`."""
        unknown = np.isnan(self.constraint_table(names)).any(axis=1)
        undecided: NDArray[np.bool_] = self.stopped & unknown & (self.violations == 0)
        return undecided

    @property
    def complete(self) -> NDArray[np.bool_]:
        """Which ran to their end and gave a value."""
        return ~(self.failed | self.stopped) if self.details else ~self.failed


class Evaluations(NamedTuple):
    """Points of the unit cube, and what they gave."""

    points: Floats
    outcomes: Outcomes

    @classmethod
    def concatenate(cls, pieces: Sequence["Evaluations"]) -> "Evaluations":
        outcomes = Outcomes.concatenate([piece.outcomes for piece in pieces])
        return cls(np.concatenate([piece.points for piece in pieces]), outcomes)

    @classmethod
    def merge(cls, pieces: Sequence["Evaluations"]) -> "Evaluations":
        """Pieces that finished in any order, as one."""
        joined = cls.concatenate(pieces)
        return joined.take(_rising(joined.outcomes.ids))

    def take(self, rows: Selection) -> "Evaluations":
        return Evaluations(self.points[rows], self.outcomes.take(rows))


def _joined_durations(pieces: Sequence[Outcomes]) -> Floats:
    shared = [piece.seconds if isinstance(piece.seconds, float) else np.nan for piece in pieces]
    sizes = [piece.ids.size for piece in pieces]
    durations = np.repeat(shared, sizes)
    for piece, end in zip(pieces, itertools.accumulate(sizes), strict=True):
        if not isinstance(piece.seconds, float):
            durations[end - len(piece) : end] = piece.seconds
    return durations


def failure(cause: str, objectives: int, curve: Sequence[float] = ()) -> Outcome:
    value = np.nan if objectives == 1 else [np.nan] * objectives
    return Outcome(value, detail=Detail(cause, curve=curve))


def no_outcomes(objectives: int) -> Outcomes:
    values = np.empty(0) if objectives == 1 else np.empty((0, objectives))
    return Outcomes(np.empty(0, np.int64), values, np.empty(0), np.empty(0))


@lru_cache(8)
def all_feasible(count: int) -> Floats:
    """The violations of evaluations without constraints. Records can share them."""
    return np.zeros(count)


def _union(groups: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for group in dict.fromkeys(groups) for name in group))


def _in_order(outcome: Outcome, names: tuple[str, ...]) -> Sequence[float]:
    if outcome.constraint_names == names:
        return outcome.constraints
    given = dict(zip(outcome.constraint_names, outcome.constraints, strict=True))
    return [given.get(name, np.nan) for name in names]


def _rising(ids: Indices) -> Selection:
    return slice(None) if (ids[1:] > ids[:-1]).all() else ids.argsort(kind="stable")
