"""The search distribution of CMA-ES with diagonal decoding (Akimoto and Hansen, 2020).

Samples are `mean + step * scales * (z @ root)`. The scales learn quickly and the correlations
slowly; with many variables there are no correlations, so time and memory stay linear.
"""

import math
from typing import NamedTuple

import numpy as np

from swarmcore.contracts.optimizer import Floats, Indices
from swarmcore.optimizers.portfolio.adaptation import (
    advance,
    learn_scales,
    learn_shape,
    place,
    recombine,
    standardize,
)

MAX_CORRELATED = 200
# Past these, float64 cannot resolve the distribution, or it has run away.
MIN_WIDEST, MAX_WIDEST, MIN_NARROWEST, MAX_ELONGATION = 1e-13, 1e3, 1e-18, 1e7
# No direction may lose more than this share of its variance at once.
MAX_LOSS = 0.75


class Rates(NamedTuple):
    """How quickly a set of parameters learns."""

    path: float
    rank_one: float
    weights: Floats
    """For each rank, its weight in the rank-mu update; negative for the worse half."""
    decay: float
    """The sum of all those weights and `rank_one`."""


class Gaussian:
    def __init__(self, mean: Floats, step: float, size: int) -> None:
        n = len(mean)
        self.mean, self.step, self.scales = mean.copy(), step, np.ones(n)
        self.least = np.zeros(n)
        """Each variable's deviation is kept at this or more."""
        self._size, self._generation = size, 0
        preference = math.log((size + 1) / 2) - np.log(np.arange(1, size + 1))
        better, worse = preference.clip(min=0), preference.clip(max=0)
        self.weights, self._against = better / better.sum(), worse / -worse.sum()
        self.parents = float(1 / (self.weights**2).sum())
        """The effective number of parents, mu_eff."""
        self._step_rate = (self.parents + 2) / (n + self.parents + 5)
        surplus = math.sqrt((self.parents - 1) / (n + 1)) - 1
        self._damping = 1 + self._step_rate + 2 * max(0, surplus)
        self._usual_length = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2))
        self._scale_rates, self._shape_rates = self._rates(n), self._rates(n * (n + 1) / 2)
        self._step_path, self._scale_path, self._shape_path, self._shift = np.zeros((4, n))
        self._elongation = 1.0  # The longest axis of the correlations over the shortest.
        self._correlated = 1 < n <= MAX_CORRELATED
        self._root = self._whitener = self._identity = np.eye(n if self._correlated else 0)
        self._pending = np.zeros_like(self._identity)
        learning = self._shape_rates.rank_one + self._shape_rates.weights.clip(min=0).sum()
        self._refresh_every = max(1, int(1 / (n * learning)))

    @property
    def widest(self) -> float:
        """The largest deviation of any variable."""
        return self.step * self.scales.item(self.scales.argmax())

    def is_degenerate(self) -> bool:
        narrowest = self.step * self.scales.item(self.scales.argmin())
        sound = MIN_WIDEST < self.widest < MAX_WIDEST and narrowest > MIN_NARROWEST
        return not sound or self._elongation > MAX_ELONGATION

    def sample(self, rng: np.random.Generator) -> Floats:
        self._z = rng.standard_normal((self._size, len(self.mean)))
        self._y = self._z.dot(self._root) if self._correlated else self._z
        return place(self._y, self.mean, self.step, self.scales, self.least)

    def learn(self, order: Indices) -> None:
        """Move towards the better part of the last sample, given its order from best to worst."""
        self._generation += 1
        sample = self._z, self._y, order, self.weights, self.parents
        state = self.mean, self.step, self.scales, self._shift
        self._learn_step(recombine(*sample, *state, self._step_path, self._step_rate))
        if self._correlated:
            learn_shape(*self._lesson(order, self._shape_path, self._shape_rates), self._pending)
        # Strong correlations would be spoilt by quick changes of scale.
        damping = max(1.0, self._elongation - 1)
        learn_scales(
            *self._lesson(order, self._scale_path, self._scale_rates), self.scales, damping
        )
        if self._correlated and self._generation % self._refresh_every == 0:
            self._refresh()

    def _rates(self, parameters: float) -> Rates:
        n, mu = len(self.mean), self.parents
        rank_one = 1 / (2 * (parameters / n + 1) * (n + 1) ** 0.75 + mu / 2)
        rank_mu = (mu + 1 / mu - 2 + self._size / (2 * self._size + 10)) * rank_one
        rank_mu = min(rank_mu, 1 - rank_one)
        push = min(1 + rank_one / rank_mu, 1 + 2 / (self._against**2).sum() / (mu + 2))
        weights = rank_mu * (self.weights + push * self._against)
        decay = float(weights.sum() + rank_one)
        return Rates(math.sqrt(mu * rank_one) / 2, rank_one, weights, decay)

    def _lesson(
        self, order: Indices, path: Floats, rates: Rates
    ) -> tuple[Floats, Indices, Floats, float, Floats, float]:
        """Advance `path`, and return what shape and scales alike learn from."""
        p = advance(path, rates.path, self.parents, self._shift, self.scales, self._whitener)
        return self._z, order, p, rates.rank_one, rates.weights, rates.decay

    def _learn_step(self, length: float) -> None:
        """The step grows while its path is longer than that of random selection."""
        n = len(self.mean)
        expected = math.sqrt(1 - (1 - self._step_rate) ** (2 * self._generation))
        excess = length / self._usual_length - expected
        self.step *= math.exp(min(self._step_rate / self._damping * excess, 1))
        if (length / expected) ** 2 > n * (2 + 4 / (n + 1)):
            self._shift[:] = 0  # The step is still growing, and the shape must not grow for it.

    def _refresh(self) -> None:
        """Apply the pending change, and move the variances into the scales."""
        change = self._pending
        if np.vdot(change, change) > MAX_LOSS**2:
            change *= MAX_LOSS / max(-np.linalg.eigvalsh(change)[0], MAX_LOSS)
        covariance = self._root.dot(self._identity + change).dot(self._root)
        variances, axes = np.linalg.eigh(standardize(covariance, self.scales))
        lengths = np.sqrt(np.maximum(variances, 1e-16))
        self._root, self._whitener = (axes * lengths).dot(axes.T), (axes / lengths).dot(axes.T)
        self._elongation = lengths.item(-1) / lengths.item(0)
        change.fill(0)
