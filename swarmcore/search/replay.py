"""Resume is replay: a seeded optimizer asks the same questions, and the journal answers."""

from collections.abc import Iterator

from swarmcore.contracts.optimizer import Floats
from swarmcore.runs.journal import Block, Journal
from swarmcore.runs.outcomes import Outcomes
from swarmcore.search.tally import Tally


class Diverged(Exception):
    """The optimizer proposed another point than the one stored."""


class Replay:
    """Reads the journal's current segment in step with the optimizer."""

    def __init__(self, blocks: Iterator[Block]) -> None:
        self._blocks = blocks
        self._advance()

    def _advance(self) -> None:
        self._block = next(self._blocks, None)
        self.finished = self._block is None

    def answers(self, first: int, points: Floats) -> list[Outcomes]:
        """The stored outcomes of a batch whose first evaluation has the number `first`."""
        found = []
        while self._block is not None:
            stored, known = self._block
            numbers, causes = known.indices, known.causes
            start, end = numbers.searchsorted((first, first + len(points)))
            indices = numbers[start:end] - first
            if not (stored[start:end] == points.take(indices, axis=0)).all():
                raise Diverged
            if end > start:
                theirs = {i: causes[first + i] for i in indices.tolist() if first + i in causes}
                scores = known.values[start:end], known.violations[start:end]
                found.append(Outcomes(indices, *scores, theirs))
            if end < len(numbers):
                break
            self._advance()
        return found

    def expect_end(self) -> None:
        """The optimizer has finished, so the journal must hold no more."""
        if not self.finished:
            raise Diverged


def absorb(journal: Journal, segments: range, tally: Tally) -> int:
    """Count stored evaluations without an optimizer. Returns the budget that replay would need."""
    extent = tally.evaluated
    for segment in segments:
        before = tally.evaluated
        for points, outcomes in journal.blocks(segment):
            tally.add(points, outcomes)
            extent = before + int(outcomes.indices[-1]) + 1
    return extent
