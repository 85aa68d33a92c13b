"""How kernels are compiled. Importing this makes the slow first run announce itself, and work."""

import atexit
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numba
from numba.core import event

NOTICE = "swarmcore is compiling the kernels that this run needs. Later runs find them cached."


@cache
def unchecked(kernel: Any, signature: str) -> Callable[..., Any]:
    """The kernel for one signature, without the look at each argument that doubles a call's cost.

    An array of another type or layout would be misread, so it is only for the engine's own.
    """
    compiled = numba.extending.is_jitted(kernel)  # Not under NUMBA_DISABLE_JIT.
    return kernel.compile(signature) if compiled else kernel  # type: ignore[no-any-return]


class _Announcer(event.Listener):
    said = False

    def on_start(self, compilation: event.Event) -> None:
        function = compilation.data["dispatcher"].py_func
        if not self.said and str(function.__module__).startswith("swarmcore"):
            self.said = True
            print(NOTICE, file=sys.stderr)

    def on_end(self, compilation: event.Event) -> None:
        pass


def _can_cache() -> bool:
    """Numba tries the package's folder and the user's cache, and raises if both are read-only."""
    with suppress(RuntimeError):
        numba.njit(cache=True)(_can_cache)
        return True
    return False


event.register("numba:compile", _Announcer())
if not _can_cache():
    os.environ["NUMBA_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="swarmcore-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    numba.core.config.reload_config()
