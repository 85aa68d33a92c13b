"""The Pareto archive: the feasible evaluations that no other dominates."""

import copy
from collections.abc import Callable, Mapping
from typing import Self

import numpy as np
from numpy.typing import NDArray

from swarmcore.contracts.fitness import Direction
from swarmcore.contracts.optimizer import Floats, Indices
from swarmcore.kernels import deferred
from swarmcore.results.thinning import nearest_to_ideal, representatives
from swarmcore.runs.outcomes import Evaluations

# Past this many members, every other one's point is forgotten.
MAX_MEMBERS = 50_000
# Sorting many evaluations at once is much cheaper than sorting each batch.
SORT_EVERY = 5_000
# So few newcomers are quicker to compare with each member than to sort among them.
FEW = 256

Compromise = Callable[[Floats], int | None]


def signs_of(objectives: Mapping[str, Direction]) -> Floats:
    """The factors that turn the objectives' values into costs."""
    return np.array([-1.0 if way == "maximize" else 1.0 for way in objectives.values()])


class ParetoArchive:
    def __init__(
        self, signs: Floats, size: int, compromise: Compromise | None, capacity: int
    ) -> None:
        """`size` is that of the front that it gives; `capacity` points fit in memory."""
        self._signs, self._size, self._preference = signs, size, compromise
        self._capacity = max(min(MAX_MEMBERS, capacity), 2 * size)
        self.added = 0
        self.forgotten = np.empty((0, len(signs)))
        """The costs of members that were dropped. They still keep out what they dominate."""
        self._members: Evaluations | None = None
        self._new: list[Evaluations] = []
        self._sort_at = SORT_EVERY
        self._arrivals: list[Indices] = []
        """For each of the new pieces, how many evaluations were added before each of its own."""
        self._newest_arrival = -1

    def add(self, evaluations: Evaluations) -> None:
        outcomes = evaluations.outcomes
        feasible = np.flatnonzero(outcomes.complete & (outcomes.violations == 0))
        self._new.append(evaluations.take(feasible))
        self._arrivals.append(self.added + feasible)
        self.added += len(outcomes)
        if self.added >= self._sort_at:
            self._forget_some()
            self._sort_at = self.added + max(SORT_EVERY, len(self.forgotten))

    def members(self) -> Evaluations | None:
        """Oldest first, one for each set of values; None if nothing was feasible."""
        if self._new:
            old = [self._members] if self._members else []
            pool = Evaluations.merge([*old, *self._new])
            costs = np.concatenate([self.forgotten, self._costs(pool)])
            ids = np.concatenate([piece.outcomes.ids for piece in self._new])
            known = len(self.forgotten)
            newcomers = known + pool.outcomes.ids.searchsorted(ids)
            kept = _undominated(costs, newcomers)
            arrivals = np.concatenate(self._arrivals)[kept[newcomers]]
            self._newest_arrival = int(arrivals.max(initial=self._newest_arrival))
            self.forgotten = self.forgotten[kept[:known]]
            self._members = pool.take(kept[known:]) if kept[known:].any() else None
            self._new, self._arrivals = [], []
        return self._members

    def newest_arrival(self) -> int:
        """How many evaluations were added before the last one that joined the members."""
        self.members()
        return self._newest_arrival

    def front(self) -> Evaluations | None:
        """At most `size` members, from the best to the worst in the first objective."""
        if not (members := self.members()):
            return None
        front = members.take(self._representatives(members))
        return front.take(np.lexsort(self._costs(front).T[::-1]))

    def compromise(self) -> Evaluations | None:
        members = self.members()
        return members and members.take(np.array([self._compromise(members)]))

    def ends(self) -> Evaluations | None:
        """The best member in each objective."""
        members = self.members()
        return members and members.take(self._costs(members).argmin(axis=0))

    def snapshot(self) -> Self:
        frozen = copy.copy(self)
        frozen._new, frozen._arrivals = self._new.copy(), self._arrivals.copy()
        return frozen

    def as_it_is_now(self) -> Callable[[], Self]:
        """For a reader who may never look, or look later. Sorting is done only on a look."""
        frozen = self.snapshot()
        return lambda: self if self.added == frozen.added else frozen

    def _costs(self, evaluations: Evaluations) -> Floats:
        costs: Floats = self._signs * evaluations.outcomes.values
        return costs

    def _compromise(self, members: Evaluations) -> int:
        preferred = self._preference(members.outcomes.values.copy()) if self._preference else None
        return nearest_to_ideal(self._costs(members)) if preferred is None else preferred

    def _representatives(self, members: Evaluations) -> Indices:
        return representatives(self._costs(members), self._size, self._compromise(members))

    def _forget_some(self) -> None:
        while (members := self.members()) and len(members.points) > self._capacity:
            costs = self._costs(members)
            kept = np.zeros(len(costs), bool)
            kept[np.lexsort(costs.T)[::2]] = kept[self._representatives(members)] = True
            self.forgotten = np.concatenate([self.forgotten, costs[~kept]])
            self._members = members.take(kept)


def _undominated(costs: Floats, newcomers: Indices) -> NDArray[np.bool_]:
    """Which rows nothing dominates, and no earlier row equals. Only newcomers can dominate."""
    kept = np.ones(len(costs), bool)
    if len(newcomers) <= FEW:
        _strike_out(costs, newcomers, kept)
    else:
        import moocore  # A search with one objective does without it.

        kept = moocore.is_nondominated(costs, keep_weakly=False)
    return kept


@deferred(lambda costs, newcomers, _: costs.size * len(newcomers), nogil=True)
def _strike_out(costs: Floats, newcomers: Indices, kept: NDArray[np.bool_]) -> None:
    for new in newcomers:
        for other in range(len(costs)):
            if not kept[new]:
                break
            better = worse = False
            for j in range(costs.shape[1]):
                better |= costs[new, j] < costs[other, j]
                worse |= costs[new, j] > costs[other, j]
            if better != worse:
                kept[other if better else new] = False
            elif not better and other != new:
                kept[max(new, other)] = False
