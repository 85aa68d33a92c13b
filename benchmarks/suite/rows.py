"""A row of the table: some work, a yardstick for it, and how the two are timed."""

import time
import tracemalloc
from collections.abc import Callable
from typing import NamedTuple

from timing import duration, race

Work = Callable[[], object]
HEADER = (
    f"{'work':66}{'swarmcore':>10}  {'against':26}{'':>10}{'ratio':>9}{'target':>8}{'peak MB':>9}"
)


class Row(NamedTuple):
    work: str
    ours: Work
    peer_name: str
    peer: Work
    target: float | None = None
    units: tuple[float, float] = (1, 1)
    """What our time and the peer's are divided by, such as their numbers of evaluations."""
    common: Work | None = None
    """Work that both contain, and whose time is taken off each."""
    rounds: int = 5


def show(row: Row) -> bool:
    """Print the row, and return whether it meets its target."""
    contestants = {"ours": row.ours, "peer": row.peer}
    if row.common:
        contestants["common"] = row.common
    seconds = race(contestants, row.rounds, time.perf_counter)
    pairs = zip(("ours", "peer"), row.units, strict=True)
    ours, peer = ((seconds[name] - seconds.get("common", 0)) / units for name, units in pairs)
    met = row.target is None or peer / ours >= row.target
    target = "" if row.target is None else f"{row.target:.2g}x"
    print(
        f"{row.work:66}{duration(ours):>10}  {row.peer_name:26}{duration(peer):>10}"
        f"{peer / ours:8.2f}x{target:>8}{peak_bytes(row.ours) / 1e6:9.1f}"
        + ("" if met else "  MISSED"),
        flush=True,
    )
    return met


class Resident(int):
    """The peak bytes of a child process, as work that ran in one returns them."""


def peak_bytes(work: Work) -> int:
    tracemalloc.start()
    try:
        returned = work()
        return returned if isinstance(returned, Resident) else tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
