"""Knows the candidates that `ask` gave out when they come back, edited or not."""

import reprlib
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from swarmcore.contracts.optimizer import Indices
from swarmcore.errors import InputError
from swarmcore.search.state import among
from swarmcore.space.space import Rows, Space

NOT_PENDING = -1


class Handouts:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._objects: dict[int, Any] = {}
        """By the id of their pending candidates."""
        self._numbers: dict[int, int] = {}
        """The other way round, by each object's identity."""
        self._last_list: tuple[list[Any], list[Any]] = [], []
        """The list that was given out last, and a copy in its first order."""

    def give(self, ids: Indices, rows: Rows) -> list[Any]:
        candidates = list(self._space.candidates(rows))
        self.forget(ids)
        self._objects.update(zip(ids.tolist(), candidates, strict=True))
        self._numbers.update(zip(map(id, candidates), ids.tolist(), strict=True))
        self._last_list = candidates, candidates.copy()
        return candidates

    def forget(self, ids: Indices) -> None:
        self._last_list = [], []
        for number in self._objects.keys() & ids.tolist():
            self._numbers.pop(id(self._objects.pop(number)), None)

    def identify(self, candidates: Any, ids: Indices, rows: Rows) -> tuple[Indices, Rows]:
        """Each candidate's id among the pending `ids` and `rows`, if it has one, and its row.

        An object that was given out keeps its id even if it was edited since.
        """
        if isinstance(candidates, Mapping) or not isinstance(candidates, Iterable):
            raise InputError(f"candidates: must be a list, got {reprlib.repr(candidates)}")
        listed = candidates.to_dict("records") if hasattr(candidates, "to_dict") else candidates
        numbers, given_rows = [], []
        for place, candidate in enumerate(listed):
            number = self._numbers.get(id(candidate), NOT_PENDING)
            # In a copy of a search, the identities are those of the original's objects.
            numbers.append(number if self._objects.get(number) is candidate else NOT_PENDING)
            given_rows.append(self._space.row(candidate, ("candidates", place), on_steps=False))
        found, given = np.array(numbers, np.int64), np.reshape(given_rows, (-1, len(self._space)))
        is_own = np.zeros(len(found), bool)
        is_own[np.unique(found, return_index=True)[1]] = True  # One that comes twice is a repeat.
        is_own &= among(found, ids)
        if not is_own.all():
            free = ~np.isin(ids, found[is_own])
            found[~is_own] = _equal_ids(given[~is_own], ids[free], rows[free])
        return found, given

    def refuse_changes(self, ids: Indices, rows: Rows) -> None:
        """Values that go by position must not follow a list that was reordered or edited."""
        now, first = (list(map(id, candidates)) for candidates in self._last_list)
        if now != first and sorted(now) == sorted(first):
            raise InputError("tell: the list from ask() was reordered, so pass it as `candidates`")
        asked = list(self._space.candidates(rows.copy()))
        handed: list[Any] = list(map(self._objects.get, ids.tolist(), asked))
        with suppress(ValueError):  # Arrays among a dict's choices cannot be compared so.
            if handed == asked if self._space.named else np.array_equal(handed, asked):
                return
        for candidate, original, row in zip(handed, asked, rows, strict=True):
            if self._was_edited(candidate, original, row):
                raise InputError(
                    f"tell: {original} was edited after ask() gave it. To tell what was really "
                    "run, pass the edited ones as `candidates`. Or else, ask() again."
                )

    def _was_edited(self, candidate: Any, original: Any, row: Rows) -> bool:
        """Entries that were added to a dict, or taken out of it, are not edits."""
        if isinstance(candidate, dict):
            candidate = original | {n: candidate[n] for n in original.keys() & candidate.keys()}
        with suppress(InputError):
            now = self._space.row(candidate, (), on_steps=False)
            return not np.array_equal(now, row, equal_nan=True)
        return True


def _equal_ids(given: Rows, ids: Indices, rows: Rows) -> list[int]:
    """For each given row, the first of `ids` that has an equal row and is not used up."""
    given, rows = np.nan_to_num(given, nan=np.inf), np.nan_to_num(rows, nan=np.inf)
    possible = np.isin(rows[:, 0], given[:, 0])
    queues: defaultdict[tuple[float, ...], deque[int]] = defaultdict(deque)
    for number, row in zip(ids[possible].tolist(), rows[possible].tolist(), strict=True):
        queues[tuple(row)].append(number)
    matches = (queues[tuple(row)] for row in given.tolist())
    return [queue.popleft() if queue else NOT_PENDING for queue in matches]
