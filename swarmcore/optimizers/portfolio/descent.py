"""Quasi-Newton descent on the numeric variables, with projected steps and an exact penalty.

SciPy's solvers ask for one point at a time and have tolerances in the fitness's own units. Here a
gradient is one batch, and nothing depends on the scale of the values. The height that falls is
`value + weight * violation`. It has a kink along each boundary, which BFGS follows well (Lewis and
Overton, 2013).
"""

from collections import deque

import numpy as np
from numba import njit

from swarmcore.contracts.optimizer import Floats, Indices
from swarmcore.optimizers.population import ROUNDING
from swarmcore.optimizers.portfolio.curvature import FIRST_STEP, Curvature, longest
from swarmcore.optimizers.portfolio.gradients import gradients
from swarmcore.optimizers.portfolio.ledger import Ledger, Phase, Point
from swarmcore.optimizers.portfolio.line_search import line_search

# Finite differences span this share of the last step, held between these two lengths.
SPAN_SHARE, MIN_SPAN, MAX_SPAN = 1e-6, 1e-10, 1e-6
# How often a descent that has ended outside the constraints goes on with ten times the weight.
RAISES = 8
# It is stuck outside once its last three steps have gained less than this share of the penalty.
STUCK = 1e-3
# A weight is set to this multiple of the least that would do.
MARGIN = 2.0
# An integer with fewer values has no slope to speak of.
MIN_LEVELS = 10


def descend(ledger: Ledger, point: Point, evaluations: int) -> Phase[Point]:
    """Go downhill from `point` until no step helps, or for about so many `evaluations`.

    Integers move with the reals until the steps are too short for them.
    """
    end, weight = ledger.spent + evaluations, 0.0
    reals = ledger.task.levels == 0
    integers = (ledger.task.levels >= MIN_LEVELS) & ~ledger.choices
    if integers.any():
        record = ledger.best
        point, weight = yield from _slide(ledger, point, (reals | integers).nonzero()[0], 0.0, end)
        if ledger.best is not record:  # A difference may have hit a better cell than any step.
            point = ledger.best
    for _ in range(1 + RAISES):
        point, weight = yield from _slide(ledger, point, reals.nonzero()[0], weight, end)
        if not point.violation or not weight:
            break
        weight *= 10
    return point


def _slide(
    ledger: Ledger, point: Point, axes: Indices, weight: float, end: int
) -> Phase[tuple[Point, float]]:
    """Gradients are forward differences until those stall, and then central ones.

    An integer's difference spans a whole cell, which only a central one can afford.
    """
    finest = max(ledger.task.levels[axes].tolist(), default=0)
    shortest = 0.5 / finest if finest else MIN_SPAN / 100
    curvature = Curvature(len(axes))
    gains = deque([np.inf], maxlen=3)
    central, step = finest > 0, FIRST_STEP
    while len(axes) and ledger.spent + len(axes) < end and point.violation < np.inf:
        x = point.x[axes]
        span = MIN_SPAN if central else min(max(SPAN_SHARE * step, MIN_SPAN), MAX_SPAN)
        slopes, trespass = yield from gradients(ledger, point, axes, span, central)
        if point.violation and (steepest := longest(trespass)):
            # With less than this weight, the value could pull the point further outside.
            enough = (longest(slopes) or 1) / steepest
            if weight < enough:
                weight = MARGIN * enough
                curvature.forget_last_point()
                gains.append(np.inf)
        if not _of_the_height(slopes, trespass, weight, x):
            break
        direction = np.zeros(len(point.x))
        direction[axes] = onward = curvature.direction(x, slopes)
        last = point
        point = yield from line_search(ledger, last, direction, float(onward.dot(slopes)), weight)
        step, height = longest(point.x - last.x), point.height(weight)
        gains.append(last.height(weight) - height)
        if ledger.is_hopeless(height, sum(gains)) or sum(gains) < STUCK * weight * point.violation:
            break
        if gains[-1] <= ROUNDING * abs(height) or step < (shortest if central else MIN_SPAN):
            if central:
                break
            central = True
            curvature.forget_last_point()
    return point, weight


@njit(cache=True, nogil=True)
def _of_the_height(slopes: Floats, trespass: Floats, weight: float, x: Floats) -> bool:
    """Add the penalty to `slopes`, and drop those that lead into a wall. True if any is left."""
    left = False
    for j in range(len(x)):
        slope = slopes[j] + weight * trespass[j]
        slopes[j] = 0.0 if (x[j] <= 0 if slope > 0 else x[j] >= 1) else slope
        left |= slopes[j] != 0
    return left
