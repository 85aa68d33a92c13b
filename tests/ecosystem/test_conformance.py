"""Each fault that a check promises to find, in a plugin that has it."""

import contextlib
import itertools
import os
import threading
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

import swarmcore as sc
from swarmcore import testing

HERE = os.getpid()
COUNTER = itertools.count()


def plugin(base, flags=None, **methods):
    """A class that travels to a worker by value."""
    annotations = dict.fromkeys(flags or {}, ClassVar[bool])
    namespace = {"__module__": "__main__", "__annotations__": annotations, **(flags or {})}
    return type("Faulty", (base,), namespace | methods)()


def fitness(score, flags=None, **methods):
    sound = {
        "space": lambda self, data, pipeline: {"x": sc.Real(0, 1)},
        "prepare": lambda self, data, seed: score,
    }
    return plugin(sc.Fitness, flags, **sound | methods)


def overlapping(self, data, seed):
    """Its scratch value is shared, and another thread gets the time to overwrite it."""
    scratch = {}

    def score(candidate):
        scratch["x"] = candidate.params["x"]
        threading.Event().wait(0.02)
        return scratch["x"]

    return score


def unseeded(self, data, seed):
    shift = np.random.rand()
    return lambda candidate: candidate.params["x"] + shift


def unstoppable(candidate):
    for _ in range(3):
        with contextlib.suppress(GeneratorExit):
            yield 1.0


def untidy(self, data, seed):
    """A candidate that is closed early spoils the next one."""
    unfinished = []

    def score(candidate):
        unfinished.append(candidate)
        yield 9.0
        yield len(unfinished)
        unfinished.clear()

    return score


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (sc.Fitness, "Pass an instance"),
        (sc.PSO(), "Derive it from sc.Fitness"),
        (fitness(None, space=lambda *_: [(0, 1)]), "Return a dict"),
        (fitness(None, space=lambda *_: {"x": sc.Real(1, 0)}), "low must not exceed high"),
        (fitness(None), "`prepare` returns a function"),
        (fitness(lambda c: None), "must return one number"),
        (fitness(lambda c: 1 / c.params["x"]), r"\{'x': 0.0\} raised ZeroDivisionError"),
        (fitness(lambda c: np.nan), "finite score"),
        (fitness(lambda c: next(COUNTER)), "differently the second time"),
        (fitness(None, prepare=unseeded), r"default_rng\(seed\)"),
        (fitness(lambda c: c.params.pop("x")), "changed its input"),
        (fitness(lambda c: (yield c.params.pop("x"))), "changed its input"),
        (fitness(lambda c: (yield from ())), "at least one value"),
        (fitness(unstoppable), "do not catch `GeneratorExit`"),
        (fitness(None, prepare=untidy), "differently the second time"),
        (fitness(lambda c: sc.Score(1, {"sag": -next(COUNTER)})), "differently the second time"),
        (fitness(lambda c: os.getpid()), "another result on a worker"),
        (fitness(lambda c, lock=threading.Lock(): 1), "on a worker process raised"),  # noqa: B008
        (fitness(lambda b: [1.0], {"vectorized": True}), "a number for each of the 6"),
        (fitness(lambda b: b.columns["x"].cumsum(), {"vectorized": True}), "in a batch"),
        (fitness(None, {"threaded": True}, prepare=overlapping), "threads"),
        (fitness(lambda c: c.params["x"], optimum=lambda *_: 0.5), "beats 0.5"),
        (
            fitness(lambda c: 1, objectives=lambda _: {"a": "minimize", "b": "maximize"}),
            r"shape \(2,\)",
        ),
    ],
)
def test_a_faulty_fitness_is_told_what_to_mend(faulty, message):
    with pytest.raises(testing.ConformanceError, match=message):
        testing.check_fitness(faulty)


def test_a_scorer_may_yield_steps_with_named_constraints_and_extras_that_vary():
    def train(candidate):
        x = candidate.params["x"]
        for epoch in 1, 2, 3:
            extras = {"process": os.getpid(), "mesh": "fine"}
            yield sc.Score(x + 1 / epoch, constraints={"sag": x - 0.5}, extras=extras)

    testing.check_fitness(fitness(train, optimum=lambda *_: 1 / 3))


def test_a_fitness_may_not_write_to_its_data():
    faulty = fitness(None, prepare=lambda self, data, seed: lambda c: data[0].array.fill(0) or 1)
    with pytest.raises(testing.ConformanceError, match="Faulty: the fitness changed its input"):
        testing.check_fitness(faulty, [sc.Sample(np.ones(3))])


def test_a_noisy_fitness_passes_once_it_is_declared():
    noisy = fitness(lambda candidate: np.random.rand())
    with pytest.raises(testing.ConformanceError, match="noisy=True"):
        testing.check_fitness(noisy)
    testing.check_fitness(noisy, noisy=True)


def test_settings_must_survive_a_stored_recipe():
    class Opaque(sc.Feature):
        helper: Any = object()

        def apply(self, sample):
            return sample

    with pytest.raises(testing.ConformanceError, match="writing its settings to a recipe"):
        testing.check_feature(Opaque())


def data(load, **methods):
    return plugin(sc.Data, load=lambda self: load(), **methods)


def ones(**facts):
    return [sc.Sample(np.ones(3), **facts)]


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (data(list), "Return a list"),
        (data(lambda: [np.ones(3)]), "where a sample belongs"),
        (data(lambda: [sc.Sample([1, 2])]), "NumPy array"),
        (data(lambda: ones(label=1)), "A label is text"),
        (data(lambda: ones(mask=np.ones(2))), "onto the array's grid"),
        (data(lambda: [sc.Sample(np.random.rand(3))]), "second time"),
        (data(lambda: [sc.Sample(np.array([os.getpid()]))]), "on a worker"),
        (data(lambda: [sc.Sample(np.ones(1))], read=lambda _, p: p.read_text()), "InputError"),
        (data(lambda: [sc.Sample(np.ones(1))], read=lambda *_: []), "accepted a missing file"),
    ],
)
def test_a_faulty_data_plugin_is_told_what_to_mend(faulty, message):
    with pytest.raises(testing.ConformanceError, match=message):
        testing.check_data(faulty)


def step(change):
    return plugin(sc.Feature, apply=lambda self, s: replace(s, array=change(s.array)))


def fitted(fit=lambda X: {"mean": X.mean(axis=0)}, transform=lambda arrays, X: X):
    return plugin(
        sc.FittedFeature,
        fit=lambda self, X, y: fit(X),
        transform=lambda self, arrays, X: transform(arrays, X),
    )


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (plugin(sc.Feature, apply=lambda self, s: s.array), "where a sample belongs"),
        (plugin(sc.Feature, apply=lambda self, s: sc.Sample(s.array)), "lost the sample's label"),
        (step(lambda a: np.negative(a, out=a)), "apply changed its input"),
        (step(lambda a: a + np.random.rand()), "second time"),
        (step(lambda a: np.where(a, a, np.nan)), "NaN"),
        (step(lambda a: a * (os.getpid() == HERE)), "on a worker"),
        (fitted(fit=lambda X: {"model": object()}), "without pickle"),
        (fitted(fit=lambda X: {"start": np.random.rand(3)}), "fit gave another result"),
        (fitted(fit=lambda X: {"sorted": X.sort()}), "fit changed its input"),
        (fitted(transform=lambda a, X: X.T), "a row for each row"),
        (fitted(transform=lambda a, X: X - X.mean(axis=0)), "leak"),
        (fitted(transform=lambda a, X: np.subtract(X, 1, out=X)), "transform changed its input"),
    ],
)
def test_a_faulty_feature_is_told_what_to_mend(faulty, message):
    with pytest.raises(testing.ConformanceError, match=message):
        testing.check_feature(faulty)


def optimizer(move, flags=None, starts=True):
    def search(self, task, rng):
        points = rng.random((20, task.dimension))
        points = np.vstack([task.starts, points]) if starts else points
        while True:
            points = move(points, (yield points), task)

    return plugin(sc.Optimizer, flags, search=search)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (plugin(sc.Optimizer, search=lambda *_: np.zeros((1, 3))), "Make it a generator"),
        (plugin(sc.Optimizer, search=lambda *_: (yield from ())), "proposed nothing"),
        (optimizer(lambda p, s, t: p[0]), r"shape \(n, 3\)"),
        (optimizer(lambda p, s, t: p + 0.5), "left the unit cube"),
        (optimizer(lambda p, s, t: p * (s.values / s.values.max())[:, None]), "failures.*NaN"),
        (optimizer(lambda p, s, t: np.random.rand(*p.shape)), "only from `rng`"),
        (optimizer(lambda p, s, t: p, starts=False), "task.starts"),
        (optimizer(lambda p, s, t: t.levels.fill(5) or p), "changed its input"),
        (optimizer(lambda p, s, t: p[:0]), "an empty batch"),
        (optimizer(lambda p, s, t: p + 0 * s.constraints.sum()), "constraints and failures.*NaN"),
        (optimizer(lambda p, s, t: p / t.active(p).all()), "conditions.*left the unit cube"),
        (optimizer(lambda p, s, t: (t.prior and t.prior[1].values.sort()) or p), "prior.*changed"),
        (optimizer(lambda p, s, t: p[0] if t.history else p), "a history gave"),
        (optimizer(lambda p, s, t: p * (os.getpid() == HERE)), "on a worker"),
        (optimizer(lambda p, s, t: p[s.values.argsort()], {"multi_objective": True}), "two obj"),
    ],
)
def test_a_faulty_optimizer_is_told_what_to_mend(faulty, message):
    with pytest.raises(testing.ConformanceError, match=message):
        testing.check_optimizer(faulty)


def test_an_optimizer_may_refuse_a_permutation_but_only_with_an_input_error():
    def refusing(error):
        def search(self, task, rng):
            if task.permutations:
                raise error("no permutations")
            return sc.Random().search(task, rng)

        return plugin(sc.Optimizer, search=search)

    testing.check_optimizer(refusing(sc.InputError), evaluations=10)
    with pytest.raises(testing.ConformanceError, match="a permutation raised KeyError"):
        testing.check_optimizer(refusing(KeyError), evaluations=10)


class Uniform(sc.Sampler):
    def __init__(self, task, rng):
        self.task, self.rng, self.asked, self.told = task, rng, [], []

    def ask(self, count, pending):
        points = self.rng.random((count, self.task.dimension))
        self.asked += points.tolist()
        return points

    def tell(self, points, scores):
        self.told += points.tolist()


def sampler(**methods):
    faulty = type("FaultySampler", (Uniform,), methods)
    return plugin(sc.Random, sampler=lambda self, task, rng: faulty(task, rng))


def asking(change):
    return sampler(ask=lambda self, n, pending: change(Uniform.ask(self, n, pending), pending))


def in_order_only(self, points, scores):
    assert self.asked.pop(0) == points[0].tolist()


def own_points_only(self, points, scores):
    assert not self.asked or self.task.spent or all(p in self.asked for p in points.tolist())


def no_history(self, points, scores):
    assert self.asked


def none_cancelled(self, count, pending):
    assert all(point in self.told or point in pending.tolist() for point in self.asked)
    return Uniform.ask(self, count, pending)


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (plugin(sc.Random, sampler=lambda *_: Uniform), "Return an `sc.Sampler`"),
        (asking(lambda p, pending: p.tolist()), r"shape \(n, 3\)"),
        (asking(lambda p, pending: 2 * p), "left the unit cube"),
        (asking(lambda p, pending: p[: 10 - len(pending)]), "when it was asked for 16"),
        (asking(lambda p, pending: np.vstack([p, p])), "8 points when it was asked for 4"),
        (asking(lambda p, pending: pending.fill(0) or p), "changed its input"),
        (asking(lambda p, pending: np.random.rand(*p.shape)), "only from `rng`"),
        (sampler(tell=in_order_only), "sampler .* raised AssertionError"),
        (sampler(tell=own_points_only), "sampler .* raised AssertionError"),
        (sampler(tell=no_history), "sampler .* raised AssertionError"),
        (sampler(ask=none_cancelled), "sampler .* raised AssertionError"),
    ],
)
def test_a_faulty_sampler_is_told_what_to_mend(faulty, message):
    with pytest.raises(testing.ConformanceError, match=message):
        testing.check_optimizer(faulty, evaluations=60)


def test_a_sampler_may_offer_fewer_points_once_a_finite_space_is_used_up():
    def ask(self, count, pending):
        if self.task.size == np.inf:
            return Uniform.ask(self, count, pending)
        tried = self.task.snap(np.vstack([pending, *self.told])).tolist()
        untried = [point for point in self.task.grid().tolist() if point not in tried]
        return np.reshape(untried[:count], (-1, self.task.dimension))

    testing.check_optimizer(sampler(ask=ask), evaluations=60)


def test_an_optimizer_is_checked_on_one_blas_thread_as_the_engine_runs_it():
    class NeedsOneThread(sc.Optimizer):
        def search(self, task, rng):
            libraries = ThreadpoolController().select(user_api="blas").info()
            assert {library["num_threads"] for library in libraries} == {1}
            yield np.vstack([task.starts, rng.random((task.budget, task.dimension))])

    with threadpool_limits(2):
        testing.check_optimizer(NeedsOneThread(), evaluations=5)
