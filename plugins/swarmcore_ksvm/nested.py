"""Nested cross-validation: each outer fold is predicted by a search that never saw it."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

import swarmcore as sc
from swarmcore_ksvm.cohort import Cohort, Split
from swarmcore_ksvm.kernels import Doubles, Indices
from swarmcore_ksvm.model import TrainingSet
from swarmcore_ksvm.scorer import fold_features
from swarmcore_ksvm.settings import KsvmSettings

SVM, RANDOM, TUNED = "KSVM", "KSVM, random selection", "tuned on all samples"

FitnessFor = Callable[[Indices], sc.Fitness]
"""The fitness for a search among some of the samples."""


@dataclass(frozen=True)
class Validation:
    """Held-out predictions. Arrays start with `(repeats, samples)`."""

    splits: list[list[Split]]
    predicted: Mapping[str, Indices]
    """By method. Those of `TUNED`, the run's best candidate, alone are not nested."""
    margins: Doubles
    """Of `SVM`, for each class."""
    converged: bool


class _Task(NamedTuple):
    repeat: int
    split: Split
    candidates: dict[str, sc.Candidate]


class _Outcome(NamedTuple):
    predicted: dict[str, Indices]
    margins: Doubles
    converged: bool


def validate(
    settings: KsvmSettings, cohort: Cohort, best: sc.Candidate, run: sc.Run, inner: FitnessFor
) -> Validation:
    """Search again inside each outer fold, and predict the fold with what was found."""
    # With a fold for each unit, every repeat would have the same folds.
    repeats = settings.repeats if cohort.units.max() >= settings.folds else 1
    splits = [cohort.splits(settings.folds, run.seed, repeat) for repeat in range(repeats)]
    tasks = []
    for repeat, folds in enumerate(splits):
        for number, split in enumerate(folds, repeat * len(folds) + 1):
            name = f"outer fold {number} of {repeats * len(folds)}"
            search = partial(run.search, data=cohort.take(split.train), fitness=inner(split.train))
            candidates = {SVM: search(name).best, TUNED: best}
            if settings.baselines:
                candidates[RANDOM] = search(f"{name}, at random", optimizer=sc.Random()).best
            tasks.append(_Task(repeat, split, candidates))

    with warnings.catch_warnings():
        # The back-propagation baseline stops after a fixed number of steps on purpose.
        warnings.filterwarnings("ignore", module="sklearn.neural_network")
        outcomes = run.map(partial(_predict_fold, settings, cohort, run.seed), tasks)

    shape = repeats, len(cohort.y)
    predicted = {method: np.empty(shape, np.int64) for method in outcomes[0].predicted}
    margins = np.empty((*shape, len(cohort.classes)))
    for task, outcome in zip(tasks, outcomes, strict=True):
        margins[task.repeat, task.split.test] = outcome.margins
        for method, classes in outcome.predicted.items():
            predicted[method][task.repeat, task.split.test] = classes
    return Validation(splits, predicted, margins, all(outcome.converged for outcome in outcomes))


def _predict_fold(settings: KsvmSettings, cohort: Cohort, seed: int, task: _Task) -> _Outcome:
    y = cohort.y[task.split.train]
    predicted, margins, converged = {}, {}, True
    for pipeline in dict.fromkeys(candidate.pipeline for candidate in task.candidates.values()):
        X, held_out = fold_features(cohort, task.split, pipeline)
        training = TrainingSet(settings, X, y, cohort.classes)
        for method, candidate in task.candidates.items():
            if candidate.pipeline == pipeline:
                model = training.fit(candidate.params)
                predicted[method], margins[method] = model.classify(held_out)
                converged &= bool(model.machines.converged[0])
        if settings.baselines and pipeline == task.candidates[SVM].pipeline:
            from swarmcore_ksvm.networks import NETWORKS

            rows, new = training.scaled(X), training.scaled(held_out)
            predicted |= {name: network(rows, y, new, seed) for name, network in NETWORKS.items()}
    return _Outcome(predicted, margins[SVM], converged)
