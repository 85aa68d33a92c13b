"""Makes a result of an archive, in words that cannot flatter."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from swarmcore.results.archive import MAX_EXTRAS, Archive
from swarmcore.results.history import History
from swarmcore.results.result import Chosen, Result
from swarmcore.runs.journal import Times

CAUSES_SHOWN = 3
LUCKY = "The fitness is noisy, so the best value is a lucky draw. Evaluate the best point again."
ESTIMATED = (
    "The fitness is noisy, so the best point is the one that the optimizer's model believes in, "
    "not the one with the luckiest draw, and its value is the model's estimate."
)


def make_result(
    history: History,
    reason: str,
    *,
    finished: bool,
    seed: int,
    times: Times,
    folder: Path | None,
    warnings: Sequence[str] = (),
    noisy: bool = False,
    recommended: Chosen | None = None,
) -> Result:
    """`history` must not change afterwards. `recommended` takes the place of a lucky best."""
    archive, status = history.archive, history.status()
    causes = archive.failures.by_cause()
    own = []
    if status.nfail == status.nfev > 0:
        reason = f"{reason}: all {status.nfev} evaluations failed{_listed(causes)}"
    elif status.nfail:
        own.append(f"{status.nfail} of {status.nfev} evaluations failed{_listed(causes)}")
    if archive.best and not status.feasible:
        reason = f"{reason}; no feasible point was found (least violation {status.violation:g})"
    if not archive.best and status.nfail < status.nfev:
        reason = f"{reason}; no candidate ran to its end"
    if noisy:
        own.append(ESTIMATED if recommended else LUCKY)
    return Result(
        status.violation,
        status.nfev,
        status.nfail,
        (lambda: recommended) if recommended else status._chosen,
        status._front,
        success=finished and status.feasible,
        message=reason,
        seed=seed,
        maximize=bool(archive.signs[0] < 0),
        space=history.cube.space,
        failure_causes=causes,
        _table=history.table,
        _failures=history.failures,
        seconds=times.wall,
        _busy=lambda: min(archive.seconds() / times.workers, 1) or None if times.workers else None,
        warnings=[*own, *warnings, *_thinning(archive)],
        folder=folder,
    )


def _listed(causes: dict[str, int]) -> str:
    if len(causes) == 1:
        return f": {next(iter(causes))}"
    shown = [f"{count} of them: {cause}" for cause, count in islice(causes.items(), CAUSES_SHOWN)]
    if rest := sum(islice(causes.values(), CAUSES_SHOWN, None)):
        shown.append(f"{rest} of other causes")
    return "".join(f"; {part}" for part in shown)


def _thinning(archive: Archive) -> Iterator[str]:
    if archive.stride > 1:
        yield (
            f"To keep memory flat, the history holds one evaluation in {archive.stride}, and the "
            "best. The journal of a run folder holds them all."
        )
    if len(archive.extra_names) > MAX_EXTRAS:
        yield (
            f"The history has columns for only the {MAX_EXTRAS:,} commonest extras. Give an extra "
            "the same name in every evaluation."
        )
    if (kept := archive.failures.kept()) and len(kept.points) < archive.failures.count:
        yield f"To keep memory flat, `failures` lists only the first {len(kept.points):,}."
    if archive.pareto and len(archive.pareto.forgotten):
        yield (
            f"To keep memory flat, the front was chosen without {len(archive.pareto.forgotten):,} "
            "non-dominated points. None of them dominates a point of the front."
        )
