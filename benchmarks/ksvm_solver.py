"""A population of SVM evaluations: our solver against libsvm's `SVC`, both on cached distances.

python benchmarks/ksvm_solver.py [--rows 90 250 1000 3000] [--cases fresh noisy converged stuck]

A population is 20 candidates on five folds; above 1,000 rows, both sides get only the first fold.
"""

import argparse
import time

import numpy as np
from sklearn.datasets import make_classification
from sklearn.svm import SVC

import swarmcore as sc
from swarmcore_ksvm.cohort import Cohort
from swarmcore_ksvm.scorer import Fold
from swarmcore_ksvm.settings import KsvmSettings
from swarmcore_ksvm.svm import Workspace
from timing import race, show_ratio

POPULATION, FOLDS = 20, 5
RANDOM_LABELS = {"fresh": 0.02, "noisy": 0.5, "converged": 0.02, "stuck": 0.5}


def table(rows: int, random_labels: float) -> Cohort:
    X, y = make_classification(rows, 30, n_informative=10, flip_y=random_labels, random_state=0)
    samples = [sc.Sample(row, label=str(label)) for row, label in zip(X, y, strict=True)]
    return Cohort.of(samples, range(rows))


def compare(case: str, rows: int) -> None:
    cohort = table(rows, RANDOM_LABELS[case])
    splits = cohort.splits(FOLDS, seed=0)[: FOLDS if rows <= 1000 else 1]
    folds = [Fold(KsvmSettings(), cohort, split, sc.Pipeline()) for split in splits]
    tables = [(f.within.table.astype(float), f.across.table.T.astype(float, "C")) for f in folds]
    workspace, predicted = Workspace(rows), {}

    def ours() -> None:
        classes = [fold.predict(costs[:, None], sigmas, workspace) for fold in folds]
        predicted["ours"] = np.hstack(classes)

    def libsvm(cost: float, sigma: float) -> np.ndarray:
        classes = []
        for split, (within, across) in zip(splits, tables, strict=True):
            machine = SVC(C=cost, kernel="precomputed")
            machine.fit(np.exp(within * (-0.5 / sigma**2)), np.sort(cohort.y[split.train]))
            classes.append(machine.predict(np.exp(across * (-0.5 / sigma**2))))
        return np.hstack(classes)

    def peer() -> None:
        predicted["peer"] = np.array(list(map(libsvm, costs, sigmas)))

    # A fresh swarm covers the plugin's space. A converged one lies within 5% of the best point,
    # and a stuck one within 5% of a point where noisy data takes many iterations.
    rng = np.random.default_rng(0)
    costs, sigmas = 10 ** rng.uniform((-2, -1), (4, 1), (POPULATION, 2)).T
    nearby = rng.uniform(0.95, 1.05, POPULATION)
    if case == "converged":
        ours()
        truth = cohort.y[np.hstack([split.test for split in splits])]
        best = (predicted["ours"] == truth).sum(axis=1).argmax()
        costs, sigmas = np.outer((costs[best], sigmas[best]), nearby)
    if case == "stuck":
        costs, sigmas = np.outer((1000, 3), nearby)

    seconds = race({"ours": ours, "peer": peer}, 5 if rows < 1000 else 1, time.process_time)
    differ = np.count_nonzero(predicted["ours"] != predicted["peer"])
    work = f"{case}, {rows:,} rows ({differ} of {predicted['peer'].size:,} predictions differ)"
    show_ratio(work, seconds["ours"], "SVC", seconds["peer"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[90, 250, 1000, 3000])
    parser.add_argument("--cases", nargs="+", choices=RANDOM_LABELS, default=RANDOM_LABELS)
    arguments = parser.parse_args()
    for case in arguments.cases:
        for rows in arguments.rows:
            compare(case, rows)
