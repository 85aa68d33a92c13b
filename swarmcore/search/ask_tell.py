"""`Search`: the loop for evaluations that happen outside Python."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from swarmcore.errors import InputError
from swarmcore.evaluation import returns
from swarmcore.runs.folder import RunFolder
from swarmcore.runs.outcomes import Outcomes
from swarmcore.search.loop import Loop
from swarmcore.search.options import SearchKeywords, SearchOptions
from swarmcore.search.result import Result
from swarmcore.search.saving import save
from swarmcore.space.space import Space, SpaceLike


class Search:
    """Ask for candidates, evaluate them anywhere, and tell their values.

    It takes the keywords of `minimize` that do not concern evaluation. With `out`, each `tell` is
    stored at once, and the folder stays locked until the search is done, closed or dropped.
    """

    def __init__(
        self, space: SpaceLike, *, maximize: bool = False, **keywords: Unpack[SearchKeywords]
    ) -> None:
        options = SearchOptions(**keywords)
        self._space = Space(space)
        self._closed = False
        with ExitStack() as unless_started:
            self._folder = (
                unless_started.enter_context(RunFolder(options.out)) if options.out else None
            )
            journal = self._folder.journal() if self._folder else None
            self._loop = Loop(self._space, options, maximize, journal)
            self._questions = self._loop.questions()
            self._advance()
            unless_started.pop_all()

    @property
    def done(self) -> bool:
        return self._asked is None

    @property
    def result(self) -> Result:
        """The best so far, at any time."""
        return self._loop.result()

    def ask(self) -> list[Any]:
        """The candidates to evaluate next. They stay the same until `tell`."""
        rows, _ = self._waiting()
        return list(self._space.candidates(rows.copy()))

    def tell(self, values: ArrayLike, constraints: Sequence[ArrayLike] | None = None) -> None:
        """Give a value for each candidate, or a row of objectives; NaN for a failure.

        `constraints` holds, for each candidate, a number or several that are <= 0 where feasible.
        """
        _, indices = self._waiting()
        if (count := len(self._loop.objectives)) and isinstance(values, list | tuple):
            values = [returns.several_values(row, count, "tell needs") for row in values]
        numbers = returns.many_values(values, len(indices), count or 1, "tell needs")
        limits = np.zeros(len(indices)) if constraints is None else constraints
        violations = returns.violations(limits, len(indices))
        self._loop.record(Outcomes(indices, numbers, violations, {}))
        if self._folder:
            self._loop.commit()
        self._advance()

    def close(self) -> None:
        """Write the result files and release the run folder."""
        if self._closed:
            return
        self._closed = True
        if self._folder:
            try:
                save(self._folder, self.result)
            finally:
                self._folder.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _advance(self) -> None:
        self._asked = None  # If the callback raises, the told batch must not be asked again.
        self._asked = next(self._questions, None)
        if self.done:
            self.close()

    def _waiting(self) -> Any:
        if self._asked is None or self._closed:
            raise InputError(f"the search is over: {self._loop.reason or 'it was closed'}")
        return self._asked
