"""Mutations. Each changes the genes of `(n, dimension)` children in place, at `rate` a gene."""

from typing import Literal

from swarmcore.compiling import njit
from swarmcore.contracts.optimizer import Floats, Indices
from swarmcore.optimizers.draws import Stream, below, misses, normal, uniform

Mutation = Literal["polynomial", "gaussian", "swap"]

# The larger the index, the shorter the steps.
POLYNOMIAL_INDEX = 20
# As a share of a variable's range.
GAUSSIAN_DEVIATION = 0.1


@njit(cache=True, nogil=True)
def swap(children: Floats, levels: Indices, rate: float, stream: Stream) -> None:
    """Order-changing mutation: a gene trades places with another one."""
    dimension = children.shape[1]
    gene = misses(stream, rate)
    while gene < children.size:
        i, j = divmod(gene, dimension)
        other = (j + 1 + below(stream, dimension - 1)) % dimension
        children[i, j], children[i, other] = children[i, other], children[i, j]
        gene += 1 + misses(stream, rate)


@njit(cache=True, nogil=True)
def polynomial(children: Floats, levels: Indices, rate: float, stream: Stream) -> None:
    """Polynomial mutation (Deb and Goyal, 1996): mostly short steps, now and then a long one."""
    gene = misses(stream, rate)
    while gene < children.size:
        step = 1 - uniform(stream) ** (1 / (POLYNOMIAL_INDEX + 1))
        _shift(children, levels, gene, step if uniform(stream) < 0.5 else -step)
        gene += 1 + misses(stream, rate)


@njit(cache=True, nogil=True)
def gaussian(children: Floats, levels: Indices, rate: float, stream: Stream) -> None:
    """Gaussian mutation: a normal step."""
    gene = misses(stream, rate)
    while gene < children.size:
        _shift(children, levels, gene, GAUSSIAN_DEVIATION * normal(stream))
        gene += 1 + misses(stream, rate)


@njit(cache=True, nogil=True)
def redraw(children: Floats, levels: Indices, rate: float, stream: Stream) -> None:
    """For choices, which have no order: a gene becomes any other choice, each as likely."""
    gene = misses(stream, rate)
    while gene < children.size:
        i, j = divmod(gene, children.shape[1])
        cell = min(int(children[i, j] * levels[j]), levels[j] - 1)
        children[i, j] = ((cell + 1 + below(stream, levels[j] - 1)) % levels[j] + 0.5) / levels[j]
        gene += 1 + misses(stream, rate)


@njit(cache=True, nogil=True, inline="always")
def _shift(children: Floats, levels: Indices, gene: int, step: float) -> None:
    i, j = divmod(gene, children.shape[1])
    if levels[j]:  # A step within a discrete variable's cell would change nothing.
        step += (1 if step > 0 else -1) / levels[j]
    children[i, j] = min(max(children[i, j] + step, 0.0), 1.0)


MUTATIONS = {"polynomial": polynomial, "gaussian": gaussian, "swap": swap}
