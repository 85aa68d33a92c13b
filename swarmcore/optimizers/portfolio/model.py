"""A Gaussian process with a Matérn 5/2 kernel and a length scale for each variable.

Equation numbers are those of Rasmussen and Williams (2006). Each fit takes its settings a few
steps up the marginal likelihood from where the last one left them, so it costs a millisecond.
"""

import numpy as np

from swarmcore.contracts.optimizer import Floats, Indices
from swarmcore.optimizers.portfolio.cells import Mask, cells_of

CLIMBS = 2
# The settings are logs: of each variable's weight, 1 / length^2, and last of the noise's share.
WEIGHT_LIMITS, NOISE_LIMITS, FIRST_NOISE = (-9.0, 12.0), (-18.0, 0.0), -8.0
# The priors: the variance of the weights about their mean, that of the mean, and a pull on noise.
WEIGHT_VARIANCE, MEAN_VARIANCE, NOISE_PULL = 0.5, 4.0, 0.05


class Model:
    def __init__(self, levels: Indices, choices: Mask) -> None:
        """A number is one feature, and each option of a variable in `choices` is one."""
        widths = np.where(choices, levels, 1)
        self._owners = np.repeat(np.arange(len(levels)), widths)
        self._levels, self._is_option = levels[self._owners], choices[self._owners]
        self._options = np.concatenate([np.arange(width) for width in widths])
        self._usual = np.log(4 / len(levels))
        self._logs = np.append(np.full(len(levels), self._usual), FIRST_NOISE)
        self._limits = np.array([*[WEIGHT_LIMITS] * len(levels), NOISE_LIMITS]).T
        self._strides, self._signs = np.full(len(self._logs), 0.5), np.zeros(len(self._logs))

    @property
    def relative_lengths(self) -> Floats:
        lengths: Floats = np.exp((self._logs[:-1].mean() - self._logs[:-1]) / 2)
        return lengths

    def fit(self, points: Floats, targets: Floats) -> None:
        self._origin = points[0]
        for _ in range(CLIMBS):
            self._climb(self._condition(points, targets))
        self._condition(points, targets)

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """Eqs. 2.25 and 2.26: the mean and the variance at each point."""
        links = _matern(self._features(points), self._known)[0]
        unexplained = np.maximum(1 - ((links @ self._whitener.T) ** 2).sum(axis=1), 1e-14)
        return self._level + links @ self._alpha, self._variance * unexplained

    def covariance(self, points: Floats) -> Floats:
        """Eq. 2.24: the joint uncertainty about the points."""
        features = self._features(points)
        links = _matern(features, self._known)[0] @ self._whitener.T
        return self._variance * (_matern(features, features)[0] - links @ links.T)

    def _features(self, points: Floats) -> Floats:
        x = points[:, self._owners]
        chosen = cells_of(x, self._levels) == self._options
        features = np.where(self._is_option, chosen / 2, x - self._origin[self._owners])
        scaled: Floats = features * np.exp(self._logs[self._owners] / 2)
        return scaled

    def _condition(self, points: Floats, targets: Floats) -> Floats:
        """Solve for the present settings, and return the likelihood's slope along each."""
        x = self._known = self._features(points)
        noise = np.exp(self._logs[-1])
        kernel, falls = _matern(x, x)
        np.fill_diagonal(kernel, 1 + noise)
        self._whitener = np.linalg.inv(np.linalg.cholesky(kernel))
        inverse = self._whitener.T @ self._whitener
        self._level = float(inverse.sum(axis=0) @ targets / inverse.sum())
        self._alpha = inverse @ (targets - self._level)
        self._variance = max(float(self._alpha @ (targets - self._level)) / len(targets), 1e-30)
        surprise = np.outer(self._alpha, self._alpha / self._variance) - inverse  # Eq. 5.9.
        pull = surprise * falls
        by_feature = (x * (pull @ x)).sum(axis=0) - pull.sum(axis=0) @ x**2
        return np.append(np.bincount(self._owners, by_feature), noise * surprise.trace() / 2)

    def _climb(self, slopes: Floats) -> None:
        """One step of Rprop (Riedmiller and Braun, 1993), which needs only the slopes' signs."""
        weights = self._logs[:-1]
        prior = (weights.mean() - weights) / WEIGHT_VARIANCE
        prior += (self._usual - weights.mean()) / (MEAN_VARIANCE * len(weights))
        signs = np.sign(slopes + np.append(prior, -NOISE_PULL))
        self._strides = (self._strides * np.where(signs == self._signs, 1.2, 0.6)).clip(0.1, 1)
        self._signs = signs
        self._logs = (self._logs + signs * self._strides).clip(*self._limits)


def _matern(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """Eq. 4.17: the kernel between rows, and how fast it falls with their squared distance."""
    squares = (a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T
    r = np.sqrt(5 * np.maximum(squares, 0))
    decay = np.exp(-r)
    return (1 + r + r * r / 3) * decay, 5 / 6 * (1 + r) * decay
