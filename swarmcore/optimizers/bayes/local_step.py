"""A step that minimises quadratic models of the value and the constraints in the trust region."""

import numpy as np
from scipy.spatial.distance import cdist

from swarmcore.contracts.optimizer import Floats, Task
from swarmcore.optimizers.bayes.cuts import cutting_planes
from swarmcore.optimizers.bayes.equalities import smooth_outputs
from swarmcore.optimizers.bayes.observations import Mask, Observations, are_new, broken_rows
from swarmcore.optimizers.bayes.quadratic import Quadratic
from swarmcore.optimizers.bayes.subproblem import Subproblem
from swarmcore.optimizers.bayes.trust_region import TrustRegion

POINTS_PER_COEFFICIENT = 1.5
MAX_POINTS = 100
MAX_CONDITION = 1e2
EXPLORATION = 0.6
"""The share of a posterior draw's error that is added to the gradient, to keep points spread."""
RESOLUTION = 1e-4
FINEST_RESOLUTION = 1e-6
SPACING = 0.3
"""The least distance from a pending point, as a share of the step's length."""


def local_step(
    task: Task,
    seen: Observations,
    region: TrustRegion,
    pending: Floats,
    rng: np.random.Generator,
) -> Floats | None:
    """A `(1, dimension)` point in the region; None if there is no step worth making."""
    encoding, centre, radius = region.encoding, region.centre, region.radius
    if centre is None or radius < FINEST_RESOLUTION:
        return None
    free = encoding.movable(seen.points[centre])
    inputs = encoding(seen.points)
    outputs = smooth_outputs(seen, encoding, 1)
    origin = inputs[centre]
    steps, changes = (inputs - origin) / radius, outputs - outputs[centre]
    broken = seen.failed | broken_rows(outputs)
    usable = ~broken & np.isfinite(changes).all(axis=1) & (np.abs(steps).max(axis=1) > 1e-9)
    if not 0 < len(free) < usable.sum():
        return None
    shifted = np.arange(len(seen)) < seen.first_trusted
    models, metric = _models(steps[usable], changes[usable], shifted[usable], len(free))

    # `basis` takes a step in the free coordinates to the models' inputs.
    basis = metric[free]
    gradients = np.array([basis @ model.gradient for model in models])
    gradients[0] += EXPLORATION * basis @ models[0].gradient_error(rng)
    hessians = np.array([basis @ model.hessian @ basis.T for model in models])
    normals, offsets = cutting_planes(steps[usable], steps[broken & ~shifted])
    problem = Subproblem(
        np.append(outputs[centre], -offsets),
        np.vstack([gradients, normals[:, free]]),
        np.vstack([hessians, np.zeros((len(offsets), len(free), len(free)))]),
    )

    def point_at(step: Floats) -> Floats:
        moved = origin.copy()
        moved[free] += radius * step
        return encoding.with_numbers(seen.points[centre], moved)

    lower, upper = -origin[free] / radius, (1 - origin[free]) / radius
    step = problem.solve(np.zeros(len(free)), lower, upper)
    snapped = (encoding(point_at(step))[0, free] - origin[free]) / radius
    rounded = (task.levels[encoding.ordered[free]] > 0) | (np.abs(snapped - step) > 1e-6)
    if len(models) > 1 or rounded.any() != rounded.all():
        # Solve again with whole numbers fixed, and one deviation inside each constraint.
        for i, model in enumerate(models[1:], 1):
            rounding = 3 * FINEST_RESOLUTION / radius * np.linalg.norm(gradients[i])
            problem.constants[i] += model.deviation(snapped @ basis) + rounding
        step = problem.solve(snapped, *np.where(rounded, snapped, [lower, upper]))

    point = point_at(step)
    if (cdist(encoding(point), encoding(pending)) < SPACING * radius * np.linalg.norm(step)).any():
        return None
    # A tiny step is worth an evaluation only if it should change the value's first four digits.
    matters = -problem.changes(step)[0] > RESOLUTION * abs(outputs[centre, 0])
    resolution = FINEST_RESOLUTION if matters or seen.violations[centre] else RESOLUTION
    taken = np.vstack([seen.points[seen.first_trusted :], pending])
    return point if are_new(task, point, taken, resolution)[0] else None


def _models(
    steps: Floats, changes: Floats, shifted: Mask, free: int
) -> tuple[list[Quadratic], Floats]:
    """A model of each column of `changes`, and the matrix that takes steps to their inputs.

    Without constraints the value is fitted twice. The second fit measures distance by the first
    one's Hessian, so that a narrow valley looks round.
    """
    count = min(int(POINTS_PER_COEFFICIENT * (free + 1) * (free + 2) / 2) + 2, MAX_POINTS)

    def fitted(inputs: Floats) -> list[Quadratic]:
        order = np.argsort(np.linalg.norm(inputs, axis=1), kind="stable")
        near = np.append(order[~shifted[order]][:count], order[shifted[order]][:count])
        return [Quadratic(inputs[near], column, shifted[near]) for column in changes[near].T]

    models = fitted(steps)
    if len(models) > 1 or not models[0].hessian.any():
        return models, np.eye(steps.shape[1])
    curvatures, axes = np.linalg.eigh(models[0].hessian)
    stretches = np.sqrt(np.abs(curvatures) / np.abs(curvatures).max() + 1 / MAX_CONDITION)
    metric = (axes * stretches) @ axes.T
    return fitted(steps @ metric), metric
