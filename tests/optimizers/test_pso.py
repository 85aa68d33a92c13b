from typing import get_args

import numpy as np
import pytest

import swarmcore as sc
from support import BOX, Counted, sphere
from swarmcore.optimizers.bests import update_bests
from swarmcore.optimizers.draws import INTEGERS
from swarmcore.optimizers.flight import BOUNDARIES, Flight, Swarm, fly
from swarmcore.optimizers.population import Population
from swarmcore.optimizers.topologies import Topology, neighbourhoods


def step(scene, weights, topology="star", straight=0.0, limit=1.0, boundary="rebound"):
    """One move from the stream's first position, and the random factors that it used."""
    positions, velocities, bests, values = (np.array(part, float) for part in scene)
    size, dimension = positions.shape
    informers = neighbourhoods(topology, size, np.array([0]))
    swarm = Swarm.launched(Population(bests, values, np.zeros(size)), positions, informers)
    swarm = swarm._replace(positions=positions, velocities=velocities)
    flight = Flight(*weights, straight, limit, BOUNDARIES.index(boundary))
    fly(swarm, flight, 0, size, np.array([1]))
    drawn = swarm.draws.view(np.uint16)[size : size + 2 * positions.size]
    r1, r2 = drawn.reshape(2, size, dimension) / INTEGERS
    return positions, velocities, r1, r2


def leaders(topology, values):
    """Whom each particle is pulled to, where each own best lies on an axis of its own."""
    size = len(values)
    scene = np.zeros((size, size)), np.zeros((size, size)), np.eye(size), values
    return step(scene, (0.0, 0.0, 1.0), topology)[1].argmax(axis=1).tolist()


def generations(swarm, fitness, count):
    fitness = Counted(fitness)
    budget = count * swarm.population
    sc.minimize(fitness, [(0, 1)] * 2, optimizer=swarm, evaluations=budget, seed=0)
    return np.reshape(fitness.calls, (count, swarm.population, 2))


def test_one_step_matches_the_velocity_equation_by_hand():
    scene = [[0.2], [0.6]], [[0.1], [-0.2]], [[0.3], [0.5]], [2, 1]
    positions, velocities, r1, r2 = step(scene, (0.5, 1.0, 2.0))
    expected = [
        0.5 * 0.1 + 1.0 * r1[0, 0] * (0.3 - 0.2) + 2.0 * r2[0, 0] * (0.5 - 0.2),
        0.5 * -0.2 + 1.0 * r1[1, 0] * (0.5 - 0.6) + 2.0 * r2[1, 0] * (0.5 - 0.6),
    ]
    assert velocities[:, 0] == pytest.approx(expected)
    assert positions[:, 0] == pytest.approx(np.add([0.2, 0.6], expected))


def test_ring_particle_follows_its_best_neighbour_not_the_global_best():
    assert leaders("ring", [5, 2, 4, 0, 4, 3]) == [1, 1, 3, 3, 3, 5]
    assert leaders("star", [5, 2, 4, 0, 4, 3]) == [3] * 6


def test_on_a_wheel_the_hub_hears_all_and_the_others_only_the_hub():
    assert leaders("wheel", [3, 2, 4, 0, 5]) == [3, 1, 0, 3, 0]


def test_on_a_grid_the_best_leads_its_four_neighbours():
    followers = np.flatnonzero(np.array(leaders("von-neumann", np.arange(16) != 5)) == 5)
    assert followers.tolist() == [1, 4, 5, 6, 9]


def test_a_random_neighbourhood_holds_the_particle_and_three_of_the_swarm():
    informers = neighbourhoods("random", 500, np.array([0]))
    assert informers.shape == (500, 4)
    assert informers[:, 0].tolist() == list(range(500))
    assert np.histogram(informers[:, 1:], 3, (0, 500))[0] == pytest.approx(500, rel=0.15)


@pytest.mark.parametrize("straight", [0.0, 0.3, 1.0])
def test_straight_is_the_share_of_moves_that_aim_exactly_at_the_leader(straight):
    origins = np.zeros((2000, 2))
    scene = origins, origins, origins + np.array([0.2, 0.4]), np.zeros(2000)
    _, velocities, _, _ = step(scene, (0.0, 0.0, 1.0), straight=straight)
    assert np.mean(2 * velocities[:, 0] == velocities[:, 1]) == pytest.approx(straight, abs=0.03)


@pytest.mark.parametrize(
    ("boundary", "position", "velocity"),
    [("rebound", 1, -0.15), ("absorb", 1, 0), ("reflect", 0.8, -0.3), ("wrap", 0.2, 0.3)],
)
def test_each_boundary_rule_treats_both_walls_alike(boundary, position, velocity):
    scene = [[0.9, 0.1, 0.5]], [[0.3, -0.3, 0.3]], [[0, 0, 0]], [0]
    positions, velocities, _, _ = step(scene, (1.0, 0.0, 0.0), boundary=boundary)
    assert positions[0] == pytest.approx([position, 1 - position, 0.8])
    assert velocities[0] == pytest.approx([velocity, -velocity, 0.3])


def test_no_step_is_longer_than_the_velocity_limit():
    path = generations(sc.PSO(max_velocity=0.05), sphere, 10)
    assert np.abs(np.diff(path, axis=0)).max() == pytest.approx(0.05)


def test_scheduled_inertia_falls_in_a_line_over_the_budget():
    swarm = sc.PSO(inertia=0.9, final_inertia=0.4, cognitive=0, social=0, max_velocity=1)
    steps = np.diff(generations(swarm, sphere, 5), axis=0)
    assert np.median(steps[1:] / steps[:-1], axis=(1, 2)) == pytest.approx([0.7, 0.6, 0.5])


@pytest.mark.parametrize(("patience", "moves"), [(3, [3, 7]), (None, [])])
def test_a_new_swarm_starts_after_so_many_generations_without_gain(patience, moves):
    frozen = sc.PSO(inertia=0, cognitive=0, social=0, restart_after=patience)
    steps = np.diff(generations(frozen, sphere, 10), axis=0)
    assert np.flatnonzero(steps.any(axis=(1, 2))).tolist() == moves


def test_own_best_obeys_the_feasibility_rules():
    bests, values, violations = np.zeros((4, 1)), np.ones(4), np.array([0, 0, 2.0, 0])
    news = np.array([0, 0, 9, np.inf]), np.array([0, 1, 1, np.inf])
    update_bests(Population(bests, values, violations), Population(np.ones((4, 1)), *news), 0)
    assert bests[:, 0].tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_inertia_of_two_keeps_every_point_in_the_cube(boundary):
    swarm = sc.PSO(inertia=2, population=5, max_velocity=1, boundary=boundary, restart_after=None)
    task = sc.Task(("real",) * 3, np.zeros(3, int), np.empty((0, 3)), 10_000)
    moves = swarm.search(task, np.random.default_rng(0))
    points = next(moves)
    for _ in range(2000):
        points = moves.send(sc.Scores(points.sum(axis=1), np.zeros(5)))
        assert 0 <= points.min() <= points.max() <= 1


@pytest.mark.parametrize("topology", get_args(Topology))
@pytest.mark.parametrize("population", [2, 3, 7])
def test_every_topology_works_with_one_variable_and_a_tiny_swarm(topology, population):
    swarm = sc.PSO(topology=topology, population=population)
    result = sc.minimize(sphere, [(-5, 5)], optimizer=swarm, evaluations=700, seed=0)
    assert result.nfev == 700
    assert result.fun < 1e-3


@pytest.mark.parametrize("optimizer", ["pso", "ga", "pso-ga"])
def test_defaults_do_not_depend_on_the_budget(optimizer):
    short, long = (
        sc.minimize(sphere, BOX, optimizer=optimizer, evaluations=budget, seed=0).history["value"]
        for budget in (200, 2000)
    )
    assert np.array_equal(short, long[:200])
