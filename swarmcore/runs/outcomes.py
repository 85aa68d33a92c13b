"""What evaluating some of a batch's candidates gave."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from swarmcore.contracts.optimizer import Floats, Indices

WORKER_DIED = "its worker died"


@dataclass(slots=True)
class Outcomes:
    """An evaluation failed if its value or its violation is not finite."""

    indices: Indices
    """The candidates' places in their batch, rising."""
    values: Floats
    """As the fitness returned them; NaN where it returned nothing. `(n, k)` for `k` objectives."""
    violations: Floats
    causes: Mapping[int, str]
    """Why the fitness returned nothing, by place in the batch."""
    error: BaseException | None = None
    """What was raised next, which ends the run once these outcomes are recorded."""
    culprit: int | None = None
    """The place of the candidate that raised it, if one did."""

    def copy(self) -> "Outcomes":
        """With numbers of its own, since counting outcomes turns theirs into scores."""
        values, violations = self.values.copy(), self.violations.copy()
        return Outcomes(self.indices, values, violations, self.causes, self.error, self.culprit)


def failure(index: int, cause: str, objectives: int) -> Outcomes:
    values = np.full(values_shape(1, objectives), np.nan)
    return Outcomes(np.array([index]), values, np.zeros(1), {index: cause})


def values_shape(count: int, objectives: int) -> tuple[int, ...]:
    return (count,) if objectives == 1 else (count, objectives)


def halt(error: BaseException | None, culprit: int | None = None) -> Outcomes:
    return Outcomes(np.empty(0, np.int64), np.empty(0), np.empty(0), {}, error, culprit)


def merge(pieces: Sequence[Outcomes]) -> Outcomes:
    """Pieces that finished in any order, as one in the batch's order."""
    if len(pieces) == 1:
        return pieces[0]
    indices, order = np.unique(np.concatenate([p.indices for p in pieces]), return_index=True)
    return Outcomes(
        indices,
        np.concatenate([piece.values for piece in pieces if len(piece.values)])[order],
        np.concatenate([piece.violations for piece in pieces])[order],
        {index: cause for piece in pieces for index, cause in piece.causes.items()},
    )
