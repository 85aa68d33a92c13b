import copy
import math

import numpy as np
import pandas as pd
import pytest

import swarmcore as sc
from support import BOX, assert_same_history, sphere

SETTINGS = {"optimizer": sc.GA(population=10), "evaluations": 55, "seed": 0}


def step(search):
    search.tell([sphere(x) for x in search.ask()])


def test_a_wrong_length_is_an_error_and_loses_nothing():
    search = sc.Search(BOX, **SETTINGS)
    asked = search.ask()
    with pytest.raises(ValueError, match=r"shape \(10,\), got .* \(9,\)"):
        search.tell([0] * 9)
    assert np.array_equal(search.ask(), asked)


def test_nan_is_a_failure_and_constraints_can_be_told():
    search = sc.Search(BOX, maximize=True, **SETTINGS)
    search.tell([math.nan, *range(9)], constraints=[-1] * 8 + [1, 1])
    assert (search.result.fun, search.result.nfail, search.result.success) == (6, 1, False)


def test_an_earlier_result_does_not_change():
    search = sc.Search(BOX, **SETTINGS)
    step(search)
    earlier = search.result
    step(search)
    assert len(earlier.history["value"]) == earlier.nfev == 10


def test_a_finished_search_says_so():
    search = sc.Search(BOX, evaluations=1)
    step(search)
    with pytest.raises(ValueError, match="over: budget"):
        search.ask()


def test_a_dropped_search_resumes_where_it_was():
    search = sc.Search(BOX, out="run", **SETTINGS)
    step(search)
    step(search)
    del search
    search = sc.Search(BOX, out="run", **SETTINGS)
    assert search.result.nfev == 20
    while not search.done:
        step(search)
    assert_same_history(search.result, sc.minimize(sphere, BOX, **SETTINGS))
    assert sc.Search(BOX, out="run", **SETTINGS).done


LAB = {"temp": sc.Real(20, 90), "salt": sc.Choice(["a", "b"])}


class Whole(sc.Optimizer):
    """It needs whole batches."""

    def search(self, task, rng):
        while True:
            yield rng.random((4, task.dimension))


@pytest.mark.parametrize("optimizer", ["auto", "pso", "ga", "sobol", Whole()])
def test_results_come_back_in_any_order_and_a_later_process_sees_the_same(optimizer):
    def reopened():
        return sc.Search(LAB, optimizer=optimizer, evaluations=30, out="run")

    with reopened() as search:
        a, b, c = search.ask(3)
        search.tell([7.1], candidates=[c])
        search.tell([6.4], candidates=[{**a, "temp": 83}])
        search.cancel([a])
        assert search.pending == [b]
    with reopened() as search:
        assert search.pending == search.ask() == [b]
        (d,) = search.ask(1)
        assert d not in (a, b, c)
        search.tell([9, 8], {"heat": [-1, 2]})
        result = search.result
    assert (result.x, result.fun, result.nfev) == ({**a, "temp": 83}, 6.4, 4)
    assert result.history["temp"].tolist() == [b["temp"], c["temp"], 83, d["temp"]]
    assert result.history["violation"].tolist() == [0, 0, 0, 2]
    assert not result.warnings
    assert_same_history(sc.load("run"), result)


def test_fewer_than_were_asked_for_come_with_the_reason():
    search = sc.Search(LAB, optimizer=Whole(), evaluations=6)
    first = search.ask(3)
    with pytest.warns(UserWarning, match="Only 1 of 3.*Whole needs whole batches"):
        first += search.ask(3)
    search.tell(range(4), candidates=first[::-1])
    with pytest.warns(UserWarning, match="Only 2 of 3.*budget is 6"):
        search.ask(3)
    search.tell([5, 6])
    assert (search.done, search.result.x) == (True, first[-1])


def test_a_finite_space_ends_when_every_candidate_has_been_told():
    search = sc.Search({"n": sc.Integer(1, 4)}, evaluations=9)
    with pytest.warns(UserWarning, match="tried or is pending"):
        candidates = search.ask(6)
    search.tell([c["n"] for c in candidates])
    assert sorted(c["n"] for c in candidates) == [1, 2, 3, 4]
    assert search.ask() == []
    search.tell([])
    assert "all 4 candidates" in search.result.message


def test_an_edited_candidate_is_never_stored_against_what_was_asked():
    search = sc.Search(LAB, **SETTINGS)
    candidates = search.ask()
    candidates[0]["temp"] = 83
    with pytest.raises(ValueError, match="was edited"):
        search.tell(range(10))
    search.tell(range(10), candidates=candidates)
    assert (search.result.x, search.pending) == (candidates[0], [])
    for candidate in search.ask():
        candidate["note"] = candidate.pop("salt")
    search.tell(range(10))
    assert search.result.nfev == 20


def test_values_that_may_be_in_another_order_or_place_are_refused():
    search = sc.Search([(0, 1)], **SETTINGS)
    points = search.ask()
    values = pd.Series([x[0] ** 2 for x in points])
    with pytest.raises(ValueError, match="out of order"):
        search.tell(values.sort_values())
    with pytest.raises(ValueError, match="values first"):
        search.tell(points, values.tolist())
    search.tell(values)
    assert search.result.fun == search.result.x[0] ** 2


def test_a_candidate_outside_the_space_is_refused_and_nothing_of_the_call_is_stored():
    search = sc.Search(LAB, **SETTINGS)
    a, b = search.ask(2)
    with pytest.raises(ValueError, match=r"candidates\.1\.temp"):
        search.tell([1, 2], candidates=[a, {**b, "temp": 200}])
    with pytest.raises(ValueError, match="not pending"):
        search.cancel([{**b, "temp": 21}])
    assert search.pending == [a, b]


def test_a_callback_that_raises_neither_ends_the_search_nor_loses_its_files():
    def callback(status):
        if status.nfev in (20, 55):
            raise OSError("the plot failed")

    search, raised = sc.Search(BOX, callback=callback, out="run", **SETTINGS), 0
    while not search.done:
        try:
            step(search)
        except OSError:
            raised += 1
    assert raised == 2
    assert_same_history(sc.load("run"), sc.minimize(sphere, BOX, **SETTINGS))
    assert sc.load("run").success


def test_a_result_that_comes_after_the_target_is_reached_is_still_kept():
    search = sc.Search(LAB, target=1, out="run")
    a, b = search.ask(2)
    search.tell([0.5], candidates=[a])
    assert search.done
    search.tell([0.1], candidates=[b])
    assert sc.load("run").x == b


def test_under_noise_the_best_is_the_models_and_not_the_luckiest_draw():
    rng = np.random.default_rng(0)
    fitness = lambda x: x @ x + rng.normal()  # noqa: E731
    result = sc.minimize(fitness, [(-3, 3)], noisy=True, evaluations=40, seed=0, out="run")
    assert result.fun > result.history["value"].min() + 0.5
    assert abs(result.x[0]) < 1
    assert (sc.load("run").fun, sc.load("run").x) == (result.fun, result.x)


def test_candidates_or_values_that_were_sorted_on_their_own_are_refused():
    search = sc.Search({"a": (0, 1)}, **SETTINGS)
    candidates = search.ask()
    table = pd.DataFrame(candidates)
    candidates.sort(key=lambda candidate: candidate["a"])
    with pytest.raises(ValueError, match="was reordered"):
        search.tell([candidate["a"] for candidate in candidates])
    with pytest.raises(ValueError, match="another order"):
        search.tell(table["a"].sort_values(), candidates=table)
    search.tell(table["a"], candidates=table)
    assert (search.result.fun, search.pending) == (search.result.x["a"], [])


def test_a_value_without_the_constraints_that_others_have_is_refused():
    search = sc.Search(LAB, **SETTINGS)
    a, b, c = search.ask(3)
    search.tell([3], [{"heat": -1}], candidates=[a])
    with pytest.raises(ValueError, match="without the constraints that others have: heat"):
        search.tell([0], candidates=[b])
    search.tell([math.nan], candidates=[c])


def test_patience_counts_in_the_order_of_telling_also_after_reopening():
    keywords = {"optimizer": "random", "patience": 5, "out": "run"}
    with sc.Search(LAB, **keywords) as search:
        for value, candidate in reversed(list(enumerate(search.ask(8)))):
            search.tell([value], candidates=[candidate])
    with sc.Search(LAB, **keywords) as search:
        assert not search.done
        search.tell([9] * len(search.ask(5)))
        assert "patience" in search.result.message


@pytest.mark.parametrize("count", [None, 4])
@pytest.mark.filterwarnings("ignore:Only 3 of 4")
def test_the_cache_hands_out_each_candidate_once_also_after_reopening(count):
    def reopened():
        return sc.Search({"a": sc.Choice(list("xyz"))}, optimizer="ga", cache=True, out="run")

    with reopened() as search:
        asked = search.ask(count)
    assert sorted(candidate["a"] for candidate in asked) == list("xyz")
    assert reopened().pending == asked


def test_more_pending_candidates_than_the_limit_are_refused_and_none_is_lost():
    search = sc.Search(BOX, evaluations=10**9)
    first = search.ask(2)
    with pytest.raises(ValueError, match="at most 100,000 candidates can be pending, and 2 are"):
        search.ask(10**8)
    assert np.array_equal(search.pending, first)


def test_a_copy_does_not_take_the_place_of_an_equal_candidate_that_is_told_beside_it():
    search = sc.Search({"a": sc.Choice(["only"])}, optimizer="random", noisy=True)
    first, _, _ = search.ask(3)
    search.tell([20, 10], candidates=[dict(first), first])
    assert list(search.result.history["value"]) == [10, 20]
    assert len(search.pending) == 1


def test_a_candidate_that_is_told_twice_counts_twice():
    search = sc.Search(LAB, **SETTINGS)
    first, second = search.ask(2)
    search.tell([1, 2], candidates=[first, first])
    assert (search.result.nfev, search.pending) == (2, [second])


def test_one_large_request_gives_bayes_no_more_than_its_share(monkeypatch):
    from swarmcore.optimizers.bayes.sampler import BayesSampler

    counts, ask = [], BayesSampler.ask
    monkeypatch.setattr(BayesSampler, "ask", lambda *a: counts.append(a[1]) or ask(*a))
    assert len(sc.Search(BOX).ask(1000)) == 1000
    assert counts == [300]


def test_a_copy_of_a_search_can_be_told_its_pending_candidates():
    search = sc.Search(LAB, optimizer="random")
    first, *_ = search.ask(3)
    twin = copy.deepcopy(search)
    twin.tell([5], candidates=[first])
    twin.tell([6, 7])
    assert (list(twin.result.history["value"]), len(search.pending)) == ([5, 6, 7], 3)


def test_candidates_may_come_from_a_generator_that_reuses_one_dict():
    search, reused = sc.Search(LAB, **SETTINGS), {}
    asked = search.ask(3)
    search.tell([1, 2, 3], candidates=(reused.update(each) or reused for each in asked))
    assert not search.pending
