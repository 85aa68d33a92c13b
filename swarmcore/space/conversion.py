"""Between one variable's values and the float64 numbers that stand for them in a row."""

import numbers
import reprlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmcore.settings import Fault, SettingError
from swarmcore.space.variables import Choice, Integer, Permutation, Real, Variable


class Reader(NamedTuple):
    """Turns a number, or an array of them, into values."""

    one: Callable[[float], Any]
    array: Callable[[NDArray[np.float64]], NDArray[Any]]


def reader(variable: Integer | Choice | Permutation) -> Reader:
    if isinstance(variable, Integer) or (isinstance(variable, Permutation) and variable.numbered):
        return Reader(int, whole)
    values = variable.choices if isinstance(variable, Choice) else variable.items
    # Values of one numeric type make a column that arithmetic works on; others stay as they are.
    uniform = {type(value) for value in values} in ({int}, {float}, {bool})
    table = np.array(values) if uniform else np.fromiter(values, object)
    by_number = {float(index): value for index, value in enumerate(values)}
    return Reader(by_number.__getitem__, partial(_looked_up, table))


def whole(indices: NDArray[np.float64]) -> NDArray[np.int64]:
    return indices.astype(np.int64, order="C")


def _looked_up(table: NDArray[Any], indices: NDArray[np.float64]) -> NDArray[Any]:
    return table[whole(indices)]


def numbers_of(name: str, variable: Variable, value: Any) -> list[float]:
    """The numbers that stand for a start point's value."""
    if isinstance(variable, Permutation):
        if indices := _indices(variable.items, value):
            return indices
        message = f"{reprlib.repr(value)} is not an order of {reprlib.repr(list(variable.items))}"
        raise SettingError(Fault(("x0", name), message))
    if isinstance(variable, Choice):
        if value in variable.choices:
            return [variable.choices.index(value)]
    elif (
        isinstance(value, numbers.Real)
        and variable.low <= float(value) <= variable.high
        and (isinstance(variable, Real) or float(value).is_integer())
    ):
        return [float(value)]
    raise SettingError(Fault(("x0", name), f"{value} lies outside {variable}"))


def _indices(items: Sequence[Any], order: Any) -> list[float] | None:
    """Items may repeat, so each index is given out once."""
    if not isinstance(order, Sequence | np.ndarray) or len(order) != len(items):
        return None
    unused: list[Any] = list(items)
    indices: list[float] = []
    for item in order:
        if item not in unused:
            return None
        indices.append(index := unused.index(item))
        unused[index] = object()
    return indices
