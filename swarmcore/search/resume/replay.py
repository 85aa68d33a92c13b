"""Brings a loop to where its journal ends.

A seeded generator asks the same questions again, and the journal answers. A sampler needs no such
replay: a new one is told the history.
"""

import numpy as np

from swarmcore.contracts.optimizer import Floats, Indices
from swarmcore.runs.events import Asked, Cancelled, Event, Given, Segment, Withdrawn
from swarmcore.runs.journal import Journal
from swarmcore.runs.outcomes import Evaluations
from swarmcore.search import planning
from swarmcore.search.loop import Loop
from swarmcore.search.state import State, among

DIVERGED = (
    "Replay diverged: the optimizer did not repeat its stored points, as happens with another "
    "library version or processor. Every stored evaluation was kept, and the search went on from "
    "the best of them."
)


def restore(loop: Loop, journal: Journal, *, asynchronous: bool | None) -> None:
    """Go on as the last segment did, unless the run is to be `asynchronous` or not."""
    segments = journal.segments()
    last = segments[-1]
    asynchronous = last.asynchronous if asynchronous is None else asynchronous
    finished = journal.count() >= loop.rules.budget
    priors = {h.problem.get("prior") for h in (journal.header, journal.stored_header) if h}
    replayable = not last.asynchronous and len(priors) == 1
    replay = Replay(loop)
    for event in journal.events():
        replay.apply(event)
        if isinstance(event, Segment) and event == last:
            replay.follow = replayable and not (asynchronous or finished)
            if replay.follow:
                loop.optimizer()
    loop.restored, loop.reason = loop.archive.count, None
    if loop.cache and loop.archive.count:
        points, outcomes = loop.archive.history()
        loop.cache.remember(loop.setup.cube.decode(points), outcomes)
    if loop.cache:  # Twins among the pending wait for one another again.
        loop.cache.answer(*loop.unfinished())
    # An optimizer that is shown a corrected result is right to propose otherwise.
    diverged = replay.diverged and not replay.corrected
    if asynchronous and not finished:
        loop.begin(planning.sampler_segment(loop))
    elif replay.diverged or not (replayable or finished):
        loop.begin(Segment(last.number + 1, last.planned, cause="diverged" if diverged else "plan"))
    if diverged or any(segment.cause == "diverged" for segment in segments):
        loop.warnings.append(DIVERGED)


class Replay:
    """Applies events to a loop. With `follow`, the optimizer must propose the stored points."""

    def __init__(self, loop: State) -> None:
        self._loop = loop
        self.follow = False
        self.diverged = self.corrected = False
        self._asked_until = 0
        """Pending ids from here on are the replay's own, and were never stored."""

    def apply(self, event: Event) -> None:
        loop = self._loop
        match event:
            case Segment():
                loop.segment, self.corrected = event, False
            case Asked(ids, points):
                if self.follow:
                    proposed = loop.optimizer().ask(len(ids), loop.next_id, loop.pending.points)
                    self._expect(np.array_equal(proposed, points))
                loop.next_id = ids.item(0)
                loop.issue(ids, points)
                self._asked_until = loop.next_id
            case Cancelled(ids):
                loop.drop(ids)
            case Withdrawn(ids):
                self.corrected = True
                loop.next_id = max(loop.next_id, ids.item(-1) + 1)
            case Given(rows, outcomes):
                loop.learn_given(rows, outcomes)
            case Evaluations():
                self._tell(event)

    def _tell(self, stored: Evaluations) -> None:
        """One event may hold many batches, or a part of one."""
        loop, ids, start = self._loop, stored.outcomes.ids, 0
        while self.follow and start < len(ids):
            if ids[start] >= loop.next_id:
                loop.propose(None)
            end = int(ids.searchsorted(loop.next_id))
            points, outcomes = stored.take(slice(start, end))
            self._expect(self._are_pending(outcomes.ids, points))
            if self.follow:
                loop.learn(loop.pending.pop(outcomes.ids), outcomes)
                start = end
        if start < len(ids):
            points, outcomes = stored.take(slice(start, None))
            if len(loop.pending.ids):
                loop.pending.pop(outcomes.ids[among(outcomes.ids, loop.pending.ids)])
            loop.next_id = max(loop.next_id, ids.item(-1) + 1)
            loop.learn(points, outcomes)

    def _are_pending(self, ids: Indices, points: Floats) -> bool:
        pending = self._loop.pending
        places = pending.ids.searchsorted(ids).clip(max=len(pending.ids) - 1)
        return bool(len(ids) and len(pending.ids) and (pending.points[places] == points).all())

    def _expect(self, repeated: bool) -> None:
        if not repeated:
            loop, self.follow, self.diverged = self._loop, False, True
            unstored = loop.pending.ids[loop.pending.ids >= self._asked_until]
            loop.proposer = None
            loop.drop(unstored)
            loop.next_id = max(self._asked_until, loop.archive.extent)
