"""CSV in which text stays text when a spreadsheet opens it."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from pydantic_core import to_json

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBERS = (int, float, np.number)


def to_csv(columns: Mapping[str, Iterable[Any]]) -> str:
    """Numbers at full precision; None and NaN as empty cells."""
    # The csv module would search every number for characters to quote, at several times the cost.
    rows = [map(_cell, columns), *zip(*map(_cells, columns.values()), strict=True)]
    return "\r\n".join(map(",".join, rows)) + "\r\n"


def _cells(column: Iterable[Any]) -> Iterable[str]:
    if isinstance(column, np.ndarray) and column.dtype.kind in "fi" and len(column):
        # This prints floats several times faster than `repr`, and as exactly.
        numbers = to_json(column.tolist(), inf_nan_mode="null").decode()
        return numbers[1:-1].replace("null", "").split(",")
    return map(_cell, column)


def _cell(value: Any) -> str:
    if isinstance(value, _NUMBERS):
        return "" if math.isnan(value) else str(value)
    return "" if value is None else _text(str(value))


@lru_cache(256)
def _text(text: str) -> str:
    """Quoted as RFC 4180 says."""
    if text.lstrip(" ").startswith(FORMULA_STARTS):
        text = f"'{text}"
    return '"{}"'.format(text.replace('"', '""')) if re.search('[,"\r\n]', text) else text
