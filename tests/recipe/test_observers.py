import json
import sys

import pytest

import swarmcore as sc

TRACKER = """
import swarmcore as sc
events = []

@sc.hookimpl
def swarmcore_run_started(run):
    events.append(("start", run.name, run.resumed))

@sc.hookimpl
def swarmcore_batch_finished(status):
    events.append(status.nfev)
    return True

@sc.hookimpl
def swarmcore_run_finished(run, result):
    events.append(("finish", result.nfev, (run.folder / "result.json").exists()))
"""
HOOK = "import swarmcore as sc\n@sc.hookimpl\ndef swarmcore_{}(run):\n    {}\n"


def test_an_observer_sees_the_start_each_new_batch_and_the_finish(install):
    install("tracker", TRACKER, observer="tracker")
    sc.run("rastrigin", {"stop.evaluations": 100}, out="r")
    sc.run("rastrigin", {"stop.evaluations": 200}, out="r")
    events = sys.modules["tracker"].events
    assert events[:4] == [("start", "rastrigin", False), 50, 100, ("finish", 100, True)]
    assert events[4] == ("start", "rastrigin", True)
    assert events[5:] == [150, 200, ("finish", 200, True)]


@pytest.mark.parametrize(
    "source",
    [
        "import not_there",
        "def swarmcore_run_started(run): pass",
        HOOK.format("run_started", "1 / 0"),
        HOOK.format("batch_finished", "raise SystemExit(3)"),
        HOOK.format("run_finished", "1 / 0"),
        HOOK.format("run_begun", "pass"),
    ],
)
def test_a_failing_observer_ends_neither_the_run_nor_another_observer(install, source):
    install("clumsy", source, observer="a-clumsy")
    install("tracker", TRACKER, observer="tracker")
    result = sc.run("rastrigin", {"stop.evaluations": 100})
    assert result.success
    (warning,) = result.warnings
    assert warning.startswith('the observer "a-clumsy" of clumsy failed')
    assert json.loads((result.folder / "result.json").read_text())["warnings"] == [warning]
    assert "a-clumsy" in (result.folder / "report.html").read_text()
    assert len(sys.modules["tracker"].events) == 4
