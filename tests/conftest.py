import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

# Resolved now, since each test runs in a folder of its own.
REAL_DATA = Path(folder).resolve() if (folder := os.environ.get("SWARMCORE_DATA")) else None

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")


class Finished(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def empty_working_folder(tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))


@pytest.fixture
def real_data():
    if REAL_DATA is None:
        pytest.skip("no real scans: set SWARMCORE_DATA to their folder")
    return REAL_DATA


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process."""
    from swarmcore.cli import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Finished(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def install(tmp_path_factory, monkeypatch):
    """Makes a module visible as a distribution with real entry points."""
    from swarmcore import registry

    def forget():
        registry.installed.cache_clear()
        registry.load.cache_clear()

    modules = []

    def add(module, source, **names_by_kind):
        site = tmp_path_factory.mktemp("site")
        (site / f"{module}.py").write_text(source)
        info = site / f"{module}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(
            "".join(
                f"[swarmcore.{kind}]\n" + "".join(f"{name} = {module}\n" for name in names.split())
                for kind, names in names_by_kind.items()
            )
        )
        monkeypatch.syspath_prepend(site)
        modules.append(module)
        forget()

    yield add
    for module in modules:
        sys.modules.pop(module, None)
    forget()


@pytest.fixture
def toy_recipe(install):
    """`toy.yaml`, which uses a plugin of each kind from `toys.py`."""
    source = "from toys import swarmcore_plugins"
    install("toy_plugins", source, data="numbers", feature="scale centre", fitness="level")
    Path("numbers.txt").write_text("1 1\n3 3\n")
    Path("toy.yaml").write_text(
        "data: {use: numbers, path: numbers.txt}\n"
        "features:\n"
        "  - scale\n"
        "fitness: level\n"
        "optimizer: {use: pso, population: 10}\n"
        "stop: {evaluations: 300}\n"
        "seed: 0\n"
    )
    return Path("toy.yaml")
