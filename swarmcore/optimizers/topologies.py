"""Who informs whom in a swarm."""

import math
from typing import Literal

import numpy as np

from swarmcore.compiling import njit
from swarmcore.contracts.optimizer import Indices
from swarmcore.optimizers.bests import beats
from swarmcore.optimizers.draws import Stream, below
from swarmcore.optimizers.population import Population

Topology = Literal["star", "ring", "wheel", "von-neumann", "random"]

# An informer that stands for the whole swarm.
EVERYONE = -1
RANDOM_INFORMERS = 3


def neighbourhoods(topology: Topology, size: int, stream: Stream) -> Indices:
    """A row of informers for each particle."""
    particles: Indices = np.arange(size)[:, None]
    match topology:
        case "star":
            return np.full((size, 1), EVERYONE)
        case "ring":
            return np.hstack([(particles + shift) % size for shift in (0, -1, 1)])
        case "wheel":
            return np.hstack([particles, np.where(particles == 0, EVERYONE, 0)])
        case "von-neumann":
            # Each row of the grid runs on into the next, so any number of particles fills it.
            width = math.isqrt(size)
            return np.hstack([(particles + shift) % size for shift in (0, -1, 1, -width, width)])
        case "random":
            informers = particles.repeat(1 + RANDOM_INFORMERS, axis=1)
            rewire(informers, stream)
            return informers


@njit(cache=True, nogil=True)
def rewire(informers: Indices, stream: Stream) -> None:
    """Draw every informer at random, except that each particle keeps itself."""
    for i in range(len(informers)):
        for k in range(1, informers.shape[1]):
            informers[i, k] = below(stream, len(informers))


@njit(cache=True, nogil=True, inline="always")
def leader_of(particle: int, informers: Indices, bests: Population, best: int) -> int:
    """The informer whose own best is the best, where `best` is the best of the whole swarm."""
    _, values, violations = bests
    leader = particle
    for k in range(informers.shape[1]):
        other = informers[particle, k]
        if other == EVERYONE:
            leader = best
        elif beats(values[other], violations[other], values[leader], violations[leader]):
            leader = other
    return leader
