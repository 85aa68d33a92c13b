"""The state of a search, and the steps that change it.

They store nothing, so replay can take them as well as the loop.
"""

import numpy as np
from numpy.typing import NDArray

from swarmcore.contracts.optimizer import Floats, Indices
from swarmcore.results.archive import Archive
from swarmcore.runs.events import Segment
from swarmcore.runs.journal import Times
from swarmcore.runs.outcomes import Outcomes
from swarmcore.search.proposers import Proposer
from swarmcore.search.pruning import Pruner
from swarmcore.search.setup import Setup
from swarmcore.search.steps import Steps
from swarmcore.search.stopping import Clock, StopRules
from swarmcore.space.space import Rows


def among(ids: Indices, rising: Indices) -> NDArray[np.bool_]:
    """`np.isin`, without a pass over all of `rising`."""
    return rising.searchsorted(ids, "right") > rising.searchsorted(ids)


class Pending:
    """The candidates that have been asked for, and are neither told nor cancelled."""

    def __init__(self, dimension: int) -> None:
        self._nothing = np.empty(0, np.int64), np.empty((0, dimension))
        self.ids, self.points = self._nothing
        """The ids rise."""

    def add(self, ids: Indices, points: Floats) -> None:
        if len(self.ids):
            ids, points = np.append(self.ids, ids), np.concatenate([self.points, points])
        self.ids, self.points = ids, points

    def pop(self, ids: Indices) -> Floats:
        """The points of `ids`, which must all be pending."""
        points = self.points
        if len(ids) == len(self.ids):
            self.ids, self.points = self._nothing
            return points
        places = self.ids.searchsorted(ids)
        others = np.ones(len(self.ids), bool)
        others[places] = False
        self.ids, self.points = self.ids[others], points.compress(others, axis=0)
        return points[places]


class State:
    segment: Segment

    def __init__(self, setup: Setup, earlier: Times, *, prune: bool) -> None:
        self.setup, self.cube = setup, setup.cube
        options, dimension = setup.options, len(setup.cube.space)
        self.archive = Archive(dimension, setup.goal)
        self.pending = Pending(dimension)
        prunes = prune and not setup.goal.objectives
        pruner = Pruner(self.archive.signs[0], self.cube.snap) if prunes else None
        self.steps = Steps(options.steps, pruner)
        self.clock = Clock(earlier)
        self.rules = StopRules(options, dimension, self.clock, self.steps)
        self.proposer: Proposer | None = None
        """None until the optimizer is needed."""
        self.next_id = 0
        self.unasked: set[int] = set()
        """The ids of results that nobody asked for."""
        self.reason: str | None = None
        """Why the search is over, once it is."""

    def propose(self, count: int | None) -> tuple[Indices, Floats]:
        pending, first = self.pending, self.next_id
        waiting = len(pending.ids)
        room = self.rules.budget - self.archive.count - waiting
        if self.steps.budget:
            room = min(room, self.steps.capacity())
        if count is None:
            count = 0 if waiting else 1 if self.segment.asynchronous else room
        if count <= 0 or room <= 0:
            return pending.ids[:0], pending.points[:0]
        proposer = self.proposer or self.optimizer()
        points = proposer.ask(count if count < room else room, first, pending.points)
        ids = np.arange(first, first + len(points))
        if len(points):
            self.issue(ids, points)
        elif not waiting:
            self.reason = self._exhausted()
        return ids, points

    def issue(self, ids: Indices, points: Floats) -> None:
        self.pending.add(ids, points)
        self.next_id += len(ids)
        if self.steps.budget or self.steps.length:
            self.steps.grant(ids, points, more_to_come=self.segment.asynchronous)

    def learn(self, points: Floats, outcomes: Outcomes) -> None:
        scores = self.archive.add(points, outcomes)
        if self.steps.budget or outcomes.details:
            self.steps.learn(points, outcomes)
        if self.proposer:
            self.proposer.tell(outcomes.ids, points, scores)

    def learn_given(self, rows: Rows, outcomes: Outcomes) -> None:
        points, asked = self.cube.pin(rows), among(outcomes.ids, self.pending.ids)
        self.unasked.update(outcomes.ids[~asked].tolist())
        self.next_id = max(self.next_id, outcomes.ids.item(-1) + 1)
        if asked.any():
            self.pending.pop(outcomes.ids[asked])
            self.learn(points[asked], outcomes.take(asked))
        if not asked.all():
            scores = self.archive.add(points[~asked], outcomes.take(~asked))
            if self.proposer:
                self.proposer.tell_unasked(points[~asked], scores)

    def drop(self, ids: Indices) -> None:
        self.pending.pop(ids)
        self.steps.release(ids)
        if self.proposer:
            self.proposer.cancel(ids)

    def optimizer(self) -> Proposer:
        if self.proposer is None:
            spent = self.next_id - len(self.unasked)
            self.proposer = self.setup.proposer(self.segment, self.archive, spent)
        return self.proposer

    def _exhausted(self) -> str:
        if self.archive.count >= (size := self.cube.size):
            return f"all {size:.0f} candidates of the space have been tried"
        return "the optimizer finished"
