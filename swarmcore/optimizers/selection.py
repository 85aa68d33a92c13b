"""How a genetic algorithm picks parents."""

from typing import Literal

import numpy as np

from swarmcore.compiling import njit
from swarmcore.contracts.optimizer import Floats, Indices, Scores
from swarmcore.optimizers.bests import beats
from swarmcore.optimizers.draws import Stream, below, uniform

Selection = Literal["tournament", "rank", "roulette"]


@njit(cache=True, nogil=True)
def tournament(
    values: Floats, violations: Floats, picks: Indices, stream: Stream, size: int
) -> None:
    """Fill `picks`, each with the best of `size` members drawn with replacement."""
    for k in range(len(picks)):
        best = below(stream, len(values))
        for _ in range(size - 1):
            rival = below(stream, len(values))
            if beats(values[rival], violations[rival], values[best], violations[best]):
                best = rival
        picks[k] = best


def rank(values: Floats, violations: Floats, picks: Indices, stream: Stream) -> None:
    """Linear ranking (Baker, 1985): slices fall evenly from best to worst, and ties share."""
    order = Scores(values, violations).order()
    ranked = np.array([values[order], violations[order]])
    group = np.cumsum(np.append(False, (ranked[:, 1:] != ranked[:, :-1]).any(axis=0)))
    shared = np.bincount(group, np.arange(len(order), 0, -1)) / np.bincount(group)
    widths = np.empty(len(order))
    widths[order] = shared[group]
    _spin(widths, picks, stream)


@njit(cache=True, nogil=True)
def roulette(values: Floats, violations: Floats, picks: Indices, stream: Stream) -> None:
    """Fill `picks` with a spin each of a wheel on which better members have wider slices."""
    _spin(slices(values, violations), picks, stream)


@njit(cache=True, nogil=True)
def _spin(widths: Floats, picks: Indices, stream: Stream) -> None:
    edges = np.cumsum(widths)
    for k in range(len(picks)):
        picks[k] = np.searchsorted(edges, uniform(stream) * edges[-1], side="right")


@njit(cache=True, nogil=True)
def slices(values: Floats, violations: Floats) -> Floats:
    """Each member's share of the wheel, up to a factor.

    Every infeasible slice is narrower than every feasible one. A failure has none, unless all
    members failed.
    """
    feasible = np.flatnonzero(violations == 0)
    infeasible = np.flatnonzero((violations > 0) & (violations < np.inf))
    widths = np.zeros(len(values)) if len(feasible) + len(infeasible) else np.ones(len(values))
    narrowest = _widen(values, feasible, 1.0, widths)
    _widen(violations, infeasible, narrowest, widths)
    return widths


@njit(cache=True, nogil=True)
def _widen(scores: Floats, members: Indices, widest: float, widths: Floats) -> float:
    """Give `members` slices below `widest`, and return the narrowest.

    The textbook slice, the score itself, fails on negative scores and is swamped by one outlier.
    Here a score's distance from the median, in median distances, is squashed into (0, 1).
    """
    if len(members) == 0:
        return widest
    gaps = scores[members] / 2  # Halved, so that no difference overflows.
    gaps -= np.sort(gaps)[len(gaps) // 2]
    distances = np.sort(np.abs(gaps[gaps != 0]))
    typical = distances[(len(distances) - 1) // 2] if len(distances) else 1.0
    narrowest = widest
    for k, member in enumerate(members):
        z = min(max(gaps[k] / typical, -1e6), 1e6)
        widths[member] = widest * ((1 - z / (1 + abs(z))) / 2) ** 2
        narrowest = min(narrowest, widths[member])
    return narrowest
