"""Numbers as spreadsheets show them: either decimal mark, thousands, percentages."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_imaging.reading.faults import MAX_SHOWN, refuse_any
from swarmcore_imaging.reading.sheets import Sheet

OTHER_MARK = {".": ",", ",": "."}
SPACERS = " '\u2019\u00a0\u2009\u202f"
"""What separates thousands besides the other mark."""
LEAD = r"[+-]?[1-9][0-9]{0,2}"
"""The digits in front of a thousands separator."""
EITHER_WAY = re.compile(rf"^{LEAD}([.,])[0-9]{{3}}%?$", re.MULTILINE)
NUMBER = r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:e[+-]?[0-9]++)?"
NOT_A_NUMBER = re.compile(rf"^(?!{NUMBER}$).*$", re.MULTILINE)
MEANT_AS_NUMBER = re.compile(rf"\W*+\d[\d.,{SPACERS}]*+(e[+-]?\d++)?\D{{0,8}}|true|false", re.I)


def read_numbers(sheet: Sheet, names: Sequence[str], decimal: str | None) -> NDArray[np.float64]:
    """The columns `names` as `(rows, columns)`. With no `decimal` mark given, the cells tell it."""
    texts = [_text(sheet.column(name).tolist()) for name in names]
    proven = [{decimal} if decimal else _proven_marks(text) for text in texts]
    anywhere = set().union(*proven)
    values = np.empty((len(sheet.rows), len(names)))
    faults: list[str] = []
    count = 0
    for position, (name, text, marks) in enumerate(zip(names, texts, proven, strict=True)):
        column = values[:, position] = _parse(text, _mark(sheet, name, text, marks or anywhere))
        wrong = np.flatnonzero(~np.isfinite(column))
        faults += _faults(sheet, name, wrong[:MAX_SHOWN]) if len(wrong) else []
        count += len(wrong)
    refuse_any(faults, count)
    return values


def holds_numbers(cells: Iterable[str]) -> bool:
    """Whether any cell is meant as a number, if only like "12 mm". Names and dates are not."""
    return any(MEANT_AS_NUMBER.fullmatch(cell) for cell in cells)


def _text(cells: Sequence[str]) -> str:
    """One cell a line, so that each pattern runs once over a column and not once for each cell."""
    text = "\n".join([cell.replace("\n", "?") for cell in cells])
    return text.lower().replace("\u2212", "-")


def _proven_marks(text: str) -> set[str]:
    """The marks that some cell can only mean as decimal: 1,5 and 1.234,567 do; 1,234 does not."""
    return {mark for mark in OTHER_MARK if _has_fraction(text, mark) or _has_millions(text, mark)}


def _has_fraction(text: str, mark: str) -> bool:
    """Whether `mark` comes before the last digits of a cell, and cannot be grouping them."""
    thousands = rf"{LEAD}[{mark}][0-9]{{3}}%?$"
    whole = rf"[-+0-9{OTHER_MARK[mark]}{SPACERS}]*+"
    cell = rf"(?m)^(?!{thousands}){whole}[{mark}][0-9]++(e[+-]?[0-9]+| ?%)?$"
    return mark in text and bool(re.search(cell, text))


def _has_millions(text: str, mark: str) -> bool:
    """Whether the other mark groups a cell's digits twice, and so cannot be the decimal one."""
    group = rf"[{OTHER_MARK[mark]}][0-9]{{3}}"
    # The first pattern is the quicker to rule out.
    return bool(re.search(group * 2, text) and re.search(rf"(?m)^{LEAD}({group}){{2,}}$", text))


def _mark(sheet: Sheet, name: str, text: str, marks: set[str]) -> str:
    """The decimal mark of one column, given the `marks` that it, or else its table, proves."""
    if len(marks) == 1:
        return next(iter(marks))
    unsure = EITHER_WAY.search(text)
    if unsure is None:
        return max(OTHER_MARK, key=text.count)
    mark = unsure[1]
    in_every_cell = text.count(mark) == len(sheet.rows)
    if (mark == "." and sheet.delimiter != ";") or (in_every_cell and mark != sheet.delimiter):
        return mark
    place = sheet.place(text.count("\n", 0, unsure.start()), name)
    raise sc.InputError(
        f'{place}: the "{mark}" in {unsure[0]} may mark decimals or thousands. '
        'Set data.decimal to "point" or "comma"'
    )


def _parse(text: str, mark: str) -> NDArray[np.float64]:
    """The number on each line, or NaN."""
    if any(separator in text for separator in OTHER_MARK[mark] + SPACERS):
        separator = f"[{OTHER_MARK[mark]}{SPACERS}]"
        grouped = rf"(?m)^{LEAD}(?:{separator}[0-9]{{3}})+(?![0-9])"
        text = re.sub(grouped, lambda digits: re.sub(separator, "", digits[0]), text)
    if mark == ",":
        text = text.replace(".", "?").replace(",", ".")
    if "%" in text:
        text = re.sub(rf"[{SPACERS}]?%", "e-2", text)
    if "true" in text or "false" in text:
        text = re.sub("(?m)^(?:(true)|false)$", lambda word: "1" if word[1] else "0", text)
    # Spelt with these characters alone, whatever Python takes for a float is a NUMBER.
    if re.fullmatch(r"[-+.0-9e\n]*", text):
        with suppress(ValueError):
            return np.array(text.split("\n"), float)
    return np.array(NOT_A_NUMBER.sub("nan", text).split("\n"), float)


def _faults(sheet: Sheet, name: str, indices: Iterable[int]) -> Iterator[str]:
    cells = sheet.column(name)
    for index in indices:
        wrong = f'"{cells[index][:40]}" is not a number' if cells[index] else "the cell is empty"
        yield f"{sheet.place(index, name)}: {wrong}"
