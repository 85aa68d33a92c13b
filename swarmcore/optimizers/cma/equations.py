"""One generation of CMA-ES. It is a few points, too few for NumPy's calls to pay.

`z` holds the standard normal draws of a generation and `y` the same with correlations. Both are
`(population, n)`, and an update takes them sorted from best to worst.
"""

import math
from typing import NamedTuple

import numpy as np

from swarmcore.compiling import njit
from swarmcore.contracts.optimizer import Floats
from swarmcore.optimizers.cma.parameters import Parameters, Rates

# Folded into the cube, a wider Gaussian is nearly uniform, and no ranking could narrow it again.
MAX_DEVIATION = 0.35


class State(NamedTuple):
    """The tutorial's covariance is `diag(scales) C diag(scales)`, with correlations `C`.

    The matrices are empty where no correlations are learnt.
    """

    mean: Floats
    scales: Floats
    sqrt_c: Floats
    inverse_sqrt_c: Floats
    change: Floats
    """The updates since `C` was last decomposed: `C` is `sqrt_c (I + change) sqrt_c`."""
    p_sigma: Floats
    p_c: Floats
    p_scales: Floats
    """The evolution path `p_c` again, at the quicker rate of the scales."""


@njit(cache=True, nogil=True, error_model="numpy")
def orthogonalize(z: Floats, block: int) -> None:
    """Make each `block` of rows orthogonal by Gram-Schmidt, and keep their lengths.

    Each row is still standard normal, but together they probe more directions (Wang, Emmerich and
    Bäck, 2014).
    """
    count, n = z.shape
    squares = np.empty(count)
    for i in range(count):
        squares[i] = _dot(z[i], z[i])
        for earlier in range(i - i % block, i):
            overlap = _dot(z[i], z[earlier]) / squares[earlier]
            for j in range(n):
                z[i, j] -= overlap * z[earlier, j]
        factor = math.sqrt(squares[i] / _dot(z[i], z[i]))
        for j in range(n):
            z[i, j] *= factor


@njit(cache=True, nogil=True, error_model="numpy")
def samples(y: Floats, mean: Floats, sigma: float, scales: Floats, margins: Floats) -> Floats:
    """Equation (40), after each deviation has been held between its margin and the maximum."""
    x = np.empty(y.shape)
    for j in range(len(mean)):
        scales[j] = min(max(scales[j], margins[j] / sigma), MAX_DEVIATION / sigma)
        for i in range(len(y)):
            x[i, j] = mean[j] + sigma * scales[j] * y[i, j]
    return x


@njit(cache=True, nogil=True, error_model="numpy")
def update(
    state: State, par: Parameters, z: Floats, y: Floats, sigma: float, generation: int, beta: float
) -> float:
    """Update `state` and return the new `sigma`. `beta` slows down the learning of the scales."""
    n = len(state.mean)
    y_w = _weighted_sum(par.weights, y)  # (41)
    for j in range(n):
        y_w[j] *= state.scales[j]
        state.mean[j] += sigma * y_w[j]  # (42)

    _cumulate(state.p_sigma, par.c_sigma, par.mu_eff, _weighted_sum(par.weights, z))  # (43)
    length = math.sqrt(_dot(state.p_sigma, state.p_sigma))
    warmed_up = math.sqrt(1 - (1 - par.c_sigma) ** (2 * generation))  # The path began at 0.
    sigma *= math.exp(min(par.c_sigma / par.d_sigma * (length / par.chi_n - warmed_up), 1))  # (44)

    # While sigma is still growing, the covariance must not grow in its place.
    h_sigma = (length / warmed_up) ** 2 < n * (2 + 4 / (n + 1))
    _cumulate(state.p_c, par.correlations.c_c, h_sigma * par.mu_eff, y_w)  # (45)
    _cumulate(state.p_scales, par.scales.c_c, h_sigma * par.mu_eff, y_w)

    for i in range(len(par.weights), len(z)):  # (46)
        factor = math.sqrt(n / _dot(z[i], z[i]))
        for j in range(n):
            z[i, j] *= factor
    if len(state.change):
        _adapt_correlations(state.change, par.correlations, _whitened(state, state.p_c), z)
    _adapt_scales(state.scales, par.scales, _whitened(state, state.p_scales), z, beta)
    return sigma


@njit(cache=True, nogil=True, error_model="numpy")
def _adapt_correlations(change: Floats, rates: Rates, p: Floats, z: Floats) -> None:
    """Equation (47) in whitened units: `change += c_1 (p p' - I) + c_mu sum w (z z' - I)`."""
    for j in range(len(p)):
        change[j, j] -= rates.c_1
        for k in range(len(p)):
            change[j, k] += rates.c_1 * p[j] * p[k]
        for i in range(len(z)):
            weight = rates.c_mu * rates.weights[i]
            change[j, j] -= weight
            pull = weight * z[i, j]
            for k in range(len(p)):
                change[j, k] += pull * z[i, k]


@njit(cache=True, nogil=True, error_model="numpy")
def _adapt_scales(scales: Floats, rates: Rates, p: Floats, z: Floats, beta: float) -> None:
    """The diagonal of equation (47), applied to the logs of the variances."""
    for j in range(len(p)):
        change = rates.c_1 * (p[j] * p[j] - 1)
        for i in range(len(z)):
            change += rates.c_mu * rates.weights[i] * (z[i, j] * z[i, j] - 1)
        scales[j] *= math.exp(min(change, 2.0) / (2 * beta))


@njit(cache=True, nogil=True, error_model="numpy")
def _cumulate(path: Floats, c: float, mu_eff: float, step: Floats) -> None:
    """An evolution path: a fading sum of steps, whose variance is 1 under random selection."""
    for j in range(len(path)):
        path[j] = (1 - c) * path[j] + math.sqrt(c * (2 - c) * mu_eff) * step[j]


@njit(cache=True, nogil=True, error_model="numpy")
def _whitened(state: State, path: Floats) -> Floats:
    """`path` in the units of `z`."""
    unscaled = np.empty(len(path))
    for j in range(len(path)):
        unscaled[j] = path[j] / state.scales[j]
    return _weighted_sum(unscaled, state.inverse_sqrt_c) if len(state.change) else unscaled


@njit(cache=True, nogil=True)
def _weighted_sum(weights: Floats, rows: Floats) -> Floats:
    """Of as many rows as there are weights."""
    total = np.zeros(rows.shape[1])
    for i in range(len(weights)):
        for j in range(len(total)):
            total[j] += weights[i] * rows[i, j]
    return total


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total
