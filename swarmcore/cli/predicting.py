"""`predict`."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from swarmcore.cli.exits import WRONG_INPUT, tell
from swarmcore.cli.running import Folder, Json
from swarmcore.errors import InputError

DEFAULT_FOLDER = Path("predictions")


def predict(
    folder: Folder,
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Files or folders.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A .csv file for the table, or a folder for all output."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Apply a finished run to new inputs."""
    from swarmcore.recipe.predicting import Predictor

    predictor = Predictor(folder)
    table_file, destination = _destinations(out, inputs)
    rows: list[dict[str, Any]] = []
    told: set[str] = set()
    refused = 0
    for path, outcome in predictor.answers(inputs):
        if isinstance(outcome, InputError):
            tell(f"error: {outcome}" if Path(path).name in str(outcome) else f"{path}: {outcome}")
            refused += 1
            continue
        for warning in outcome.warnings:
            if warning not in told:
                tell(f"warning: {path}: {warning}")
        told.update(outcome.warnings)
        written = _write_files(destination, Path(path), outcome.files) if outcome.files else {}
        rows.append({"path": path, **outcome.fields, **written})
    _show(rows, table_file, as_json)
    if refused:
        tell(f"Inputs without a prediction: {refused}.")
        raise typer.Exit(WRONG_INPUT)


def _destinations(out: Path | None, inputs: list[str]) -> tuple[Path | None, Path]:
    """Where the table goes, if anywhere, and the folder for files."""
    if out is None:
        return None, DEFAULT_FOLDER
    if out.suffix.lower() != ".csv":
        if out.is_file() or out.name.lower().endswith((".nii", ".gz", ".png", ".json")):
            raise InputError(f"--out {out}: must be a .csv file or a folder")
        return next(p for p in _numbered(out, "predictions", ".csv") if not p.exists()), out
    if any(out.resolve() == Path(given).resolve() for given in inputs):
        raise InputError(f"--out {out}: would overwrite an input")
    return out, out.parent


def _write_files(folder: Path, source: Path, files: Mapping[str, bytes]) -> dict[str, str]:
    """Many scans are called t1.nii.gz, so a name that is taken gets a number."""
    from swarmcore.runs.folder import plugin_file

    stem = Path(source.resolve().name.removesuffix(".gz")).stem
    series = (_numbered(folder, stem, f"_{plugin_file(name)}") for name in files)
    free = (paths for paths in zip(*series, strict=True) if not any(p.exists() for p in paths))
    written = {}
    for name, path in zip(files, next(free), strict=True):
        _write(path, files[name])
        written[name.partition(".")[0]] = str(path)
    return written


def _numbered(folder: Path, stem: str, ending: str) -> Iterator[Path]:
    yield folder / f"{stem}{ending}"
    yield from (folder / f"{stem}-{number}{ending}" for number in itertools.count(2))


def _write(path: Path, content: str | bytes) -> None:
    from swarmcore.runs.folder import make_folder, write_atomically

    make_folder(path.parent, exist_ok=True)
    write_atomically(path, content)


def _show(rows: list[dict[str, Any]], table_file: Path | None, as_json: bool) -> None:
    from swarmcore.contracts.conclusion import Table
    from swarmcore.report import terminal
    from swarmcore.runs.spreadsheet import to_csv
    from swarmcore.search.saving import to_json

    names = list(dict.fromkeys(name for row in rows for name in row))
    if table_file and rows:
        _write(table_file, to_csv({name: [row.get(name) for row in rows] for name in names}))
        tell(f"Wrote {table_file}")
    if as_json:
        print(to_json(rows), end="")
    elif rows and not table_file:
        terminal.show(Table("Predictions", names, [[row.get(n) for n in names] for row in rows]))
