"""What is kept of a comparison's run: a row of numbers, which the journal can hold."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from swarmcore.comparison.plan import Case
from swarmcore.contracts.optimizer import Floats, Indices
from swarmcore.errors import RunError
from swarmcore.search.loop import Loop
from swarmcore.search.recheck import Witness, witness
from swarmcore.search.tally import INCUMBENT, NUMBER, VALUE, VIOLATION

CHECKPOINTS = 50

Record = Any
"""One element of an array whose type is a `record_type`."""


@cache
def checkpoints(budget: int) -> Indices:
    """The evaluation counts at which a run's best value is noted."""
    return np.geomspace(1, budget, CHECKPOINTS).round().astype(np.int64)


def record_type(cases: Sequence[Case], stored_width: int | None) -> np.dtype[Any]:
    """Problems of fewer variables or objectives leave the rest of a field NaN."""
    dimension = max(len(case.problem.space) for case in cases)
    objectives = max(len(case.options.several()) for case in cases)
    evaluation = [
        ("values", float, (objectives or 1,)),
        ("point", float, (dimension,)),
    ]
    fields: list[Any] = [
        *((name, float) for name in ("violation", "evaluations", "failures", "seconds")),
        *evaluation,
        ("curve", float, (CHECKPOINTS,)),
        ("front", float, (max(case.options.front_size for case in cases), objectives)),
    ]
    # The first evaluation that gave a value, then the front's ends. A journal may lack them.
    others = 0 if stored_width == width(np.dtype(fields)) else 1 + objectives
    return np.dtype([*fields, ("others", [("violation", float), *evaluation], (others,))])


def width(layout: np.dtype[Any]) -> int:
    """How many numbers a record holds."""
    return layout.itemsize // 8


def recorded(loop: Loop, layout: np.dtype[Any], budget: int, seconds: float) -> Floats:
    result, tally = loop.result(), loop.tally
    if result.x is None:
        raise RunError(result.message)
    numbers = np.full(width(layout), np.nan)
    record, rows = numbers.view(layout)[0], tally.rows()
    record["evaluations"], record["failures"] = result.nfev, result.nfail
    record["seconds"] = seconds
    best, *ends = tally.claims()
    first = rows[np.isfinite(rows[:, VALUE] + rows[:, VIOLATION]).argmax()]
    for slot, row in zip([record, *record["others"]], [best, first, *ends], strict=False):
        _, point, values, slot["violation"] = witness(tally, row)
        slot["point"][: len(point)], slot["values"][: len(values)] = point, values
    if result.front is None:
        record["curve"] = rows[rows[:, NUMBER].searchsorted(checkpoints(budget)) - 1, INCUMBENT]
    else:
        count, objectives = result.front.fun.shape
        record["front"][:count, :objectives] = result.front.fun
    return numbers


def witnesses(record: Record, case: Case) -> Iterator[Witness]:
    """The best evaluation, then the others."""
    dimension, objectives = len(case.problem.space), len(case.options.several()) or 1
    for slot in (record, *record["others"]):
        if not np.isnan(slot["violation"]):
            point, values = slot["point"][:dimension], slot["values"][:objectives]
            yield Witness(f"a stored point of {case.label}", point, values, slot["violation"])
