"""Crossovers. Each mixes rows 0 and 1, 2 and 3, ... of `(n, dimension)` children in place."""

import math
from typing import Literal

from swarmcore.compiling import njit
from swarmcore.contracts.optimizer import Floats
from swarmcore.optimizers.draws import Stream, below, pair_at, reserve, uniform

Crossover = Literal["sbx", "blend", "uniform", "single-point"]

# A blend reaches this share of the parents' distance beyond each of them.
BLEND_ALPHA = 0.5


@njit(cache=True, nogil=True)
def single_point(children: Floats, rate: float, stream: Stream) -> None:
    """Exchange the genes after a cut. One variable leaves no place to cut."""
    count, dimension = children.shape
    for i in range(0, count - 1, 2):
        if uniform(stream) < rate:
            for j in range(1 + below(stream, dimension - 1), dimension):
                children[i, j], children[i + 1, j] = children[i + 1, j], children[i, j]


@njit(cache=True, nogil=True)
def sbx(children: Floats, rate: float, stream: Stream) -> None:
    """Simulated binary crossover (Deb and Agrawal, 1995) of index 3, on half of the genes."""
    count, dimension = children.shape
    for i in range(0, count - 1, 2):
        if uniform(stream) >= rate:
            continue
        first_draw = reserve(stream, dimension)
        for j in range(dimension):
            u, side = pair_at(first_draw + j)
            if side < 0.5:
                spread = math.sqrt(math.sqrt(2 * u if u <= 0.5 else 1 / (2 - 2 * u)))
                middle = (children[i, j] + children[i + 1, j]) / 2
                reach = spread * (children[i, j] - middle) * (1 if side < 0.25 else -1)
                children[i, j] = min(max(middle + reach, 0.0), 1.0)
                children[i + 1, j] = min(max(middle - reach, 0.0), 1.0)


@njit(cache=True, nogil=True)
def blend(children: Floats, rate: float, stream: Stream) -> None:
    """BLX-alpha (Eshelman and Schaffer, 1993): each gene is drawn from around both parents'."""
    count, dimension = children.shape
    for i in range(0, count - 1, 2):
        if uniform(stream) >= rate:
            continue
        first_draw = reserve(stream, dimension)
        for j in range(dimension):
            u, other_u = pair_at(first_draw + j)
            middle = (children[i, j] + children[i + 1, j]) / 2
            width = (1 + 2 * BLEND_ALPHA) * (children[i, j] - children[i + 1, j])
            children[i, j] = min(max(middle + (u - 0.5) * width, 0.0), 1.0)
            children[i + 1, j] = min(max(middle + (other_u - 0.5) * width, 0.0), 1.0)


@njit(cache=True, nogil=True)
def exchange(children: Floats, rate: float, stream: Stream) -> None:
    """Uniform crossover: each gene changes sides with a chance of a half."""
    count, dimension = children.shape
    for i in range(0, count - 1, 2):
        if uniform(stream) < rate:
            for j in range(dimension):
                if uniform(stream) < 0.5:
                    children[i, j], children[i + 1, j] = children[i + 1, j], children[i, j]


CROSSOVERS = {"sbx": sbx, "blend": blend, "uniform": exchange, "single-point": single_point}
