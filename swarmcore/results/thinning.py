"""Picks the points that stand for a front. `costs` is `(points, objectives)`, all minimised."""

import numpy as np

from swarmcore.contracts.optimizer import Floats, Indices
from swarmcore.kernels import deferred

ROUNDS = 4
# Enough of a representative's followers to find their middle.
MAX_FOLLOWERS = 64


def nearest_to_ideal(costs: Floats) -> int:
    """The point nearest to the best of every objective, with each scaled to the front's range."""
    return int(np.linalg.norm(_scaled(costs), axis=1).argmin())


def representatives(costs: Floats, size: int, compromise: int) -> Indices:
    """At most `size` points, so that any other has a close match that is hardly worse.

    The compromise and each objective's best are always among them, if there is room.
    """
    if len(costs) <= size:
        return np.arange(len(costs))
    fixed = list(dict.fromkeys([compromise, *costs.argmin(axis=0).tolist()]))[:size]
    chosen = np.resize(fixed, size)
    _choose(_scaled(costs), chosen, len(fixed))
    return np.unique(chosen)


def _scaled(costs: Floats) -> Floats:
    above = costs / 2 - costs.min(axis=0) / 2  # Halved, so that no difference overflows.
    extent = above.max(axis=0)
    return np.ascontiguousarray(above / np.where(extent > 0, extent, 1))


@deferred(lambda costs, chosen, _: ROUNDS * costs.size * len(chosen), nogil=True)
def _choose(costs: Floats, chosen: Indices, fixed: int) -> None:
    """Add the worst-served point in turn, then move each pick to the middle of its followers."""
    losses = np.empty(len(costs))
    leaders = np.empty(len(costs), np.int64)
    for turn in range(ROUNDS):
        losses[:] = np.inf
        for place in range(len(chosen)):
            if turn == 0 and place >= fixed:
                chosen[place] = losses.argmax()
            for point in range(len(costs)):
                loss = _shortfall(costs, chosen[place], point)
                if loss < losses[point]:
                    losses[point], leaders[point] = loss, place
        for place in range(fixed, len(chosen)):
            followers = np.flatnonzero(leaders == place)
            least = np.inf
            followers = followers[:: 1 + len(followers) // MAX_FOLLOWERS]
            for candidate in followers:
                total = 0.0
                for follower in followers:
                    total += np.sqrt(_shortfall(costs, int(candidate), int(follower)))
                if total < least:
                    least, chosen[place] = total, candidate


@deferred(lambda *_: 1, nogil=True, inline="always")
def _shortfall(costs: Floats, stand_in: int, point: int) -> float:
    """The squared distance over the objectives in which `stand_in` is worse (Ishibuchi, 2015)."""
    total = 0.0
    for j in range(costs.shape[1]):
        excess = max(costs[stand_in, j] - costs[point, j], 0.0)
        total += excess * excess
    return total
