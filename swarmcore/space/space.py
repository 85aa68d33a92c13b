"""A search space: checked variables, and their values as users see them.

Inside the engine a candidate is a *row* of float64: a real number as it is, a whole number as a
float, a choice as its index, a permutation as the indices of its items in order.
"""

import itertools
import re
import reprlib
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Sized
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.errors import InputError, suggest
from swarmcore.settings import Fault, SettingError
from swarmcore.space.conversion import Reader, numbers_of, reader, whole
from swarmcore.space.variables import Choice, Integer, Permutation, Real, Variable

Rows = NDArray[np.float64]
Bounds = Variable | Sequence[float]
SpaceLike = Mapping[str, Bounds] | Sequence[Bounds] | NDArray[Any] | Permutation

MAX_COORDINATES = 1_000_000
_PAIRS = (tuple, list, np.ndarray, Sequence)


class Space:
    """Named variables, whose candidates are dicts, or a list, whose candidates are arrays."""

    def __init__(self, variables: SpaceLike) -> None:
        if isinstance(variables, Permutation):
            variables = [variables]
        if isinstance(variables, str) or not isinstance(variables, Sized) or not len(variables):
            raise InputError(
                "the space must be a list of (low, high) pairs or a dict of variables, with at "
                f"least one entry; got {reprlib.repr(variables)}"
            )
        self.named = isinstance(variables, Mapping)
        if not isinstance(variables, Mapping):
            variables = {f"x[{index}]": bounds for index, bounds in enumerate(variables)}
        self._alone = len(variables) == 1
        self.variables = dict(self._all_checked(dict(variables)))
        self.coordinates: list[Variable] = []
        """The variable behind each number of a row."""
        self._places: dict[str, int | slice] = {}
        for name, variable in self.variables.items():
            start = len(self.coordinates)
            if isinstance(variable, Permutation):
                self.coordinates += [variable] * len(variable.items)
                self._places[name] = slice(start, len(self.coordinates))
            else:
                self.coordinates.append(variable)
                self._places[name] = start
            if len(self.coordinates) > MAX_COORDINATES:
                limit = f"more than the limit of {MAX_COORDINATES:,} variables and items"
                raise SettingError(Fault(("space",), limit))
        self.permutations = [place for place in self._places.values() if isinstance(place, slice)]
        self._whole = not any(isinstance(variable, Real) for variable in self.variables.values())

    @cached_property
    def _discrete(self) -> list[tuple[str, Reader]]:
        return [(name, reader(v)) for name, v in self.variables.items() if not isinstance(v, Real)]

    @cached_property
    def nested(self) -> bool:
        """Whether a candidate may hold values that can be changed in place, such as arrays."""
        choices = (c for v in self.variables.values() if isinstance(v, Choice) for c in v.choices)
        return bool(self.permutations) or not all(isinstance(c, Hashable) for c in choices)

    def __len__(self) -> int:
        """The length of a row."""
        return len(self.coordinates)

    def columns(self, rows: Rows) -> dict[str, NDArray[Any]]:
        """A new array of values for each variable; `(n, items)` for a permutation."""
        columns = self._by_name(rows.T.copy())
        for name, read in self._discrete:
            columns[name] = read.array(columns[name].T)
        return columns

    def table(self, rows: Rows) -> dict[str, NDArray[Any]]:
        """Columns for a data frame, in which a cell holds a whole permutation."""
        return {
            name: column if column.ndim == 1 else np.fromiter(column.tolist(), object, len(column))
            for name, column in self.columns(rows).items()
        }

    def batch(self, rows: Rows) -> Any:
        """The argument of a vectorized fitness."""
        if self.named:
            return self.columns(rows)
        if self._alone and self.permutations:
            return self.columns(rows)["x[0]"]
        return whole(rows) if self._whole else rows

    def candidates(self, rows: Rows) -> Iterable[Any]:
        """The argument of a scalar fitness for each row."""
        if not self.named:
            return self.batch(rows)  # type: ignore[no-any-return]
        if self.permutations:
            columns = {name: column.tolist() for name, column in self.columns(rows).items()}
        else:  # For a few rows, NumPy's calls would cost more than Python's loops.
            columns = self._by_name(rows.T.tolist())
            for name, read in self._discrete:
                columns[name] = map(read.one, columns[name])
        pairs = map(zip, itertools.repeat(self.variables), zip(*columns.values(), strict=True))
        return map(dict, pairs)

    def candidate(self, row: Rows) -> Any:
        return next(iter(self.candidates(row[None])))

    def rows(self, starts: Any) -> Rows:
        """The rows of one candidate or a list of them."""
        if starts is None:
            starts = []
        elif not isinstance(starts, Sequence | np.ndarray) or (
            len(starts) and np.isscalar(starts[0])
        ):
            starts = [starts]
        return np.array([self._row(start) for start in starts], float).reshape(-1, len(self))

    def describe(self) -> dict[str, str]:
        """Each variable as text that is the same in every process."""
        return {
            name: re.sub(r" at 0x[0-9a-fA-F]+", "", repr(variable))
            for name, variable in self.variables.items()
        }

    def _by_name(self, coordinates: Any) -> dict[str, Any]:
        """Each variable's share of `(len(self), n)` numbers."""
        return {name: coordinates[place] for name, place in self._places.items()}

    def _all_checked(self, variables: Mapping[str, Any]) -> Iterator[tuple[str, Variable]]:
        known: dict[int, Variable] = {}  # `[(low, high)] * n` repeats one object.
        for name, given in variables.items():
            if not isinstance(name, str):
                raise SettingError(Fault(("space", name), "a variable's name must be text"))
            if id(given) not in known:
                known[id(given)] = self._checked(name, given)
            yield name, known[id(given)]

    def _checked(self, name: str, given: Any) -> Variable:
        if isinstance(given, _PAIRS) and len(given) == 2:
            given = Real(*given)
        if not isinstance(given, Variable):
            kinds = "(low, high), Real, Integer, Choice or Permutation"
            fault: str | None = f"expected {kinds}, got {reprlib.repr(given)}"
        elif not self.named and not self._fits_an_array(given):
            fault = f"a {type(given).__name__} needs a name: give the space as a dict"
        else:
            fault = given.fault()
        if fault:
            raise SettingError(Fault(("space", name), fault))
        if isinstance(given, Real):
            return Real(float(given.low), float(given.high), bool(given.log))
        return Integer(int(given.low), int(given.high)) if isinstance(given, Integer) else given

    def _fits_an_array(self, variable: Variable) -> bool:
        if isinstance(variable, Permutation):
            return variable.numbered or self._alone
        return not isinstance(variable, Choice)

    def _row(self, start: Any) -> list[float]:
        if self.named and isinstance(start, Mapping):
            for name in start.keys() - self.variables.keys():
                hint = suggest(name, self.variables)
                raise SettingError(Fault(("x0", name), f"not a variable. {hint}"))
            for name in self.variables.keys() - start.keys():
                raise SettingError(Fault(("x0",), f'a start point lacks "{name}"'))
            start = [start[name] for name in self.variables]
        elif self.named or np.shape(np.asarray(start, object)) != (len(self),):
            expected = "a dict" if self.named else f"{len(self)} numbers"
            message = f"a start point must be {expected}, got {reprlib.repr(start)}"
            raise SettingError(Fault(("x0",), message))
        else:
            start = [start[place] for place in self._places.values()]
        pairs = zip(self.variables.items(), start, strict=True)
        return list(
            itertools.chain.from_iterable(numbers_of(*item, value) for item, value in pairs)
        )
