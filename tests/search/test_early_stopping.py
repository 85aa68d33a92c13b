"""A fitness that is a generator: its budget of steps, and which candidates are stopped."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swarmcore as sc
from support import assert_same_history, untimed, write
from swarmcore.evaluation.forecast import DAMPING, extrapolate
from swarmcore.search.pruning import Pruner

EPOCHS = 20
SQUARE = [(0, 1)] * 2
RANDOM = {"optimizer": sc.Random(population=1), "seed": 0}


def final(x):
    return float(np.sum((x - 0.3) ** 2))


def train(x, epochs=EPOCHS):
    for epoch in range(1, epochs + 1):
        yield final(x) + 1 / epoch - 1 / epochs


def table(result):
    """The history, with the loss that each candidate would have ended at."""
    history = pd.DataFrame(result.history)
    return history.assign(final=[final(x) for x in history[["x[0]", "x[1]"]].to_numpy()])


class Listener(sc.Optimizer):
    """Random search that keeps what it is told."""

    def search(self, task, rng):
        TOLD.clear()
        while True:
            TOLD.append((yield rng.random((1, task.dimension))))


TOLD = []


@pytest.fixture
def threads():
    with ThreadPoolExecutor(3) as executor:
        yield executor


def test_a_stopped_candidate_is_closed_and_marked_and_has_not_failed():
    cleaned = []

    def tidy(x):
        epoch = 0
        try:
            for epoch, loss in enumerate(train(x), 1):  # noqa: B007
                yield loss
        finally:
            cleaned.append(epoch)

    history = table(result := sc.minimize(tidy, SQUARE, steps=300, **RANDOM))
    assert cleaned == history.steps.tolist()
    assert (history.stopped == (history.steps < EPOCHS)).all()
    assert (history.stopped == history.value.isna()).all()
    assert result.nfail == 0
    assert result.success
    assert result.nfev > 20
    assert 300 - EPOCHS < history.steps.sum() <= 300


def test_a_stopped_candidate_is_never_the_best_though_its_last_value_was():
    def overfit(x):
        yield -5.0 if len(started) else 9.0
        started.append(x)
        yield from [-5.0] * 30 if len(started) > 1 else [1.0]

    started = []
    result = sc.minimize(overfit, SQUARE, steps=20, **RANDOM)
    assert result.history["last_value"].tolist() == [1, -5]
    assert result.fun == 1
    assert result.history["best"].tolist() == [1, 1]


def test_a_budget_too_small_for_one_candidate_gives_no_best():
    result = sc.minimize(train, SQUARE, steps=5)
    assert not result.success
    assert result.x is None
    assert "no candidate ran to its end" in result.message


@pytest.mark.parametrize("optimizer", ["auto", "pso"])
def test_without_pruning_every_candidate_runs_to_its_end(optimizer):
    result = sc.minimize(train, SQUARE, steps=10 * EPOCHS, prune=False, optimizer=optimizer, seed=0)
    assert result.history["steps"].tolist() == [EPOCHS] * 10


@pytest.mark.parametrize("optimizer", ["auto", "pso"])
def test_the_saved_steps_go_to_more_candidates(optimizer):
    result = sc.minimize(train, SQUARE * 5, steps=15 * EPOCHS, optimizer=optimizer, seed=0)
    assert result.nfev > 20


def test_with_a_budget_of_evaluations_only_losers_are_stopped():
    history = table(sc.minimize(train, SQUARE, evaluations=60, **RANDOM))
    records = history.final == history.final.cummin()
    assert len(history) == 60
    assert history.stopped.sum() > 40
    assert not history.stopped[records].any()


def test_maximizing_mirrors_minimizing():
    low = table(sc.minimize(train, SQUARE, steps=300, seed=0))
    high = table(sc.maximize(lambda x: (-loss for loss in train(x)), SQUARE, steps=300, seed=0))
    assert low.steps.tolist() == high.steps.tolist()
    assert low.final.tolist() == high.final.tolist()


def test_the_optimizer_is_told_the_final_value_and_not_the_early_one():
    history = table(sc.minimize(train, SQUARE, evaluations=30, optimizer=Listener(), seed=0))[:-1]
    assert (history.last_value - history.final).max() == pytest.approx(1 / 4 - 1 / EPOCHS)
    assert [scores.values[0] for scores in TOLD] == pytest.approx(history.final.tolist())


def test_a_line_in_the_logarithm_of_the_step_is_carried_on_damped():
    cost, trend, error = extrapolate([5 - math.log(step) for step in range(1, 11)], 100)
    assert trend == pytest.approx(-DAMPING * math.log(10))
    assert cost == pytest.approx(5 - math.log(10) + trend)
    assert error == pytest.approx(0, abs=1e-9)


def test_noise_is_not_taken_for_a_trend():
    cost, _, error = extrapolate([1.1, 0.9] * 5, 100)
    assert abs(cost - 1) < 2 * error < 0.5


def reversed_until_late(x):
    yield from [5 - final(x)] * (EPOCHS - 2)
    yield from [final(x)] * 2


def warming_up(x):
    yield from [5.0] * (EPOCHS // 2)
    yield from train(x, EPOCHS // 2)


@pytest.mark.parametrize("fitness", [reversed_until_late, warming_up])
@pytest.mark.parametrize("seed", range(3))
def test_the_winner_is_not_stopped_for_a_misleading_start(fitness, seed):
    history = table(
        result := sc.minimize(fitness, SQUARE, evaluations=40, **RANDOM | {"seed": seed})
    )
    assert result.fun == pytest.approx(history.final.min())


def test_a_curve_that_turns_to_nan_fails_early_but_one_nan_does_no_harm():
    def fragile(x):
        for epoch, loss in enumerate(train(x), 1):
            yield math.nan if epoch == 4 or (x[0] > 0.7 and epoch > 1) else loss

    history = table(result := sc.minimize(fragile, SQUARE, evaluations=60, **RANDOM))
    diverged = history["x[0]"] > 0.7
    assert result.nfail == diverged.sum() > 5
    assert history.steps[diverged].iloc[-1] < EPOCHS / 2
    assert result.fun == pytest.approx(history.final[~diverged].min())


@pytest.mark.parametrize("huge", [1e9, 1e300, math.inf])
def test_one_divergence_does_not_end_early_stopping(huge):
    def exploding(x):
        yield from train(x) if x[0] < 0.99 else [1.0] * 5 + [huge] * (EPOCHS - 5)

    history = table(sc.minimize(exploding, SQUARE, x0=[1, 1], evaluations=40, **RANDOM))
    assert history.stopped.sum() > 25


def test_infeasible_candidates_set_no_bar_and_unknown_constraints_are_not_taken_as_met():
    def limited(x):
        *early, last = train(x)
        yield from early
        yield sc.Score(last, {"size": 0.6 - x[0]})

    result = sc.minimize(limited, SQUARE, evaluations=60, optimizer=Listener(), seed=0)
    history = table(result)
    assert result.fun == pytest.approx(history.final[history["x[0]"] >= 0.6].min())
    assert history.stopped.sum() > 10
    assert history.violation[history.stopped].isna().all()
    told = [scores for scores, stopped in zip(TOLD, history.stopped, strict=False) if stopped]
    assert all(s.violations[0] > 0 and np.isnan(s.constraints).all() for s in told)


def test_a_curve_of_thousands_of_steps_is_stopped_too():
    history = table(sc.minimize(lambda x: train(x, 3000), SQUARE, evaluations=10, **RANDOM))
    assert set(history.steps) == {600, 3000}


def test_several_objectives_are_counted_in_steps_and_never_stopped():
    def both(x):
        return ([loss, x[0]] for loss in train(x))

    result = sc.minimize(both, SQUARE, objectives=2, steps=8 * EPOCHS, **RANDOM)
    assert result.history["steps"].tolist() == [EPOCHS] * 8


def test_a_value_that_a_generator_returns_is_refused():
    def tested(x):
        yield 1.0
        return 0.5

    with pytest.raises(sc.InputError, match=r"returned 0\.5\. Yield that value"):
        sc.minimize(tested, SQUARE, steps=9, on_error="skip")


def test_the_cutoffs_do_not_depend_on_the_order_of_learning():
    rng = np.random.default_rng(0)
    points = rng.random((50, 2))
    estimates = []
    for order in range(50), rng.permutation(50).tolist():
        pruner = Pruner(1, lambda points: points)
        for number in order:
            curve = [loss + points[number, 0] ** n for n, loss in enumerate(train(points[number]))]
            pruner.learn(number, points[number], curve, feasible=number % 3 > 0)
        cutoffs = pruner.cutoffs(np.array([50]), points[:1])
        estimates.append((cutoffs.bar, cutoffs.estimate(50, [4.0, 3.0, 2.5, 2.0])))
    assert estimates[0] == estimates[1]
    assert None not in estimates[0]


@settings(max_examples=25)
@given(st.integers(1, 400), st.sampled_from([0, 30]), st.booleans(), st.booleans(), st.booleans())
def test_the_budget_of_steps_is_never_overrun(budget, spread, prune, parallel, asynchronous):
    yielded = []

    def counted(x):
        for loss in train(x, 5 + int(spread * x[1])):
            yielded.append(loss)
            yield loss

    with ThreadPoolExecutor(3) as threads:
        where = {"executor": threads if parallel else None, "asynchronous": asynchronous}
        options = {"steps": budget, "prune": prune, "optimizer": "pso", "seed": budget}
        result = sc.minimize(counted, SQUARE, **options, **where)
    assert budget - 5 - spread <= len(yielded) == result.history["steps"].sum() <= budget


def test_without_pruning_longer_candidates_than_the_first_are_not_cut_short():
    def uneven(x):
        return train(x, 10 + int(20 * x[1]))

    options = {"steps": 400, "prune": False, "optimizer": "pso", "seed": 0}
    assert not sc.minimize(uneven, SQUARE, x0=[0, 0], **options).history["stopped"].any()


def test_an_asynchronous_run_stops_candidates_too(threads):
    history = table(sc.minimize(train, SQUARE, steps=400, executor=threads, optimizer="random"))
    assert history.stopped.sum() > 10
    assert history.steps.sum() <= 400


@pytest.mark.parametrize(
    "optimizer", [sc.Auto(batch=3), sc.PSO(population=10)], ids=["auto", "pso"]
)
def test_a_seeded_run_repeats_on_threads_and_processes(optimizer, threads):
    options = {"steps": 300, "seed": 1, "optimizer": optimizer}
    serial = sc.minimize(train, SQUARE, **options)
    assert serial.history["stopped"].any()
    assert_same_history(sc.minimize(train, SQUARE, executor=threads, **options), serial)
    assert_same_history(sc.minimize(train, SQUARE, workers=2, **options), serial)


class Interrupted:
    """Its training number `at` is interrupted half way."""

    def __init__(self, at=None):
        self.at, self.calls = at, 0

    def __call__(self, x):
        self.calls += 1
        for epoch, loss in enumerate(train(x)):
            if self.calls == self.at and epoch == 2:
                raise KeyboardInterrupt
            yield loss


@pytest.mark.parametrize("optimizer", ["auto", sc.PSO(population=10)], ids=["auto", "pso"])
@pytest.mark.parametrize("budget", [{"steps": 300}, {"evaluations": 30}], ids=["steps", "count"])
@pytest.mark.parametrize("at", [2, 8, 17])
def test_an_interrupted_run_resumes_exactly(optimizer, budget, at):
    options = {"seed": 1, "optimizer": optimizer, **budget}
    with pytest.raises(KeyboardInterrupt):
        sc.minimize(Interrupted(at), SQUARE, out="run", **options)
    resumed = sc.minimize(Interrupted(), SQUARE, out="run", **options)
    assert resumed.history["stopped"].any()
    assert not resumed.warnings
    assert_same_history(resumed, sc.minimize(train, SQUARE, **options))


@pytest.mark.parametrize("optimizer", ["auto", "pso"])
def test_a_run_goes_on_when_its_steps_are_raised(optimizer):
    options = {"seed": 1, "optimizer": optimizer, "out": "run"}
    first = untimed(sc.minimize(train, SQUARE, steps=200, **options).history)
    result = sc.minimize(train, SQUARE, steps=400, **options)
    pd.testing.assert_frame_equal(untimed(result.history)[: len(first)], first)
    assert 400 - EPOCHS < result.history["steps"].sum() <= 400
    assert not result.warnings
    assert_same_history(sc.minimize(train, SQUARE, steps=400, **options), result)


TRAINING = """
import swarmcore as sc

def train(p):
    for epoch in range(1, 11):
        yield p["rate"] + 1 / epoch

class Training(sc.Fitness):
    threaded = True

    def space(self, data, pipeline):
        return {"rate": sc.Real(0, 1)}

    def prepare(self, data, seed):
        return lambda candidate: train(candidate.params)

@sc.hookimpl
def swarmcore_plugins():
    return {"training": Training}
"""
PROGRAM = 'BEGIN { for (n = 1; n <= 10; n++) print "loss", ARGV[1] + 1 / n }'


@pytest.mark.parametrize("prune", [True, False])
@pytest.mark.parametrize(
    "fitness",
    [
        "fitness: train.py:train",
        "fitness: training\nworkers: 2",
        "fitness: {use: command, arguments: [awk, -f, train.awk, '{rate}'], progress: 'loss (.+)'}",
    ],
    ids=["function", "plugin", "command"],
)
def test_a_recipe_stops_candidates_early(fitness, prune, cli, install):
    install("training_plugin", TRAINING, fitness="training")
    write("train.py", TRAINING)
    write("train.awk", PROGRAM)
    rest = "space: {rate: {low: 0, high: 1}}\noptimizer: random\nseed: 0\nstop: {steps: 90}"
    recipe = write("train.yaml", f"{fitness}\n{rest}\nprune: {prune}")
    finished = cli("run", recipe, "--out", "run")
    assert finished.code == 0, finished.err
    history = pd.read_csv("run/history.csv")
    assert history.stopped.any() == prune
    assert 80 < history.steps.sum() <= 90
    assert history.value.min() == pytest.approx(history.rate[~history.stopped].min() + 0.1, 1e-4)


def test_a_generator_that_never_ends_is_refused(monkeypatch):
    def endless(x):
        while True:
            yield x[0]

    monkeypatch.setattr("swarmcore.evaluation.scorer.MAX_STEPS", 1000)
    with pytest.raises(ValueError, match="more than 1,000 values for one candidate"):
        sc.minimize(endless, [(0, 1)], seconds=1, on_error="skip")
