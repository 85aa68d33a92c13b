"""Turns the loop for a user who does the evaluating: through `Search`, or through a sheet."""

from collections.abc import Sequence

import numpy as np

from swarmcore.contracts.optimizer import Indices
from swarmcore.errors import InputError
from swarmcore.optimizers.population import MAX_COORDINATES
from swarmcore.runs.outcomes import Outcome, Outcomes
from swarmcore.search import planning
from swarmcore.search.loop import Loop
from swarmcore.search.proposers import Batches
from swarmcore.space.space import Rows

MAX_PENDING = 100_000


def ask_batch(loop: Loop) -> tuple[Indices, Rows]:
    """The pending candidates or, if there are none, the optimizer's next batch."""
    settings = loop.setup.options.optimizer.model_dump(include={"batch", "population"})
    usual = next(filter(None, settings.values()), 1)
    while not len(loop.pending.ids) and not loop.reason:
        loop.ask(usual if loop.segment.asynchronous else None)
    loop.clock.start()
    return loop.unfinished()


def ask(loop: Loop, count: int) -> tuple[Indices, Rows, str]:
    """`count` more candidates, and the reason if there are fewer."""
    most = min(MAX_PENDING, MAX_COORDINATES // len(loop.cube.space))
    if min(len(loop.pending.ids) + count, loop.rules.budget - loop.archive.count) > most:
        raise InputError(
            f"at most {most:,} candidates can be pending, and {len(loop.pending.ids):,} are; got a "
            f"request for {count:,} more. Ask for fewer, or tell or cancel some first."
        )
    _leave_batches(loop)
    ids, rows = loop.ask_for(count)
    loop.clock.start()
    shortfall = f"Only {len(ids)} of {count} candidates can be given: {_limit(loop)}."
    return ids, rows, shortfall if len(ids) < count else ""


def tell(loop: Loop, ids: Indices, rows: Rows, each: Sequence[Outcome]) -> None:
    """Record what was run. An id below 0 is a result that was not asked for."""
    if not len(ids):
        return
    asked_ids, asked_rows = loop.unfinished()
    places = asked_ids.searchsorted(ids)
    as_asked = (
        places.max() < len(asked_ids)
        and np.array_equal(asked_ids[places], ids)
        and np.array_equal(asked_rows[places], rows, equal_nan=True)
    )
    ids = np.where(ids < 0, loop.next_id + np.cumsum(ids < 0) - 1, ids)
    order = ids.argsort()
    outcomes = Outcomes.of(ids[order], [each[i] for i in order.tolist()], np.nan)
    if as_asked:
        loop.tell(outcomes)
    else:
        _leave_batches(loop)
        loop.tell_given(rows[order], outcomes)


def cancel(loop: Loop, ids: Indices) -> None:
    if len(ids):
        _leave_batches(loop)
        loop.cancel(np.sort(ids))


def look_ahead(loop: Loop) -> None:
    """See whether a generator has finished, so that nobody has to ask to find that out."""
    if isinstance(proposer := loop.proposer, Batches) and not loop.reason:
        proposer.advance(loop.next_id)
        if not len(proposer.batch):
            loop.ask()


def _leave_batches(loop: Loop) -> None:
    """Only a sampler can propose while others are pending, and learn from any result."""
    if not loop.segment.asynchronous and loop.setup.has_sampler():
        loop.begin(planning.sampler_segment(loop))


def _limit(loop: Loop) -> str:
    pending = len(loop.pending.ids)
    if loop.reason:
        return loop.reason
    if loop.archive.count + pending >= loop.rules.budget:
        return f"the budget is {loop.rules.budget} evaluations, and {pending} are pending"
    if loop.segment.asynchronous:
        return "every other candidate has been tried or is pending"
    return (
        f"{loop.optimizer().name} needs whole batches, and goes on once the {pending} pending "
        "candidates are told or cancelled"
    )
