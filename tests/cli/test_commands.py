import json
from pathlib import Path

import pytest

import swarmcore as sc
from support import contents, write
from swarmcore.recipe import catalog


@pytest.mark.parametrize("name", catalog.bundled())
def test_every_bundled_recipe_is_listed_printed_and_valid_as_it_is(name, cli):
    assert name in cli("recipes").out
    printed = cli("recipes", name).out
    assert "\nseed: 0" in printed
    assert cli("check", write("copy.yaml", printed)).code == 0


@pytest.mark.parametrize("command", ["run", "recipes", "plugins"])
def test_an_unknown_name_gets_the_nearest(command, cli):
    finished = cli(command, "rastrigen")
    assert finished.code == 2
    assert 'Did you mean "rastrigin"' in finished.err


def test_results_go_to_standard_output_and_the_rest_to_standard_error(toy_recipe, cli):
    finished = cli("run", toy_recipe)
    assert "first_level" in finished.out
    assert "300/300" in finished.err
    assert "warning: toy data" in finished.err


def test_resume_extends_a_run_and_its_recipe(toy_recipe, cli):
    cli("run", toy_recipe, "--out", "run")
    assert (
        json.loads(cli("resume", "run", "--evaluations", 420, "--json").out)["evaluations"] == 420
    )
    assert json.loads(cli("resume", "run", "--json").out)["evaluations"] == 420


def test_another_recipe_never_overwrites_a_run(toy_recipe, cli):
    cli("run", toy_recipe, "--out", "run")
    before = contents("run")
    assert cli("run", "rastrigin", "--out", "run").code == 2
    assert contents("run") == before


@pytest.mark.parametrize("command", [["resume"], ["predict", "x"]])
def test_a_folder_that_is_no_run_is_refused(command, cli):
    finished = cli(command[0], "nowhere", *command[1:])
    assert (finished.code, finished.err.split(":")[0]) == (2, "nowhere")
    assert not Path("nowhere").exists()


def test_a_users_text_stays_text_in_the_report_and_the_terminal(toy_recipe, cli):
    label = '"<script>[bold]x[/bold]\\e[2J"'
    finished = cli("run", toy_recipe, "--set", f"data.label={label}", "--out", "run")
    assert "<script>[bold]x[/bold]\\x1b[2J" in finished.out
    page = Path("run/report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert page.count('<img src="data:image/png') == page.count("<img") == 3


@pytest.fixture
def tuned(toy_recipe):
    write("a/scan.txt", "0 0")
    write("b/scan.txt", "9 9")
    return sc.run(toy_recipe, out="run").folder


def test_predict_goes_on_past_a_bad_input(tuned, cli):
    finished = cli("predict", tuned, "./a/scan.txt", "gone.txt", "b/scan.txt", "--json")
    assert finished.code == 2
    assert "gone.txt: unreadable" in finished.err
    assert [(row["path"], row["label"], row["score"]) for row in json.loads(finished.out)] == [
        ("./a/scan.txt", "below", 2),
        ("b/scan.txt", "=above", 2),
    ]


def test_predict_overwrites_no_file_of_an_input_with_the_same_name(tuned, cli):
    assert cli("predict", tuned, "a/scan.txt", "b/scan.txt", "--out", "out").code == 0
    assert sorted(contents("out")) == ["predictions.csv", "scan-2_row.txt", "scan_row.txt"]
    assert "'=above" in Path("out/predictions.csv").read_text()


def test_predict_runs_no_file_that_the_folder_names(tuned, cli):
    write("trap.py", "open('sprung', 'w')")
    recipe = tuned / "recipe.yaml"
    recipe.write_text(recipe.read_text() + "callback: ../trap.py:f\n")
    assert cli("predict", tuned, "a/scan.txt").code == 0
    recipe.write_text(recipe.read_text().replace("use: level", "use: ../trap.py:f"))
    assert cli("predict", tuned, "a/scan.txt").code == 2
    assert not Path("sprung").exists()


@pytest.mark.parametrize("name", ["model.npz", "result.json"])
def test_a_damaged_file_is_named_and_resume_restores_it(tuned, cli, name):
    whole = (tuned / name).read_bytes()
    (tuned / name).write_bytes(whole[:100])
    assert f"{name}: damaged" in cli("predict", tuned, "a/scan.txt").err
    assert cli("resume", tuned).code == cli("predict", tuned, "a/scan.txt").code == 0


def test_of_many_variables_the_table_shows_the_first_and_the_result_holds_all(cli):
    changes = "--set", "fitness.dimension=150", "--set", "stop.evaluations=50"
    shown = cli("run", "rastrigin", *changes, "--out", "wide").out
    assert "The first 100 of 150 variables" in shown
    assert "x101" not in shown
    assert len(json.loads(Path("wide/result.json").read_text())["best"]["params"]) == 150
