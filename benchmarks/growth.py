"""How time and memory grow from a job's usual size to ten times that. Linear growth gives 10.

A time is the least CPU time of two rounds. Memory is the peak that Python and NumPy allocate.
"""

import contextlib
import io
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import swarmcore as sc
from suite.rows import peak_bytes
from swarmcore import cli, kernels
from timing import duration, race

BOX = {f"x{j}": (-5, 5) for j in range(5)}
GRID = dict.fromkeys(BOX, sc.Integer(0, 30))
LAB = """
fitness: manual
space: {x: {low: 0, high: 1}, y: {low: 0, high: 1}}
stop: {evaluations: 100000}
"""


def sphere(p):
    return sum(value**2 for value in p.values())


def folder():
    return tempfile.mkdtemp(dir=".")


def command(*arguments):
    with contextlib.redirect_stdout(io.StringIO()):
        cli.app(list(map(str, arguments)), standalone_mode=False)


def conditional_variables(count):
    switches = [f"s{i}" for i in range(count // 10)]
    space = dict.fromkeys(switches, sc.Choice([0, 1]))
    space |= {f"{s} {j}": sc.Real(-5, 5, when={s: 1}) for s in switches for j in range(9)}
    sc.minimize(sphere, space, evaluations=5000, seed=0)


def rows_of_a_prior(count):
    table = pd.DataFrame(np.random.default_rng(0).random((count, 5)), columns=list(BOX))
    sc.minimize(sphere, BOX, prior=table.assign(value=sphere(dict(table))), evaluations=10, seed=0)


def pending_told_together(count):
    with sc.Search(GRID, evaluations=100_000, out=folder()) as search:
        copies = list(map(dict, search.ask(count)))
        search.tell(list(map(sphere, copies)), candidates=copies)


def pending_told_singly_and_reopened(count):
    reopen = partial(sc.Search, BOX, evaluations=100_000, out=folder())
    with reopen() as search:
        for candidate in search.ask(count)[::-1]:
            search.tell([sphere(candidate)], candidates=[candidate])
    reopen().close()


def pending_asked_singly(count):
    search = sc.Search(BOX, evaluations=100_000)
    for _ in range(count):
        search.ask(1)


def rows_of_a_sheet_without_ids(count):
    Path("lab.yaml").write_text(LAB)
    command("ask", "lab.yaml", "--out", lab := Path(folder(), "lab"), "-n", count)
    results = pd.read_csv(lab / "experiments.csv").eval("value = x + y")
    results.drop(columns="id").to_csv("results.csv", index=False)
    command("tell", lab, "results.csv")


def asynchronous_evaluations(count):
    sc.minimize(sphere, BOX, evaluations=count, asynchronous=True, out=folder())


def evaluations_of_bayes(count):
    sc.minimize(sphere, BOX, optimizer="bayes", evaluations=count, seed=0)


def evaluations_with_constraints_and_extras(count):
    def fitness(p):
        return sc.Score(sphere(p), constraints={"sag": p["x0"]}, extras={"mesh": "fine"})

    sc.minimize(fitness, BOX, evaluations=count, seed=0, out=folder())


def steps_of_a_generator(count):
    def train(p):
        return (sphere(p) + 30 / epoch for epoch in range(1, count))

    sc.minimize(train, BOX, evaluations=60, seed=0, out=folder())


def evaluations_run_loaded_and_resumed(count):
    run = partial(sc.minimize, sphere, BOX, optimizer="pso", vectorized=True, out=(out := folder()))
    run(evaluations=count, seed=0)
    sc.load(out)
    run(evaluations=count + 1)


USUAL_SIZES = {
    conditional_variables: 200,
    rows_of_a_prior: 10_000,
    pending_told_together: 1000,
    pending_told_singly_and_reopened: 1000,
    pending_asked_singly: 1000,
    rows_of_a_sheet_without_ids: 300,
    asynchronous_evaluations: 3000,
    evaluations_of_bayes: 500,
    evaluations_with_constraints_and_extras: 10_000,
    steps_of_a_generator: 1000,
    evaluations_run_loaded_and_resumed: 1_000_000,
}


def main():
    kernels.stop_deferring()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), threadpool_limits(1):
        for job, size in USUAL_SIZES.items():
            works = {"usual": partial(job, size), "large": partial(job, 10 * size)}
            seconds = race(works, 2, time.process_time)
            usual, large = map(peak_bytes, works.values())
            print(
                f"{size:>9,} {job.__name__.replace('_', ' '):42}{duration(seconds['usual']):>9}"
                f"  time x{seconds['large'] / seconds['usual']:<5.1f}"
                f"{usual / 1e6:7.1f} MB  memory x{large / usual:.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
