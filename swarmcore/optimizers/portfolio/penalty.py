"""How an evolution strategy ranks points under constraints."""

import math

import numpy as np

from swarmcore.contracts.optimizer import Floats, Indices, Scores

# On a boundary, the weight is steered so that this share of the parents is infeasible.
TRESPASSING = 0.6
GAIN = 0.5
# Far outside, it is multiplied by this in each generation.
HASTE = 2.0
# Its range, as multiples of the weight that gives values and violations the same spread. The top is
# high because that spread is the steepest constraint's, and the gentlest needs the most weight.
LEAST, MOST = 1 / 300, 1e6


class Penalty:
    """Ranks by `value + weight * violation`.

    Under the feasibility rules a Gaussian shrinks against a boundary before it has slid along it.
    With a weight just large enough, the boundary is a valley that it samples from both sides.
    """

    def __init__(self, dimension: int) -> None:
        self._weight = 0.0
        self._rate = GAIN / math.sqrt(dimension)

    def order(self, scores: Scores, parents: Floats) -> Indices:
        """From best to worst. `parents` is each rank's share in the next generation."""
        values, violations = scores
        rising_values, rising = np.sort(values), np.sort(violations)
        sound = int(rising.searchsorted(np.inf))  # Failures come last.
        even = (rising_values[sound - 1] - rising_values[0]) / (rising[sound - 1] - rising[0])
        if not 0 < even < np.inf:
            return scores.order()
        self._weight = max(self._weight or even, LEAST * even)
        order = (values + self._weight * violations).argsort(kind="stable")
        least, median = rising[0], rising[sound // 2]
        if not least:
            factor = math.exp(self._rate * (parents.dot(violations[order] > 0) - TRESPASSING))
        else:  # Samples miss a thin region even from right above it, which calls for no change.
            factor = HASTE if least > median - least else 1.0
        if factor < 1 or self._weight < MOST * even:
            self._weight *= factor
        return order
