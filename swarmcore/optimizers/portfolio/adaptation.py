"""The array work of `Gaussian`. A generation is a few points, too few for NumPy's calls to pay.

`z` holds a sample's standard normal draws and `y` the same with correlations, both `(size, n)`.
`order` lists their rows from best to worst. An empty `whitener` means that there is no correlation.
"""

import math

import numpy as np
from numba import njit

from swarmcore.contracts.optimizer import Floats, Indices

# Folded into the cube, a wider Gaussian is nearly uniform, and no ranking could narrow it again.
MAX_DEVIATION = 0.35


@njit(cache=True, nogil=True, error_model="numpy")
def place(y: Floats, mean: Floats, step: float, scales: Floats, least: Floats) -> Floats:
    """The samples, after each deviation has been held between its `least` and `MAX_DEVIATION`."""
    samples = np.empty(y.shape)
    for j in range(len(mean)):
        if scales[j] < least[j] / step:
            scales[j] = least[j] / step
        elif scales[j] > MAX_DEVIATION / step:
            scales[j] = MAX_DEVIATION / step
        for i in range(len(y)):
            samples[i, j] = mean[j] + step * scales[j] * y[i, j]
    return samples


@njit(cache=True, nogil=True, error_model="numpy")
def recombine(
    z: Floats,
    y: Floats,
    order: Indices,
    weights: Floats,
    parents: float,
    mean: Floats,
    step: float,
    scales: Floats,
    shift: Floats,
    path: Floats,
    rate: float,
) -> float:
    """Move the mean by `step * shift`, and return the new length of the step's `path`."""
    size, n = z.shape
    squared_length = 0.0
    for j in range(n):
        mean_y = mean_z = 0.0
        for rank in range(size // 2):
            mean_y += weights[rank] * y[order[rank], j]
            mean_z += weights[rank] * z[order[rank], j]
        shift[j] = scales[j] * mean_y
        mean[j] += step * shift[j]
        path[j] = _followed(path[j], rate, parents, mean_z)
        squared_length += path[j] * path[j]
    # Steps to move away from get one length, which keeps the covariance positive.
    for rank in range(size // 2, size):
        i, squares = order[rank], 0.0
        for j in range(n):
            squares += z[i, j] * z[i, j]
        for j in range(n):
            z[i, j] *= math.sqrt(n / squares)
    return math.sqrt(squared_length)


@njit(cache=True, nogil=True, error_model="numpy")
def advance(
    path: Floats, rate: float, parents: float, shift: Floats, scales: Floats, whitener: Floats
) -> Floats:
    """Let `path` follow `shift`, and return it in the units of `z`."""
    whitened = np.zeros(len(path))
    for j in range(len(path)):
        path[j] = _followed(path[j], rate, parents, shift[j])
        unscaled = path[j] / scales[j]
        if not len(whitener):
            whitened[j] = unscaled
        for k in range(len(whitener)):
            whitened[k] += unscaled * whitener[j, k]
    return whitened


@njit(cache=True, nogil=True, error_model="numpy")
def learn_shape(
    z: Floats,
    order: Indices,
    p: Floats,
    rank_one: float,
    weights: Floats,
    decay: float,
    pending: Floats,
) -> None:
    """`pending += rank_one p p' + sum(weight z z') - decay I`, with `p` from `advance`."""
    for j in range(len(p)):
        pending[j, j] -= decay
        for k in range(len(p)):
            pending[j, k] += rank_one * p[j] * p[k]
        for rank in range(len(order)):
            i = np.uint64(order[rank])
            pull = weights[rank] * z[i, j]
            for k in range(len(p)):
                pending[j, k] += pull * z[i, k]


@njit(cache=True, nogil=True, error_model="numpy")
def learn_scales(
    z: Floats,
    order: Indices,
    p: Floats,
    rank_one: float,
    weights: Floats,
    decay: float,
    scales: Floats,
    damping: float,
) -> None:
    """The diagonal of `learn_shape`'s change, applied to the logs of the variances."""
    for j in range(len(p)):
        change = rank_one * p[j] * p[j] - decay
        for rank in range(len(order)):
            change += weights[rank] * z[order[rank], j] * z[order[rank], j]
        scales[j] *= math.exp((2.0 if change > 2 else change) / (2 * damping))


@njit(cache=True, nogil=True, error_model="numpy")
def standardize(covariance: Floats, scales: Floats) -> Floats:
    """The correlations. The deviations move into `scales`."""
    correlations = np.empty(covariance.shape)
    for j in range(len(scales)):
        scales[j] *= math.sqrt(covariance[j, j])
        for k in range(len(scales)):
            correlations[j, k] = covariance[j, k] / math.sqrt(covariance[j, j] * covariance[k, k])
    return correlations


@njit(cache=True, nogil=True, inline="always")
def _followed(path: float, rate: float, parents: float, shift: float) -> float:
    """A fading sum of shifts, with the variance 1 under random selection."""
    return (1 - rate) * path + math.sqrt(rate * (2 - rate) * parents) * shift
