"""Lets worker threads that have run out of candidates take over parts of another's call."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from swarmcore.contracts.fitness import Item, Output

_own = threading.local()


def sharing_threads(count: int) -> ThreadPoolExecutor:
    """A pool whose threads offer one another the items of `share`."""

    def join() -> None:
        _own.pool = threads

    threads = ThreadPoolExecutor(count, "swarmcore", initializer=join)
    return threads


def share(function: Callable[[Item], Output], items: Iterable[Item]) -> list[Output]:
    """`function` of each item. Offers queue behind the batch, so only idle threads take them."""
    if not hasattr(_own, "pool"):
        return list(map(function, items))
    offers = {_own.pool.submit(function, item): item for item in items}
    kept = {offer: function(item) for offer, item in offers.items() if offer.cancel()}
    return [kept[offer] if offer in kept else offer.result() for offer in offers]
