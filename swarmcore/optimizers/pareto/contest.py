"""`auto` for several objectives: NSGA-II and the swarm share one elite, and gains earn turns."""

import numpy as np

from swarmcore.compiling import njit
from swarmcore.contracts.optimizer import Floats, Moves, Sampler, Task
from swarmcore.optimizers.pareto.elite import Elite, costs_of
from swarmcore.optimizers.pareto.mopso import MOPSO
from swarmcore.optimizers.pareto.nsga2 import NSGA2
from swarmcore.optimizers.population import first_population
from swarmcore.optimizers.portfolio.state import is_constrained, whole_batches

ELITE, GENERATIONS = 100, 100
SMALLEST_BATCH, LARGEST_BATCH = 10, 50
# The one that is behind keeps this share of the turns, in case the landscape changes.
LEAST_SHARE = 0.1
MEMORY = 0.8
DIFFERENTIAL = 0.3


def contest(task: Task, rng: np.random.Generator, batch: int) -> Moves:
    size = whole_batches(_batch_size(task), batch)
    points, scores = yield from first_population(task, size, rng)
    elite = Elite(points, scores, whole_batches(min(2 * size, ELITE), batch))
    if task.history:  # Its front may be larger than a first population.
        elite.admit(*task.history)
    # A velocity means nothing for choices and orders, and leaps out of a feasible region.
    unordered = _is_unordered(task)
    if unordered or is_constrained(scores):
        alone = NSGA2(population=elite.size, differential=0 if unordered else DIFFERENTIAL)
        yield from alone.generations(elite, task, rng)
    else:
        breeding = NSGA2(population=size).generations(elite, task, rng)
        yield from _in_turns(elite, breeding, MOPSO().flights(elite, points, scores, task, rng))


def front_sampler(task: Task, rng: np.random.Generator) -> Sampler:
    """The asynchronous form, which is steady-state NSGA-II alone."""
    size, differential = 2 * _batch_size(task), 0 if _is_unordered(task) else DIFFERENTIAL
    return NSGA2(population=size, differential=differential).sampler(task, rng)


def _batch_size(task: Task) -> int:
    return min(max(task.budget // GENERATIONS, SMALLEST_BATCH), LARGEST_BATCH)


def _is_unordered(task: Task) -> bool:
    return bool(set(task.kinds) & {"choice", "permutation"})


def _in_turns(elite: Elite, *rivals: Moves) -> Moves:
    """Each of two rivals gets turns in proportion to how far it has lately pushed the front."""
    proposals = [next(rival) for rival in rivals]
    shares, credit, gains = [0.5, 0.5], [0.0, 0.0], [0.0, 0.0]
    while True:
        credit = [owed + share for owed, share in zip(credit, shares, strict=True)]
        turn = credit.index(max(credit))
        credit[turn] -= 1
        scores = yield proposals[turn]
        gain = _gain(elite.costs, elite.leaders, costs_of(scores), scores.violations)
        gains[turn] = MEMORY * gains[turn] + gain
        proposals[turn] = rivals[turn].send(scores)
        if total := sum(gains):
            shares = [LEAST_SHARE + (1 - 2 * LEAST_SHARE) * gain / total for gain in gains]


@njit(cache=True, nogil=True)
def _gain(costs: Floats, leaders: int, newcomers: Floats, violations: Floats) -> float:
    """How far feasible newcomers lie beyond the first `leaders` of `costs`: additive epsilons."""
    scales = np.empty(costs.shape[1])
    for j in range(len(scales)):
        low, high = np.inf, -np.inf
        for i in range(len(costs)):
            low, high = min(low, costs[i, j]), max(high, costs[i, j])
        scales[j] = 1 / (high - low) if 0 < high - low < np.inf else 1.0
    total = 0.0
    for i in range(len(newcomers)):
        least = 0.0 if violations[i] else 1.0
        for leader in range(leaders):
            if not least:
                break
            lead = 0.0
            for j in range(len(scales)):
                lead = max(lead, (costs[leader, j] - newcomers[i, j]) * scales[j])
            least = min(least, lead)
        total += least
    return total
