import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import swarmcore as sc
from swarmcore.report.figures import search_figures
from swarmcore.space.space import Space

SPACE = {
    "a name that is far wider than any panel could be": sc.Real(-1, 1),
    "rate": sc.Real(1e-6, 1, log=True),
    "kind": sc.Choice([f"a long choice, number {n}" for n in range(500)]),
}


def figures_of(fitness, **keywords):
    result = sc.minimize(fitness, SPACE, optimizer="random", evaluations=50, seed=0, **keywords)
    return [each.figure for each in search_figures(result, Space(SPACE))]


@pytest.mark.parametrize(("offset", "span"), [(0, 1e-4), (-100, 0.1), (0, -9e4), (1e9, 1)])
@pytest.mark.parametrize("objectives", [1, 3])
def test_every_label_stays_inside_its_figure(offset, span, objectives):
    def fitness(p):
        return (offset + span * p["rate"] ** 0.1 * np.array([1, -1, 2]))[:objectives]

    for figure in figures_of(fitness, objectives=objectives):
        drawn = figure.get_tightbbox(FigureCanvasAgg(figure).get_renderer())
        assert (drawn.min >= 0).all()
        assert (drawn.max <= figure.get_size_inches()).all()


def test_decades_are_labelled_with_their_powers():
    axes = figures_of(lambda p: p["rate"])[0].axes[0]
    labels = dict(zip(axes.get_yticks(), axes.get_yticklabels(), strict=True))
    assert labels[1e-3].get_text() == "10⁻³"


@pytest.mark.parametrize("best", [0, 1e-250, 1e-3])
def test_a_huge_penalty_leaves_the_best_and_the_worst_in_view(best):
    low, high = figures_of(lambda p: best if p["rate"] < 1e-3 else 1e300)[0].axes[0].get_ylim()
    assert low < best < 1e300 < high
