"""How kernels are compiled and cached. Import this before a kernel is first called.

Numba compiles a kernel's callees and constants into it, but checks only the kernel's own file
before it reuses the result, and pip leaves that cache in place during an upgrade. So the cache
key of every kernel in `swarmcore` or a `swarmcore_*` plugin also covers all that the kernel reads.
"""

import atexit
import hashlib
import inspect
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from swarmcore.bytecode import names_used
from swarmcore.signals import held_back

# This may happen in the middle of a run, and half an import would break every later kernel.
with held_back():
    import numba
    from numba import njit as njit  # Kernels take it from here, and so have imported this module.
    from numba.core import caching, event

NOTICE = "swarmcore is compiling the kernels that this run needs. Later runs find them cached."


def _is_ours(module: str | None) -> bool:
    package = str(module).partition(".")[0]
    return package == "swarmcore" or package.startswith("swarmcore_")


def _describe(value: Any, seen: set[int]) -> Iterator[object]:
    """All that a kernel can compile in from `value`, in terms that are equal in every process."""
    if isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, int | float | complex | str | bytes | np.generic):
        yield value
    elif isinstance(value, set | frozenset):
        yield sorted(map(repr, value))
    elif isinstance(value, tuple):
        yield len(value), getattr(value, "_fields", None)
        for item in value:
            yield from _describe(item, seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames
        yield from _describe(value.co_consts, seen)
    elif isinstance(value, type):  # The fields of a named tuple, or the members of an enum.
        yield value.__name__, getattr(value, "_fields", None), getattr(value, "__members__", None)
    elif isinstance(value, numba.types.Type):
        yield value.name
    else:
        yield getattr(value, "__name__", None)
        function = inspect.unwrap(value) if callable(value) else None
        if isinstance(function, FunctionType) and _is_ours(function.__module__):
            options = tuple(getattr(value, "targetoptions", {}).items())
            if id(value) not in seen:
                seen.add(id(value))
                yield from _describe((options, function.__code__, *_inputs(function)), seen)


def _inputs(function: FunctionType) -> Iterator[object]:
    """The defaults, argument types, enclosed variables and globals of a function."""
    yield function.__defaults__
    yield from function.__annotations__.values()
    yield from (cell.cell_contents for cell in function.__closure__ or ())
    names = sorted(set(names_used(function.__code__)))
    namespaces = [function.__globals__]
    for namespace in namespaces:  # A module that is read adds its own, as in `draws.NEVER`.
        for value in (namespace[name] for name in names if name in namespace):
            yield value
            ours = isinstance(value, ModuleType) and _is_ours(value.__name__)
            if ours and not any(vars(value) is known for known in namespaces):
                namespaces.append(vars(value))


def _index_key(cache: Any, *arguments: Any) -> Any:
    """Numba's key for a compiled function; for one of our kernels, with a hash of what it reads."""
    key = _numba_index_key(cache, *arguments)
    if not _is_ours(cache._py_func.__module__):
        return key
    description = repr(list(_describe(cache._py_func, set())))
    return key, hashlib.sha256(description.encode()).hexdigest()


class _Compilations(event.Listener):
    """Announces the first one of our kernels, and adds up the time that they all take."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._began: list[float] = []
        self._said = False

    def on_start(self, compilation: event.Event) -> None:
        self._began.append(time.monotonic())
        if not self._said and _is_ours(compilation.data["dispatcher"].py_func.__module__):
            self._said = True
            print(NOTICE, file=sys.stderr)

    def on_end(self, compilation: event.Event) -> None:
        began = self._began.pop()
        if not self._began and _is_ours(compilation.data["dispatcher"].py_func.__module__):
            self.seconds += time.monotonic() - began


compilations = _Compilations()


def _can_cache() -> bool:
    """Numba tries the package's folder and the user's cache, and raises if both are read-only."""
    with suppress(RuntimeError):
        numba.njit(cache=True)(_can_cache)
        return True
    return False


_numba_index_key: Any = caching.Cache._index_key
caching.FunctionCache._index_key = _index_key  # type: ignore[method-assign]
event.register("numba:compile", compilations)
if not _can_cache():
    os.environ["NUMBA_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="swarmcore-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    numba.core.config.reload_config()
