"""Evaluates stored points again, because a changed fitness would resume with a false best."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from swarmcore.contracts.optimizer import Floats
from swarmcore.evaluation.evaluator import Evaluate
from swarmcore.runs.journal import Journal
from swarmcore.runs.outcomes import Outcomes
from swarmcore.search.fingerprint import changed
from swarmcore.search.loop import Loop
from swarmcore.search.tally import NUMBER, VIOLATION, Tally
from swarmcore.space.cube import Cube

# Another processor, or another batch size in a matrix product, moves the last digits.
TOLERANCE = 1e-9
# An edited file may only have mended a crash, so it is questioned more widely, not refused.
POINTS_AFTER_EDIT = 12


class Witness(NamedTuple):
    """A stored evaluation, which the fitness must repeat."""

    place: str
    point: Floats
    values: Floats
    violation: float


def recheck(loop: Loop, evaluate: Evaluate) -> None:
    journal, stored = loop.journal, loop.stored
    if stored is None or journal is None or journal.header is None:
        return
    edited = loop.code != journal.header.code
    if not can_recheck(journal, noisy=loop.options.noisy, edited=edited):
        return
    ranked = stored.ranked()
    if not len(ranked):  # Replay would report the old failures of a fitness that was mended since.
        now = evaluate_point(stored.rows()[0, stored.point_columns], loop.cube, evaluate)
        if np.isfinite(now.values).all() and np.isfinite(now.violations).all():
            raise changed(journal, "every stored evaluation failed, and the fitness now works")
        return
    values = ranked[:, stored.value_columns]
    slack = slack_for(values[0], values[ranked[:, NUMBER].argmin()])
    count = POINTS_AFTER_EDIT if edited else 1 if slack is None else 2
    spread = ranked[np.linspace(0, len(ranked) - 1, count, dtype=int)]
    rows = [*stored.claims(), *spread, *ranked[ranked[:, VIOLATION] > 0][:1]]
    witnesses = {row[NUMBER]: witness(stored, row) for row in rows}
    confirm(journal, witnesses.values(), slack, loop.cube, evaluate)


def can_recheck(journal: Journal, *, noisy: bool, edited: bool) -> bool:
    """A noisy fitness cannot show that an edit left it the same, so its edit is refused."""
    if noisy and edited:
        raise changed(journal, "the code of the fitness was edited")
    return not noisy


def witness(tally: Tally, row: Floats) -> Witness:
    place = f"evaluation {int(row[NUMBER]) + 1}"
    return Witness(place, row[tally.point_columns], row[tally.value_columns], row[VIOLATION])


def slack_for(best: Floats, first: Floats | float) -> Floats | None:
    """The rounding of the first values, if the best ones are lost in it.

    Such a best proves nothing by itself: twice zero is zero.
    """
    rounding: Floats = TOLERANCE * np.abs(first)
    return rounding if (np.abs(best) <= rounding).any() else None


def confirm(
    journal: Journal,
    witnesses: Iterable[Witness],
    slack: Floats | None,
    cube: Cube,
    evaluate: Evaluate,
) -> None:
    for place, point, values, violation in witnesses:
        now = evaluate_point(point, cube, evaluate)
        for subject, before, after, floor in (
            ("the fitness", values.squeeze(), now.values[0], 0 if slack is None else slack),
            ("the constraints' violation", violation, now.violations[0], TOLERANCE),
        ):
            if not np.allclose(after, before, rtol=TOLERANCE, atol=floor):
                raise changed(
                    journal,
                    f"{subject} changed: at {place} it was {before}, and is now "
                    f"{now.causes.get(0, after)}",
                    "(a fitness that is not repeatable must be run as `noisy` from the start)",
                )


def evaluate_point(point: Floats, cube: Cube, evaluate: Evaluate) -> Outcomes:
    """Outside the search and its budget."""
    (outcomes,) = evaluate(cube.decode(point[None].copy()), np.arange(1))
    if outcomes.error:
        raise outcomes.error
    return outcomes
