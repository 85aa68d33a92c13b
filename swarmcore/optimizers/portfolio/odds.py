"""The search distribution of variables that have no order."""

import numpy as np
from numba import njit

from swarmcore.contracts.optimizer import Floats, Indices
from swarmcore.optimizers.portfolio.cells import cells_of


class Odds:
    """A probability for each choice of each variable, none of which ever reaches 0."""

    def __init__(self, columns: Indices, levels: Indices, start: Floats, trust: float) -> None:
        """For the variables in `columns`. The choices in `start` begin with the share `trust`."""
        self._columns, self._levels = columns, levels[columns]
        self._learnt = np.repeat((1 - trust) / self._levels, self._levels)
        firsts = np.cumsum(self._levels) - self._levels
        self._learnt[firsts + cells_of(start[columns], self._levels).astype(int)] += trust
        self._rate = min(0.5 / len(levels) ** 0.5, 0.2)
        self._blind = min(0.5 / len(columns), 0.15)

    def fill(self, points: Floats, rng: np.random.Generator) -> None:
        """Draw the choices of `points`."""
        spins = rng.random((len(points), len(self._columns)))
        self._picks = np.empty(spins.shape, np.int64)
        _spin(spins, self._learnt, self._blind, self._levels, self._columns, self._picks, points)

    def learn(self, order: Indices, weights: Floats) -> None:
        """Move towards the choices of the last sample, each weighted by its rank."""
        _reinforce(self._learnt, self._rate, self._picks, order, weights)


@njit(cache=True, nogil=True, error_model="numpy")
def _spin(
    spins: Floats,
    learnt: Floats,
    blind: float,
    levels: Indices,
    columns: Indices,
    picks: Indices,
    points: Floats,
) -> None:
    """A wheel for each variable, whose share `blind` is cut evenly. `picks` index `learnt`."""
    edges, first = np.empty(len(learnt)), 0
    for k in range(len(columns)):
        edge = 0.0
        for cell in range(levels[k]):
            edge += (1 - blind) * learnt[first + cell] + blind / levels[k]
            edges[cell] = edge
        for i in range(len(points)):
            cell = np.searchsorted(edges[: levels[k] - 1], spins[i, k])
            picks[i, k], points[i, columns[k]] = first + cell, (cell + 0.5) / levels[k]
        first += levels[k]


@njit(cache=True, nogil=True)
def _reinforce(
    learnt: Floats, rate: float, picks: Indices, order: Indices, weights: Floats
) -> None:
    for option in range(len(learnt)):
        learnt[option] *= 1 - rate
    for rank in range(len(order)):
        for k in range(picks.shape[1]):
            learnt[picks[order[rank], k]] += rate * weights[rank]
