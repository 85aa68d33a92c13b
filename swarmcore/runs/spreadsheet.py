"""CSV in which text stays text when a spreadsheet opens it."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NEEDS_QUOTES = re.compile(r'[,"\r\n]')
NUMBERS_AT_ONCE = 20_000


def to_csv(columns: Mapping[str, Any]) -> str:
    """Numbers at full precision; None and NaN as empty cells."""
    # `csv.writer` would inspect each digit, which takes longer than all the rest.
    parts: list[Iterable[str]] = []
    for kind, neighbours in itertools.groupby(columns.values(), _number_kind):
        if kind:
            parts.append(_number_rows(list(neighbours)))
        else:
            parts += (map(_cell, column) for column in neighbours)
    rows = itertools.chain([map(_cell, columns)], zip(*parts, strict=True))
    # A lone empty cell is quoted, or readers would skip its row.
    return "".join([(",".join(row) or '""') + "\r\n" for row in rows])


def _number_kind(column: Iterable[Any]) -> str | None:
    if isinstance(column, np.ndarray) and column.dtype.kind in "fi":
        return str(column.dtype.kind)
    return None


def _number_rows(columns: Sequence[NDArray[Any]]) -> Iterator[str]:
    step = NUMBERS_AT_ONCE // len(columns) + 1
    for start in range(0, max(map(len, columns)), step):
        rows = np.column_stack([column[start : start + step] for column in columns]).tolist()
        # This prints floats several times faster than `repr`, and as exactly.
        text = to_json(rows, inf_nan_mode="null").decode()
        yield from text[2:-2].replace("null", "").split("],[")


def _cell(value: Any) -> str:
    if not isinstance(value, str):
        if value is None or isinstance(value, int | float | np.number):
            return "" if value is None or math.isnan(value) else str(value)
        value = str(value)
    text = f"'{value}" if value.lstrip(" ").startswith(FORMULA_STARTS) else value
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text
