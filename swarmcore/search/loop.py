"""The one loop: ask, decode, evaluate, record, tell. Its caller does the evaluating."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from swarmcore.contracts.optimizer import Indices, Scores
from swarmcore.errors import InputError
from swarmcore.runs.journal import Header, Journal
from swarmcore.runs.outcomes import Outcomes, merge
from swarmcore.search import replay
from swarmcore.search.batch import Batch, answered, missing, places
from swarmcore.search.fingerprint import plain, search_fingerprint
from swarmcore.search.front import Compromise, FrontTally
from swarmcore.search.history import History
from swarmcore.search.memory import Memory
from swarmcore.search.options import SearchOptions
from swarmcore.search.result import Result, Status
from swarmcore.search.segments import Segment, join
from swarmcore.search.stopping import Referee
from swarmcore.search.tally import Tally
from swarmcore.search.verdict import verdict
from swarmcore.space.cube import Cube
from swarmcore.space.space import Rows, Space

Question = tuple[Rows, Indices]
"""Rows to evaluate, and their places in the batch."""


class Loop:
    """A search from its first batch to its reason for stopping."""

    _batch: Batch

    def __init__(
        self,
        space: Space,
        options: SearchOptions,
        maximize: bool,
        journal: Journal | None = None,
        problem: Mapping[str, Any] | None = None,
        *,
        name: str = "main",
        code: str = "",
        compromise: Compromise | None = None,
    ) -> None:
        """`problem` adds to the fingerprint; `name` gives the optimizer its own random stream."""
        self.options, self.maximize, self.journal, self.name = options, maximize, journal, name
        self.code, self._compromise = code, compromise
        self.objectives = options.several(maximize)
        """Empty unless there are several."""
        self.cube = Cube(space, space.rows(options.x0))
        self.reason: str | None = None
        self.added = 0
        """How many evaluations this sitting has recorded."""
        self.stored: Tally | None = None
        """What the journal held at the start, if anything."""
        self.watch: Callable[[Status], None] | None = None
        """Told of each new batch, like the callback, but with no say."""
        self.seed = choose_seed(options.seed, journal)
        self._memory = Memory(len(space)) if options.cache else None
        self.referee = Referee(options, len(space), journal.seconds if journal else 0)
        if journal:
            header = self._header(problem or {})
            self.stored = join(journal, header, self._new_tally(), self.referee.budget)
        self._begin()

    def questions(self) -> Iterator[Question]:
        """What to evaluate, until the search stops. What is not recorded is asked again."""
        while self.reason is None:
            try:
                yield from self._turn()
            except replay.Diverged:
                assert self.journal is not None
                self.journal.begin_segment()
                self._begin()
        if self.journal:
            self.commit()

    def record(self, outcomes: Outcomes) -> None:
        """Take in outcomes for some of the rows that were asked for."""
        first, points, pieces = self._batch
        if not (count := len(outcomes.indices)):
            return
        pieces.append(outcomes)
        self.added += count
        if self._memory:
            self._memory.learn(outcomes)
        if self.journal:
            self.journal.seconds = self.referee.seconds()
            self.journal.append(first - self._segment.start, points, outcomes.copy())

    def commit(self) -> None:
        assert self.journal is not None
        self.journal.seconds = self.referee.seconds()
        self.journal.commit()

    def candidate(self, index: int) -> Any:
        """A candidate of the open batch, decoded afresh."""
        _, points, _ = self._batch
        return self.cube.space.candidate(self.cube.decode(points[[index]])[0])

    def progress(self) -> int:
        first, _, pieces = self._batch
        return first + answered(pieces)

    def abandon(self) -> None:
        """End the search early, and count what had finished of the open batch."""
        first, _, _ = self._batch
        if self.stored and not self._segment.replay.finished:
            self.tally = self.stored
        elif first == self.tally.evaluated:
            self._count()

    def result(self, unfinished: str | None = None) -> Result:
        """The best so far. `unfinished` says why the search has not reached a stop rule."""
        history = History(self.tally if self.reason else self.tally.snapshot(), self.cube)
        return verdict(
            history,
            unfinished or self.reason or "not finished",
            finished=not unfinished and self.reason is not None,
            seed=self.seed,
            noisy=self.options.noisy,
            journal=self.journal,
        )

    def _header(self, problem: Mapping[str, Any]) -> Header:
        options, dimension = self.options, len(self.cube.space)
        fingerprint = plain(search_fingerprint(self.cube, options, self.maximize) | dict(problem))
        shape = dimension, len(self.objectives) or 1
        return Header(self.seed, options.planned(dimension), *shape, fingerprint, self.code)

    def _new_tally(self) -> Tally:
        dimension, options = len(self.cube.space), self.options
        if not self.objectives:
            return Tally(dimension, self.maximize, options.evaluations)
        sizes = options.front_size, options.evaluations
        return FrontTally(dimension, self.objectives, *sizes, self._compromise)

    def _begin(self) -> None:
        journal, tally = self.journal, self._new_tally()
        self._segment = Segment(self.cube, self.options, journal, tally, self.seed, self.name)
        self.tally = tally
        self._batch = tally.evaluated, self.cube.start_points[:0], []
        if journal and journal.segment and self._segment.replay.finished:
            self.reason = self.referee.reason(tally)

    def _turn(self) -> Iterator[Question]:
        """The loop, for one life of the optimizer."""
        proposer, cube, tally, referee = self._segment.proposer, self.cube, self.tally, self.referee
        watched = self.watch is not None or self.options.callback is not None
        scores, first, at_once = None, tally.evaluated, False
        while self.reason is None:
            points = proposer.propose(scores)
            if points is None:
                self._segment.replay.expect_end()
                self.reason = "the optimizer finished"
                return
            size = len(points)
            if first + size > referee.budget:
                size = int(referee.budget) - first
                points = points[:size]
            try:
                rows = cube.decode(points)
            except ValueError as error:
                raise InputError(f"{proposer.name}: {error}") from None
            pieces: list[Outcomes] = []
            self._batch = first, points, pieces
            # Most batches are asked for and answered whole, and a quick fitness feels any detour.
            if at_once:
                yield rows, places(size)
            if pieces and len(pieces[0].indices) == size:
                scores = tally.add(points, pieces[0])
            else:
                yield from self._complete(rows)
                scores = self._count()
                at_once = self._can_ask_at_once()
            first += size
            # A stored batch was paid for, whatever the rules now say.
            if (watched or first >= referee.quiet_until) and self._segment.replay.finished:
                self._judge()

    def _complete(self, rows: Rows) -> Iterator[Question]:
        """Fill the open batch from the journal, from memory and by asking, while there is time."""
        first, points, pieces = self._batch
        if not self._segment.replay.finished:
            pieces += self._segment.replay.answers(first - self._segment.start, points)
        if self._memory:
            self._memory.open(rows, pieces)
        while len(wanted := missing(len(rows), pieces)) and not self.referee.out_of_time():
            self.referee.start_clock()
            if self._memory:
                known, wanted = self._memory.recall(wanted)
                self.record(known)
            if len(wanted):
                yield (rows if len(wanted) == len(rows) else rows[wanted]), wanted

    def _can_ask_at_once(self) -> bool:
        """Nothing else could answer, the clock runs, and it cannot end the search."""
        replayed = self._segment.replay.finished
        return self.added > 0 and replayed and not (self._memory or self.referee.timed)

    def _count(self) -> Scores | None:
        """Add what has finished of the open batch to the tally, in the batch's order."""
        _, points, pieces = self._batch
        if not pieces:
            return None
        outcomes = merge(pieces)
        whole = len(outcomes.indices) == len(points)
        return self.tally.add(points if whole else points[outcomes.indices], outcomes)

    def _judge(self) -> None:
        if self.watch and self.added:
            self.watch(History(self.tally, self.cube).status())
        callback = self.options.callback
        try:
            asked = callback is not None and callback(History(self.tally, self.cube).status())
        except StopIteration:  # As in SciPy.
            asked = True
        self.reason = self.referee.reason(self.tally) or (
            "stopped by the callback" if asked else None
        )


def choose_seed(given: int | None, journal: Journal | None) -> int:
    if given is not None:
        return given
    return journal.header.seed if journal and journal.header else secrets.randbits(32)
