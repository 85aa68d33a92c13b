"""The final model: fitted on every sample, and applied to new ones."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

import swarmcore as sc
from swarmcore_ksvm.cohort import Cohort
from swarmcore_ksvm.kernels import Doubles, Indices
from swarmcore_ksvm.model import Model, TrainingSet, finite
from swarmcore_ksvm.settings import KsvmSettings


def final_model(settings: KsvmSettings, cohort: Cohort, best: sc.Candidate) -> sc.Arrays:
    """All that `predict` needs, as plain arrays."""
    learnt, X = best.pipeline.fit(cohort.samples)
    training = TrainingSet(settings, finite(X, cohort.samples), cohort.y, cohort.classes)
    names = {"classes": cohort.classes, "columns": cohort.samples[0].facts.get("columns", ())}
    return {
        **learnt,
        **training.fit(best.params).to_arrays(),
        **{key: np.array(words, str) for key, words in names.items()},
    }


def predict(
    settings: KsvmSettings, pipeline: sc.Pipeline, arrays: sc.Arrays, samples: Sequence[sc.Sample]
) -> list[sc.Prediction]:
    classes, model = arrays["classes"].tolist(), Model.from_arrays(arrays)
    if columns := tuple(arrays["columns"].tolist()):
        samples = [_with_columns(sample, columns) for sample in samples]
    for sample in samples:
        if sample.array.ndim == 2 and sample.array.min() == sample.array.max():
            raise sc.InputError(f"{sample.name} is blank: all its pixels are equal")
    winners, margins = model.classify(finite(pipeline.transform(arrays, samples), samples))
    scores = strengths(winners, margins, settings.positive_class(classes)).tolist()
    rows = ({"row": s.facts["row"]} if "row" in s.facts else {} for s in samples)
    return [
        sc.Prediction({**row, "label": classes[winner], "score": score})
        for row, winner, score in zip(rows, winners, scores, strict=True)
    ]


def strengths(winners: Indices, margins: Doubles, positive: int | None) -> Doubles:
    """The margin of the positive class, of two; among more, that of each row's winner."""
    chosen = positive if margins.shape[1] == 2 else winners
    return np.asarray(margins[np.arange(len(margins)), chosen])


def _with_columns(sample: sc.Sample, columns: tuple[str, ...]) -> sc.Sample:
    """The row with the columns that the model was trained on, in their order."""
    given = tuple(sample.facts["columns"])
    if given == columns:
        return sample
    return replace(sample, array=sample.array[_places(given, columns)])


@lru_cache(1)
def _places(given: tuple[str, ...], wanted: tuple[str, ...]) -> Indices:
    places = {name: place for place, name in enumerate(given)}
    if missing := [name for name in wanted if name not in places]:
        raise sc.InputError(
            f'the model needs the column "{missing[0]}", which is missing or holds no numbers. '
            f"{sc.suggest(missing[0], places)}"
        )
    return np.array([places[name] for name in wanted])
