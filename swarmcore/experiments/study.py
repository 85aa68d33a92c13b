"""Keeps a search and its sheet in step."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from swarmcore.errors import InputError
from swarmcore.experiments.entries import Columns, Entry, Experiment, Lookalikes, refuse
from swarmcore.experiments.manual import Manual
from swarmcore.experiments.sheet import Grid
from swarmcore.recipe import syntax
from swarmcore.recipe.execution import Execution
from swarmcore.recipe.overrides import Override
from swarmcore.recipe.recipe import Recipe, open_document
from swarmcore.recipe.wiring import wire
from swarmcore.results.result import Result
from swarmcore.results.saving import save
from swarmcore.runs import folder as files
from swarmcore.runs.events import Withdrawn
from swarmcore.runs.folder import RunFolder
from swarmcore.search.by_hand import turning
from swarmcore.search.endings import result_of
from swarmcore.search.options import SearchOptions
from swarmcore.tables.reading import WORKBOOK_SUFFIXES, read_sheet
from swarmcore.tables.sheet import Sheet

SHEET = "experiments.csv"


@contextmanager
def open_study(
    source: str | Path, changes: Sequence[Override], out: Path | None = None
) -> Iterator["Study"]:
    """`source` is a study's folder, or a recipe whose study is in `out`."""
    if (path := Path(source).expanduser()).is_dir():
        if not ((path / files.JOURNAL).exists() and (path / files.RECIPE).exists()):
            raise InputError(f"{path}: not the folder of a study, which `swarmcore ask` makes")
        if out and out.resolve() != path.resolve():
            raise InputError(f"--out {out}: the study in {path} stays in its own folder")
        source, out = path / files.RECIPE, path
    recipe = Recipe(open_document(source, changes))
    if not isinstance(recipe.fitness, Manual) or recipe.constraints:
        raise InputError(
            f"{source}: experiments by hand need `fitness: {{use: manual}}`, with the names of any "
            "constraints under `fitness.constraints`"
        )
    if out is None:
        raise InputError(f"{source}: name the study's folder with --out, or give that folder alone")
    with files.recipe_folder(out, Path(source).stem) as folder:
        yield Study(recipe, recipe.fitness, folder)


class Study:
    """The journal holds what was asked and told. The sheet's changes are found against it."""

    def __init__(self, recipe: Recipe, manual: Manual, folder: RunFolder) -> None:
        self._recipe, self._folder = recipe, folder
        with recipe.document.locating():
            options = recipe.options(Execution())
            self._problem = wire(recipe, options)
            given = {name: getattr(options, name) for name in SearchOptions.model_fields}
            self._options = SearchOptions(**given | {"cache": bool(recipe.layout.cache)})
            objectives = list(manual.objectives())
            self.columns = Columns.of(self._problem.space, objectives, manual.constraints)
            self._open_loop()
        self.path = folder.path / SHEET
        self.notes: list[str] = []
        self.new = 0
        """How many new results it has taken in."""
        self.corrections: list[str] = []
        self._grid = Grid(self.path, self.columns)
        self._places: dict[int, int] = {}
        """The row of the grid that shows each id."""

    @property
    def pending(self) -> int:
        return len(self._loop.pending.ids)

    def read(self, other: Path | None = None) -> None:
        """Take in the sheet, and then `other`. If either is refused, nothing is stored."""
        own = self._grid.sheet
        sheets = [own] if own else []
        if other and not (own and other.exists() and other.samefile(self.path)):
            sheets.append(read_sheet(other, self.columns))
        known = self._known()
        read = [self._entries(sheet, known) for sheet in sheets]
        if sheets and sheets[-1] is not own:
            self._refuse_conflicts(sheets[-1], read[-1], read[0] if own else [], known)
        for sheet, entries in zip(sheets, read, strict=True):
            self._show(self._take_in(sheet, entries), sheet)
        if own and not other:
            self._note_newer_workbooks()
        if self._loop.archive.count:
            self._loop.check()

    def ask(self, count: int) -> dict[int, Any]:
        """Candidates by id. Pending ones that the sheet has lost count among them."""
        ids, rows = self._loop.unfinished()
        lost = ~np.isin(ids, list(self._places))
        ids, rows = ids[lost], rows[lost]
        if count > len(ids) and self._loop.reason:
            self.notes.append(f"The study is over: {self._loop.reason}.")
        elif count > len(ids):
            self._store_recipe()
            with self._recipe.document.locating():
                more_ids, more_rows, shortfall = turning.ask(self._loop, count - len(ids))
            ids, rows = np.append(ids, more_ids), np.concatenate([rows, more_rows])
            self.notes += filter(None, [shortfall])
        return dict(zip(ids.tolist(), self._problem.space.candidates(rows), strict=True))

    def save(self) -> Result:
        """Write the sheet, with a row for every experiment, and the result's files."""
        for number, experiment in sorted(self._known().items()):
            if number not in self._places:
                self._write(number, experiment)
        self._store_recipe()
        if self._grid.changed:
            self._folder.write(SHEET, self._grid.content())
        result = result_of(self._loop, self._folder)
        save(self._folder, result)
        return result

    def _open_loop(self) -> None:
        code = self._recipe.files.digest()
        journal, names = self._folder.journal(), self.columns.constraints
        self._loop = self._problem.loop(self._options, journal, code=code, constraint_names=names)

    def _store_recipe(self) -> None:
        self._loop.commit()
        values = self._recipe.values(self._loop.setup.seed, self._problem.space.variables)
        self._folder.write(files.RECIPE, syntax.dump(values))

    def _known(self) -> dict[int, Experiment]:
        """The pending experiments and the told ones, by id."""
        ids, rows = self._loop.unfinished()
        points, outcomes = self._loop.archive.history()
        told = map(Experiment, self._loop.cube.decode(points), outcomes.each())
        numbers = [*ids.tolist(), *outcomes.ids.tolist()]
        return dict(zip(numbers, [*map(Experiment, rows), *told], strict=True))

    def _entries(self, sheet: Sheet, known: dict[int, Experiment]) -> list[Entry]:
        return [
            self.columns.restored(entry, known[entry.id]) if entry.id in known else entry
            for entry in self.columns.entries(sheet, self._loop.next_id)
        ]

    def _refuse_conflicts(
        self, sheet: Sheet, entries: list[Entry], own: list[Entry], known: dict[int, Experiment]
    ) -> None:
        """Another file may correct a result, but not undo what was just typed, or misuse an id."""
        typed = {e.id: e.experiment for e in own if e.id is not None and e.experiment}
        faults = []
        for entry in entries:
            if entry.id not in known or not (given := entry.experiment):
                continue
            stored, place = known[entry.id], sheet.place(entry.place, "id")
            fresh = typed.get(entry.id)
            if fresh and not (fresh.is_same(stored) or fresh.is_same(given)):
                faults.append(f"{place}: {self.path} has another result for it. Make them agree.")
            elif (
                stored.outcome
                and not given.has_settings_of(stored)
                and given.numbers() != stored.numbers()
            ):
                faults.append(
                    f"{place}: the experiment with this id has other settings and another result. "
                    "Leave the id empty for an experiment of your own."
                )
        refuse(faults)

    def _take_in(self, sheet: Sheet, entries: list[Entry]) -> list[Entry]:
        """Store what is new or changed. Returns the entries, with the ids that they have now."""
        known = self._known()
        told = {number: experiment for number, experiment in known.items() if experiment.outcome}
        entries = self._identified(entries, known, whole=sheet is self._grid.sheet)
        outdated = {e.id: e for e in entries if e.id in told and _differs(e, told[e.id])}
        if outdated:
            assert self._loop.journal is not None
            self._loop.journal.append(Withdrawn(np.array(sorted(outdated))))
            self._loop.commit()
            self._open_loop()
            self.corrections += [self._correction(e, told[n]) for n, e in sorted(outdated.items())]
        results = {
            entry.id: entry.experiment
            for entry in entries
            if entry.experiment and (entry.id not in told or entry.id in outdated)
        }
        rows = np.reshape([e.row for e in results.values()], (-1, len(self._problem.space)))
        outcomes = [e.outcome for e in results.values() if e.outcome]
        turning.tell(self._loop, np.array(list(results), np.int64), rows, outcomes)
        cancelled = np.array([e.id for e in entries if e.state == "cancelled" and e.id is not None])
        turning.cancel(self._loop, np.intersect1d(cancelled, self._loop.pending.ids).astype(int))
        for entry in (entry for entry in entries if entry.id in results):
            self.notes += (
                f"{place} does not apply to its row, and was left out." for place in entry.unused
            )
        self.new += len(results.keys() - outdated.keys())
        return entries

    def _identified(
        self, entries: list[Entry], known: dict[int, Experiment], *, whole: bool
    ) -> list[Entry]:
        """Give each result without an id that of the experiment which it is, or a new one.

        An instrument's export has no ids, and a spreadsheet that stayed open saves a new row
        without its id again. Only in a `whole` sheet is another value for told settings a
        correction; elsewhere it is a repeat.
        """
        shown = {entry.id for entry in entries}
        whole = whole or any(known[number].outcome for number in known.keys() & shown)
        unshown = {number: known[number] for number in sorted(known.keys() - shown)}
        lookalikes = Lookalikes(unshown, len(self._problem.space))
        # In an order of their own, so that sorting the sheet changes nothing.
        outside = [(e.place, e.experiment) for e in entries if e.id is None and e.experiment]
        outside.sort(key=lambda pair: (pair[1].row.tobytes(), pair[1].numbers()))
        found: dict[int, Entry] = {}
        for matches in (Experiment.is_same, Experiment.has_settings_of):
            for place, typed in (pair for pair in outside if pair[0] not in found):
                for number in filter(unshown.__contains__, lookalikes.of(typed.row)):
                    stored = unshown[number]
                    again = self.columns.restored(entries[place]._replace(id=number), stored)
                    allowed = whole or not stored.outcome or matches is Experiment.is_same
                    if allowed and again.experiment and matches(again.experiment, stored):
                        found[place] = again
                        del unshown[number]
                        break
        fresh = [place for place, _ in outside if place not in found]
        found |= {at: entries[at]._replace(id=n) for n, at in enumerate(fresh, self._loop.next_id)}
        return [found.get(entry.place, entry) for entry in entries]

    def _correction(self, entry: Entry, stored: Experiment) -> str:
        before = self.columns.cells(stored)
        now = self.columns.cells(entry.experiment) if entry.experiment else {}
        now = now or {self.columns.values[0]: entry.state}
        changes = [
            f"{n} was {before.get(n)}, now {x}" for n, x in now.items() if x != before.get(n)
        ]
        assert entry.id is not None
        return f"Corrected id {entry.id + 1}: {'; '.join(changes)}."

    def _show(self, entries: list[Entry], sheet: Sheet) -> None:
        """Make the study's own sheet agree with what was taken in."""
        known, first_value = self._known(), self.columns.values[0]
        for entry in entries:
            if (number := entry.id) is None:
                continue
            if sheet is self._grid.sheet:
                self._places[number] = entry.place
                if not self._grid.cell(entry.place, "id"):
                    self._grid.put(entry.place, {"id": number + 1})
                if entry.state == "empty" and number in known and known[number].outcome:
                    self._write(number, known[number])
                    self.notes.append(
                        f"{sheet.place(entry.place, first_value)} was empty, so the stored result "
                        'was put back. To withdraw a result, type "pending" in its place.'
                    )
            elif entry.state != "empty":
                self._write(number, known.get(number))
                if not entry.experiment:
                    self._grid.put(self._places[number], {first_value: entry.state})
                self._grid.copy_others(self._places[number], sheet, entry.place, self.columns)

    def _write(self, number: int, experiment: Experiment | None) -> None:
        if number not in self._places:
            self._places[number] = self._grid.add_row()
        cells = self.columns.cells(experiment) if experiment else {}
        self._grid.put(self._places[number], {"id": number + 1} | cells)

    def _note_newer_workbooks(self) -> None:
        """Excel and LibreOffice offer to save the sheet in their own formats."""
        for path in map(self.path.with_suffix, WORKBOOK_SUFFIXES):
            if path.exists() and path.stat().st_mtime > self.path.stat().st_mtime:
                self.notes.append(
                    f"{path} is newer than the sheet, and was not read. To take it in, name it "
                    "after the folder in `swarmcore tell`."
                )


def _differs(entry: Entry, stored: Experiment) -> bool:
    """Whether an entry corrects or withdraws a stored result."""
    return not entry.experiment.is_same(stored) if entry.experiment else entry.state != "empty"
