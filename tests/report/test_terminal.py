import swarmcore as sc
from swarmcore.report import terminal

TABLE = sc.Table("Fruit", ["name", "mass"], [("日本", 1.5), ("[b]\x1b[2J plum", 120)], "In grams.")


def test_text_stays_text_and_numbers_align_to_the_right(capsys):
    terminal.show(TABLE)
    assert capsys.readouterr().out.splitlines() == [
        "Fruit",
        "name              mass",
        "─" * 22,
        "日本               1.5",
        "[b]\\x1b[2J plum    120",
        "In grams.",
        "",
    ]


def test_a_narrow_terminal_folds_cells_and_a_pipe_does_not(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "18")
    terminal.show(TABLE)
    assert "[2J plum" in capsys.readouterr().out
    monkeypatch.setenv("FORCE_COLOR", "1")
    terminal.show(TABLE)
    assert "\nplum" in capsys.readouterr().out
