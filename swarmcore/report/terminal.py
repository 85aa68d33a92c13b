"""Tables in the terminal."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from swarmcore.contracts.conclusion import Table
from swarmcore.errors import printable
from swarmcore.report.tables import cell, numeric_columns

GAP = "   "


def show(table: Table) -> None:
    """Users' text goes through `printable` and `Text`, so that nothing reads it as markup."""
    console = Console()
    head, *body = rows = [[printable(cell(x)) for x in row] for row in (table.columns, *table.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    numeric, width = numeric_columns(table), sum(widths) + len(GAP) * (len(widths) - 1)
    console.print(Text(printable(table.title)), style="bold", soft_wrap=True)
    if console.is_terminal and width > console.width:
        _fold(console, head, body, numeric)
    else:  # rich would take a millisecond a row.
        console.print(Text(_line(head, widths, numeric)), style="bold", soft_wrap=True)
        console.out(("-" if console.options.ascii_only else "─") * width)
        console.file.writelines(f"{_line(row, widths, numeric)}\n" for row in body)
    if table.note:
        console.print(Text(printable(table.note)), style="dim", soft_wrap=not console.is_terminal)
    console.print()


def _line(row: Sequence[str], widths: Sequence[int], numeric: Sequence[bool]) -> str:
    pads = (" " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True))
    cells = zip(row, pads, numeric, strict=True)
    return GAP.join(pad + text if right else text + pad for text, pad, right in cells).rstrip()


def _fold(console: Console, head: list[str], body: list[list[str]], numeric: list[bool]) -> None:
    import rich.box
    import rich.table

    grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, right in zip(head, numeric, strict=True):
        grid.add_column(Text(name), justify="right" if right else "left", overflow="fold")
    for row in body:
        grid.add_row(*map(Text, row))
    console.print(grid)
