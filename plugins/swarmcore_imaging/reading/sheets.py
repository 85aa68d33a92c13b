"""CSV files as spreadsheets and people write them. Every cell stays text."""

import csv
import io
import re
import statistics
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_imaging.reading.faults import cause, refuse_any

MAX_BYTES = 2**29
MAX_CELLS = 50_000_000
DELIMITERS = "\t;,|"
"""Tabs and semicolons win a tie, because the cells between them often hold commas."""
NUMERAL = re.compile(r"[-+.,%eE '\u00a0\u202f\d]+")
ROWS_SNIFFED = 100
TOTALS = ("total", "totals", "total:", "grand total", "sum")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
SUBJECT = re.compile(r"(patient|subject|participant|case|animal) ?(id|no\.?|nr\.?|number|code)?")
"""Names of columns that say whose row it is."""

Row = tuple[int, list[str]]
"""A row's number, as a spreadsheet shows it, and its cells."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """The cells under a header, without empty rows and columns."""

    path: Path
    delimiter: str
    names: Sequence[str]
    """The header, through `plain_name`."""
    rows: Sequence[int]
    cells: NDArray[Any]
    """`(rows, columns)` of text, without the spaces around it."""

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, name in enumerate(self.names):
            positions[name].append(position)
        return dict(positions)

    def column(self, name: str) -> NDArray[Any]:
        """The cells under `name`."""
        if name not in self._positions:
            hint = sc.suggest(name, filter(None, self.names))
            raise sc.InputError(f'{self.path}: there is no column "{name}". {hint}')
        position, *others = self._positions[name]
        if others:
            raise sc.InputError(f'{self.path}: several columns are called "{name}". Rename them')
        return self.cells[:, position]

    def filled(self, name: str) -> list[str]:
        """A column that needs a value in every row."""
        cells: list[str] = self.column(name).tolist()
        empty = [index for index, cell in enumerate(cells) if not cell]
        refuse_any([f"{self.place(index, name)}: the cell is empty" for index in empty])
        return cells

    def categories(self, name: str) -> list[str]:
        """A column of labels or groups, as typed. Two spellings of one would split it."""
        cells = [unicodedata.normalize("NFC", cell) for cell in self.filled(name)]
        first: dict[str, int] = {}
        for index, cell in enumerate(cells):
            earlier = first.setdefault(" ".join(cell.casefold().split()), index)
            if cells[earlier] != cell:
                raise sc.InputError(
                    f'{self.place(index, name)}: "{cell}" differs from "{cells[earlier]}" in row '
                    f"{self.rows[earlier]} only by letter case or spaces. Spell them alike, or "
                    "rename one"
                )
        return cells

    def place(self, index: int, name: str) -> str:
        return f'{self.path}, row {self.rows[index]}, column "{name}"'


def plain_name(name: str) -> str:
    """A column's name without its letter case, its spacing, or the `#` of `numpy.savetxt`."""
    name = unicodedata.normalize("NFKC", name).casefold().removeprefix("# ")
    return " ".join(name.replace("_", " ").replace("\ufeff", "").split())


def read_sheet(path: Path, expected: Collection[str]) -> Sheet:
    """The table at `path`. Any of the `expected` plain names marks its header row."""
    content = _content(path)
    try:
        delimiter, header_row = _layout(content, expected)
        rows = _rows(content, delimiter)
        header = next((cells for number, cells in rows if number == header_row), [])
        header = header[: _span(header)]
        numbers: list[int] = []
        body = chain.from_iterable(_body(path, header, rows, numbers))
        cells = np.fromiter(islice(body, MAX_CELLS + 1), np.dtypes.StringDType())
    except UnicodeDecodeError:
        raise sc.InputError(f'{path}: it is not UTF-8 text. Save it as "CSV UTF-8"') from None
    except csv.Error as error:
        raise sc.InputError(f"{path}, {error}") from None
    if cells.size > MAX_CELLS:
        raise sc.InputError(f"{path}: it is above the limit of {MAX_CELLS:,} cells")
    if not numbers:
        raise sc.InputError(f"{path}: it needs a header with rows under it")
    cells = cells.reshape(len(numbers), -1)
    if plain_name(cells[-1, 0]) in TOTALS and cells[-1, 0] not in cells[:-1, 0]:
        raise sc.InputError(f"{path}, row {numbers[-1]}: it is a row of totals. Remove it")
    names = list(map(plain_name, header))
    used = [i for i, name in enumerate(names) if name or any(cells[:, i])]
    cells = cells[:, used] if len(used) < len(names) else cells
    return Sheet(path, delimiter, [names[i] for i in used], numbers, cells)


def _content(path: Path) -> bytes:
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        raise sc.InputError(f'{path}: a workbook cannot be read. Save it as "CSV UTF-8"')
    try:
        if path.stat().st_size > MAX_BYTES:
            raise sc.InputError(f"{path}: it is above the limit of {MAX_BYTES // 2**20} MiB")
        return path.read_bytes()
    except OSError as error:
        raise sc.InputError(f"{path}: {cause(error)}") from None


def _records(content: bytes, delimiter: str, strict: bool = False) -> Any:
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig")
    return csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _trimmed(cells: list[str]) -> list[str]:
    """Fixed-width exports pad with NUL as well as with spaces."""
    return [cell.rstrip("\0").strip() for cell in cells]


def _rows(content: bytes, delimiter: str) -> Iterator[Row]:
    """The rows that hold something."""
    records = _records(content, delimiter)
    number = 0
    try:
        for number, cells in enumerate(records, 1):
            if any(cells := _trimmed(cells)):
                yield number, cells
        # A quote that is never closed swallows rows in silence, and looks like a cell of several
        # lines. Only the strict reading tells them apart, but it refuses harmless spaces too.
        if records.line_num > number:
            number = 0
            for _ in _records(content, delimiter, strict=True):
                number += 1
    except csv.Error as error:
        raise csv.Error(f"row {number + 1}: {error}. Is a closing quote missing?") from None


def _layout(content: bytes, expected: Collection[str]) -> tuple[str, int]:
    """The delimiter and the header's row. Rows above the header are a title.

    The header is the first row with the most expected names that is as wide as the table.
    """
    headers = {
        delimiter: _possible_headers(content, delimiter)
        for delimiter in DELIMITERS
        if delimiter.encode() in content
    }
    headers = {delimiter: rows for delimiter, rows in headers.items() if rows}
    if not headers:
        return ",", next(_rows(content, ","), (0, []))[0]

    def matches(cells: list[str]) -> int:
        return sum(plain_name(cell) in expected for cell in cells if not NUMERAL.fullmatch(cell))

    def evidence(delimiter: str) -> tuple[int, int]:
        rows = [cells for _, cells in headers[delimiter]]
        # A wrong delimiter cuts numbers up or runs them together with the right one.
        numerals = sum(len(cell) for cells in rows for cell in cells if NUMERAL.fullmatch(cell))
        return max(map(matches, rows)), numerals

    delimiter = max(headers, key=evidence) if len(headers) > 1 else next(iter(headers))
    usual = statistics.median_low(_span(cells) for _, cells in headers[delimiter])
    header = max(headers[delimiter], key=lambda row: (matches(row[1]), min(_span(row[1]), usual)))
    return delimiter, header[0]


def _possible_headers(content: bytes, delimiter: str) -> list[Row]:
    """The leading rows that are mostly filled, if `delimiter` splits the file into columns."""
    try:
        rows = list(map(_trimmed, islice(_records(content, delimiter), ROWS_SNIFFED)))
    except csv.Error:
        return []
    filled = [sum(map(bool, cells)) for cells in rows]
    split = [count for count in filled if count > 1]
    if len(split) < 2:
        return []
    least = max(2, statistics.median_high(split) // 2)
    return [row for row, count in zip(enumerate(rows, 1), filled, strict=True) if count >= least]


def _span(cells: list[str]) -> int:
    """How many cells there are up to the last that is filled."""
    return max((index for index, cell in enumerate(cells, 1) if cell), default=0)


def _body(
    path: Path, header: list[str], rows: Iterator[Row], numbers: list[int]
) -> Iterator[list[str]]:
    """Each row's cells, as many as the header's. Its number is appended to `numbers`."""
    width = len(header)
    for number, cells in rows:
        if any(cells[width:]):
            raise sc.InputError(
                f"{path}, row {number}: it has {_span(cells)} cells, but the header names "
                f"{width}. Name every column, and put quotes around a cell that holds the delimiter"
            )
        cells = cells[:width] + [""] * (width - len(cells))
        # Files joined end to end repeat their header.
        if cells != header:
            numbers.append(number)
            yield cells
