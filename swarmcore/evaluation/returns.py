"""Checks what a fitness or a constraint returned, which is where silent misreads would start."""

import math
import numbers
import reprlib
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from swarmcore.contracts.fitness import Score
from swarmcore.contracts.optimizer import Floats
from swarmcore.errors import InputError

_DOUBLE = np.dtype(np.float64)
_FLOATS = {float, np.float64}
_NUMBERS: Any = (float, int, numbers.Real, Decimal)


class ReturnError(InputError):
    """A mistake in the function, not a failure at one point, so it is never skipped."""


def one_score(returned: Any, objectives: int) -> tuple[float | Sequence[float], float]:
    """A candidate's value or values, and the violation of any constraints that came with them."""
    broken = 0.0
    if isinstance(returned, Score):
        returned, broken = returned.value, sum(map(violation, returned.constraints))
    return one_value(returned) if objectives == 1 else several_values(returned, objectives), broken


def one_value(returned: Any) -> float:
    if isinstance(returned, _NUMBERS):
        return float(returned)
    array = _numbers(returned, "biuf")
    if array is None or array.size != 1:
        hint = (
            "" if array is None else f". For several objectives, set `objectives` to {array.size}."
        )
        raise ReturnError(
            f"the fitness must return one number, shape (), got {_show(returned)}{hint}"
        )
    return float(array.item())


def several_values(
    returned: Any, objectives: int, subject: str = "the fitness must return"
) -> Sequence[float]:
    """One NaN will do for a failure."""
    listed = returned.tolist() if type(returned) is np.ndarray else returned
    if (
        type(listed) in (tuple, list)
        and len(listed) == objectives
        and _FLOATS.issuperset(map(type, listed))
    ):
        return tuple(listed)
    array = _numbers(returned, "biuf")
    if array is not None and array.shape == (objectives,):
        return tuple(array)
    if isinstance(returned, float) and not math.isfinite(returned):
        return [returned] * objectives
    raise ReturnError(
        f"{subject} a number for each objective, shape ({objectives},), got {_show(returned)}"
    )


def many_values(
    returned: Any, count: int, objectives: int = 1, subject: str = "the fitness must return"
) -> Floats:
    shape = (count,) if objectives == 1 else (count, objectives)
    if type(returned) is np.ndarray and returned.dtype is _DOUBLE and returned.shape == shape:
        return returned.copy()
    array = _numbers(returned, "biuf")
    if array is not None and array.shape in (shape, (count, objectives)):
        return array.reshape(shape)
    each = "a number" if objectives == 1 else f"{objectives} numbers"
    raise ReturnError(
        f"{subject} {each} for each of the {count} candidates, shape {shape}, got {_show(returned)}"
    )


def violation(returned: Any) -> float:
    """The sum of the positive values among those that a constraint gave for one candidate."""
    if isinstance(returned, float):
        return 0.0 if returned <= 0 else returned
    return float(_excess(returned).sum())


def violations(returned: Any, count: int) -> Floats:
    """The same for each of `count` candidates."""
    excess = _excess(returned, count)
    return excess if excess.ndim == 1 else excess.reshape(count, -1).sum(axis=1)


def _excess(returned: Any, count: int | None = None) -> Floats:
    # True would count as 1, which is the opposite of what its author meant.
    array = _numbers(returned, "iuf")
    if array is None or (count is not None and array.shape[:1] != (count,)):
        shape = "" if count is None else f", shape ({count},) or ({count}, m)"
        raise ReturnError(
            f"a constraint must return numbers that are <= 0 where it is met{shape}, "
            f"got {_show(returned)}"
        )
    return np.maximum(array, 0.0)


def _numbers(returned: Any, kinds: str) -> Floats | None:
    """A copy, because the function may use its buffer again."""
    try:
        array = np.asarray(returned)
        if array.dtype.kind == "O":
            array = np.array(array.tolist())
    except ValueError:
        return None
    return array.astype(np.float64, order="C") if array.dtype.kind in kinds else None


def _show(returned: Any) -> str:
    array = _numbers(returned, "iuf")
    shape = "" if array is None else f" of shape {array.shape}"
    return f"{reprlib.repr(returned)} ({type(returned).__name__}{shape})"
