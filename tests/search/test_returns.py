"""What a fitness or a constraint may return, and what is kept of it."""

import itertools
import json
import math
import time
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import swarmcore as sc
from support import BOX, assert_same_history, sphere
from swarmcore.results import archive

QUICK = {"optimizer": sc.Random(population=4), "evaluations": 40, "seed": 0}


@pytest.mark.parametrize(
    ("fitness", "keywords"),
    [
        (lambda x: np.ma.sqrt(x[0]) + 1, {}),
        (lambda x: np.ma.sqrt(x) + 1, {}),
        (lambda X: np.ma.sqrt(X[:, 0]) + 1, {"vectorized": True}),
        (lambda X: [np.ma.sqrt(x) + 1 for x in X], {"vectorized": True}),
        (lambda x: [np.ma.sqrt(x[0]) + 1, 1.0], {"objectives": 2}),
        (lambda x: 1.0, {"constraints": lambda x: np.ma.sqrt(x) - 9}),
        (lambda x: sc.Score(1.0, {"root": np.ma.sqrt(x[0]) - 9}), {}),
        (lambda x: 1.0 if x[0] >= 0 else pd.NA, {}),
    ],
)
def test_a_masked_number_is_a_failure_wherever_it_is_returned(fitness, keywords):
    result = sc.minimize(fitness, [(-2, 2)], **QUICK | keywords)
    assert result.nfail == (result.history["x[0]"] < 0).sum() > 0
    assert np.min(result.fun) >= 1


class Tensor:
    """As one that needs gradients: it is a number, but NumPy may not have it."""

    def __init__(self, value):
        self.value = value

    def __float__(self):
        return float(self.value)

    def __array__(self, *arguments, **keywords):
        raise RuntimeError("Can't call numpy() on Tensor that requires grad")


@pytest.mark.parametrize("kind", [Tensor, Decimal, Fraction, np.longdouble])
def test_whatever_float_takes_is_a_value(kind):
    expected = sc.minimize(lambda x: sc.Score(sphere(x), [x[0]]), BOX, **QUICK)
    scalar = sc.minimize(lambda x: sc.Score(kind(sphere(x)), [kind(x[0])]), BOX, **QUICK)
    batch = lambda X: sc.Score([kind(sphere(x)) for x in X], [[kind(x[0]) for x in X]])  # noqa: E731
    assert_same_history(scalar, expected)
    assert_same_history(sc.minimize(batch, BOX, vectorized=True, **QUICK), expected)


@pytest.mark.parametrize("population", [4, 5])
@pytest.mark.parametrize("form", [np.array, lambda X: list(X.T), pd.DataFrame])
def test_an_array_of_constraints_has_a_row_a_candidate_and_a_list_holds_columns(population, form):
    keywords = QUICK | {"optimizer": sc.Random(population=population), "vectorized": True}
    result = sc.minimize(lambda X: sc.Score(-X.sum(1), form(X)), [(-9, 1)] * 4, **keywords)
    points = np.column_stack([result.history[f"x[{i}]"] for i in range(4)])
    assert result.history["violation"] == pytest.approx(points.clip(0).sum(axis=1))
    assert result.feasible
    assert (result.x <= 0).all()


@pytest.mark.parametrize("vectorized", [False, True])
def test_constraints_that_share_a_buffer_each_count(vectorized):
    buffer = np.empty(4 if vectorized else 1)

    def constant(value):
        return lambda x: np.add(0, value, out=buffer)

    keywords = QUICK | {"constraints": [constant(1), constant(-1)], "vectorized": vectorized}
    result = sc.minimize(lambda x: x.sum(axis=-1), BOX, **keywords)
    assert (result.feasible, result.constraints) == (False, {"g1": 1, "g2": -1})


def test_a_series_that_was_sorted_is_not_read_by_position():
    with pytest.raises(ValueError, match="not in the order of its index"):
        sc.minimize(lambda X: pd.Series(X[:, 0]).sort_values(), BOX, vectorized=True, **QUICK)


@pytest.mark.parametrize(("count", "objectives"), [(80, False), (3, True)])
def test_residuals_get_advice_that_can_be_followed(count, objectives):
    with pytest.raises(ValueError, match="sum of squares") as raised:
        sc.minimize(lambda x: np.zeros(count), BOX)
    assert ("set `objectives`" in str(raised.value)) == objectives


def beam(p):
    extras = {"cost": 2 * p["w"], "mesh": np.where(p["w"] > 1, "coarse", "fine")[()]}
    return sc.Score(p["w"], {"shear": 0.5 - p["w"], "sag": -p["w"]}, extras)


def stress(p):
    return np.stack([p["w"] - 9, p["w"] - 8], axis=-1)


@pytest.mark.parametrize("where", [{}, {"vectorized": True}, {"workers": 2}, {"cache": True}])
def test_constraints_and_extras_reach_the_history_the_result_and_its_files(where):
    limits = [stress, lambda p: p["w"] - 7]
    keywords = QUICK | where | {"constraints": limits, "out": "run"}
    result = sc.minimize(beam, {"w": (0, 2)}, **keywords)
    w, history = result.x["w"], pd.read_csv("run/history.csv")
    expected = {"shear": 0.5 - w, "sag": -w, "stress[0]": w - 9, "stress[1]": w - 8, "g5": w - 7}
    assert (result.constraints, result.extras) == (expected, {"cost": 2 * w, "mesh": "fine"})
    best = json.loads(Path("run/result.json").read_text())["best"]
    assert (best["constraints"], best["extras"]) == (result.constraints, result.extras)
    assert list(history)[5:] == ["w", *expected, "cost", "mesh", "duration"]
    assert history["shear"].to_numpy() == pytest.approx(0.5 - history["w"])
    assert (history["mesh"] == "coarse").equals(history["w"] > 1)
    assert_same_history(sc.load("run"), result)
    assert_same_history(sc.minimize(beam, {"w": (0, 2)}, **keywords), result)


def test_a_variable_keeps_its_column_when_something_else_has_its_name():
    def fitness(p):
        return sc.Score(0, {"duration": -1}, {"value": 7, "duration": 8})

    history = sc.minimize(fitness, {"duration": (2, 2)}, **QUICK).history
    labels = "duration", "value", "constraint[duration]", "extra[value]", "extra[duration]"
    assert [history[label][0] for label in labels] == [2, 0, -1, 7, 8]
    assert history["evaluation[duration]"][0] < 1


def test_an_optimizer_is_told_each_constraint():
    told = []

    class Listener(sc.Optimizer):
        def search(self, task, rng):
            told.append((yield [[0.0], [0.5], [1.0]]))

    def fitness(x):
        return sc.Score(x[0] or math.nan, {"a": x[0] - 1.5, "b": -x[0]})

    sc.minimize(fitness, [(0, 2)], optimizer=Listener())
    np.testing.assert_array_equal(told[0].constraints, [[np.nan] * 2, [-0.5, -1], [0.5, -2]])
    assert told[0].violations.tolist() == [np.inf, 0, 0.5]


def test_a_slow_evaluation_among_quick_ones_has_its_own_duration():
    def fitness(x):
        time.sleep(0.03) if x[0] == 1 else None
        return 0.0

    history = sc.minimize(fitness, [(0, 1)], x0=[[0], [0.5], [1], [0.2]], **QUICK).history
    assert history["duration"][2] >= 0.029
    assert np.median(history["duration"][:4]) < 0.01


def test_failures_are_grouped_by_cause_with_the_commonest_first():
    calls = iter(range(99))

    def fitness(x):
        if (call := next(calls)) == 0:
            raise KeyError("licence")
        if call < 8:
            raise RuntimeError(f"no mesh at {x[0]:.3f}")
        return 1.0

    result = sc.minimize(fitness, BOX, on_error="skip", **QUICK)
    (mesh, seven), (licence, one) = result.failure_causes.items()
    assert (mesh[:21], seven, licence, one) == (
        "RuntimeError: no mesh",
        7,
        "KeyError: 'licence'",
        1,
    )
    assert result.warnings[0].index("no mesh") < result.warnings[0].index("licence")


def test_thinning_spares_failures_while_it_can_and_is_said(monkeypatch):
    monkeypatch.setattr(archive, "MAX_ROWS", 100)

    def run(share):
        fitness = lambda X: np.where(X[:, 0] < share, np.nan, X[:, 0])  # noqa: E731
        return sc.minimize(fitness, [(0, 1)], vectorized=True, **QUICK | {"evaluations": 1000})

    few, many = run(0.05), run(0.5)
    assert len(few.failures) == few.nfail > 0
    assert "one evaluation in 16" in few.warnings[-1]
    assert sum(many.failure_causes.values()) == many.nfail > len(many.failures) == 101
    assert "only the first 101" in many.warnings[-1]


def test_start_points_beyond_the_budget_are_counted_in_a_warning():
    result = sc.minimize(sphere, BOX, x0=np.linspace(0, 1, 180).reshape(60, 3), **QUICK)
    assert "the last 20 of the 60 start points" in result.warnings[0]


def test_a_violation_has_the_same_digits_whether_or_not_the_fitness_is_vectorized():
    space, tenths = [(0, 1)], [0.1] * 10
    settings = {"optimizer": "random", "evaluations": 3}
    scalar = sc.minimize(lambda x: sc.Score(0.0, tenths), space, **settings)
    together = sc.minimize(
        lambda x: sc.Score(x[:, 0], np.tile(tenths, (len(x), 1))),
        space,
        vectorized=True,
        **settings,
    )
    assert scalar.violation == together.violation == 0.9999999999999999


def test_extras_with_ever_new_names_give_the_commonest_columns_and_a_warning():
    names = itertools.count()

    def fitness(x):
        return sc.Score(x[0], extras={f"run {next(names)}": 1, "cost": 2})

    result = sc.minimize(fitness, [(0, 1)], optimizer="random", evaluations=1200, seed=0)
    assert sum(name.startswith("run ") for name in result.history) == 999
    assert list(result.history["cost"]) == [2] * 1200
    assert "only the 1,000 commonest extras" in result.warnings[0]
    assert result.extras == {f"run {result.history['value'].argmin()}": 1, "cost": 2}


@pytest.mark.parametrize(("evaluations", "rows"), [(10_000, 10_000), (30_000, 7500)])
def test_bulky_extras_thin_only_a_long_history(evaluations, rows):
    notes = dict.fromkeys(map(str, range(30)), "x" * 1000)
    settings = {"optimizer": "random", "evaluations": evaluations, "x0": [0]}
    result = sc.minimize(lambda x: sc.Score(x[0], extras=notes), [(0, 1)], **settings)
    assert len(result.history["value"]) == rows


def test_one_long_curve_does_not_thin_the_history():
    def fitness(x):
        yield from [x[0]] * (100_000 if x[0] == 0 else 1)

    settings = {"optimizer": "random", "evaluations": 12_000, "x0": [0], "prune": False}
    assert len(sc.minimize(fitness, [(0, 1)], **settings).history["value"]) == 12_000
