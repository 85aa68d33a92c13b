"""Where a search takes up its journal. A segment is one unbroken life of the optimizer."""

from swarmcore.errors import InputError
from swarmcore.runs.journal import Header, Journal
from swarmcore.search.fingerprint import check_unchanged
from swarmcore.search.options import SearchOptions
from swarmcore.search.proposer import Proposer, make_task, optimizer_rng
from swarmcore.search.replay import Replay, absorb
from swarmcore.search.tally import Tally
from swarmcore.space.cube import Cube

# How many of the best stored points a restarted optimizer begins from.
RESTART_POINTS = 10


def join(journal: Journal, header: Header, tally: Tally, budget: float) -> Tally | None:
    """Make the journal hold this search, or check that it does and count it into `tally`."""
    if journal.header is None or journal.is_empty():
        journal.begin(header)
        return None
    check_unchanged(journal, header.seed, header.fingerprint)
    extent = absorb(journal, range(journal.segment + 1), tally)
    if extent > budget:
        raise InputError(
            f"{journal.folder}: already holds {extent} evaluations, more than the budget of "
            f"{budget}. Ask for at least as many, or choose a new folder."
        )
    return tally


class Segment:
    """The journal's current segment, from its start. Earlier ones are only counted into `tally`."""

    def __init__(
        self,
        cube: Cube,
        options: SearchOptions,
        journal: Journal | None,
        tally: Tally,
        seed: int,
        name: str,
    ) -> None:
        number, starts, planned = 0, cube.start_points, options.planned(len(cube.space))
        if journal and journal.header:
            number, planned = journal.segment, journal.header.planned
            if number:
                absorb(journal, range(number), tally)
                starts = tally.ranked()[:RESTART_POINTS, tally.point_columns]
        self.start = tally.evaluated
        """How many evaluations came before it."""
        remaining = max(planned - self.start, 1)
        task = make_task(cube, starts, remaining, options.noisy, len(tally.objectives) or 1)
        self.proposer = Proposer(options.optimizer, task, optimizer_rng(seed, name, number))
        self.replay = Replay(journal.blocks(number) if journal else iter(()))
