"""The first batch, laid out so that it also shows what kind of fitness this is."""

from typing import NamedTuple

import numpy as np

from swarmcore.contracts.optimizer import Floats, Scores
from swarmcore.optimizers.portfolio.ledger import Ledger, Phase, is_constrained

# Values that agree to this share of their size count as equal.
AGREEMENT = 1e-10
# Variables count as independent if they interact by less than this share of their effect.
INDEPENDENCE = 1e-4
# A smaller budget could make no use of the answers, and cannot spare the points.
WORTH_PROBING = 40


class Survey(NamedTuple):
    points: Floats
    scores: Scores
    noisy: bool
    """The same point scored differently twice."""
    separable: bool
    """The value seems to be a sum with a term for each variable, and no constraint binds them."""
    constrained: bool
    """A point was infeasible."""


def survey(ledger: Ledger, least: int) -> Phase[Survey]:
    """Evaluate the start points, the centre, probes, and a Latin hypercube up to `least` points.

    The probes are the centre again, and two random points with their crosses. If the value is a
    sum over variables, crossing two points leaves their total unchanged.
    """
    task, rng = ledger.task, ledger.rng
    centre = np.full(task.dimension, 0.5)
    a, b = rng.random((2, task.dimension))
    half = rng.permutation(task.dimension) % 2 == 0
    probes = [a, b, *np.where(half, [a, b], [b, a]), centre] if task.budget >= WORTH_PROBING else []
    points = np.vstack([task.starts, centre, *probes])
    count = ledger.whole_batches(max(len(points), least)) - len(points)
    strata = rng.random((count, task.dimension)).argsort(axis=0)
    points = np.vstack([points, (strata + rng.random(strata.shape)) / count])
    scores = yield from ledger.evaluate(points)
    constrained = is_constrained(scores)
    if not probes:
        return Survey(points, scores, task.noisy, False, constrained)
    once, *crossed, again = scores.values[len(task.starts) :][: 1 + len(probes)]
    noisy = task.noisy or abs(once - again) > AGREEMENT * abs(once)
    interaction = crossed[0] + crossed[1] - crossed[2] - crossed[3]
    separable = abs(interaction) < INDEPENDENCE * np.ptp(crossed) and not scores.violations.any()
    return Survey(points, scores, bool(noisy), bool(separable), constrained)
