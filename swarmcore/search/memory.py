"""Answers repeated candidates without evaluating them again."""

from collections.abc import Iterable
from typing import Any

import cachetools
import numpy as np

from swarmcore.contracts.optimizer import Indices
from swarmcore.runs.outcomes import Outcomes
from swarmcore.space.space import Rows

MAX_BYTES = 2**26
ENTRY_OVERHEAD_BYTES = 300


class Memory:
    """The outcomes of the latest distinct candidates."""

    def __init__(self, dimension: int) -> None:
        size = MAX_BYTES // (8 * dimension + ENTRY_OVERHEAD_BYTES)
        self._known: cachetools.FIFOCache[bytes, tuple[Any, float, str | None]]
        self._known = cachetools.FIFOCache(max(size, 1))
        self._keys: list[bytes] = []

    def open(self, rows: Rows, stored: Iterable[Outcomes]) -> None:
        """Begin a batch, before the fitness can overwrite it, with what the journal holds of it."""
        self._keys = [row.tobytes() for row in rows]
        for outcomes in stored:
            self.learn(outcomes)

    def learn(self, outcomes: Outcomes) -> None:
        columns = outcomes.indices.tolist(), outcomes.values.tolist(), outcomes.violations.tolist()
        for index, value, violation in zip(*columns, strict=True):
            self._known[self._keys[index]] = value, violation, outcomes.causes.get(index)

    def recall(self, indices: Indices) -> tuple[Outcomes, Indices]:
        """The outcomes that are known, and one index for each distinct candidate that is not."""
        hits = {}
        unknown: dict[bytes, int] = {}
        for index in indices.tolist():
            if known := self._known.get(self._keys[index]):
                hits[index] = known
            else:
                unknown.setdefault(self._keys[index], index)
        outcomes = Outcomes(
            np.array(list(hits), np.int64),
            np.array([value for value, _, _ in hits.values()], float),
            np.array([violation for _, violation, _ in hits.values()], float),
            {index: cause for index, (_, _, cause) in hits.items() if cause},
        )
        return outcomes, np.array(list(unknown.values()), np.int64)
