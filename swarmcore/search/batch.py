"""The batch that is out for evaluation.

Its outcomes arrive in pieces, from the journal, the cache and workers, in any order.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from swarmcore.contracts.optimizer import Floats, Indices
from swarmcore.runs.outcomes import Outcomes

Batch = tuple[int, Floats, list[Outcomes]]
"""How many evaluations came before it, its points, and the pieces that have arrived."""

# Shared between batches, and never written to.
places = lru_cache(8)(np.arange)


def answered(pieces: Sequence[Outcomes]) -> int:
    return sum(len(piece.indices) for piece in pieces)


def missing(size: int, pieces: Sequence[Outcomes]) -> Indices:
    """The places that none of the pieces covers."""
    everything: Indices = places(size)
    if not pieces:
        return everything
    if answered(pieces) == size:
        return everything[:0]
    return np.delete(everything, np.concatenate([piece.indices for piece in pieces]))
