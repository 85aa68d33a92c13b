"""The journal of a comparison's run, which is needed only until that run has finished."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from swarmcore.contracts.optimizer import Floats
from swarmcore.runs.database import Database
from swarmcore.runs.journal import COMMIT_SECONDS, Block, Header, Journal
from swarmcore.runs.outcomes import Outcomes


@contextmanager
def scratch_journal(file: Path | None) -> Iterator[Journal | None]:
    with ExitStack() as stack:
        if file is None:
            yield None
        else:
            yield _opened(file, stack) if file.exists() else LateJournal(file, stack)


class LateJournal(Journal):
    """A new journal whose file is made only once the run has lasted as long as a commit may wait.

    Making and closing a file waits for the disk, and so takes longer than a whole quick run.
    """

    def __init__(self, file: Path, stack: ExitStack) -> None:
        self.folder, self.header, self.segment, self.seconds = file.parent, None, 0, 0.0
        self._file, self._stack = file, stack
        self._held: list[tuple[int, Floats, Outcomes]] = []
        self._opens_at = time.monotonic() + COMMIT_SECONDS
        self._real: Journal | None = None

    def begin(self, header: Header) -> None:
        self.header = header

    def blocks(self, segment: int) -> Iterator[Block]:
        return iter(())

    def append(self, first: int, points: Floats, outcomes: Outcomes) -> None:
        if self._real:
            self._real.seconds = self.seconds
            self._real.append(first, points, outcomes)
            return
        self._held.append((first, points.copy(), outcomes))
        if time.monotonic() > self._opens_at:
            self._open()

    def commit(self) -> None:
        if self._real:
            self._real.commit()

    def _open(self) -> None:
        assert self.header is not None
        self._real = _opened(self._file, self._stack)
        self._real.begin(self.header)
        for piece in self._held:
            self._real.append(*piece)
        self._real.commit()
        self._held.clear()


def _opened(file: Path, stack: ExitStack) -> Journal:
    return Journal(stack.enter_context(closing(Database(file, must_exist=False))), "main")
