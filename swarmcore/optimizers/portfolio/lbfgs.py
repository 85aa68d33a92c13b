"""The inverse Hessian of L-BFGS (Nocedal, 1980)."""

import numpy as np

from swarmcore.compiling import njit
from swarmcore.contracts.optimizer import Floats

FIRST_STEP = 0.1
MEMORY = 100


class LBFGS:
    """Recent steps and the changes of gradient along them, which imply an inverse Hessian."""

    def __init__(self, dimension: int) -> None:
        self._steps, self._changes = np.empty((2, MEMORY, dimension))
        self._count = 0
        self._unit = 0.0
        self._last: tuple[Floats, Floats] | None = None

    def forget_last_point(self) -> None:
        self._last = None

    def direction(self, x: Floats, gradient: Floats) -> Floats:
        """Learn from the step that led to `x`, and return the next."""
        self._unit = self._unit or max_norm(gradient)  # So that no product overflows.
        gradient = gradient / self._unit
        if self._last:
            slot = self._count % MEMORY
            self._count += _store_pair(
                x, gradient, *self._last, self._steps[slot], self._changes[slot]
            )
        self._last = x, gradient
        if not self._count:
            return gradient / max_norm(gradient) * -FIRST_STEP
        return _two_loop_recursion(gradient, self._steps, self._changes, self._count)


@njit(cache=True, nogil=True)
def max_norm(vector: Floats) -> float:
    """The largest magnitude."""
    length = 0.0
    for component in vector:
        length = max(length, abs(component))
    return length


@njit(cache=True, nogil=True)
def _store_pair(
    x: Floats, gradient: Floats, last_x: Floats, last_gradient: Floats, step: Floats, change: Floats
) -> bool:
    """Fill in `step` and `change`, if the value bends upwards between the two points."""
    curvature = 0.0
    for j in range(len(x)):
        curvature += (x[j] - last_x[j]) * (gradient[j] - last_gradient[j])
    if not 0 < curvature < np.inf:
        return False
    for j in range(len(x)):
        step[j] = x[j] - last_x[j]
        change[j] = gradient[j] - last_gradient[j] if step[j] else 0.0
    return True


@njit(cache=True, nogil=True, error_model="numpy")
def _two_loop_recursion(gradient: Floats, s: Floats, y: Floats, count: int) -> Floats:
    """`-gradient` times the inverse Hessian that the ring of steps `s` and changes `y` implies.

    A variable without a slope stays where it is.
    """
    memory, dimension = s.shape
    kept = min(count, memory)
    q, alpha, sy = np.empty(dimension), np.empty(kept), np.empty(kept)
    for j in range(dimension):
        q[j] = -gradient[j]
    # The flattest direction seen sets the scale, since a line search shortens a step cheaply.
    scale = 0.0
    for age in range(kept):
        k = (count - 1 - age) % memory
        sy[k] = _dot(s[k], y[k])
        alpha[k] = _dot(s[k], q) / sy[k]
        scale = max(scale, sy[k] / _dot(y[k], y[k]))
        for j in range(dimension):
            q[j] -= alpha[k] * y[k, j]
    for j in range(dimension):
        q[j] *= scale
    for age in range(kept - 1, -1, -1):
        k = (count - 1 - age) % memory
        beta = _dot(y[k], q) / sy[k]
        for j in range(dimension):
            q[j] += (alpha[k] - beta) * s[k, j]
    for j in range(dimension):
        if gradient[j] == 0:
            q[j] = 0
    return q


@njit(cache=True, nogil=True)
def _dot(a: Floats, b: Floats) -> float:
    # Numba's own `dot` would call SciPy's BLAS, whose threads the engine may not have limited.
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total
