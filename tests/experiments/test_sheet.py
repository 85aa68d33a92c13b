import csv
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import swarmcore as sc
from support import contents, untimed, write

RECIPE = """
fitness: {use: manual, maximize: true}
space:
  temp: {low: 20, high: 90}
  dose: {low: 1.0e-5, high: 0.1, log: true}
  salt: {choices: [NaCl, KCl, "=none"]}
  grams: {low: 0, high: 5, step: 0.25, when: {salt: [NaCl, KCl]}}
seed: 0
"""
SHEET = Path("lab/experiments.csv")


def rows():
    with SHEET.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def save(table, path=SHEET):
    pd.DataFrame(table).to_csv(path, index=False)


def type_in(cells):
    """`cells` maps ids to what is typed in their rows."""
    save([row | cells.get(int(row["id"] or 0), {}) for row in rows()])


def measured(row):
    return round(100 - abs(float(row["temp"]) - 70) - 10 * (row["salt"] != "KCl"), 2)


@pytest.fixture
def lab(cli):
    write("lab.yaml", RECIPE)
    finished = cli("ask", "lab.yaml", "--out", "lab", "-n", 3)
    assert finished.code == 0, finished.err
    return cli


def test_a_study_of_thirty_runs_from_the_shell(lab):
    assert list(rows()[0]) == ["id", "temp", "dose", "salt", "grams", "value"]
    type_in({3: {"value": 7.1}})
    assert "Best so far: 7.1 (id 3" in lab("tell", "lab").out
    type_in({1: {"temp": 83, "value": 64}, 2: {"value": "Failed"}})
    own = {"id": "", "temp": 71, "dose": 0.01, "salt": "KCl", "grams": 1.1, "value": 99}
    save([*rows(), own | {"notes": "from last year, -20 °C"}])
    assert "Results: 4 (3 new, 0 corrected). Pending: 0." in lab("tell", "lab").out
    type_in({3: {"value": 71}})
    for count in [3] * 8 + [2]:
        assert lab("ask", "lab", "-n", count).code == 0
        table = rows()
        assert sum(not row["value"] for row in table) == count
        save([row | {"value": row["value"] or measured(row)} for row in reversed(table)])
    told = json.loads(lab("tell", "lab", "--json").out)
    history = pd.DataFrame(sc.load("lab").history).set_index("evaluation")
    assert (told["evaluations"], told["failures"]) == (30, 1)
    assert history.index.tolist() == sorted(int(row["id"]) for row in rows()) == list(range(1, 31))
    assert history.loc[[1, 3, 4], "value"].tolist() == [64, 71, 99]
    assert (history.loc[1, "temp"], history.loc[4, "grams"]) == (83, 1.1)
    assert told["best"]["value"] == history["value"].max()
    assert history["value"][-10:].median() > 88
    assert [row["notes"] for row in rows() if row["notes"]] == ["from last year, -20 °C"]


def as_excel_shows(table):
    return table.assign(temp=table.temp.map("{:.6G}".format), dose=table.dose.map("{:.2E}".format))


SAVES = {
    "German": lambda t: t.to_csv(SHEET, index=False, sep=";", decimal=",", encoding="utf-8-sig"),
    "tabs": lambda t: t.to_csv(SHEET, index=False, sep="\t"),
    "six digits": lambda t: save(as_excel_shows(t)),
    "sorted": lambda t: save(t[::-1][t.columns[::-1]].rename(columns=str.title)),
    "titled": lambda t: SHEET.write_text("Trial 7,,\n\n" + t.to_csv(index=False) + ",,,,,\n"),
}


@pytest.mark.parametrize("form", SAVES)
def test_every_way_of_saving_gives_the_same_study(lab, form):
    type_in({1: {"value": 1.45}, 3: {"value": -2.5}})
    shutil.copytree("lab", "clean")
    SAVES[form](pd.read_csv(SHEET, converters={"temp": float, "dose": float}))
    for folder in ("clean", "lab"):
        assert lab("ask", folder, "-n", 2).code == 0
        assert "0 new, 0 corrected). Pending: 3" in lab("tell", folder).out
    assert untimed("lab/history.csv").equals(untimed("clean/history.csv"))
    new = [sc.read_sheet(f"{f}/experiments.csv", ["id"]).numbers("temp") for f in ("lab", "clean")]
    assert new[0][3:].tolist() == new[1][3:].tolist()
    assert ("Trial 7" in SHEET.read_text()) == (form == "titled")
    assert ("." in SHEET.read_text()) == (form != "German")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"value": "7 g"}, 'row 3, column "value": "7 g" is not a number'),
        ({"value": "#DIV/0!"}, 'row 3, column "value"'),
        ({"value": 1, "temp": 200}, 'row 3, column "temp": 200'),
        ({"value": 1, "temp": ""}, 'row 3, column "temp": is empty'),
        ({"value": 1, "temp": "warm"}, 'row 3, column "temp"'),
        ({"value": 1, "salt": "MgO"}, 'row 3, column "salt"'),
        ({"value": "95%"}, 'row 2, column "value": 5 has no % sign'),
        ({"id": 1}, 'row 3, column "id": 1 stands in row 2 too'),
        ({"id": 9}, 'row 3, column "id": "9" is no experiment'),
    ],
)
def test_a_row_that_makes_no_sense_is_refused_and_nothing_changes(lab, cells, message):
    type_in({1: {"value": 5}, 2: cells})
    before = contents("lab")
    for command in ("tell", "ask"):
        finished = lab(command, "lab")
        assert finished.code == 2
        assert message in finished.err
    assert contents("lab") == before


def test_a_lost_row_or_value_comes_back_and_a_word_withdraws_or_cancels(lab):
    type_in({1: {"value": 5}, 2: {"value": 6}})
    lab("tell", "lab")
    save([rows()[0] | {"value": ""}])
    assert "put back" in lab("tell", "lab").err
    assert [(row["id"], row["value"]) for row in rows()] == [("1", "5"), ("2", "6"), ("3", "")]
    type_in({2: {"value": "pending"}, 3: {"value": "cancelled"}})
    assert "Results: 1 (0 new, 1 corrected). Pending: 1." in lab("tell", "lab").out
    type_in({2: {"value": 8}})
    assert "Results: 2 (1 new, 0 corrected). Pending: 0." in lab("tell", "lab").out


def test_a_workbook_that_is_told_again_counts_nothing_twice(lab):
    own = {"temp": 50, "dose": 0.01, "salt": "=none", "value": 3, "who": "@lab"}
    table = pd.concat([pd.read_csv(SHEET), pd.DataFrame([own | {"salt": "'=none"}])])
    for values, report in [
        ([1, None, 2, 3], "3 new, 0 corrected"),
        ([1, None, 2, 3], "0 new, 0 corrected"),
        ([1, None, 4, 30], "0 new, 2 corrected"),
    ]:
        table.assign(value=values).to_excel("results.xlsx", index=False)
        assert report in lab("tell", "lab", "results.xlsx").out
    assert "Results: 3 (0 new, 0 corrected)" in lab("tell", "lab").out
    assert sc.load("lab").x == {"temp": 50, "dose": 0.01, "salt": "=none"}
    assert (rows()[3]["salt"], rows()[3]["who"]) == ("'=none", "'@lab")


def test_objectives_and_constraints_get_columns(cli):
    fitness = "{use: manual, objectives: {gain: maximize, cost: minimize}, constraints: [heat]}"
    write("r.yaml", f"fitness: {fitness}\nspace: {{id: {{low: 0, high: 1}}}}\noptimizer: nsga2")
    cli("ask", "r.yaml", "--out", "lab", "-n", 2)
    assert list(rows()[0]) == ["id", "x[id]", "gain", "cost", "heat"]
    type_in({1: {"gain": 1, "cost": 2}, 2: {"gain": 5, "cost": 1, "heat": 3}})
    assert 'row 2, column "heat": is empty' in cli("tell", "lab").err
    type_in({1: {"heat": -1}})
    assert "Compromise so far: 1, 2" in cli("tell", "lab").out


def test_a_manual_recipe_is_not_run_and_no_other_is_asked(cli):
    assert "swarmcore ask" in cli("run", write("r.yaml", RECIPE), "--out", "lab").err
    assert "use: manual" in cli("ask", "rastrigin", "--out", "lab").err
    assert "with --out" in cli("ask", "r.yaml").err
    assert cli("tell", "lab").code == 2
    assert not Path("lab").exists()


def test_a_setting_that_does_not_apply_is_pointed_out(lab):
    type_in({1: {"salt": "'=none", "grams": 2, "value": 1}})
    assert 'row 2, column "grams" does not apply' in lab("tell", SHEET).err


def test_another_file_neither_undoes_what_was_typed_nor_takes_a_used_id(lab):
    table = rows()
    type_in({1: {"value": 100}})
    save([table[0] | {"value": 5}], "other.csv")
    assert "has another result for it" in lab("tell", "lab", "other.csv").err
    lab("tell", "lab")
    save([table[1] | {"id": 1, "value": 5}], "theirs.csv")
    assert "other settings and another result" in lab("tell", "lab", "theirs.csv").err
    assert "Corrected id 1: value was 100.0, now 5.0." in lab("tell", "lab", "other.csv").out


def test_names_and_values_are_written_so_that_a_spreadsheet_leaves_them_alone(cli):
    space = '{"-x": 1.375, ID: "1:2", tiny: {low: 1.0e-7, high: 2.0e-7}}'
    cli("ask", write("r.yaml", f"fitness: manual\nspace: {space}"), "--out", "lab")
    (row,) = rows()
    assert (row["'-x"], row["x[ID]"], row["tiny"][:9]) == ("1.3750", "'1:2", "0.0000001")
    type_in({1: {"value": 1}})
    cli("tell", "lab")
    assert sc.load("lab").x == {"-x": 1.375, "ID": "1:2", "tiny": float(row["tiny"])}


def test_a_correction_under_whole_batches_is_no_divergence_and_the_sheet_is_a_prior(cli):
    cli(
        "ask",
        write("r.yaml", RECIPE + "optimizer: {use: cma-es, population: 4}"),
        "--out=lab",
        "-n4",
    )
    type_in({1: {"value": 1}, 2: {"value": 2}, 3: {"value": 3}, 4: {"value": "failed"}})
    cli("ask", "lab", "-n", 2)
    type_in({1: {"value": 10}})
    assert ("diverged" in cli("ask", "lab").err, len(rows())) == (False, 7)
    assert (
        cli("ask", "r.yaml", "--out=next", "--set", f"prior={SHEET}", "--set=optimizer=auto").code
        == 0
    )
    assert pd.read_csv("next/experiments.csv")["temp"][0] == pytest.approx(float(rows()[0]["temp"]))


def test_settings_whose_last_digits_were_dropped_are_still_matched(lab):
    table = [row | {"id": "", "dose": float(row["dose"]) - 3e-16, "value": 1} for row in rows()]
    save(table, "export.csv")
    assert "3 (3 new, 0 corrected). Pending: 0" in lab("tell", "lab", "export.csv").out


def test_results_without_ids_are_matched_by_their_settings(lab):
    export = pd.read_csv(SHEET).drop(columns="id").assign(value=[1, 2, 3])
    export[::-1].to_csv("export.csv", index=False)
    for report in ("3 new", "0 new"):
        assert f"3 ({report}, 0 corrected). Pending: 0" in lab("tell", "lab", "export.csv").out
    assert [row["value"] for row in rows()] == ["1", "2", "3"]


def test_a_result_without_an_id_is_compared_with_lookalikes_only(lab, monkeypatch):
    from swarmcore.experiments.entries import Columns

    lab("ask", "lab", "-n", 97)
    export = pd.read_csv(SHEET).drop(columns="id").assign(value=range(100))
    export.assign(dose=export["dose"].map("{:.2E}".format)).to_csv("export.csv", index=False)
    compared, restored = [], Columns.restored
    monkeypatch.setattr(Columns, "restored", lambda *a: compared.append(a) or restored(*a))
    assert "100 (100 new, 0 corrected). Pending: 0" in lab("tell", "lab", "export.csv").out
    assert len(compared) < 500  # Each with each would be 15,000.
