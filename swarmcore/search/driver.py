"""Turns the loop with an evaluator until it stops."""

from collections.abc import Callable
from contextlib import ExitStack

from swarmcore.errors import InputError
from swarmcore.evaluation.evaluator import open_evaluator
from swarmcore.evaluation.scorer import Objective
from swarmcore.search.loop import Loop
from swarmcore.search.options import Options
from swarmcore.search.recheck import recheck


def drive(
    loop: Loop,
    objective: Objective,
    options: Options,
    admitted: Callable[[], None] | None = None,
    *,
    checked: bool = False,
) -> None:
    """`admitted` is called once the fitness is known to fit the journal, before any new work.

    With `checked`, another search of the same run has shown that already.
    """
    with ExitStack() as stack:
        evaluate = stack.enter_context(
            open_evaluator(objective, options.workers, options.executor, options.timeout)
        )
        if not checked:
            recheck(loop, evaluate)
        if admitted:
            admitted()
        if loop.journal:
            stack.callback(loop.commit)
        questions, timed = loop.questions(), loop.referee.timed
        if options.progress and next(questions, None):
            from swarmcore.search.progress import progress_bar

            stack.enter_context(progress_bar(loop))
        for rows, indices in questions:
            for outcomes in evaluate(rows, indices):
                loop.record(outcomes)
                if outcomes.error is not None:
                    raise _located(outcomes.error, outcomes.culprit, loop)
                if timed and loop.referee.out_of_time():
                    break


def _located(error: BaseException, culprit: int | None, loop: Loop) -> BaseException:
    if culprit is not None and not isinstance(error, KeyboardInterrupt):
        error.add_note(f"The candidate was {loop.candidate(culprit)}.")
        if not isinstance(error, InputError):
            error.add_note("With on_error set to skip, it counts as a failure and the run goes on.")
    return error
