"""The parts of `auto`, each against something independent."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

import swarmcore as sc
from swarmcore.optimizers.portfolio.adaptation import advance, learn_scales, learn_shape
from swarmcore.optimizers.portfolio.curvature import Curvature
from swarmcore.optimizers.portfolio.gaussian import Gaussian
from swarmcore.optimizers.portfolio.gradients import gradients
from swarmcore.optimizers.portfolio.guide import _promise
from swarmcore.optimizers.portfolio.ledger import Ledger, Point
from swarmcore.optimizers.portfolio.model import Model
from swarmcore.optimizers.portfolio.odds import Odds
from swarmcore.optimizers.portfolio.penalty import Penalty
from swarmcore.optimizers.portfolio.survey import survey
from swarmcore.optimizers.portfolio.sweep import _next_places


def ledger_of(*levels):
    kinds = tuple("integer" if count else "real" for count in levels)
    task = sc.Task(kinds, np.array(levels), np.empty((0, len(levels))), 1000)
    return Ledger(task, 2, np.random.default_rng(0))


def outcome(phase, fitness):
    """Of a phase that takes one batch."""
    points = next(phase)
    with pytest.raises(StopIteration) as end:
        phase.send(sc.Scores(fitness(points), np.zeros(len(points))))
    return end.value.value


def surveyed(fitness):
    return outcome(survey(ledger_of(0, 0, 0, 0), 0), fitness)


def test_the_survey_tells_a_sum_from_a_product_and_noise_from_none():
    total = surveyed(lambda X: np.sin(9 * X).sum(axis=1))
    assert total.separable
    assert not total.noisy
    assert not surveyed(lambda X: np.sin(9 * X).prod(axis=1)).separable
    assert surveyed(lambda X: X[:, 0] + np.random.default_rng(0).normal(0, 1e-6, len(X))).noisy


@pytest.mark.parametrize(("central", "integer_slope"), [(True, 0.5), (False, 0.6)])
def test_a_difference_stays_in_the_cube_and_spans_an_integers_cell(central, integer_slope):
    x = np.array([1.0, 0.25, 0.3])
    phase = gradients(ledger_of(0, 10, 0), Point(x, x @ x, 0.0), np.arange(2), 1e-6, central)
    slopes, _ = outcome(phase, lambda X: np.where(X.max(axis=1) > 1, np.inf, (X**2).sum(axis=1)))
    assert slopes == pytest.approx([2, integer_slope], abs=1e-5)


def test_a_sweep_tries_a_parabolas_vertex_or_else_splits_the_lowest_wide_gap():
    places = np.array([[0, 0.5, 1], [0, 0.5, 1]])
    heights, levels = np.array([(places[0] - 0.3) ** 2, -places[1]]), np.zeros(2, int)
    assert _next_places(places, heights, 3, levels, False) == pytest.approx([0.3, 0.75])
    assert _next_places(places, heights, 3, levels, True) == pytest.approx([0.25, 0.75])


def test_curvature_ends_on_a_quadratics_minimum_after_a_step_for_each_variable():
    root = np.random.default_rng(0).normal(size=(6, 6))
    hessian, x, curvature = root @ root.T, np.ones(6), Curvature(6)
    for _ in range(6):
        direction = curvature.direction(x, hessian @ x)
        x = x - direction * (direction @ hessian @ x) / (direction @ hessian @ direction)
    assert x == pytest.approx(0, abs=1e-5)


def test_the_gaussian_learns_the_inverse_hessian_of_a_rotated_ellipsoid():
    rng = np.random.default_rng(0)
    stretch = np.linalg.qr(rng.normal(size=(5, 5)))[0] * np.logspace(0, 3, 5)
    gaussian = Gaussian(np.ones(5), 0.5, 12)
    for _ in range(200):
        gaussian.learn(np.linalg.norm(gaussian.sample(rng) @ stretch, axis=1).argsort())
    cloud = np.vstack([gaussian.sample(rng) for _ in range(100)]) @ stretch
    assert np.linalg.cond(np.cov(cloud.T)) < 20  # From a million.
    assert np.abs(cloud).max() < 1e-5


def test_shape_and_scales_learn_by_the_rank_one_and_rank_mu_equations():
    rng = np.random.default_rng(0)
    z, whitener, (shift, path) = (rng.normal(size=(rows, 3)) for rows in (6, 3, 2))
    order, weights, scales = rng.permutation(6), rng.normal(0, 0.1, 6), 1 + rng.random(3)
    p = (0.7 * path + np.sqrt(0.3 * 1.7 * 2) * shift) / scales @ whitener
    change = 0.1 * np.outer(p, p) + z[order].T * weights @ z[order] - 0.2 * np.eye(3)

    assert advance(path, 0.3, 2.0, shift, scales, whitener) == pytest.approx(p)
    pending, learnt = np.zeros((3, 3)), scales.copy()
    learn_shape(z, order, p, 0.1, weights, 0.2, pending)
    learn_scales(z, order, p, 0.1, weights, 0.2, learnt, 1.5)
    assert pending == pytest.approx(change)
    assert learnt == pytest.approx(scales * np.exp(change.diagonal() / 3))


def test_a_gaussian_never_grows_wider_than_the_cube_has_use_for():
    rng, gaussian = np.random.default_rng(0), Gaussian(np.zeros(3), 0.2, 200)
    for _ in range(30):
        samples = gaussian.sample(rng)
        gaussian.learn(samples.sum(axis=1).argsort())
    assert samples.std(axis=0) == pytest.approx(0.35, rel=0.2)


def test_odds_move_to_the_winning_choice_and_never_rule_out_another():
    rng, points = np.random.default_rng(0), np.zeros((4000, 2))
    odds = Odds(np.array([1]), np.array([0, 3]), np.zeros(2), trust=0)
    for _ in range(40):
        odds.fill(points, rng)
        odds.learn((-points[:, 1]).argsort(), np.where(np.arange(4000) < 100, 0.01, 0))
    shares = np.bincount((3 * points[:, 1]).astype(int)) / 4000
    assert shares == pytest.approx([0.05, 0.05, 0.9], abs=0.015)
    assert not points[:, 0].any()


def test_far_outside_a_penalty_soon_outweighs_a_constraint_of_any_gentleness():
    # The first point is the lowest, and only the last has met a steep constraint.
    scores = sc.Scores(np.arange(4.0), 1 + np.array([2e-4, 1e-4, 0, 1]))
    penalty, parents = Penalty(8), np.array([0.7, 0.3, 0, 0])
    leaders = [penalty.order(scores, parents)[0] for _ in range(15)]
    assert (leaders[0], leaders[-1]) == (0, 2)


def test_the_promise_is_the_mean_improvement_times_the_chance_of_being_feasible():
    gain = norm(0.3, 2).expect(lambda height: 1 - height, ub=1)
    assert _promise(*np.array([[0.3], [4], [0.5]]), 1.0) == pytest.approx(gain / 2)


@pytest.fixture
def fitted():
    """A model of a noisy function that ignores its last variable."""
    rng = np.random.default_rng(0)
    points = rng.random((60, 3))
    targets = np.sin(6 * points[:, 0]) + points[:, 1] ** 2 + rng.normal(0, 0.05, 60)
    model = Model(np.zeros(3, int), np.zeros(3, bool))
    for _ in range(20):
        model.fit(points, targets)
    return model, points, targets


def test_the_model_predicts_as_scikit_learn_does_with_the_same_settings(fitted):
    model, points, targets = fitted
    kernel = Matern(np.exp(-model._logs[:-1] / 2), nu=2.5)
    peer = GaussianProcessRegressor(kernel, alpha=np.exp(model._logs[-1]), optimizer=None)
    new = np.random.default_rng(1).random((9, 3))
    means, covariance = peer.fit(points, targets - model._level).predict(new, return_cov=True)
    covariance *= model._variance
    assert np.array(model.predict(new)) == pytest.approx(
        np.array([means + model._level, covariance.diagonal()])
    )
    assert model.covariance(new) == pytest.approx(covariance, abs=1e-10)


def test_the_model_finds_which_variables_matter_and_the_size_of_the_noise(fitted):
    model, _, _ = fitted
    assert np.all(np.diff(model.relative_lengths) > 0)
    assert np.sqrt(model._variance * np.exp(model._logs[-1])) == pytest.approx(0.05, rel=0.5)
