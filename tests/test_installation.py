import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

from support import ROOT, write

SCRIPT = """
import swarmcore as sc
print(sc.__file__, sc.minimize(sum, [(0, 1)], optimizer="random", evaluations=200_000).nfev)
"""


def run(**variables):
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | variables
    command = [sys.executable, write("script.py", SCRIPT)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def test_only_the_first_run_compiles_says_so_and_compiles_no_more_than_it_uses():
    cache = str(Path("cache").absolute())
    assert "is compiling" in run(NUMBA_CACHE_DIR=cache).stderr
    assert run(NUMBA_CACHE_DIR=cache).stderr == ""
    compiled = {file.name.split(".")[0] for file in Path(cache).rglob("*.nbi")}
    assert compiled == {"cube", "archive"}


def test_it_runs_where_no_cache_can_be_written():
    # A file in the place of each cache folder stops root too, as permissions would not.
    shutil.copytree(ROOT / "swarmcore", "swarmcore", ignore=shutil.ignore_patterns("__pycache__"))
    for package in list(Path("swarmcore").rglob("__init__.py")):
        package.with_name("__pycache__").touch()
    blocked = str(write("blocked", "").absolute())
    finished = run(HOME=blocked, XDG_CACHE_HOME=blocked)
    assert finished.stdout.split() == [str(Path("swarmcore/__init__.py").absolute()), "200000"]


def test_the_oldest_loky_that_is_allowed_can_be_told_to_keep_a_large_worker():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (loky,) = [Requirement(line) for line in project["dependencies"] if line.startswith("loky")]
    assert "3.6" not in loky.specifier  # LOKY_MAX_MEMORY_LEAK_SIZE came with 3.7.
