"""Earlier results, from a table, a result or a run folder."""

import hashlib
import os
import re
import reprlib
from collections.abc import Mapping, Sequence, Sized
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from swarmcore.contracts.optimizer import Evaluated, Floats
from swarmcore.errors import InputError
from swarmcore.evaluation.numbers import as_numbers
from swarmcore.results.archive import Archive, Goal
from swarmcore.results.history import OWN_COLUMNS, column_name
from swarmcore.results.loading import load
from swarmcore.results.result import Result
from swarmcore.runs.outcomes import Outcomes
from swarmcore.runs.spreadsheet import escaped
from swarmcore.search.sheet_cells import CANCELLED, FAILED, variable_cells
from swarmcore.settings import Fault, SettingError
from swarmcore.space.cube import Cube
from swarmcore.space.space import Rows, Space
from swarmcore.tables.reading import read_sheet
from swarmcore.tables.sheet import plain_name

MAX_ROWS = 1_000_000
Table = Mapping[str, Sequence[Any]]


@dataclass
class Prior:
    goal: Goal
    rows: Rows
    points: Floats
    values: Floats
    """NaN for a failure."""
    others: dict[str, Floats]
    """The other columns of numbers. Only an evaluation shows for sure which are constraints."""
    constraint_names: tuple[str, ...]
    warnings: list[str] = field(default_factory=list)

    def describe(self) -> str:
        digest = hashlib.sha256(self.points.tobytes() + self.values.tobytes()).hexdigest()
        return f"{len(self.rows)} rows with the digest {digest[:16]}"

    def best_row(self) -> Rows | None:
        if not (known := self.evaluated(Archive(len(self.rows.T), self.goal))):
            return None
        best = known.scores.order()[0]
        return self.rows[best] if known.scores.violations[best] < np.inf else None

    def evaluated(self, archive: Archive) -> Evaluated | None:
        """As an optimizer sees them, with the constraints that `archive` has met."""
        if not (count := len(self.rows)):
            return None
        names = self.constraint_names = archive.constraint_names or self.constraint_names
        unknown = np.full(count, np.nan)
        constraints = np.column_stack([self._column(name, unknown) for name in ("", *names)])[:, 1:]
        violations = np.fmax(self.others.get("violation", 0), np.fmax(constraints, 0).sum(axis=1))
        outcomes = Outcomes(np.arange(count), self.values, violations, unknown, names, constraints)
        return Evaluated(self.points.copy(), archive.score(outcomes, names))

    def is_outdated(self, archive: Archive) -> bool:
        """Whether evaluations have shown other constraints among its columns than it supposed."""
        names = archive.constraint_names
        return bool(names) and names != self.constraint_names and len(self.rows) > 0

    def _column(self, name: str, default: Floats) -> Floats:
        return self.others.get(f"constraint[{name}]", self.others.get(name, default))


def read_prior(source: Any, cube: Cube, goal: Goal, called: Sequence[str]) -> Prior:
    """`called` holds the names of the constraints that are known before any evaluation."""
    try:
        table, constraint_names = _table(source, cube.space, goal)
        return _prior(table, [*called, *constraint_names], cube, goal)
    except InputError as error:
        raise SettingError(Fault(("prior",), str(error))) from None


def _table(source: Any, space: Space, goal: Goal) -> tuple[Table, tuple[str, ...]]:
    """Columns by name, and the constraints among them if the source knows those."""
    if isinstance(source, str | os.PathLike):
        if not (path := Path(source).expanduser()).is_dir():
            return _file_table(path, space, goal), ()
        source = load(path)
    if isinstance(source, Result):
        if source.maximize != (goal.signs[0] < 0):
            raise InputError(
                "that run searched in the other direction. If its values are those of this "
                "fitness, give its history as a table."
            )
        return source.history, tuple(source.labels.constraints.values())  # type: ignore[return-value]
    if hasattr(source, "columns") and hasattr(source, "to_dict"):
        if len(set(source.columns)) < len(source.columns):
            raise InputError("several of its columns have the same name")
        return {str(name): source[name].to_list() for name in source.columns}, ()
    if isinstance(source, Mapping) and all(isinstance(c, Sized) for c in source.values()):
        if len(set(map(len, source.values()))) > 1:
            raise InputError("its columns differ in length")
        return source, ()
    if isinstance(source, Sequence) and all(isinstance(row, Mapping) for row in source):
        names = dict.fromkeys(name for row in source for name in row)
        return {name: [row.get(name) for row in source] for name in names}, ()
    raise InputError(
        "must be a DataFrame, a list of dicts, a CSV file, a Result or a run folder, "
        f"got {reprlib.repr(source)}"
    )


def _file_table(path: Path, space: Space, goal: Goal) -> Table:
    sheet = read_sheet(path, expected=[*space.variables, *(goal.objectives or ["value"])])
    _refuse_too_many(len(sheet.rows))
    table: dict[str, Any] = {name: sheet.column(name) for name in sheet.header}
    for name in sheet.header:
        if name not in ("failure", "state"):
            with suppress(InputError):
                table[name] = sheet.numbers(name)
    for name in _value_columns(table, goal):
        texts, table[name] = sheet.column(name), sheet.numbers(name, strict=False)
        words = [text.casefold() for text in texts]
        unread = np.isnan(table[name]) & ~sheet.missing(name)
        unread &= ~np.isin(words, [*FAILED, *CANCELLED, "pending"])
        sheet.refuse(name, np.flatnonzero(unread).tolist(), "is not a number")
        if set(words) & set(FAILED):
            table["failure"] = [word if word in FAILED else "" for word in words]
    for variable, name in _variable_columns(table, space, goal).items():
        table[name] = variable_cells(sheet, name, space.variables[variable])
    return table


def _refuse_too_many(count: int) -> None:
    if count > MAX_ROWS:
        raise InputError(f"holds {count:,} rows, more than the limit of {MAX_ROWS:,}")


def _prior(table: Table, called: Sequence[str], cube: Cube, goal: Goal) -> Prior:
    space, count = cube.space, max(map(len, table.values()), default=0)
    _refuse_too_many(count)
    if not count:
        nothing = np.empty((0, len(space)))
        return Prior(goal, nothing, nothing, np.empty(0), {}, ())
    value_names, columns = _value_columns(table, goal), _variable_columns(table, space, goal)
    numbers = {name: _numbers(table[name]) for name in table.keys() - columns.values()}
    for name in value_names:
        if numbers[name] is None:
            raise InputError(f'the column "{name}" must hold numbers')
    values = np.column_stack([numbers.pop(name) for name in value_names])  # type: ignore[misc]
    rows, usable = np.full((count, len(space)), np.nan), _have_results(table, values)
    outside: list[str] = []
    for index in np.flatnonzero(usable).tolist():
        candidate = {name: space.parse(name, table[at][index]) for name, at in columns.items()}
        try:
            rows[index] = space.row(dict.fromkeys(space.variables) | candidate, (), on_steps=False)
        except SettingError as error:
            usable[index] = False
            outside.append(str(error))
    others = {name: column[usable] for name, column in numbers.items() if column is not None}
    constraint_names = tuple(
        name
        for name in table
        if name in others
        and (re.fullmatch(r"g\d+", name) or name in called or name.partition("[")[0] in called)
    )
    values = np.ascontiguousarray(values[usable] if goal.objectives else values[usable, 0])
    prior = Prior(goal, rows[usable], cube.encode(rows[usable]), values, others, constraint_names)
    if not usable.any() and not outside:
        prior.warnings.append(f"None of the prior's {count} rows has a result.")
    if outside:
        prior.warnings.append(
            f"{len(outside)} of the prior's {count} rows lie outside the space, and were left "
            f"out. In the first, {outside[0]}."
        )
    return prior


def _value_columns(table: Table, goal: Goal) -> list[str]:
    """Optuna calls them `value`, or `values_0`, `values_1` and so on."""
    if not goal.objectives:
        return [_find(table, "value")]
    return [
        _find(table, name, f"values_{name}", f"values_{number}")
        for number, name in enumerate(goal.objectives)
    ]


def _variable_columns(table: Table, space: Space, goal: Goal) -> dict[str, str]:
    """A conditional variable that was never active may have none."""
    columns = {}
    for name in space.variables:
        spellings = f"params_{name}", column_name(name, goal.objectives)
        with suppress(InputError) if name in space.conditions.of else nullcontext():
            columns[name] = _find(table, *spellings, shown=spellings[1])
    return columns


def _find(table: Table, *spellings: str, shown: str = "") -> str:
    for spelling in spellings:
        if spelling in table:
            return spelling
    loosely = {plain_name(text) for spelling in spellings for text in (spelling, escaped(spelling))}
    if len(alike := [name for name in table if plain_name(str(name)) in loosely]) == 1:
        return alike[0]
    names = ", ".join(name for name in table if name not in set(OWN_COLUMNS) - {"value"})
    raise InputError(
        f'has no column "{shown or spellings[0]}". Its columns: {names[:300]}. '
        "Rename one, or add it with the value that it was held at."
    )


def _numbers(column: Sequence[Any]) -> Floats | None:
    if not isinstance(column, np.ndarray) or column.dtype == object:
        column = [_number(cell) if isinstance(cell, str | None) else cell for cell in column]
    numbers = as_numbers(column)
    return numbers if numbers is not None and numbers.ndim == 1 else None


def _number(cell: str | None) -> Any:
    """Rows from the `csv` module hold text."""
    with suppress(ValueError):
        return float(cell or "nan")
    return cell


def _have_results(table: Table, values: Floats) -> Any:
    """A row without a value tells something only if it failed. A pruned trial's is not final."""
    count = len(values)
    states = np.array([str(state).upper() for state in table.get("state", [""] * count)])
    causes = table.get("failure", [None] * count)
    failed = (states == "FAIL") | [isinstance(cause, str) and cause != "" for cause in causes]
    return (~np.isnan(values).any(axis=1) & (states != "PRUNED")) | failed
