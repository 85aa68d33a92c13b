"""A smooth map from all of space onto the cube, for methods that know nothing of bounds."""

import numpy as np

from swarmcore.compiling import njit
from swarmcore.contracts.optimizer import Floats

# Within this distance of a wall, the fold is a parabola, so an optimum on the wall is smooth.
BEND = 0.05


@njit(cache=True, nogil=True)
def fold(points: Floats) -> Floats:
    """Map the whole line onto [0, 1]: unchanged in the middle, and mirrored at the walls."""
    folded, width = np.empty(points.shape), 1 + 2 * BEND
    for k in range(points.size):
        x = points.flat[k]
        if not BEND <= x <= 1 - BEND:
            x = abs((x + BEND + width) % (2 * width) - width) - BEND
            x += (max(BEND - x, 0) ** 2 - max(x - 1 + BEND, 0) ** 2) / (4 * BEND)
        folded.flat[k] = x
    return folded


def unfold(x: Floats) -> Floats:
    """A point that `fold` maps onto `x`."""
    x = x.clip(0, 1)
    low, high = np.sqrt(4 * BEND * x) - BEND, 1 + BEND - np.sqrt(4 * BEND * (1 - x))
    return np.where(x < BEND, low, np.where(x > 1 - BEND, high, x))
