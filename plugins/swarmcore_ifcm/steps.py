"""How a recipe's feature steps are run on a scan, and which of their settings are searched."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

import swarmcore as sc
from swarmcore_imaging.bias import BiasField
from swarmcore_imaging.masking import Foreground, usable
from swarmcore_imaging.restoration import Denoise

MAX_STRENGTH = 1.2


def check_order(pipeline: sc.Pipeline) -> None:
    restorer = None
    for step in pipeline.steps:
        if not isinstance(step.feature, sc.Feature):
            raise sc.InputError(f'the step "{step.name}" does not turn an image into an image')
        if isinstance(step.feature, Foreground) and restorer:
            raise sc.InputError(f'the step "{step.name}" must come before "{restorer}"')
        if isinstance(step.feature, BiasField | Denoise):
            restorer = step.name


def strengths(pipeline: sc.Pipeline, scans: Sequence[sc.Sample]) -> dict[str, sc.Variable]:
    """A variable for each strength that the recipe leaves open and that has something to act on."""
    variables: dict[str, sc.Variable] = {}
    for name, step, feature in _restorers(pipeline):
        if "strength" in feature.model_fields_set and not step.searched:
            continue
        if isinstance(feature, Denoise) or any(
            feature.measure(unrestored(pipeline, scan)).facts["log_gain"] is not None
            for scan in scans
        ):
            variables[name] = sc.Real(0, MAX_STRENGTH)
    return variables


def unrestored(pipeline: sc.Pipeline, scan: sc.Sample) -> sc.Sample:
    """The masked scan before any correction or smoothing: what plain FCM gets."""
    marked = pipeline.with_settings({name: f.strength for name, _, f in _restorers(pipeline)})
    return _masked(marked.split()[0].apply(scan), scan)


def restored(pipeline: sc.Pipeline, scan: sc.Sample) -> sc.Sample:
    """The masked scan after every step."""
    return after_search(pipeline, before_search(pipeline, scan))


def before_search(pipeline: sc.Pipeline, scan: sc.Sample) -> sc.Sample:
    """The masked scan after all the work that needs the whole of it."""
    scan = _masked(pipeline.split()[0].apply(scan), scan)
    field = searched_field(pipeline)
    return field.measure(scan) if field else scan


def searched_field(pipeline: sc.Pipeline) -> BiasField | None:
    """The `bias-field` step that runs for each candidate, on a field measured beforehand."""
    features = (step.feature for step in pipeline.split()[1].steps)
    return next((feature for feature in features if isinstance(feature, BiasField)), None)


def after_search(pipeline: sc.Pipeline, scan: sc.Sample) -> sc.Sample:
    """The remaining steps on what `before_search` gave, or on a part of that.

    No two candidates share the result, so it stays out of the pipeline's cache.
    """
    result = scan
    for step in pipeline.split()[1].steps:
        assert isinstance(step.feature, sc.Feature)
        result = step.feature.apply(result)
    _require_same_grid(result, scan)
    return result


def _restorers(pipeline: sc.Pipeline) -> Iterable[tuple[str, sc.Step, BiasField | Denoise]]:
    for step in pipeline.steps:
        if isinstance(step.feature, BiasField | Denoise):
            yield f"{step.name}.strength", step, step.feature


def _masked(result: sc.Sample, scan: sc.Sample) -> sc.Sample:
    _require_same_grid(result, scan)
    truth = None if scan.truth is None else scan.truth.astype(np.uint8, copy=False)
    return usable(replace(result, truth=truth))


def _require_same_grid(result: sc.Sample, scan: sc.Sample) -> None:
    if result.array.shape != scan.array.shape:
        raise sc.InputError(
            f"{scan.name}: the feature steps turn its shape {scan.array.shape} into "
            f"{result.array.shape}, but labels must lie on the scan's own grid"
        )
