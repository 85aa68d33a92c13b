"""Random numbers inside kernels, by SplitMix64 (Steele, Lea and Flood, 2014).

Passing a NumPy `Generator` into a kernel costs more than a whole small swarm's step. A stream is
a counter instead, and each draw a hash of its position, so loops over draws can be vectorised.
"""

import math

import numpy as np
from numpy.typing import NDArray

from swarmcore.compiling import njit

Stream = NDArray[np.int64]
Words = NDArray[np.uint32]

INTEGERS = 2**16
LOW_32 = 0xFFFFFFFF
# More trials than any search makes.
NEVER = 2**60


def new_stream(rng: np.random.Generator) -> Stream:
    return np.array([rng.integers(2**62)])


@njit(cache=True, nogil=True, inline="always")
def reserve(stream: Stream, count: int) -> int:
    """The first of `count` unused positions."""
    first: int = stream[0]
    stream[0] += count
    return first


@njit(cache=True, nogil=True, inline="always")
def _bits_at(position: int) -> np.uint64:
    # The products are meant to overflow. Without the JIT, `*` would warn of that.
    z = np.multiply(np.uint64(position), np.uint64(0x9E3779B97F4A7C15))
    z = np.multiply(z ^ (z >> np.uint64(30)), np.uint64(0xBF58476D1CE4E5B9))
    z = np.multiply(z ^ (z >> np.uint64(27)), np.uint64(0x94D049BB133111EB))
    return np.uint64(z ^ (z >> np.uint64(31)))


@njit(cache=True, nogil=True, inline="always")
def pair_at(position: int) -> tuple[float, float]:
    """Two independent numbers in [0, 1), of 32 bits each."""
    z = _bits_at(position)
    return float(z >> np.uint64(32)) * 2.0**-32, float(z & np.uint64(LOW_32)) * 2.0**-32


@njit(cache=True, nogil=True)
def random_integers(stream: Stream, words: Words) -> None:
    """Fill each word with two whole numbers below `INTEGERS`, for loops that are vectorised.

    Vector units multiply 32 bits quickly but not 64, so one draw keys the finaliser of MurmurHash3.
    """
    key = _bits_at(reserve(stream, 1))
    offset, mask = int(key & np.uint64(LOW_32)), int(key >> np.uint64(32))
    # A pass for each step, because Numba would widen a chain of them to 64 bits.
    for k in range(len(words)):
        words[k] = (k * 0x9E3779B9 + offset) & LOW_32
    for k in range(len(words)):
        words[k] = int(words[k] ^ (words[k] >> 16) ^ mask) * 0x85EBCA6B & LOW_32
    for k in range(len(words)):
        words[k] = int(words[k] ^ (words[k] >> 13)) * 0xC2B2AE35 & LOW_32
    for k in range(len(words)):
        words[k] ^= words[k] >> 16


@njit(cache=True, nogil=True)
def uniform(stream: Stream) -> float:
    """The next number in [0, 1)."""
    return pair_at(reserve(stream, 1))[0]


@njit(cache=True, nogil=True)
def normal(stream: Stream) -> float:
    """The next standard normal number, by the Box-Muller transform."""
    u, turn = pair_at(reserve(stream, 1))
    return math.sqrt(-2 * math.log(1 - u)) * math.cos(2 * math.pi * turn)


@njit(cache=True, nogil=True)
def misses(stream: Stream, rate: float) -> int:
    """How many trials fail before one succeeds at `rate`: one draw in place of one a trial."""
    if rate == 0:
        return NEVER
    return int(min(math.log(1 - uniform(stream)) / math.log1p(-rate), NEVER))


@njit(cache=True, nogil=True)
def below(stream: Stream, count: int) -> int:
    """The next whole number in [0, count)."""
    return int(uniform(stream) * count)
