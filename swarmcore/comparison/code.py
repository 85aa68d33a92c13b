"""Tells whether a user's optimizer was edited, also in a notebook, where it has no file."""

import inspect
import zlib
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from swarmcore.bytecode import names_used

CONSTANTS = (int, float, complex, str, bytes)


def code_digest(own: type) -> int:
    """Of the class, and of the functions, classes and constants of its module that it uses.

    Comments, line numbers and the rest of the module do not count.
    """
    return zlib.crc32(repr(list(_parts(own, own.__module__, set()))).encode()) + 1


def _parts(item: Any, module: str, seen: set[int]) -> Iterator[object]:
    """`seen` holds the functions and classes that have been walked."""
    inner: list[Any] = []
    if isinstance(item, CONSTANTS):
        yield item
    elif isinstance(item, tuple):
        inner = list(item)
    elif isinstance(item, CodeType):
        yield item.co_code, item.co_names
        inner = list(item.co_consts)
    elif isinstance(item, property):
        inner = [item.fget]
    elif getattr(item, "__module__", None) == module and id(item) not in seen:
        seen.add(id(item))
        if isinstance(item, type):
            members = vars(item).items()
            inner = [*item.__bases__, *(m for name, m in members if callable(m) or name[0] != "_")]
        elif isinstance(function := inspect.unwrap(item), FunctionType):
            used = [function.__globals__.get(name) for name in names_used(function.__code__)]
            inner = [function.__code__, function.__defaults__, *used]
    for each in inner:
        yield from _parts(each, module, seen)
