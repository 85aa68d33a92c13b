"""Finite differences of the value and of the violation, from one batch."""

import numpy as np
from numba import njit

from swarmcore.contracts.optimizer import Floats, Indices
from swarmcore.optimizers.portfolio.ledger import Ledger, Phase, Point


def gradients(
    ledger: Ledger, point: Point, axes: Indices, span: float, central: bool
) -> Phase[tuple[Floats, Floats]]:
    """The two slopes along each of `axes`; 0 where the fitness failed.

    An integer's difference spans a whole cell, and a real's spans `span`.
    """
    moved, places = _probes(point.x, axes, ledger.task.levels, span, central)
    values, violations = yield from ledger.evaluate_along(point.x, moved, places)
    return (
        _slopes(values, places, point.value, point.x, axes),
        _slopes(violations, places, point.violation, point.x, axes),
    )


@njit(cache=True, nogil=True)
def _probes(
    x: Floats, axes: Indices, levels: Indices, span: float, central: bool
) -> tuple[Indices, Floats]:
    """The axis and the place of each probe: one towards the middle, or one on either side."""
    count = len(axes) * (2 if central else 1)
    moved, places = np.empty(count, np.int64), np.empty(count)
    for k in range(count):
        axis = moved[k] = axes[k % len(axes)]
        reach = max(span, 1 / levels[axis]) if levels[axis] else span
        ahead = k < len(axes) if central else x[axis] < 0.5
        places[k] = min(x[axis] + reach, 1.0) if ahead else max(x[axis] - reach, 0.0)
    return moved, places


@njit(cache=True, nogil=True, error_model="numpy")
def _slopes(heights: Floats, places: Floats, height: float, x: Floats, axes: Indices) -> Floats:
    """Between opposite probes if there are two for each axis, else between a probe and `x`."""
    n = len(axes)
    slopes = np.empty(n)
    for k in range(n):
        if len(places) > n:
            slope = (heights[k] - heights[n + k]) / (places[k] - places[n + k])
        else:
            slope = (heights[k] - height) / (places[k] - x[axes[k]])
        slopes[k] = slope if np.isfinite(slope) else 0.0
    return slopes
