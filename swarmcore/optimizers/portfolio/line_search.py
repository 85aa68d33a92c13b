"""The search for a step length. It is fairly exact, since a gradient costs far more."""

from functools import cache

import numpy as np
from numba import njit

from swarmcore.contracts.optimizer import Floats
from swarmcore.optimizers.portfolio.curvature import longest
from swarmcore.optimizers.portfolio.ledger import Ledger, Phase, Point

TRIES = 10
# The search ends when the next length would differ from the best by less than this share.
TOLERANCE = 0.3
GROWTH = 8.0
# Each try is a batch of lengths around one guess, which span at most this many doublings.
MAX_OCTAVES = 12


def line_search(
    ledger: Ledger, start: Point, direction: Floats, slope: float, weight: float
) -> Phase[Point]:
    """The lowest point found along `direction`, on which the height falls at `slope`."""
    if not -np.inf < slope < 0:
        return start
    best, lowest = start, start.height(weight)
    heights = {0.0: lowest}
    length = min(1.0, 1 / longest(direction))
    for _ in range(TRIES):
        lengths = length * _ladder(ledger.batch)
        points = _along(start.x, direction, lengths)
        values, violations = yield from ledger.evaluate(points)
        for k, tried in enumerate(lengths.tolist()):
            point = Point(points[k], values.item(k), violations.item(k))
            height = heights[tried] = point.height(weight)
            if height < lowest:
                best, lowest = point, height
        if best is start and height == lowest:  # Shorter steps would be flat too.
            break
        so_far, length = _next_length(heights, slope)
        if not TOLERANCE * so_far < abs(length - so_far) < np.inf:  # Huge values can overflow.
            break
    return best


@cache
def _ladder(count: int) -> Floats:
    """Factors around 1, evenly spaced on a log scale."""
    factors: Floats = 2.0 ** ((np.arange(count) - count // 2) * min(1, MAX_OCTAVES / count))
    return factors


@njit(cache=True, nogil=True)
def _along(x: Floats, direction: Floats, lengths: Floats) -> Floats:
    """A point for each length, held inside the cube."""
    points = np.empty((len(lengths), len(x)))
    for i in range(len(lengths)):
        for j in range(len(x)):
            points[i, j] = min(max(x[j] + lengths[i] * direction[j], 0.0), 1.0)
    return points


def _next_length(heights: dict[float, float], slope: float) -> tuple[float, float]:
    """The best length so far, and the lowest point of a parabola fitted around it."""
    lengths = sorted(heights)
    best = min(lengths, key=heights.__getitem__)
    place = lengths.index(best)
    if 0 < place < len(lengths) - 1:
        left, right = lengths[place - 1] - best, lengths[place + 1] - best
        fall, rise = (heights[lengths[place + side]] - heights[best] for side in (-1, 1))
        if not 0 < fall + rise < np.inf:
            return best, best
        fall, rise = fall / (fall + rise), rise / (fall + rise)  # So that no product overflows.
        shift = (fall * right**2 - rise * left**2) / (2 * (fall * right - rise * left))
        return best, best + shift
    known = best or lengths[1]
    bend = heights[known] - heights[0.0] - slope * known
    share = -slope * known / (2 * bend) if bend > 0 else GROWTH
    return best, known * (min(share, GROWTH) if best else min(max(share, 0.1), 0.5))
