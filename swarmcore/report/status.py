"""How the run or the comparison in a folder stands. Nothing there is changed or run."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from swarmcore.contracts.conclusion import Table
from swarmcore.errors import InputError
from swarmcore.plain import plain
from swarmcore.report.tables import Summary, metrics_tables, search_table
from swarmcore.results.saving import summary
from swarmcore.runs.comparison_runs import stored_runs
from swarmcore.runs.database import FORMAT, reading
from swarmcore.runs.folder import JOURNAL, RESULT, is_running
from swarmcore.runs.journal import Journal

MAX_CAUSES = 10


def status(folder: Path) -> Summary:
    """What `result.json` would hold if it were written now."""
    running = is_running(folder)
    saved = {} if running else _saved(folder)
    with _journal(folder) as journal:
        if _is_comparison(journal):
            runs = sum(1 for _ in stored_runs(journal.database))
            return saved if saved.get("runs") == runs else _unfinished(runs, running=running)
        if saved.get("format") == FORMAT and saved.get("evaluations") == journal.count():
            return saved
    from swarmcore.results.loading import load  # A finished run does without its imports.

    return plain(summary(load(folder)))  # type: ignore[no-any-return]


def holds_comparison(folder: Path) -> bool:
    with _journal(folder) as journal:
        return _is_comparison(journal)


def status_tables(stored: Summary) -> list[Table]:
    if "runs" in stored:
        return [Table(**table) for table in stored["tables"][:1]]
    tables = [*metrics_tables(stored["metrics"]), search_table(stored)]
    if causes := [(count, cause) for cause, count in stored["failure_causes"].items()]:
        rest = sum(count for count, _ in causes[MAX_CAUSES:])
        rows = [*causes[:MAX_CAUSES], *([(rest, "other causes")] if rest else [])]
        tables.append(Table("Failures", ["count", "cause"], rows))
    return tables


@contextmanager
def _journal(folder: Path) -> Iterator[Journal]:
    if not (folder / JOURNAL).is_file():
        raise InputError(f"{folder}: not a run folder, because it has no {JOURNAL}")
    with reading(folder / JOURNAL) as database:
        yield Journal(database, "main")


def _is_comparison(journal: Journal) -> bool:
    return journal.header is not None and not journal.header.problem


def _saved(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((folder / RESULT).read_bytes()))
    return {}


def _unfinished(runs: int, *, running: bool) -> Summary:
    """A comparison has no verdict until all its runs are in."""
    message = f"{'running' if running else 'interrupted'}, with {runs:,} runs of a comparison done"
    return {
        "format": FORMAT,
        "success": False,
        "message": message,
        "winner": None,
        "runs": runs,
        "tables": [],
        "warnings": [],
    }
