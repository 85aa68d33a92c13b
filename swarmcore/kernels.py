"""Puts off loading Numba, which takes longer than all the kernels' work in a small search.

A deferred kernel runs as the plain Python that it is, until Numba would have paid for itself or is
loaded anyway. It must give the same digits either way.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# Python takes about a tenth of a second for this many passes of an inner loop, and Numba takes
# half a second to load.
MOST_INTERPRETED = 100_000


_interpreted = 0
_deferred: list[tuple[Any, dict[str, Any]]] = []


def deferred(passes: Callable[..., int], **options: Any) -> Callable[[Kernel], Kernel]:
    """`njit(cache=True, **options)` for a kernel that only its own module calls.

    `passes` takes the kernel's arguments, and tells how often its inner loop would run.
    """

    def defer(kernel: Kernel) -> Kernel:
        _deferred.append((kernel, options))

        @functools.wraps(kernel)
        def run(*arguments: Any) -> Any:
            global _interpreted
            _interpreted += passes(*arguments)
            if _interpreted > MOST_INTERPRETED or _is_loaded():
                stop_deferring()
                return kernel.__globals__[kernel.__name__](*arguments)
            with np.errstate(all="ignore"):  # Compiled code gives no warnings either.
                return kernel(*arguments)

        return cast(Kernel, run)

    return defer


def stop_deferring() -> None:
    """Load Numba, and bind each kernel's name to its compiled form, so that kernels can call it."""
    from swarmcore.compiling import njit

    for kernel, options in _deferred.copy():
        if not hasattr(kernel.__globals__.get(kernel.__name__), "py_func"):
            kernel.__globals__[kernel.__name__] = njit(cache=True, **options)(kernel)


def compile_seconds() -> float:
    """The time that this process has spent on compiling our kernels."""
    if not _is_loaded():
        return 0.0
    from swarmcore.compiling import compilations

    return compilations.seconds


def _is_loaded() -> bool:
    return "swarmcore.compiling" in sys.modules
