import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ksvm.cases import blobs
from scipy.spatial.distance import cdist, pdist
from sklearn.svm import SVC

import swarmcore as sc
from swarmcore_ksvm import model, svm
from swarmcore_ksvm.model import TrainingSet
from swarmcore_ksvm.settings import KsvmSettings

KERNELS = {
    "rbf": lambda a, b, sigma: np.exp(-cdist(a, b, "sqeuclidean") / (2 * sigma**2)),
    "exponential": lambda a, b, sigma: np.exp(-cdist(a, b) / (2 * sigma**2)),
    "linear": lambda a, b, sigma: a @ b.T,
    "polynomial": lambda a, b, sigma: (1 + a @ b.T / sigma**2) ** 3,
}


def ours(X, y, params, **settings):
    classes = [str(code) for code in range(y.max() + 1)]
    return TrainingSet(KsvmSettings(**settings), X, y, classes).fit(params)


def libsvm(X, y, params, kernel="rbf", class_weight=None):
    def scaled(rows):
        return (rows - X.mean(axis=0)) / np.median(pdist(X))

    def similarity(a, b):
        return KERNELS[kernel](scaled(a), scaled(b), params.get("sigma"))

    options = {"class_weight": class_weight, "decision_function_shape": "ovo", "tol": 1e-6}
    return SVC(C=params["C"], kernel=similarity, **options).fit(X, y)


def assert_same_decisions(trained, peer, new):
    assert trained.machines.converged.all()
    np.testing.assert_allclose(
        trained.classify(new)[1][:, 1], peer.decision_function(new), atol=0.01
    )


@pytest.mark.parametrize("solver", ["smo", "interior-point"])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("cost", "sigma"), [(0.5, 0.6), (10, 1), (300, 2)])
def test_decision_values_agree_with_libsvm(solver, kernel, cost, sigma):
    X, y = blobs(160)
    params = {"C": cost} if kernel == "linear" else {"C": cost, "sigma": sigma}
    trained = ours(X[:120], y[:120], params, kernel=kernel, solver=solver)
    assert_same_decisions(trained, libsvm(X[:120], y[:120], params, kernel), X[120:])


@pytest.mark.parametrize(
    ("settings", "extra", "weights"),
    [
        ({"class_weight": "balanced"}, {}, "balanced"),
        ({"class_weight": {"0": 4}}, {}, {0: 4}),
        ({"positive": "0"}, {"positive_weight": 0.2}, {0: 0.2}),
    ],
)
def test_class_weights_agree_with_libsvm(settings, extra, weights):
    X, y = blobs(200)
    train = np.flatnonzero((y == 0) | (np.arange(200) < 60))
    params = {"C": 2, "sigma": 1}
    trained = ours(X[train], y[train], params | extra, **settings)
    assert_same_decisions(trained, libsvm(X[train], y[train], params, class_weight=weights), X)


@pytest.mark.parametrize("classes", [3, 5])
@pytest.mark.parametrize("cost", [0.3, 30])
def test_votes_among_several_classes_agree_with_libsvm(classes, cost):
    X, y = blobs(900, classes, noise=0.2)
    params = {"C": cost, "sigma": 0.7}
    peer, new = libsvm(X[:300], y[:300], params), X[300:]
    clear = np.abs(peer.decision_function(new)).min(axis=1) > 0.003
    assert clear.mean() > 0.9
    predicted = ours(X[:300], y[:300], params).classify(new)[0]
    np.testing.assert_array_equal(predicted[clear], peer.predict(new)[clear])


def test_two_points_get_the_margin_worked_by_hand():
    trained = ours(np.array([[0.0], [4.0]]), np.array([0, 1]), {"C": 100}, kernel="linear")
    margins = trained.classify(np.array([[0.0], [1.0], [4.0], [6.0]]))[1]
    np.testing.assert_allclose(margins[:, 1], [-1, -0.5, 1, 2], atol=1e-5)


@given(st.integers(0, 10**6), st.integers(2, 150), st.floats(-2, 3), st.floats(-1, 1))
def test_solution_meets_the_optimality_conditions_even_with_equal_rows(seed, n, cost, sigma):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 6, (n, 3)).astype(float), np.arange(n) * 2 // n
    cost, sigma = 10**cost, 10**sigma
    training = TrainingSet(KsvmSettings(), X, y, ["0", "1"])
    problem = training.distances, training.edges, np.full((1, 2), cost), np.array([sigma])
    machines = svm.train(KsvmSettings(), *problem)
    beta, sign = machines.coefficients[0, 0], 1 - 2 * y
    gram = KERNELS["rbf"](training.rows, training.rows, sigma)
    alpha, margin = sign * beta, sign * (gram @ beta + machines.biases[0, 0, 1])
    assert beta.sum() == pytest.approx(0, abs=1e-9 * cost)
    assert ((alpha >= 0) & (alpha <= cost)).all()
    assert (margin[alpha < cost] > 1 - 0.005).all()
    assert (margin[alpha > 0] < 1 + 0.005).all()


def test_shrinking_a_tiny_cache_and_no_table_leave_the_solution_alone(monkeypatch):
    X, y = blobs(450, noise=0.4, features=3)
    params = {"C": 200, "sigma": 0.8}
    monkeypatch.setattr(svm, "CACHE_CELLS", 3 * len(X))
    monkeypatch.setattr(model, "TABLE_BYTES", 0)
    assert not TrainingSet(KsvmSettings(), X, y, ["0", "1"]).distances.table.size
    assert_same_decisions(ours(X, y, params), libsvm(X, y, params), X)


def test_distances_are_tabulated_only_when_they_fit_or_the_rows_are_as_large():
    assert model.can_tabulate(3000, 30, folds=5)
    assert not model.can_tabulate(16_000, 30, folds=5)
    assert model.can_tabulate(16_000, 5000, folds=5)


@pytest.mark.parametrize("solver", ["smo", "interior-point"])
def test_a_solver_that_is_stopped_early_does_not_claim_to_have_converged(solver):
    trained = ours(*blobs(), {"C": 100, "sigma": 1}, solver=solver, max_iterations=2)
    assert not trained.machines.converged.any()


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_sigma_is_relative_so_the_unit_of_the_features_does_not_matter(scale):
    (X, y), params = blobs(), {"C": 3, "sigma": 0.7}
    moved = (X + 1000) * scale
    expected = ours(X, y, params).classify(X)[1]
    np.testing.assert_allclose(ours(moved, y, params).classify(moved)[1], expected, atol=0.005)


def test_a_class_that_a_fold_lacks_never_wins():
    X, y = blobs()
    assert set(ours(X, 2 * y, {"C": 1, "sigma": 1}).classify(X)[0]) == {0, 2}


def test_a_polynomial_kernel_that_overflows_is_refused():
    with pytest.raises(sc.InputError, match="overflows at sigma"):
        ours(*blobs(), {"C": 1, "sigma": 1e-6}, kernel="polynomial")


def test_a_linear_kernel_takes_an_outlier_that_would_overflow_a_cubic_one():
    X, y = blobs()
    X[0] *= 1e4
    with pytest.raises(sc.InputError, match="overflows"):
        ours(X, y, {"C": 1, "sigma": 1}, kernel="polynomial")
    predicted, _ = ours(X, y, {"C": 1}, kernel="linear").classify(X)
    assert np.mean(predicted == y) > 0.7
