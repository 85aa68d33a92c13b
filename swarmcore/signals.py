"""Holds back Ctrl-C and SIGTERM during work that must not be left half done."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def held_back() -> Iterator[None]:
    """A signal that Python would have handled is raised again at the end of the block."""
    received: list[int] = []
    in_main_thread = threading.current_thread() is threading.main_thread()
    try:
        with ExitStack() as restore:
            for number in (signal.SIGINT, signal.SIGTERM) if in_main_thread else ():
                if callable(handler := signal.getsignal(number)):
                    restore.callback(signal.signal, number, handler)
                    signal.signal(number, lambda number, _: received.append(number))
            yield
    finally:
        if received:
            signal.raise_signal(received[0])
