import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import load_iris
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import swarmcore as sc
from swarmcore.sklearn import SwarmSearchCV

X, Y = load_iris(return_X_y=True)
SVM_SPACE = {"C": sc.Real(1e-2, 1e2, log=True), "gamma": sc.Real(1e-3, 1, log=True)}


class Bowl(RegressorMixin, BaseEstimator):
    """Scores best at a = 3, b = -1, and cannot be fitted below a = `least`."""

    fits = 0

    def __init__(self, a=0, b=0, least=-np.inf):
        self.a, self.b, self.least = a, b, least

    def fit(self, X, y):
        Bowl.fits += 1
        if self.a < self.least:
            raise ArithmeticError("too low")
        return self

    def score(self, X, y):
        return -((self.a - 3) ** 2) - (self.b + 1) ** 2


def search(estimator, space, **keywords):
    return SwarmSearchCV(
        estimator, space, **{"evaluations": 8, "cv": 2, "random_state": 0} | keywords
    )


@parametrize_with_checks(
    [
        search(Ridge(), {"alpha": sc.Real(0.1, 1)}, evaluations=2, error_score="raise"),
        search(LogisticRegression(), {"C": [0.1, 1.0]}, evaluations=2, error_score="raise"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_it_passes_the_estimator_checks_of_scikit_learn(estimator, check):
    check(estimator)


def test_its_table_is_that_of_a_grid_search_over_the_same_candidates():
    keywords = {"cv": 3, "scoring": "f1_macro", "return_train_score": True}
    weights = np.linspace(0.5, 2, len(Y))
    ours = search(SVC(), SVM_SPACE, **keywords).fit(X, Y, sample_weight=weights)
    grid = [{name: [value] for name, value in p.items()} for p in ours.cv_results_["params"]]
    peer = GridSearchCV(SVC(), grid, **keywords).fit(X, Y, sample_weight=weights)
    tables = [pd.DataFrame(s.cv_results_).filter(regex="^(?!.*_time)") for s in (ours, peer)]
    pd.testing.assert_frame_equal(*tables)
    assert (ours.best_params_, ours.best_score_) == (peer.best_params_, peer.best_score_)
    assert np.array_equal(pickle.loads(pickle.dumps(ours)).predict(X), peer.predict(X))


def test_it_climbs_to_the_best_score_within_an_exact_budget():
    space = {"a": (-10, 10), "b": (-10, 10)}
    fitted = search(Bowl(), space, evaluations=203, optimizer="cma-es").fit(X, Y)
    assert len(fitted.cv_results_["params"]) == 203
    assert fitted.best_params_ == pytest.approx({"a": 3, "b": -1}, abs=0.1)


def test_it_works_inside_cross_val_score():
    assert cross_val_score(search(SVC(), SVM_SPACE), X, Y, cv=3).min() > 0.9


def test_the_result_does_not_depend_on_n_jobs():
    serial, parallel = (search(SVC(), SVM_SPACE, n_jobs=n).fit(X, Y).cv_results_ for n in (1, 2))
    assert serial["params"] == parallel["params"]
    assert np.array_equal(serial["split1_test_score"], parallel["split1_test_score"])


def test_no_group_straddles_a_fold():
    groups = np.arange(len(Y)) % 10

    def unseen_share(estimator, X, y):
        return np.mean(~np.isin(X[:, 0], estimator.classes_))

    fitted = search(DecisionTreeClassifier(), {"max_depth": sc.Integer(1, 5)})
    fitted.set_params(cv=GroupKFold(2), scoring=unseen_share)
    fitted.fit(groups[:, None], groups, groups=groups)
    assert set(fitted.cv_results_["mean_test_score"]) == {1}


def test_every_batch_meets_the_same_folds_of_an_unseeded_splitter():
    fitted = search(
        Bowl(),
        {"a": (0, 1)},
        optimizer=sc.Random(population=2),
        cv=KFold(2, shuffle=True),
        scoring=lambda estimator, X, y: X.sum(),
    ).fit(X, Y)
    assert len(set(fitted.cv_results_["split0_test_score"])) == 1


def test_a_batch_that_fails_whole_does_not_end_the_search():
    failing = search(Bowl(least=0), {"a": (-5, 5)}, optimizer=sc.Random(population=1))
    with pytest.warns(FitFailedWarning), pytest.warns(UserWarning, match="non-finite"):
        results = failing.fit(X, Y).cv_results_
    assert np.array_equal(np.isnan(results["mean_test_score"]), results["param_a"] < 0)
    assert failing.best_params_["a"] >= 0
    with pytest.raises(ValueError, match="All the 16 fits failed"):
        search(Bowl(least=9), {"a": (-5, 5)}).fit(X, Y)


def test_an_invalid_parameter_fails_in_every_fold():
    with pytest.raises(ValueError, match="All the 16 fits failed"):
        search(Ridge(), {"alpha": [-0.001]}).fit(X, Y)


def test_a_repeated_candidate_is_listed_again_but_not_fitted_again():
    Bowl.fits = 0
    fitted = search(Bowl(), {"a": [1, 2, 3]}, evaluations=30, refit=False).fit(X, Y)
    assert (len(fitted.cv_results_["params"]), Bowl.fits) == (30, 3 * 2)
    assert fitted.best_params_ == {"a": 3}
    assert not hasattr(fitted, "best_estimator_")


def test_steps_of_a_pipeline_can_be_searched_in_branches():
    scaler = MinMaxScaler()
    pipeline = Pipeline([("first", MinMaxScaler()), ("scale", StandardScaler()), ("model", SVC())])
    space = [
        {"scale": [scaler, "passthrough"], "model__C": (0.1, 10)},
        {"model": [DecisionTreeClassifier()], "model__max_depth": range(1, 4)},
    ]
    fitted = search(pipeline, space, evaluations=20).fit(pd.DataFrame(X, columns=list("abcd")), Y)
    assert {tuple(params) for params in fitted.cv_results_["params"]} == set(map(tuple, space))
    assert list(fitted.feature_names_in_) == list("abcd")
    assert not hasattr(scaler, "scale_")


@pytest.mark.parametrize(
    "distribution",
    [
        stats.uniform(2, 3),
        stats.loguniform(1e-3, 1e3),
        stats.loguniform(1, 100, loc=5),
        stats.norm(4, 2),
        stats.randint(1, 6),
        stats.poisson(3),
    ],
)
def test_a_scipy_distribution_keeps_its_weighting(distribution):
    drawn = search(Bowl(), {"a": distribution}, evaluations=128, optimizer="sobol").fit(X, Y)
    values = np.array([params["a"] for params in drawn.cv_results_["params"]])
    assert values.dtype.kind == ("i" if hasattr(distribution, "pmf") else "f")
    shares = (values <= values[:, None]).mean(axis=1)
    assert shares == pytest.approx(distribution.cdf(values), abs=0.03)


@pytest.mark.parametrize("kind", [dict, "function"])
def test_of_several_metrics_it_follows_the_one_that_refit_names(kind):
    metrics = {"low": lambda e, X, y: -e.a, "high": lambda e, X, y: e.a}
    scoring = metrics if kind is dict else lambda e, X, y: {"low": -e.a, "high": e.a}
    fitted = search(Bowl(), {"a": (0, 1)}, evaluations=60, scoring=scoring, refit="high")
    fitted.set_params(optimizer=sc.PSO(population=6)).fit(X, Y)
    assert np.median(fitted.cv_results_["param_a"][-12:].data) > 0.9
    assert fitted.best_score_ == fitted.best_params_["a"] == fitted.score(X, Y)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"space": {"gama": (0, 1)}}, 'Did you mean "gamma"'),
        ({"space": {"C": sc.Real(2, 1)}}, "space.C: low must not exceed high"),
        ({"space": {"C": "large"}}, "space.C: expected"),
        ({"space": {}}, "space: must be a dict"),
        ({"space": 3}, "space: must be a dict"),
        ({"evaluations": 2.5}, "evaluations"),
        ({"optimizer": "psso"}, 'Did you mean "pso"'),
        ({"evaluations": 0}, "evaluations"),
        ({"evaluations": None}, "evaluations"),
    ],
)
def test_a_wrong_argument_is_named(keywords, message):
    with pytest.raises(ValueError, match=message):
        search(SVC(), SVM_SPACE).set_params(**keywords).fit(X, Y)
