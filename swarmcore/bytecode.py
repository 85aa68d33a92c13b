"""What a function's compiled code refers to."""

from collections.abc import Iterator
from types import CodeType


def names_used(code: CodeType) -> Iterator[str]:
    """The globals and attributes that some code names, also in its inner functions."""
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from names_used(inner)
