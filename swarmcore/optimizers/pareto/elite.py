"""The best points so far, by non-dominated sorting and crowding (Deb et al., 2002)."""

import moocore
import numpy as np

from swarmcore.compiling import njit
from swarmcore.contracts.optimizer import Floats, Indices, Scores
from swarmcore.optimizers.draws import Stream
from swarmcore.optimizers.selection import tournament


class Elite:
    """At most `size` points, best first. The first `leaders` are those that nothing dominates."""

    leaders: int

    def __init__(self, points: Floats, scores: Scores, size: int) -> None:
        self.size = size
        self._keep(points, costs_of(scores), scores.violations)

    def admit(self, points: Floats, scores: Scores) -> None:
        # Newcomers come first and so win ties, which lets a population cross a plateau.
        self._keep(
            np.concatenate((points, self.points)),
            np.concatenate((costs_of(scores), self.costs)),
            np.concatenate((scores.violations, self.violations)),
        )

    def picks(self, count: int, among: int, stream: Stream) -> Floats:
        """Copies of the winners of `count` binary tournaments among the first `among` points."""
        picks = np.empty(count, np.int64)
        tournament(-self._crowding[:among], self._fronts[:among].astype(float), picks, stream, 2)
        return self.points.take(picks, axis=0)

    def _keep(self, points: Floats, costs: Floats, violations: Floats) -> None:
        fronts = fronts_of(costs, violations)
        crowding = crowding_distances(costs, fronts, costs.argsort(axis=0, kind="stable"))
        kept = np.lexsort((-crowding, fronts))[: self.size]  # The crowded-comparison operator.
        self.points, self.costs = points.take(kept, axis=0), costs.take(kept, axis=0)
        self.violations, self._fronts = violations[kept], fronts[kept]
        self._crowding = crowding[kept]
        self.leaders = int(np.count_nonzero(self._fronts == self._fronts[0]))


def costs_of(scores: Scores) -> Floats:
    """`(n, objectives)` values, halved so that no difference overflows."""
    return scores.values.reshape(len(scores.values), -1) / 2


def fronts_of(costs: Floats, violations: Floats) -> Indices:
    """Each point's front, from 0, by constrained domination: infeasible ones last, by violation."""
    feasible = (violations == 0).nonzero()[0]
    fronts = np.zeros(len(costs), np.int64)
    if len(feasible) < len(costs):
        fronts += len(costs) + np.sort(violations).searchsorted(violations)
    if len(feasible):
        ranked = costs.take(feasible, axis=0)
        # moocore sorts two objectives or more, and a repeated one changes no rank.
        ranks = moocore.pareto_rank(ranked if costs.shape[1] > 1 else ranked.repeat(2, axis=1))
        fronts[feasible] = ranks - ranks[ranks.argmin()]
    return fronts


@njit(cache=True, nogil=True)
def crowding_distances(costs: Floats, fronts: Indices, rising: Indices) -> Floats:
    """The paper's crowding-distance-assignment, for all fronts at once.

    For each objective, a point gains the gap between its two neighbours in its front, as a share of
    the front's range. The front's ends get infinity. `rising` sorts each column of `costs`.
    """
    count, objectives = costs.shape
    distances, gaps = np.zeros(count), np.empty(count)
    # The first point of each front, and the latest that has been seen.
    first, latest = np.empty(2 * count, np.int64), np.empty(2 * count, np.int64)
    for j in range(objectives):
        latest[:] = -1
        for i in rising[:, j]:
            gaps[i], before = 0, latest[fronts[i]]
            if before < 0:
                first[fronts[i]] = i
            elif costs[i, j] > costs[before, j]:  # Two failures are no distance apart.
                gaps[i] = costs[i, j] - costs[before, j]
                gaps[before] += gaps[i]
            latest[fronts[i]] = i
        for i in range(count):
            least, most = first[fronts[i]], latest[fronts[i]]
            if costs[least, j] < costs[most, j] < np.inf:
                extent = costs[most, j] - costs[least, j]
                distances[i] += np.inf if i in (least, most) else gaps[i] / extent
    return distances
