"""A global search along every axis through one point, all axes in step.

Each axis alternates between the vertex of its most promising parabola and the middle of the gap
that could most easily hide a new best, as in Brent-STEP (Baudiš and Pošík, 2015).
"""

import math

import numpy as np

from swarmcore.compiling import njit
from swarmcore.contracts.optimizer import Floats, Indices
from swarmcore.optimizers.cells import Mask, centred
from swarmcore.optimizers.population import ROUNDING
from swarmcore.optimizers.portfolio.state import Phase, PortfolioState

# Every so many rounds, gaps are split even where a parabola promises more.
SPLIT_EVERY = 4
# Parabolas have these rounds to themselves, which is enough for a quadratic.
OPENING_ROUNDS = 6
# By this round, several minima would have shown.
TRIAL_ROUNDS = 24
# Gaps are ranked by how easily they could hide a gain of this share of an axis's range.
SOUGHT_GAIN = 1e-3


def sweep(state: PortfolioState, rounds: int) -> Phase[bool]:
    """Search the axes through the best point, and keep trying the best places together.

    Tells whether an axis has several minima. If none has, the sweep soon ends: descent does better.
    """
    base, levels = state.best, state.task.levels
    if base.violation:
        return False
    inactive = ~state.task.active(base.x[None])[0]
    lines = Lines(centred(base.x, levels), base.value, rounds)
    for turn in range(rounds):
        if turn == TRIAL_ROUNDS and not lines.is_multimodal(~state.choices):
            break
        if turn < 2:
            tries = np.full(len(levels), float(turn))
        else:
            split = turn >= OPENING_ROUNDS and turn % SPLIT_EVERY == 1
            tries = _next_places(lines.places, lines.values, lines.count, levels, split)
        tries = np.where(inactive, lines.base, centred(tries, levels))
        found = _recall(lines.places, lines.values, lines.count, tries)
        new = np.isnan(found).nonzero()[0]
        if len(new):
            scores = yield from state.evaluate_along(base.x, new, tries[new])
            found[new] = np.where(scores.violations, np.inf, scores.values)
        elif turn > 1:
            break
        if lines.add(tries, found) and np.count_nonzero(lines.best != lines.base) > 1:
            yield from state.evaluate(lines.best[None].copy())
    return lines.is_multimodal(~state.choices)


class Lines:
    """What is known along each axis: a row of rising `places`, and a row of their `values`."""

    def __init__(self, base: Floats, value: float, rounds: int) -> None:
        self.base, self.best, self._lowest = base, base.copy(), np.full(len(base), value)
        self.places, self.values = np.empty((2, len(base), 1 + rounds))
        self.places[:, 0], self.values[:, 0], self.count = base, value, 1

    def add(self, tries: Floats, found: Floats) -> bool:
        """Take in a place on each axis, and tell whether any is its axis's best."""
        _insert(self.places, self.values, self.count, tries, found)
        self.count += 1
        lower = (found < self._lowest).nonzero()[0]
        self.best[lower], self._lowest[lower] = tries[lower], found[lower]
        return len(lower) > 0

    def is_multimodal(self, axes: Mask) -> bool:
        """Whether the values along any of `axes` rise and later fall."""
        rises = np.diff(self.values[axes, : self.count])
        return bool((np.logical_or.accumulate(rises > 0, axis=1) & (rises < 0)).any())


@njit(cache=True, nogil=True)
def _recall(places: Floats, values: Floats, count: int, tries: Floats) -> Floats:
    """The value of each axis's try; NaN if it is new."""
    found = np.empty(len(tries))
    for axis in range(len(tries)):
        found[axis] = np.nan
        for k in range(count):
            if places[axis, k] == tries[axis]:
                found[axis] = values[axis, k]
    return found


@njit(cache=True, nogil=True)
def _insert(places: Floats, values: Floats, count: int, tries: Floats, found: Floats) -> None:
    """A repeated place is kept too. That spoils its parabola, which would lead to it for ever."""
    for axis in range(len(tries)):
        k = count
        while k and places[axis, k - 1] > tries[axis]:
            places[axis, k], values[axis, k] = places[axis, k - 1], values[axis, k - 1]
            k -= 1
        places[axis, k], values[axis, k] = tries[axis], found[axis]


@njit(cache=True, nogil=True, error_model="numpy")
def _next_places(
    places: Floats, values: Floats, count: int, levels: Indices, split: bool
) -> Floats:
    """The next place on each axis. With `split`, parabolas have no say."""
    tries, y = np.empty(len(levels)), np.empty(count)
    for axis in range(len(levels)):
        x, cell = places[axis], 1 / levels[axis] if levels[axis] else 0.0
        lowest, highest = np.inf, -np.inf
        for value in values[axis, :count]:
            if value < np.inf:
                lowest, highest = min(lowest, value), max(highest, value)
        span = (highest - lowest) or np.inf
        for k in range(count):  # From 0 to 1, and 2 for a failure.
            y[k] = (values[axis, k] - lowest) / span if values[axis, k] < np.inf else 2.0
        vertex = np.nan if split else _deepest_vertex(x, y, cell, ROUNDING * abs(lowest) / span)
        tries[axis] = _likeliest_gap(x, y, cell) if np.isnan(vertex) else vertex
    return tries


@njit(cache=True, nogil=True, error_model="numpy")
def _likeliest_gap(x: Floats, y: Floats, cell: float) -> float:
    """The middle of the gap in which the flattest parabola would reach a new best."""
    middle: float = (x[0] + x[1]) / 2
    greatest = 0.0
    for k in range(len(y) - 1):
        width = x[k + 1] - x[k]
        ease = width / (math.sqrt(y[k] + SOUGHT_GAIN) + math.sqrt(y[k + 1] + SOUGHT_GAIN))
        if width >= 1.5 * cell and ease > greatest:
            middle, greatest = x[k] + width / 2, ease
    return middle


@njit(cache=True, nogil=True, error_model="numpy")
def _deepest_vertex(x: Floats, y: Floats, cell: float, least_gain: float) -> float:
    """Of the parabolas through a dip and its two neighbours; NaN if none promises a gain."""
    deepest, floor = np.nan, -least_gain
    for k in range(1, len(y) - 1):
        left, right = x[k] - x[k - 1], x[k + 1] - x[k]
        fall, rise = (y[k] - y[k - 1]) / left, (y[k + 1] - y[k]) / right
        curvature = (rise - fall) / (left + right)
        shift = -left / 2 - fall / (2 * curvature)
        if fall < 0 < rise and abs(shift) >= cell / 2 and y[k] - curvature * shift * shift < floor:
            deepest, floor = x[k] + shift, y[k] - curvature * shift * shift
    return deepest
