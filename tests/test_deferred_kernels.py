"""Each test starts processes, since Numba cannot be unloaded from this one."""

import subprocess
import sys

from support import write

SEARCHES = """
import sys
import numpy as np
import swarmcore as sc

space = {
    "kind": sc.Choice(["a", "b", "c"]),
    "rate": sc.Real(1e-7, 30, log=True),
    "width": sc.Integer(3, 5000, log=True, when={"kind": ["a", "c"]}),
    "share": sc.Real(-1, 1, step=0.05),
    "x": sc.Real(-0.3, 1e3),
}

def one(p):
    value = np.inf if p["share"] > 0.8 else abs(p["share"])
    return sc.Score(value, constraints=[p.get("width", 0) - 900])

def two(p):
    return p["x"], 1 / (1 + p["x"]) + 0.01 * (p["kind"] == "a")

settings = {"optimizer": "random", "evaluations": 100, "seed": 3}
best = sc.maximize(one, space, **settings)
front = sc.minimize(two, space, objectives=2, front_size=7, **settings)
columns = {name: list(column) for name, column in best.history.items() if name != "duration"}
print(best.x, best.fun, columns, front.x, front.front.x)
print("numba" in sys.modules)
"""


def lines(script):
    command = [sys.executable, "-W", "error::RuntimeWarning", write("script.py", script)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def test_python_and_numba_give_the_same_digits():
    interpreted, loaded = lines(SEARCHES)
    assert loaded == "False"
    assert lines("import swarmcore.compiling\n" + SEARCHES) == [interpreted, "True"]


def test_a_small_search_and_a_sheet_of_experiments_do_without_numba():
    write("lab.yaml", "fitness: manual\nspace: {x: {low: 0, high: 1}}\n")
    write("small.yaml", "fitness: {use: rastrigin, dimension: 2}\nstop: {evaluations: 20}\n")
    write("results.csv", "id,x,value\n,0.25,7\n")
    script = """
import contextlib, sys
import swarmcore as sc
from swarmcore.cli import main

sc.minimize(sum, [(0, 1)] * 3, evaluations=30, seed=0)
commands = "run small.yaml --out small", "ask lab.yaml --out lab -n 3", "tell lab results.csv"
for arguments in commands:
    with contextlib.suppress(SystemExit):
        main(arguments.split())
assert sc.load("small").nfev == 20
print(sc.load("lab").fun, "numba" in sys.modules)
"""
    assert lines(script)[-1] == "7.0 False"


def test_numba_is_loaded_before_a_time_limit_starts_to_run():
    script = """
import sys
import swarmcore as sc

loaded = lambda x: float("numba" in sys.modules)
print(sc.minimize(loaded, [(0, 1)], optimizer="random", evaluations=1, seconds=60).fun)
"""
    assert lines(script) == ["1.0"]


def test_ctrl_c_while_numba_loads_keeps_the_best_and_lets_the_run_resume():
    script = """
import signal, sys
import swarmcore as sc

class Interrupter:
    def find_spec(self, name, *_):
        if name == "numba.core.dispatcher":
            signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupter())
keywords = {"optimizer": "random", "evaluations": 5000, "seed": 0, "out": "run"}
try:
    sc.minimize(sum, [(0, 1)] * 20, **keywords)
except KeyboardInterrupt as interrupt:
    print(0 < interrupt.result.nfev <= sc.load("run").nfev < 5000)
print(sc.minimize(sum, [(0, 1)] * 20, **keywords).nfev)
"""
    assert lines(script) == ["True", "5000"]
