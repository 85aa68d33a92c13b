"""The global model: a Gaussian process for each objective, each constraint and for failures."""

import numpy as np
from scipy.special import log_ndtr

from swarmcore.contracts.optimizer import Floats, Task
from swarmcore.optimizers.bayes.encoding import Encoding
from swarmcore.optimizers.bayes.equalities import smooth_outputs
from swarmcore.optimizers.bayes.gaussian_process import GaussianProcess, fit
from swarmcore.optimizers.bayes.improvement import HypervolumeImprovement, log_expected_improvement
from swarmcore.optimizers.bayes.observations import FAR_ABOVE, MAX_MODELLED, Observations
from swarmcore.optimizers.bayes.policy import policy_for
from swarmcore.optimizers.bayes.warping import Warping

MAX_PENDING = 100
CAUTION = 3.0
"""The power of the probability of feasibility. At 1, large gains tempt it into hopeless points."""
MARGIN = 0.3
"""The reference point's least distance from the front, as a share of the values' range."""
REFIT_GROWTH = 1.1
"""Hyperparameters are fitted again when the number of results has grown by this factor."""
PRIOR_DISTANCE = 0.3
"""How far the rows of a different problem lie from this run's, along an input of their own."""

Fits = dict[str, tuple[int, Floats]]
"""For each model, the number of results at its last fit, and its hyperparameters."""


class Acquisition:
    """The logarithm of the expected improvement times the probability of feasibility.

    This is the constrained expected improvement of Gelbart, Snoek and Adams (2014). Until a
    point is feasible, it is that probability alone.
    """

    def __init__(
        self, task: Task, encoding: Encoding, seen: Observations, pending: Floats, fits: Fits
    ) -> None:
        """Models of what has been `seen`. Their hyperparameters are kept up to date in `fits`."""
        self._noisy, self._encoding, self._has_prior = task.noisy, encoding, seen.first_own > 0
        self._policy = policy = policy_for(task, seen.constrained)
        rows = seen.modelled_rows(MAX_MODELLED)
        failed = seen.failed[rows]
        outputs = smooth_outputs(seen, encoding, task.objectives)[rows].T
        inputs, variables = self._inputs(seen.points[rows]), encoding.variables
        if self._has_prior:
            inputs[rows < seen.first_trusted, -1] = PRIOR_DISTANCE
            variables = np.append(variables, variables[-1] + 1)
        waiting = self._inputs(pending[-MAX_PENDING:])
        count = len(seen) - seen.first_own

        def model(name: str, targets: Floats) -> GaussianProcess:
            known = np.isfinite(targets)
            data = inputs[known], targets[known], variables
            fitted_at, hyperparameters = fits.get(name, (0, None))
            if hyperparameters is None or count > REFIT_GROWTH * fitted_at:
                hyperparameters = fit(*data, hyperparameters, task.noisy)
                fits[name] = count, hyperparameters
            process = GaussianProcess(*data, hyperparameters)
            # Nothing more can be learnt where an evaluation failed or is under way.
            process.believe(np.vstack([inputs[failed & ~known], waiting]))
            return process

        values = np.array([Warping(f, policy.linear_range)(f) for f in outputs[: task.objectives]])
        self._objectives = [model(f"f{i}", column) for i, column in enumerate(values)]
        self._constraints = [
            model(f"g{i}", np.arcsinh(column.clip(-FAR_ABOVE, FAR_ABOVE)))
            for i, column in enumerate(outputs[task.objectives :])
            if (column > 0).any()
        ]
        if failed.any():
            self._constraints.append(model("failure", np.where(failed, 1.0, -1.0)))

        # Only this run's results can be its answer, so they are the ones to improve on.
        counted = (seen.violations[rows] == 0) & ((rows >= seen.first_own) | (count == 0))
        reached = self._means(inputs[counted]) if task.noisy else values.T[counted]
        if len(waiting):
            likely = self._log_feasibility(waiting) > np.log(0.5)
            reached = np.vstack([reached, self._means(waiting[likely])])
        self._reached = reached
        if len(reached) and task.objectives > 1:
            self._hypervolume = _hypervolume_improvement(reached, np.nanmax(values, axis=1))

    def __call__(self, points: Floats) -> Floats:
        inputs = self._inputs(points)
        total = CAUTION * self._log_feasibility(inputs)
        if len(self._reached):
            total += self._log_improvement(inputs)
        return total

    def _log_improvement(self, inputs: Floats) -> Floats:
        if len(self._objectives) > 1:
            predictions = np.array([model.predict(inputs) for model in self._objectives])
            return self._hypervolume.log_expected(predictions[:, 0], predictions[:, 1])
        (model,) = self._objectives
        mean, deviation = model.predict(inputs)
        improvement = log_expected_improvement(
            mean, self._policy.exploration * deviation, self._reached.min()
        )
        if self._noisy:
            # One more noisy draw teaches little where the mean is known (Huang et al. 2006).
            noise = model.noise_deviation
            improvement += np.log1p(1e-12 - noise / np.hypot(deviation, noise))
        return improvement

    def _log_feasibility(self, inputs: Floats) -> Floats:
        total = np.zeros(len(inputs))
        for model in self._constraints:
            mean, deviation = model.predict(inputs)
            total += log_ndtr(-mean / deviation)
        return total

    def _means(self, inputs: Floats) -> Floats:
        return np.column_stack([model.predict(inputs)[0] for model in self._objectives])

    def _inputs(self, points: Floats) -> Floats:
        inputs = self._encoding(points)
        return np.column_stack([inputs, np.zeros(len(inputs))]) if self._has_prior else inputs


def _hypervolume_improvement(reached: Floats, worst: Floats) -> HypervolumeImprovement:
    """The reference point lies past the `worst` values, so that the front's ends can grow."""
    import moocore

    front = moocore.filter_dominated(reached)
    past_nadir = front.max(axis=0) + MARGIN * (worst - front.min(axis=0))
    return HypervolumeImprovement(front, np.maximum(past_nadir, worst) + 1e-6)
