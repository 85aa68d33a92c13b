"""`SwarmSearchCV`."""

import numbers
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import deepcopy
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.model_selection._validation import (
    _fit_and_score,
    _insert_error_scores,
    _warn_or_raise_about_fit_failures,
)
from sklearn.utils import check_random_state, get_tags, indexable
from sklearn.utils.parallel import Parallel, delayed

from swarmcore.contracts.optimizer import Optimizer
from swarmcore.search.ask_tell import Search
from swarmcore.sklearn.parameters import ParameterSpace

Fits = list[dict[str, Any]]
"""What scikit-learn records of each fit: scores, times and any error."""
Params = dict[str, Any]


class SwarmSearchCV(BaseSearchCV):  # type: ignore[misc]
    """Tunes an estimator by cross-validation, like `RandomizedSearchCV`, but with an optimizer.

    Parameters
    ----------
    estimator : estimator
        Any estimator or pipeline.
    space : dict or list of dicts
        For each parameter: a `Real`, `Integer` or `Choice`; a `(low, high)` tuple of numbers; a
        list of values; or a SciPy distribution. From a list, each candidate takes one dict.
    evaluations : int
        The number of candidates, and so of rows in `cv_results_`.
    optimizer : str or Optimizer
        A name such as "pso", or settings such as `PSO(population=10)`.
    random_state : int, RandomState or None
        Seeds the optimizer. The result does not depend on `n_jobs`.

    The other parameters, and the fitted attributes, are those of `RandomizedSearchCV`. Of several
    metrics, the search follows the one that `refit` names, or else the first.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseSearchCV._parameter_constraints,
        "evaluations": [numbers.Integral],
    }

    def __init__(
        self,
        estimator: Any,
        space: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        *,
        evaluations: int = 50,
        optimizer: str | Optimizer = "auto",
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
    ) -> None:
        self.space = space
        self.evaluations = evaluations
        self.optimizer = optimizer
        self.random_state = random_state
        super().__init__(
            estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )

    def __sklearn_tags__(self) -> Any:
        """It takes whatever data its estimator takes."""
        tags, inner = super().__sklearn_tags__(), deepcopy(get_tags(self.estimator))
        tags.input_tags, tags.transformer_tags = inner.input_tags, inner.transformer_tags
        tags.target_tags.multi_output = inner.target_tags.multi_output
        return tags

    # `BaseSearchCV.fit` suits a search of one batch. For each further one it would draw new folds,
    # tabulate all results again, and give up if just that batch failed.
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Search, then refit the best candidate. `params` holds `groups` and fit parameters."""
        self._validate_params()
        scorers, _ = self._get_scorers()
        X, y = indexable(X, y)
        routed = self._get_routed_params_for_fit(params)
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        folds = list(splitter.split(X, y, **routed.splitter.split))
        if not folds:
            raise ValueError(f"cv gave no folds: {self.cv!r}")
        fit_fold = partial(
            _fit_and_score,
            scorer=scorers,
            parameters=None,
            fit_params=routed.estimator.fit,
            score_params=routed.scorer.score,
            return_train_score=self.return_train_score,
            return_times=True,
            error_score=self.error_score,
            verbose=0,
        )
        # Side by side, a job for each fold keeps the workers busy when batches are small.
        jobs = [folds] if self.n_jobs in (None, 1) else [[fold] for fold in folds]
        with Parallel(n_jobs=self.n_jobs, pre_dispatch=self.pre_dispatch) as parallel:

            def cross_validate(candidates: list[Params]) -> list[Fits]:
                done = parallel(
                    delayed(_fit_folds)(fit_fold, model, X, y, job)
                    for model in map(self._configured, candidates)
                    for job in jobs
                )
                fits = [fit for job in done for fit in job]
                return [fits[at : at + len(folds)] for at in range(0, len(fits), len(folds))]

            candidates, fits = self._search(cross_validate)
        self.n_splits_ = len(folds)
        self.scorer_ = self._scorers_by_name() or scorers
        self._tabulate(candidates, fits)
        if self.refit:
            self._refit((X,) if y is None else (X, y), routed.estimator.fit)
        return self

    def _search(
        self, cross_validate: Callable[[list[Params]], list[Fits]]
    ) -> tuple[list[Params], Fits]:
        """Every candidate and its fits. One that comes up again is not fitted again."""
        space = ParameterSpace(self.space, self.estimator.get_params())
        search = Search(
            space.variables,
            maximize=True,
            optimizer=self.optimizer,
            evaluations=self.evaluations,
            seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
        )
        known: dict[Hashable, Fits] = {}
        candidates: list[Params] = []
        fits: Fits = []
        while not search.done:
            settings = [space.setting(candidate) for candidate in search.ask()]
            new = {identity: params for params, identity in settings if identity not in known}
            if new:
                known.update(zip(new, cross_validate(list(new.values())), strict=True))
            candidates += [setting.params for setting in settings]
            fits += [fit for setting in settings for fit in known[setting.identity]]
            search.tell([self._mean_score(known[setting.identity]) for setting in settings])
            if self.verbose:
                result = search.result
                print(
                    f"{result.nfev} of {self.evaluations} candidates, best score {result.fun:.4g}"
                )
        return candidates, fits

    def _scorers_by_name(self) -> dict[str, Any]:
        """Empty unless `scoring` lists several metrics."""
        listed = self.scoring if isinstance(self.scoring, list | tuple | set) else ()
        metrics = self.scoring if isinstance(self.scoring, dict) else {n: n for n in listed}
        return {name: check_scoring(self.estimator, metric) for name, metric in metrics.items()}

    def _mean_score(self, fits: Fits) -> float:
        scores = []
        for fit in fits:
            score = fit["test_scores"]
            if isinstance(score, dict):
                self._check_refit_for_multimetric(score)
                score = score[self.refit if isinstance(self.refit, str) else next(iter(score))]
            scores.append(score)
        return float(np.mean(scores))

    def _tabulate(self, candidates: list[Params], fits: Fits) -> None:
        _warn_or_raise_about_fit_failures(fits, self.error_score)
        if callable(self.scoring):
            _insert_error_scores(fits, self.error_score)
        self.cv_results_ = results = self._format_results(candidates, self.n_splits_, fits)
        self.multimetric_ = isinstance(fits[0]["test_scores"], dict)
        if self.refit or not self.multimetric_:
            metric = self.refit if self.multimetric_ else "score"
            self.best_index_ = self._select_best_index(self.refit, metric, results)
            self.best_params_ = results["params"][self.best_index_]
            if not callable(self.refit):
                self.best_score_ = results[f"mean_test_{metric}"][self.best_index_]

    def _refit(self, data: tuple[Any, ...], fit_params: Mapping[str, Any]) -> None:
        self.best_estimator_ = self._configured(self.best_params_)
        start = time.perf_counter()
        self.best_estimator_.fit(*data, **fit_params)
        self.refit_time_ = time.perf_counter() - start
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_

    def _configured(self, params: Params) -> Any:
        """Values are cloned too, because they may be estimators."""
        return clone(self.estimator).set_params(**clone(params, safe=False))


def _fit_folds(
    fit_fold: Callable[..., dict[str, Any]], model: Any, X: Any, y: Any, folds: Sequence[Any]
) -> Fits:
    """Parameters that passed validation in the first fold are not validated in the others."""
    fits = (fit_fold(clone(model), X, y, train=train, test=test) for train, test in folds)
    first = next(fits)
    with config_context(skip_parameter_validation=first["fit_error"] is None or None):
        return [first, *fits]
