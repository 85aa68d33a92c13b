"""Search by expected improvement under a model, for budgets too small for a population."""

import math
from typing import NamedTuple

import numpy as np

from swarmcore.contracts.optimizer import Floats, Indices, Scores, Task
from swarmcore.optimizers.population import taken
from swarmcore.optimizers.portfolio.ledger import Ledger, Phase, centred, unordered
from swarmcore.optimizers.portfolio.model import Model

MAX_FEATURES = 200
# Only the best points are modelled, which bounds the cost and narrows the model as they gather.
MODELLED = 96
POINTS_A_FIT = 4
# Candidates are drawn in rounds, each around the most promising so far.
ROUNDS, CANDIDATES, CENTRES = 4, 96, 4
SHORTEST_STEP, LONGEST_STEP = 0.003, 0.3
# Heights beyond this quantile of the modelled ones are drawn in by a logarithm.
LINEAR_SHARE = 0.35


class Forecast(NamedTuple):
    """An entry for each candidate."""

    means: Floats
    variances: Floats
    chances: Floats
    """Of being feasible."""

    def promise(self, best: float) -> Floats:
        """The expected improvement on `best` (Jones, Schonlau and Welch, 1998)."""
        deviations = np.sqrt(self.variances)
        z = (best - self.means) / deviations
        density = np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
        gains: Floats = deviations * (z * _normal_cdf(z) + density) * self.chances
        return gains


def fits_a_model(task: Task) -> bool:
    return bool(np.where(unordered(task), task.levels, 1).sum() <= MAX_FEATURES)


class Guide:
    def __init__(self, ledger: Ledger, points: Floats, scores: Scores) -> None:
        self._ledger, self._levels = ledger, ledger.task.levels
        self._choices = ledger.choices
        self._height = Model(self._levels, self._choices)
        self._violation = Model(self._levels, self._choices)
        self._points, self._scores = points[:0], Scores(np.empty(0), np.empty(0))
        self._seen: set[bytes] = set()
        self._note(points, scores)

    def search(self, until: int) -> Phase[None]:
        """Go on until the ledger has spent so many evaluations."""
        ledger = self._ledger
        x, value, violation = ledger.best
        if centred(x, self._levels).tobytes() not in self._seen:
            self._note(x[None], Scores(np.array([value]), np.array([violation])))
        while ledger.spent < until:
            points = self._propose(ledger.whole_batches(POINTS_A_FIT))
            self._note(points, (yield from ledger.evaluate(points)))

    def _note(self, points: Floats, scores: Scores) -> None:
        points = centred(points, self._levels)
        self._seen.update(point.tobytes() for point in points)
        self._points = np.vstack([self._points, points])
        self._scores = Scores(*np.hstack([self._scores, scores]))

    def _propose(self, count: int) -> Floats:
        order = self._scores.order()[:MODELLED]
        points, (values, violations) = self._points[order], taken(self._scores, order)
        heights = _warped(violations if violations[0] else values)
        self._height.fit(points, heights)
        limited = bool(not violations[0] and violations.any())
        if limited:
            self._violation.fit(points, _warped(violations))
        best = heights.item(0)

        blind = self._ledger.rng.random((CANDIDATES // 3 + count, len(self._levels)))
        pool = np.vstack([self._around(points[[0, 0, 0, 0, 1, 2]]), centred(blind, self._levels)])
        forecast = self._forecast(pool, limited)
        for _ in range(ROUNDS - 1):
            fresh = self._around(pool[(-forecast.promise(best)).argsort()[:CENTRES]])
            pool = np.vstack([pool, fresh])
            forecast = Forecast(*np.hstack([forecast, self._forecast(fresh, limited)]))

        shortlist = self._shortlist(pool, (-forecast.promise(best)).argsort(), count)
        if len(shortlist) < count:  # A small discrete space has little left to try.
            return np.vstack([pool[shortlist], blind])[:count]
        pool, forecast = pool[shortlist], Forecast(*np.array(forecast)[:, shortlist])
        return pool[_diverse(forecast, self._height.covariance(pool), best, count)]

    def _forecast(self, candidates: Floats, limited: bool) -> Forecast:
        chances = np.ones(len(candidates))
        if limited:
            means, variances = self._violation.predict(candidates)
            chances = _normal_cdf(-means / np.sqrt(variances))
        return Forecast(*self._height.predict(candidates), chances)

    def _around(self, centres: Floats) -> Floats:
        """Candidates that differ from a centre in some variables, by steps of many lengths."""
        rng, levels = self._ledger.rng, self._levels
        shape, column = (CANDIDATES, len(levels)), (CANDIDATES, 1)
        bases = centres[rng.integers(len(centres), size=CANDIDATES)]
        reach = LONGEST_STEP * (SHORTEST_STEP / LONGEST_STEP) ** rng.random(column)
        steps = reach * self._height.relative_lengths.clip(0.2, 3) * rng.standard_normal(shape)
        lots = rng.random(shape)
        moved = (lots < rng.random(column)) | (lots == lots.min(axis=1, keepdims=True))
        jumps = (levels > 0) & (rng.random(shape) < 1 / len(levels))
        steps += jumps * np.sign(steps) / np.maximum(levels, 1)
        tries = np.where(self._choices, np.where(jumps, rng.random(shape), bases), bases + steps)
        return centred(np.where(moved | jumps, tries, bases).clip(0, 1), levels)

    def _shortlist(self, pool: Floats, order: Indices, count: int) -> list[int]:
        """Of the candidates never tried, the best quarter and a few of the rest."""
        distinct = {pool[i].tobytes(): i for i in order.tolist()}
        new = [i for key, i in distinct.items() if key not in self._seen]
        cut = max(len(new) // 4, count)
        return new[:cut] + new[cut::8]


def _diverse(forecast: Forecast, covariance: Floats, best: float, count: int) -> list[int]:
    """Pick candidates in turn, each as if the earlier ones had scored what the model expects."""
    picks: list[int] = []
    for _ in range(count):
        variances = np.maximum(covariance.diagonal(), 1e-30)
        promise = forecast._replace(variances=variances).promise(best)
        promise[picks] = -1
        pick = int(promise.argmax())
        picks.append(pick)
        if variances[pick] > 1e-12 * variances.max():
            covariance = covariance - np.outer(covariance[pick], covariance[pick] / variances[pick])
        if forecast.chances[pick] > 0.4:
            best = min(best, forecast.means[pick])
    return picks


def _warped(heights: Floats) -> Floats:
    """Heights from 0 up, whatever their scale. A failure counts as the worst of the others."""
    finite = heights[heights < np.inf]
    # Halved, so that no difference overflows.
    gaps = np.minimum(heights, finite.max(initial=-np.inf)) / 2 - finite.min(initial=np.inf) / 2
    above = np.sort(gaps[gaps > 0])
    if not len(above):
        return np.where(heights == np.inf, 1.0, 0.0)
    unit = above[int(LINEAR_SHARE * (len(above) - 1))]
    warped: Floats = np.log1p(np.minimum(gaps / unit, 1e12))
    return warped


def _normal_cdf(z: Floats) -> Floats:
    # Importing SciPy's would take longer than a whole search.
    return np.array([math.erfc(t) / 2 for t in (-z / math.sqrt(2)).tolist()])
