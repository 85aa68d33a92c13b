"""How particles move. Equation numbers are those of Zhang et al. (2013)."""

from typing import Literal, NamedTuple, get_args

import numpy as np

from swarmcore.compiling import njit
from swarmcore.contracts.optimizer import Floats, Indices
from swarmcore.optimizers.bests import best_index
from swarmcore.optimizers.draws import INTEGERS, Stream, Words, random_integers
from swarmcore.optimizers.population import Population
from swarmcore.optimizers.topologies import leader_of

Boundary = Literal["rebound", "absorb", "reflect", "wrap"]
BOUNDARIES = get_args(Boundary)
REBOUND, ABSORB, REFLECT, WRAP = range(4)

# The share of its velocity that a particle keeps at a wall. A rebound stops it from sticking.
SPEED_KEPT = (-0.5, 0.0, -1.0, 1.0)


class Swarm(NamedTuple):
    """The state of a swarm. All but `draws` have a row for each particle."""

    positions: Floats
    velocities: Floats
    bests: Population
    """Each particle's own best position, with its score."""
    informers: Indices
    draws: Words
    """Room for the random numbers of a move, so that a move allocates nothing."""

    @staticmethod
    def launched(members: Population, towards: Floats, informers: Indices) -> "Swarm":
        """Particles at the members' points, each with half of the way to another as velocity."""
        bests = Population(*(np.array(part, float) for part in members))
        draws = np.empty(len(informers) + towards.size, np.uint32)
        return Swarm(bests.points.copy(), (towards - bests.points) / 2, bests, informers, draws)


class Flight(NamedTuple):
    """The settings of a move. `PSO` explains each."""

    inertia: float
    cognitive: float
    social: float
    straight: float
    max_velocity: float
    boundary: int


@njit(cache=True, nogil=True, fastmath={"nnan", "nsz"})
def fly(swarm: Swarm, flight: Flight, first: int, stop: int, stream: Stream) -> None:
    """Move the particles from `first` up to `stop`."""
    x, v = swarm.positions[first:stop], swarm.velocities[first:stop]
    bests, p_best = swarm.bests.points, swarm.bests.points[first:stop]
    best = best_index(swarm.bests.values, swarm.bests.violations)
    count, dimension = x.shape
    # The random factors are whole numbers, and the two weights scale them to [0, 1).
    w, c1, c2 = flight.inertia, flight.cognitive / INTEGERS, flight.social / INTEGERS
    random_integers(stream, swarm.draws[: (count + 1) // 2 + x.size])
    drawn = swarm.draws.view(np.uint16)
    r = drawn[count : count + 2 * x.size].reshape(2, count, dimension)
    for i in range(count):
        # Unsigned, so that the next loop is vectorised.
        g = np.uint64(leader_of(first + i, swarm.informers, swarm.bests, best))
        straight, first_r1, first_r2 = drawn[i] < flight.straight * INTEGERS, r[0, i, 0], r[1, i, 0]
        for j in range(dimension):
            r1, r2 = r[0, i, j], r[1, i, j]
            v[i, j] = (  # Eq. 15, with the neighbourhood's best as g_best.
                w * v[i, j]
                + c1 * (first_r1 if straight else r1) * (p_best[i, j] - x[i, j])
                + c2 * (first_r2 if straight else r2) * (bests[g, j] - x[i, j])
            )
    _move(x.reshape(-1), v.reshape(-1), flight.max_velocity, flight.boundary)


@njit(cache=True, nogil=True, fastmath={"nnan", "nsz"})
def _move(positions: Floats, velocities: Floats, max_velocity: float, boundary: int) -> None:
    """Step along the velocities and apply the boundary rule. No step is longer than the cube.

    The arrays are flat and the rules are selections, not branches, so that the loop is vectorised.
    """
    kept = SPEED_KEPT[boundary]
    for k in range(len(positions)):
        v = min(max(velocities[k], -max_velocity), max_velocity)
        x = positions[k] + v  # Eq. 15, second line.
        wall = min(max(x, 0.0), 1.0)
        mirrored, wrapped = 2 * wall - x, x + 1 - 2 * wall
        held = mirrored if boundary == REFLECT else wrapped if boundary == WRAP else wall
        positions[k] = x if x == wall else held
        velocities[k] = v if x == wall else kept * v
