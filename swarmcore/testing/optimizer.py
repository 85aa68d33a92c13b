"""The check of an optimizer plugin."""

import copy
import reprlib
from collections.abc import Generator
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from swarmcore.contracts.optimizer import Floats, Optimizer, Task
from swarmcore.errors import InputError
from swarmcore.testing.checker import Checker
from swarmcore.testing.sameness import same
from swarmcore.testing.sampler import drive_sampler
from swarmcore.testing.trials import Trial, check_points, trials


def check_optimizer(plugin: Optimizer, evaluations: int = 300) -> None:
    """Raise `ConformanceError` unless `plugin` keeps the contract of an optimizer.

    It searches real, mixed, conditional, constrained, failing and flat tasks, and ones with earlier
    results, for `evaluations` each. Its points must have the right shape, lie in the unit cube,
    begin with the start points, and depend only on the task, the scores and `rng`, also in another
    process. If it has a sampler, that must give as many points as it is asked for while results
    arrive in any order, and take over a run from its history. It may refuse a permutation, by
    raising `InputError`.
    """
    checker = Checker(plugin, Optimizer)
    every_trial = [
        trial
        for trial in trials(evaluations, plugin.multi_objective)
        if not (trial.task.permutations and _refuses(plugin, trial.task))
    ]
    proposed = [_check_search(checker, plugin, trial) for trial in every_trial]
    search = partial(_search, checker, plugin)
    checker.on_a_worker("search", lambda: list(map(search, every_trial)), proposed)
    for trial in every_trial:
        what = f"the sampler of {trial.name}"
        with checker.unchanged(what, trial.task), checker.calling(what):
            points = _sample(checker, plugin, trial)
        if trial is every_trial[0]:
            checker.require(
                same(points, _sample(checker, plugin, trial)),
                f"{what} took another path with the same seed and the same calls",
                "Draw only from `rng`, and keep state in the sampler.",
            )


def _refuses(plugin: Optimizer, task: Task) -> bool:
    """Any other error is left for the search itself to report."""
    try:
        next(plugin.search(copy.deepcopy(task), np.random.default_rng(0)))
    except Exception as error:
        return isinstance(error, InputError)
    return False


def _check_search(checker: Checker, plugin: Optimizer, trial: Trial) -> Floats:
    what, starts = f"search of {trial.name}", trial.task.starts
    with checker.unchanged(what, trial.task), checker.calling(what):
        points = _search(checker, plugin, trial)
    checker.require(
        same(points, _search(checker, plugin, trial)),
        f"{what} took another path with the same seed, so a run could not resume",
        "Draw only from `rng`, and keep state in local variables of `search`.",
    )
    checker.require(
        same(starts, points[: len(starts)]),
        f"{what} did not begin with the start points",
        "Put `task.starts` at the top of the first batch.",
    )
    return points


def _search(checker: Checker, plugin: Optimizer, trial: Trial) -> Floats:
    """Every point that it proposes within the budget."""
    moves, what = plugin.search(trial.task, np.random.default_rng(0)), f"search of {trial.name}"
    checker.require(
        isinstance(moves, Generator),
        f"search returned {reprlib.repr(moves)}",
        "Make it a generator that repeats `scores = yield points`.",
    )
    batches: list[Floats] = []
    scores: Any = None
    with closing(moves), _as_in_the_engine(plugin):
        while sum(map(len, batches)) < trial.task.budget:
            try:
                points = moves.send(scores)
            except StopIteration:
                break
            check_points(checker, what, points, trial.task.dimension)
            checker.require(len(points), f"{what} gave an empty batch", "Return to end the search.")
            batches.append(points.copy())
            scores = trial.score(points)
    checker.require(batches, f"{what} proposed nothing", "Yield some points.")
    return np.vstack(batches)


def _sample(checker: Checker, plugin: Optimizer, trial: Trial) -> Any:
    with _as_in_the_engine(plugin):
        return drive_sampler(checker, plugin, trial)


def _as_in_the_engine(plugin: Optimizer) -> AbstractContextManager[Any]:
    """More BLAS threads would change the last digits, and stall on a busy machine."""
    return threadpool_limits(1, "blas") if plugin.uses_blas else nullcontext()
