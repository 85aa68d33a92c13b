"""Checks what a fitness returned: its values, its constraints and its extras."""

import math
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from swarmcore.contracts.fitness import Score
from swarmcore.contracts.optimizer import Floats, Indices
from swarmcore.errors import InputError
from swarmcore.evaluation.numbers import as_numbers, labels_of, shown
from swarmcore.runs.outcomes import Detail, Outcome, Outcomes, all_feasible

MAX_OBJECTIVES = 31
MAX_EXTRA_LENGTH = 1000
_DOUBLE = np.dtype(np.float64)
FITNESS = "the fitness must return"

Labelled = tuple[str | None, Any]
"""What a constraint gave, with its name if it has one."""


class ReturnError(InputError):
    """A mistake in the function, not a failure at one point, so it is never skipped."""


def one_outcome(
    returned: Any, objectives: int, limits: Sequence[Labelled] = (), subject: str = FITNESS
) -> Outcome:
    """`limits` holds what the constraint functions gave for the same candidate."""
    detail = None
    if isinstance(returned, Score):
        limits = [*labelled(returned.constraints), *limits]
        if returned.extras:
            detail = Detail(extras=_extras(_mapping(returned.extras)))
        returned = returned.value
    value = _one_value(returned, objectives, subject)
    if not limits:
        return Outcome(value, detail=detail)
    sizes: list[tuple[str | None, int]] = []
    numbers: list[float] = []
    for label, given in limits:
        part = [float(given)] if isinstance(given, float) else _constraint(given).ravel().tolist()
        sizes.append((label, len(part)))
        numbers += part
    violation = 0.0
    for number in numbers:  # Not `sum`, whose rounding differs between versions of Python.
        violation += 0.0 if number <= 0 else number
    return Outcome(value, violation, _constraint_names(tuple(sizes)), numbers, detail)


def many_outcomes(
    ids: Indices,
    returned: Any,
    objectives: int,
    seconds: float,
    limits: Sequence[Labelled],
) -> Outcomes:
    """The same for a vectorized call that took `seconds`."""
    count, details = len(ids), {}
    if isinstance(returned, Score):
        limits = [*labelled(returned.constraints), *limits]
        details = _many_details(ids, _mapping(returned.extras))
        returned = returned.value
    shape = (count,) if objectives == 1 else (count, objectives)
    ready = type(returned) is np.ndarray and returned.dtype is _DOUBLE and returned.shape == shape
    values = returned.copy() if ready else _many_values(returned, shape)
    if not limits:
        return Outcomes(ids, values, all_feasible(count), seconds / count, (), None, details)
    tables = [_constraint(given, count).reshape(count, -1) for _, given in limits]
    sizes = tuple((label, t.shape[1]) for (label, _), t in zip(limits, tables, strict=True))
    names, table = _constraint_names(sizes), np.concatenate(tables, axis=1)
    violations = np.zeros(count)
    for column in np.maximum(table, 0).T:  # In the order of `one_outcome`, for the same digits.
        violations += column
    constraints = table if names else None
    return Outcomes(ids, values, violations, seconds / count, names, constraints, details)


def labelled(constraints: Any) -> Iterator[Labelled]:
    """The entries of a dict or a list. An array is one entry, with a row for each candidate."""
    # A DataFrame's columns have names, and so may the entries of a Series.
    names = getattr(constraints, "columns", labels_of(constraints))
    if isinstance(constraints, Mapping) or (len(names) and all(type(n) is str for n in names)):
        yield from ((str(name), given) for name, given in constraints.items())
    elif isinstance(constraints, Iterable) and not hasattr(constraints, "shape"):
        yield from ((None, given) for given in constraints)
    elif constraints is not None:
        yield None, constraints


def _one_value(returned: Any, objectives: int, subject: str) -> Any:
    if objectives == 1 and isinstance(returned, float):
        return returned
    array = as_numbers(returned)
    if array is not None:
        if objectives == 1 and array.size == 1:
            return array.item()
        if array.shape == (objectives,):
            return array.tolist()
        if array.shape == () and not math.isfinite(array):  # One NaN will do for a failure.
            return [array.item()] * objectives
    if objectives > 1:
        rule = f"a number for each objective, shape ({objectives},)"
        raise ReturnError(f"{subject} {rule}, got {shown(returned)}")
    raise ReturnError(f"{subject} one number, shape (), got {shown(returned)}{_advice(array)}")


def _advice(array: Floats | None) -> str:
    if array is None or not array.size:
        return ""
    advice = ". If they are residuals, return one measure of them, such as their sum of squares."
    if array.ndim == 1 and array.size <= MAX_OBJECTIVES:
        advice += f" For several objectives, set `objectives` to {array.size}."
    return advice


def _many_values(returned: Any, shape: tuple[int, ...]) -> Floats:
    count, objectives = shape[0], math.prod(shape[1:])
    _refuse_reordered(returned, count)
    array = as_numbers(returned)
    if array is not None and array.shape in (shape, (count, objectives)):
        return array.reshape(shape)
    each = "a number" if objectives == 1 else f"{objectives} numbers"
    raise ReturnError(
        f"{FITNESS} {each} for each of the {count} candidates, shape {shape}, got {shown(returned)}"
    )


def _refuse_reordered(returned: Any, count: int) -> None:
    labels, places = labels_of(returned), list(range(count))
    if labels != places and set(labels) == set(places):
        raise ReturnError(
            f"the rows of a {type(returned).__name__} are not in the order of its index, "
            f"{reprlib.repr(labels)}. Call .sort_index() if the index numbers the candidates, "
            "or .to_numpy() if the rows are in their order."
        )


def _constraint(returned: Any, count: int | None = None) -> Floats:
    # True would count as 1, which is the opposite of what its author meant.
    array = as_numbers(returned, truths=False)
    if array is None or (count is not None and array.shape[:1] != (count,)):
        shape = "" if count is None else f", shape ({count},) or ({count}, m)"
        raise ReturnError(
            f"a constraint must return numbers that are <= 0 where it is met{shape}, "
            f"got {shown(returned)}"
        )
    if count is not None:
        _refuse_reordered(returned, count)
    return array


@lru_cache(64)
def _constraint_names(sizes: tuple[tuple[str | None, int], ...]) -> tuple[str, ...]:
    """A constraint that has no name, or that of an earlier one, is called after its place."""
    names: dict[str, None] = {}
    for label, size in sizes:
        for index in range(size):
            name = label if size == 1 or label is None else f"{label}[{index}]"
            if name is None or name in names:
                name = f"g{len(names) + 1}"
            while name in names:
                name += "'"
            names[name] = None
    return tuple(names)


def _mapping(extras: Any) -> Mapping[Any, Any]:
    if not isinstance(extras, Mapping):
        raise ReturnError(f"extras must be a dict of numbers or text, got {shown(extras)}")
    return extras


def _extras(given: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(name): _extra(name, value) for name, value in given.items() if value is not None}


def _extra(name: str, value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str):
        return value[:MAX_EXTRA_LENGTH]
    if isinstance(value, int | float):
        return value
    array = as_numbers(value)
    if array is None or array.size != 1:
        raise ReturnError(f'the extra "{name}" must be a number or text, got {shown(value)}')
    return array.item()


def _many_details(ids: Indices, extras: Mapping[Any, Any]) -> dict[int, Detail]:
    """An extra holds an entry for each candidate, or one for all."""
    columns = []
    for name, given in extras.items():
        _refuse_reordered(given, len(ids))
        column = given.tolist() if hasattr(given, "tolist") else given
        if not isinstance(column, list | tuple):
            column = [column] * len(ids)
        if len(column) != len(ids):
            raise ReturnError(
                f'the extra "{name}" must hold an entry for each of the {len(ids)} candidates, '
                f"got {shown(given)}"
            )
        columns.append(column)
    rows = (_extras(dict(zip(extras, row, strict=True))) for row in zip(*columns, strict=True))
    return {number: Detail(extras=row) for number, row in zip(ids.tolist(), rows, strict=False)}
