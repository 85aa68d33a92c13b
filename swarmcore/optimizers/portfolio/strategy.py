"""The order in which the portfolio spends its budget."""

import dataclasses
import math

from swarmcore.contracts.optimizer import Moves
from swarmcore.optimizers.portfolio.descent import descend
from swarmcore.optimizers.portfolio.evolution import GLOBAL_STEP, evolve
from swarmcore.optimizers.portfolio.guide import Guide, fits_a_model
from swarmcore.optimizers.portfolio.ledger import Ledger, Phase, Point
from swarmcore.optimizers.portfolio.survey import Survey, survey
from swarmcore.optimizers.portfolio.sweep import sweep

# A budget this small suggests a fitness so slow that a millisecond of thought a point is free.
SCARCE = 500
MODEL_START, MODEL_SHARE, MODEL_EVALUATIONS = 12, 0.7, 200
SWEEP_ROUNDS = 120
# The steps of evolution that goes on from a model's best, and from a sweep's.
NEAR_STEP, FINE_STEP = 0.05, 1e-3
# Populations, as multiples of the usual one: the most for the first run, and for any.
FIRST_GROWTH, MAX_GROWTH = 6, 128
# The shape of a thin region takes more generations to learn than a large population can afford.
FIRST_GROWTH_IF_CONSTRAINED = 1.5
# The first run grows by one such multiple for so many evaluations a variable.
EVALUATIONS_A_GROWTH = 300
# What descents may spend after a run of evolution, as a share of its cost.
WINNING_SHARE, LOSING_SHARE = 0.5, 0.08
# Each of them begins at the best of this many random points.
DESCENT_STARTS = 12
# Evolution is not ahead for placing a minimum more exactly, by less than this share of its value.
SAME_MINIMUM = 1e-9
# A swarm gets at most this share of the budget left, and this multiple of what it took to get in.
SWARM_SHARE, SWARM_STAY = 0.7, 2


def strategy(ledger: Ledger) -> Moves:
    """Look, take what quick methods can get, and then search globally without end."""
    task = ledger.task
    scarce = task.budget <= SCARCE and fits_a_model(task)
    seen = yield from survey(ledger, MODEL_START if scarce else 0)
    if scarce:
        smooth = yield from _with_a_model(ledger, seen)
    elif seen.noisy:
        smooth = False
    elif seen.constrained and task.budget >= EVALUATIONS_A_GROWTH * task.dimension:
        smooth = yield from _into_the_region(ledger)
    else:
        smooth = yield from _polish(ledger, ledger.left // 2)
    if seen.separable and not seen.noisy:
        yield from _axis_by_axis(ledger)
    if scarce:
        yield from evolve(ledger, ledger.best.x, NEAR_STEP, _population(ledger, 1))
    first_growth = FIRST_GROWTH_IF_CONSTRAINED if seen.constrained else FIRST_GROWTH
    yield from _restart_for_ever(ledger, smooth, first_growth)


def _with_a_model(ledger: Ledger, seen: Survey) -> Phase[bool]:
    """Find a basin with a model and descend into it; the model gets the rest if that is little."""
    guide = Guide(ledger, seen.points, seen.scores)
    yield from guide.search(min(int(MODEL_SHARE * ledger.task.budget), MODEL_EVALUATIONS))
    smooth = not seen.noisy and (yield from _polish(ledger, ledger.left))
    if ledger.left < MODEL_EVALUATIONS:
        yield from guide.search(ledger.task.budget)
    return smooth


def _into_the_region(ledger: Ledger) -> Phase[bool]:
    """Descend, but not for long: kinks slow it. If it ends outside, a swarm looks for a way in."""
    smooth = yield from _polish(ledger, ledger.left // 4)
    if smooth and ledger.best.violation:
        yield from _swarm(ledger)
        yield from _polish(ledger, ledger.left // 2)
    return smooth


def _swarm(ledger: Ledger) -> Phase[None]:
    """Its steps are gaps between members, so they take the shape of the region, however thin."""
    from swarmcore.optimizers.pso_ga import PSOGA

    task, first = ledger.task, ledger.spent
    moves = PSOGA().search(dataclasses.replace(task, starts=task.starts[:0]), ledger.rng)
    points, evaluations = next(moves), SWARM_SHARE * ledger.left
    while ledger.spent - first < evaluations:
        points = moves.send((yield from ledger.evaluate(points)))
        if not ledger.best.violation:
            evaluations = min(evaluations, SWARM_STAY * (ledger.spent - first))


def _axis_by_axis(ledger: Ledger) -> Phase[None]:
    rounds = min(SWEEP_ROUNDS, ledger.left // (3 * ledger.task.dimension))
    rippled = yield from sweep(ledger, rounds)
    yield from _polish(ledger, ledger.left // 2)
    if rippled:  # A minimum among ripples is often too rough for a descent to finish.
        yield from evolve(ledger, ledger.best.x, FINE_STEP, _population(ledger, 1))


def _polish(ledger: Ledger, evaluations: int) -> Phase[bool]:
    """Descend from the best point, and tell whether that led anywhere; on a plateau it does not."""
    start = ledger.best
    return (yield from descend(ledger, start, evaluations)) is not start


def _restart_for_ever(ledger: Ledger, smooth: bool, first_growth: float) -> Moves:
    """Evolution with ever larger populations takes turns with descents from random points.

    Evolution sees through ripples, and descents try more basins. Whichever has done better so far
    decides how much descents get.
    """
    dimension = ledger.task.dimension
    growth = min(max(ledger.left / (EVALUATIONS_A_GROWTH * dimension), 1), first_growth)
    start, evolved, descended = ledger.best.x, ledger.nowhere, ledger.best
    while True:
        before, record = ledger.spent, ledger.best
        found = yield from evolve(ledger, start, GLOBAL_STEP, _population(ledger, growth))
        evolved = _better(evolved, found)
        cost, before = ledger.spent - before, ledger.spent
        if smooth and found.beats(record):  # It may be a stray sample from another basin.
            yield from _polish(ledger, cost // 4)
        while smooth and ledger.spent - before < cost * _share(descended, evolved):
            descended = _better(descended, (yield from _descend_anywhere(ledger)))
        start, growth = ledger.rng.random(dimension), min(2 * growth, MAX_GROWTH)


def _descend_anywhere(ledger: Ledger) -> Phase[Point]:
    points = ledger.rng.random((ledger.whole_batches(DESCENT_STARTS), ledger.task.dimension))
    start = ledger.nowhere.or_better(points, (yield from ledger.evaluate(points)))
    return (yield from descend(ledger, start, ledger.left // 2))


def _share(descended: Point, evolved: Point) -> float:
    excused = descended._replace(value=descended.value - SAME_MINIMUM * abs(descended.value))
    return LOSING_SHARE if evolved.beats(excused) else WINNING_SHARE


def _population(ledger: Ledger, growth: float) -> int:
    """`growth` times CMA-ES's usual population, if the budget leaves it time to converge."""
    dimension = ledger.task.dimension
    usual = 4 + int(3 * math.log(dimension))
    size = min(int(growth * usual), ledger.left // (50 + 5 * dimension), ledger.largest_batch)
    return ledger.whole_batches(max(size, usual))


def _better(point: Point, other: Point) -> Point:
    return other if other.beats(point) else point
