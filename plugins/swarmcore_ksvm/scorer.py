"""The fitness: cross-validated accuracy, with every feature step fitted inside the fold."""

import threading
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import cachetools
import numpy as np
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_ksvm import svm
from swarmcore_ksvm.cohort import Cohort, Split
from swarmcore_ksvm.kernels import Doubles, Indices, distances_between
from swarmcore_ksvm.model import TABLE_BYTES, TrainingSet, finite, parameters
from swarmcore_ksvm.settings import KsvmSettings

MAX_PIPELINES = 64
CELLS_AT_ONCE = 2**24
"""Candidates times kernel entries in one compiled call, during which Ctrl-C goes unheard."""


class Fold:
    """What the candidates of one pipeline share in one fold: only distances are kept."""

    def __init__(
        self, settings: KsvmSettings, cohort: Cohort, split: Split, pipeline: sc.Pipeline
    ) -> None:
        X, held_out = fold_features(cohort, split, pipeline)
        training = TrainingSet(settings, X, cohort.y[split.train], cohort.classes)
        self.settings, self.edges, self.weights = settings, training.edges, training.weights
        self.within = training.distances
        held_out = training.scaled(held_out)
        self.across = distances_between(training.rows, held_out, training.tabulated)

    def predict(self, costs: Doubles, sigmas: Doubles, workspace: svm.Workspace) -> Indices:
        """`(candidates, held-out rows)` classes, from `(candidates, classes)` costs."""
        weighted = costs * self.weights
        step = max(1, CELLS_AT_ONCE // (self.edges[-1] ** 2 * len(self.weights)))
        winners = []
        for start in range(0, len(costs), step):
            some = slice(start, start + step)
            machines = svm.train(
                self.settings, self.within, self.edges, weighted[some], sigmas[some], workspace
            )
            winners.append(svm.classify(machines, self.across)[0])
            if not machines.converged.all():
                warnings.warn(cap_warning(self.settings, "some candidates"), stacklevel=1)
        return np.concatenate(winners)


class LazyFold:
    """A fold that is built once, by the first thread to ask."""

    def __init__(self, build: Callable[[], Fold]) -> None:
        self._build, self._lock = build, threading.Lock()
        self._fold: Fold | None = None

    def get(self) -> Fold:
        with self._lock:
            self._fold = self._fold or self._build()
        return self._fold

    def build_unless_busy(self) -> None:
        """So that threads build different folds, and none waits while there is one to build."""
        if not self._lock.locked():
            self.get()


class Scorer:
    """Scores batches of candidates. Threads share one, and share out the building of folds."""

    def __init__(self, settings: KsvmSettings, cohort: Cohort, seed: int) -> None:
        self._settings, self._cohort = settings, cohort
        self._splits = cohort.splits(settings.folds, seed)
        self._workspace = svm.Workspace(len(cohort.y))
        pipelines = TABLE_BYTES // (4 * len(cohort.y) ** 2 * len(self._splits))
        cache = cachetools.LRUCache[Any, Any](np.clip(pipelines, 1, MAX_PIPELINES))
        self._folds = cachetools.cached(cache, lock=threading.Lock())(self._new_folds)

    def __call__(self, batch: sc.Batch) -> Doubles:
        settings, cohort = self._settings, self._cohort
        costs, sigmas = parameters(settings, cohort.classes, batch.columns)
        members = defaultdict(list)
        for index, candidate in enumerate(batch):
            members[candidate.pipeline].append(index)
        predicted = np.empty((len(batch), len(cohort.y)), np.int64)
        for pipeline, indices in members.items():
            predicted[indices] = self._predict(batch, pipeline, costs[indices], sigmas[indices])
        if settings.metric == "accuracy":
            return fold_accuracy(predicted, cohort.y, self._splits)
        if settings.metric == "balanced-accuracy":
            return _mean_share(predicted == cohort.y, cohort.y)
        positive = settings.positive_class(cohort.classes)
        called, is_positive = predicted == positive, cohort.y == positive
        return np.column_stack([called[:, is_positive].mean(1), (~called)[:, ~is_positive].mean(1)])

    def _new_folds(self, pipeline: sc.Pipeline) -> list[LazyFold]:
        build = partial(Fold, self._settings, self._cohort)
        return [LazyFold(partial(build, split, pipeline)) for split in self._splits]

    def _predict(
        self, batch: sc.Batch, pipeline: sc.Pipeline, costs: Doubles, sigmas: Doubles
    ) -> Indices:
        folds = self._folds(pipeline)
        for fold in folds:
            fold.build_unless_busy()
        answers = batch.map(lambda fold: fold.get().predict(costs, sigmas, self._workspace), folds)
        predicted = np.empty((len(costs), len(self._cohort.y)), np.int64)
        for split, classes in zip(self._splits, answers, strict=True):
            predicted[:, split.test] = classes
        return predicted


def fold_features(
    cohort: Cohort, split: Split, pipeline: sc.Pipeline
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The training and the held-out rows, from steps that saw only the former."""
    train, test = cohort.take(split.train), cohort.take(split.test)
    arrays, X = pipeline.fit(train)
    return finite(X, train), finite(pipeline.transform(arrays, test), test)


def fold_accuracy(predicted: Indices, y: Indices, splits: list[Split]) -> Doubles:
    """Eq. 16, the mean of the folds' accuracies, for each row of predictions."""
    folds = np.empty_like(y)
    for fold, split in enumerate(splits):
        folds[split.test] = fold
    return _mean_share(predicted == y, folds)


def _mean_share(hits: NDArray[Any], strata: Indices) -> Doubles:
    """The mean over strata of each row's share of hits, rounded so that as many hits tie."""
    sizes = np.bincount(strata)
    return np.asarray((hits / (len(sizes) * sizes[strata])).sum(axis=-1).round(12))


def cap_warning(settings: KsvmSettings, fitted: str) -> str:
    return (
        f"The solver reached its iteration cap before it converged, for {fitted}. Lower the "
        f"range of C, or raise fitness.max_iterations from {settings.max_iterations:,}."
    )
