"""What the rows of an experiment sheet say."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from swarmcore.errors import InputError
from swarmcore.evaluation.returns import one_outcome
from swarmcore.results.history import OWN_COLUMNS
from swarmcore.runs.outcomes import Outcome, failure
from swarmcore.runs.spreadsheet import escaped
from swarmcore.search.sheet_cells import CANCELLED, FAILED, variable_cells
from swarmcore.settings import Fault, SettingError
from swarmcore.space.space import Rows, Space
from swarmcore.space.variables import Integer, Real
from swarmcore.tables.sheet import MAX_FAULTS_SHOWN, Sheet, plain_name

State = Literal["empty", "pending", "cancelled", "told"]
WORDS: dict[str, State] = {"pending": "pending", **dict.fromkeys(CANCELLED, "cancelled")}

# A spreadsheet saves a number as it shows it: with six digits or more, or as 2.01E-05.
FEWEST_DIGITS, FEWEST_WITH_EXPONENT = 6, 3


def _is_truncated(new: float, old: float) -> bool:
    """Without rounding, Excel keeps 15 digits, and pandas 17 that include the leading zeros."""
    return abs(new - old) <= min(1e-14 * max(abs(old), 1), 10.0**-FEWEST_DIGITS * abs(old))


class Experiment(NamedTuple):
    row: Rows
    outcome: Outcome | None = None

    def numbers(self) -> list[float]:
        """The values and the constraints; none for a failure."""
        if self.outcome is None or np.isnan(self.outcome.value).any():
            return []
        return [*np.ravel(self.outcome.value).tolist(), *self.outcome.constraints]

    def has_settings_of(self, other: "Experiment") -> bool:
        return np.array_equal(self.row, other.row, equal_nan=True)

    def is_same(self, other: "Experiment") -> bool:
        both_told = self.outcome is not None and other.outcome is not None
        return both_told and self.has_settings_of(other) and self.numbers() == other.numbers()


class Lookalikes:
    """Finds the experiments whose settings a spreadsheet could have rounded to given ones."""

    def __init__(self, experiments: Mapping[int, Experiment], dimension: int) -> None:
        self._ids = np.array(list(experiments), np.int64)
        rows = np.reshape([experiment.row for experiment in experiments.values()], (-1, dimension))
        self._columns = np.nan_to_num(rows).T.copy()
        self._reach = np.abs(self._columns) * 10.0 ** (1 - FEWEST_WITH_EXPONENT)

    def of(self, row: Rows) -> list[int]:
        near = np.abs(self._columns - np.nan_to_num(row)[:, None]) <= self._reach
        return self._ids[near.all(axis=0)].tolist()  # type: ignore[no-any-return]


class Entry(NamedTuple):
    """One row."""

    place: int
    """Its index among the sheet's rows."""
    id: int | None
    """As the engine counts, from 0."""
    state: State
    experiment: Experiment | None = None
    """What was really run and what it gave, if it is told."""
    exponents: frozenset[str] = frozenset()
    """The columns in which it spells a number with an exponent."""
    unused: Sequence[str] = ()
    """The cells in which it gives a value to an inactive variable."""


@dataclass(frozen=True)
class Columns:
    """The names of a study's columns."""

    space: Space
    variables: Mapping[str, str]
    values: Sequence[str]
    constraints: Sequence[str]

    @classmethod
    def of(cls, space: Space, objectives: Sequence[str], constraints: Sequence[str]) -> "Columns":
        values = list(objectives) or ["value"]
        own = ["id", *values, *constraints]
        if len(set(map(plain_name, own))) < len(own):
            rule = f"each column needs a name of its own, got {', '.join(own)}"
            raise SettingError(Fault(("fitness", "constraints"), rule))
        taken = {*OWN_COLUMNS, *map(plain_name, own)}
        variables = {n: f"x[{n}]" if plain_name(n) in taken else n for n in space.variables}
        return cls(space, variables, values, constraints)

    def __iter__(self) -> Iterator[str]:
        return iter(["id", *self.variables.values(), *self.values, *self.constraints])

    def entries(self, sheet: Sheet, next_id: int) -> list[Entry]:
        """All faults are named in one refusal."""
        reader, entries, faults = _Reader(self, sheet), [], []
        for place in range(len(sheet.rows)):
            try:
                entries.append(reader.entry(place, next_id))
            except InputError as error:
                faults.append(str(error))
        refuse(faults)
        return entries

    def restored(self, entry: Entry, known: Experiment) -> Entry:
        """The entry, with the digits of `known` that a spreadsheet has cut off put back."""
        if (typed := entry.experiment) is None or typed.outcome is None:
            return entry

        def restore(column: str, new: float, old: float) -> float:
            fewest = FEWEST_WITH_EXPONENT if column in entry.exponents else FEWEST_DIGITS
            rounded = any(float(f"{old:.{n}g}") == new for n in range(fewest, 18))
            return old if rounded or _is_truncated(new, old) else new

        row, outcome = typed.row.copy(), typed.outcome
        for name, variable in self.space.variables.items():
            at = self.space.places[name].start
            # In a narrow range, even the last digits are a setting.
            if isinstance(variable, Real) and (
                abs(row[at] - known.row[at]) <= 0.01 * (variable.high - variable.low)
            ):
                row[at] = restore(self.variables[name], row[at], known.row[at])
        if typed.numbers() and len(typed.numbers()) == len(known.numbers()):
            columns = [*self.values, *self.constraints]
            outcome = self.outcome(list(map(restore, columns, typed.numbers(), known.numbers())))
        return entry._replace(experiment=Experiment(row, outcome))

    def outcome(self, numbers: Sequence[float]) -> Outcome:
        count = len(self.values)
        limits = list(zip(self.constraints, numbers[count:], strict=True))
        return one_outcome(numbers[:count], count, limits)

    def cells(self, experiment: Experiment) -> dict[str, object]:
        candidate = self.space.candidate(experiment.row)
        cells = {column: candidate.get(name) for name, column in self.variables.items()}
        if experiment.outcome and not experiment.numbers():
            return cells | {self.values[0]: FAILED[0]}
        names = [*self.values, *self.constraints]
        return cells | dict(zip(names, experiment.numbers(), strict=False))


def refuse(faults: list[str]) -> None:
    if faults:
        more = len(faults) - MAX_FAULTS_SHOWN
        lines = faults[:MAX_FAULTS_SHOWN] + ([f"... and {more:,} more"] if more > 0 else [])
        raise InputError("\n".join([*lines, "Nothing was stored or changed."]))


class _Reader:
    def __init__(self, columns: Columns, sheet: Sheet) -> None:
        self._columns, self._sheet = columns, sheet
        # A sheet of outside results needs no ids, nor the variables that its rows leave inactive.
        optional = {"id", *(columns.variables[name] for name in columns.space.conditions.of)}
        spelt = {name: escaped(name) if escaped(name) in sheet else name for name in columns}
        self._spelt = {n: text for n, text in spelt.items() if text in sheet or n not in optional}
        self._texts = {name: sheet.column(text) for name, text in self._spelt.items()}
        self._numbers = {
            name: sheet.numbers(spelt[name], strict=False)
            for name in ["id", *columns.values, *columns.constraints]
            if name in self._texts
        }
        self._cells = {
            name: variable_cells(sheet, spelt[column], columns.space.variables[name])
            for name, column in columns.variables.items()
            if column in self._texts
        }
        self._percentages = {name for name, texts in self._texts.items() if "%" in "".join(texts)}
        self._first_rows: dict[int, int] = {}

    def entry(self, place: int, next_id: int) -> Entry:
        columns, number = self._columns, self._id(place, next_id)
        words = [self._texts[name][place].casefold() for name in columns.values]
        if states := [WORDS[word] for word in words if word in WORDS]:
            return Entry(place, number, states[0])
        if set(words) & set(FAILED):
            outcome = failure("reported as failed", len(columns.values))
        elif not any(words):
            return Entry(place, number, "empty")
        else:
            names = [*columns.values, *columns.constraints]
            outcome = columns.outcome([self._number(place, name) for name in names])
        exponents = frozenset(n for n, texts in self._texts.items() if "e" in texts[place].lower())
        row = self._row(place)
        unused = [
            self._sheet.place(place, column)
            for name, column in columns.variables.items()
            if np.isnan(row[columns.space.places[name].start])
            and column in self._texts
            and self._texts[column][place]
        ]
        return Entry(place, number, "told", Experiment(row, outcome), exponents, unused)

    def _id(self, place: int, next_id: int) -> int | None:
        if "id" not in self._texts or not (text := self._texts["id"][place]):
            return None
        number = self._numbers["id"][place]
        if not (1 <= number <= next_id and number.is_integer()):
            rule = "Leave the id empty for an experiment of your own"
            raise self._fault(place, "id", f'"{text}" is no experiment that was asked for. {rule}')
        if (first := self._first_rows.setdefault(int(number), place)) != place:
            rule = "Leave the id empty for a repeat"
            earlier = self._sheet.rows[first]
            raise self._fault(place, "id", f"{text} stands in row {earlier} too. {rule}")
        return int(number) - 1

    def _number(self, place: int, column: str) -> float:
        text, number = self._texts[column][place], float(self._numbers[column][place])
        if not text:
            raise self._fault(place, column, "is empty, though the row has a result")
        if not np.isfinite(number):
            rule = 'Type a number or "failed", or leave the cell empty while it is pending'
            raise self._fault(place, column, f'"{text[:40]}" is not a number. {rule}')
        if column in self._percentages and "%" not in text and abs(number) > 1:
            rule = "Write the sign in all of the column's cells, or in none"
            raise self._fault(place, column, f"{text} has no % sign, though others do. {rule}")
        return number

    def _row(self, place: int) -> Rows:
        space = self._columns.space
        typed = {name: space.parse(name, cells[place]) for name, cells in self._cells.items()}
        try:
            return space.row(dict.fromkeys(space.variables) | typed, (), on_steps=False)
        except SettingError as error:
            (name, *_), message, _ = error.faults[0]
        variable, column = space.variables[str(name)], self._columns.variables[str(name)]
        if typed.get(str(name)) is None:
            message = "is empty"
        elif isinstance(variable, Real | Integer):
            kind = "number" if isinstance(variable, Real) else "whole number"
            text = self._texts[column][place][:40]
            message = f"{text} is not a {kind} from {variable.low:g} to {variable.high:g}"
        raise self._fault(place, column, message)

    def _fault(self, place: int, column: str, fault: str) -> InputError:
        return InputError(f"{self._sheet.place(place, column)}: {fault.removesuffix('.')}.")
