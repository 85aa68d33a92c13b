"""Compares the members of a population, in forms that kernels can call."""

import numpy as np

from swarmcore.compiling import njit
from swarmcore.contracts.optimizer import Floats, Scores
from swarmcore.optimizers.population import ROUNDING, Population


def all_tie(scores: Scores) -> bool:
    """Whether nothing but rounding tells the members apart."""
    return _all_equal(scores.values) and _all_equal(scores.violations)


@njit(cache=True, nogil=True)
def _all_equal(numbers: Floats) -> bool:
    lowest = numbers.min()
    return bool(numbers.max() <= lowest + ROUNDING * abs(lowest))


@njit(cache=True, nogil=True, inline="always")
def beats(value: float, violation: float, other_value: float, other_violation: float) -> bool:
    """The feasibility rules of Deb (2000): the smaller violation wins, then the smaller value."""
    return violation < other_violation or (violation == other_violation and value < other_value)


@njit(cache=True, nogil=True, inline="always")
def best_index(values: Floats, violations: Floats) -> int:
    """The member with the best score; the first of them on a tie."""
    best, value, violation = 0, values[0], violations[0]
    for other in range(len(values)):
        if beats(values[other], violations[other], value, violation):
            best, value, violation = other, values[other], violations[other]
    return best


@njit(cache=True, nogil=True)
def update_bests(bests: Population, found: Population, first: int) -> bool:
    """Update the own bests of the members from `first` on. True if the best of all has improved.

    This is eq. 14 of Zhang et al. (2013). A tie moves a best, so that it can cross a plateau.
    """
    best_points, best_values, best_violations = bests
    points, values, violations = found
    best, improved = best_index(best_values, best_violations), False
    value_to_beat, violation_to_beat = best_values[best], best_violations[best]
    for k in range(len(points)):
        i = np.uint64(first + k)  # Unsigned, which spares the test for a negative index.
        if not beats(best_values[i], best_violations[i], values[k], violations[k]):
            improved |= beats(values[k], violations[k], value_to_beat, violation_to_beat)
            best_values[i], best_violations[i] = values[k], violations[k]
            for j in range(points.shape[1]):
                best_points[i, j] = points[k, j]
    return improved
