import csv
import io

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from swarmcore.runs.spreadsheet import to_csv


def rows(columns):
    return list(csv.reader(io.StringIO(to_csv(columns), newline="")))


def test_text_that_a_spreadsheet_would_run_stays_text():
    table = rows(
        {"=name": ["=1+1", "@x", "-a", "+b", "plain, too"], "n": [-1, -2.5, None, np.nan, 0]}
    )
    assert table == [
        ["'=name", "n"],
        ["'=1+1", "-1"],
        ["'@x", "-2.5"],
        ["'-a", ""],
        ["'+b", ""],
        ["plain, too", "0"],
    ]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_numbers_are_written_exactly(values):
    assert [float(cell) for (cell,) in rows({"x": np.array(values)})[1:]] == values


@given(st.lists(st.text('a ,"\r\n;').map("x{}".format)))
def test_the_csv_module_reads_any_text_back(texts):
    assert rows({"a": texts, "b": texts})[1:] == [[text, text] for text in texts]


def test_a_lone_empty_cell_keeps_its_row():
    assert rows({"x": np.array([1, np.nan, 2])}) == [["x"], ["1.0"], [""], ["2.0"]]


def test_long_columns_of_both_kinds_of_number_stay_in_step():
    counts = np.arange(25_000)
    table = rows({"n": counts, "half": counts / 2, "twice": counts * 2.0})
    assert table[1:] == [[str(n), str(n / 2), str(n * 2.0)] for n in range(25_000)]
