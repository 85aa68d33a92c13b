import threading
from types import SimpleNamespace

import numpy as np
import pytest

from swarmcore.evaluation import dispatch
from swarmcore.evaluation.scorer import Objective
from swarmcore.runs.outcomes import Outcomes
from swarmcore.space.space import Space


@pytest.mark.parametrize(
    ("seconds", "sizes"), [([1] * 10, [5, 5]), ([1] * 9 + [5], [1, 1, 1, 2, 2, 3])]
)
def test_workers_get_equal_shares_only_of_evaluations_that_take_alike(monkeypatch, seconds, sizes):
    clock = threading.local()
    monkeypatch.setattr(
        dispatch, "time", SimpleNamespace(monotonic=lambda: vars(clock).get("t", 0))
    )

    def score(rows, indices):
        clock.t = dispatch.time.monotonic() + rows.sum()
        return Outcomes(indices, rows[:, 0], np.zeros(len(rows)), {})

    objective = Objective(Space([(0, 9)]), prepare=None)
    dispatcher = dispatch.Dispatcher(dispatch.Backend(score, 2), objective, singly=False)
    for _ in range(2):
        pieces = list(dispatcher.evaluate(np.array(seconds, float)[:, None], np.arange(10)))
    dispatcher.close()
    assert sorted(len(piece.indices) for piece in pieces) == sizes
