"""In a finite space, `auto` pays for each candidate once."""

import numpy as np
import pytest
from conditional import spaces
from hypothesis import given, settings

import swarmcore as sc
from swarmcore.optimizers.repeats import EvaluationCache

BITS = [sc.Integer(0, 1)] * 8
SPACES = {
    "bits": (BITS, 256),
    "orders": (sc.Permutation(5), 120),
    "steps": ({"a": sc.Real(0, 1, step=0.1), "b": sc.Integer(1, 20, log=True)}, 220),
    "conditions": ({"m": sc.Choice(["a", "b"]), "k": sc.Integer(1, 99, when={"m": ["b"]})}, 100),
}


def candidates_of(space, objectives=1, **options):
    asked, rng = [], np.random.default_rng(0)

    def rugged(candidate):
        asked.append(repr(candidate))
        return rng.random(objectives) if objectives > 1 else rng.random()

    sc.minimize(rugged, space, objectives=objectives, **{"evaluations": 3000, "seed": 0} | options)
    return asked


@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("objectives", [1, 2])
@pytest.mark.parametrize("name", SPACES)
def test_every_candidate_is_tried_once_and_then_the_run_ends(name, objectives, asynchronous):
    space, size = SPACES[name]
    asked = candidates_of(space, objectives, asynchronous=asynchronous)
    assert len(asked) == len(set(asked)) == size


@settings(max_examples=10)
@given(spaces())
def test_no_nesting_of_conditions_makes_the_first_evaluations_repeat(space):
    asked = candidates_of(space, patience=60)
    always_real = any(
        isinstance(v, sc.Real) and not (v.step or v.when) and v.low < v.high for v in space.values()
    )
    assert always_real or len(asked) == len(set(asked))


def test_what_bayes_has_tried_is_not_tried_again_after_it_hands_over():
    asked = candidates_of(BITS, evaluations=1400)
    assert len(asked) == len(set(asked)) == 256


def test_a_noisy_fitness_may_be_asked_again():
    assert len(candidates_of(BITS, noisy=True)) == 3000


def test_pending_candidates_are_not_offered_again_and_cancelled_ones_are():
    search = sc.Search([sc.Integer(0, 4)] * 2, evaluations=2000, seed=0)
    first = search.ask(20)
    search.tell([sum(x) for x in first[:10]], candidates=first[:10])
    rest = search.ask(5)
    assert len({tuple(x) for x in [*first, *rest]}) == 25
    search.cancel(rest[:1])
    assert np.array_equal(search.ask(1), rest[:1])


def test_a_failure_from_before_the_constraints_were_known_comes_back_with_them_unknown():
    task = sc.Task(("integer",), np.array([4]), np.empty((0, 1)), 9)
    cache = EvaluationCache(task, np.random.default_rng(0))
    cache.add([7], sc.Scores(np.array([np.inf]), np.array([np.inf])))
    cache.add([8], sc.Scores(np.array([1.0]), np.array([2.0]), np.array([[2.0, -3.0]])))
    scores = cache.scores([8, 7])
    assert scores.values.tolist() == [1, np.inf]
    np.testing.assert_array_equal(scores.constraints, [[2, -3], [np.nan, np.nan]])


def test_untried_candidates_are_found_deep_under_rare_conditions():
    # A random draw reaches the twelfth variable once in 50 million times.
    space = {"s0": sc.Integer(0, 9)}
    space |= {f"s{i}": sc.Integer(0, 9, when={f"s{i - 1}": [8, 9]}) for i in range(1, 20)}
    result = sc.minimize(lambda p: sum(p.values()), space, evaluations=8000, seed=0)
    rows = np.column_stack([result.history[name] for name in space]).astype(float)
    assert len(np.unique(np.nan_to_num(rows, nan=-1), axis=0)) == 8000


def test_one_request_can_take_every_candidate_of_a_space():
    search = sc.Search([sc.Integer(0, 14)] * 3, evaluations=10_000)
    with pytest.warns(UserWarning, match="Only 3375 of 4000"):
        assert len(set(map(tuple, search.ask(4000)))) == 15**3
