"""The figures of a comparison."""

import math
import textwrap
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType

from swarmcore.comparison import statistics
from swarmcore.comparison.findings import Findings
from swarmcore.comparison.measures import PRECISION
from swarmcore.comparison.records import checkpoints
from swarmcore.contracts.conclusion import Figure
from swarmcore.report import drawing
from swarmcore.report.drawing import INK, LABELLED, Drawing, Margins

MAX_PANELS = 24
TITLE_WIDTH = 36
# How many characters of the legend fit across a figure, and what a key takes of them.
LEGEND_WIDTH, KEY_WIDTH = 96, 8
TARGETS = np.geomspace(1e2, PRECISION, 51)
COLOURS = matplotlib.color_sequences["tab10"]


def comparison_figures(findings: Findings, budgets: Sequence[int]) -> list[Figure]:
    if not np.isfinite(findings.losses).any():
        return []
    figures = [_critical_difference(findings)]
    if all(measure.name == "error" for measure in findings.measures):
        figures.append(_targets(findings, budgets))
    if all(measure.curves is not None for measure in findings.measures):
        figures.append(_convergence(findings, budgets))
    return [*figures, _distributions(findings)]


def _critical_difference(findings: Findings) -> Figure:
    mean_ranks = findings.standings.mean(axis=1)
    order = np.argsort(mean_ranks, kind="stable")
    gap = statistics.critical_difference(*findings.standings.shape)
    figure, (axes,) = drawing.new_panels(1, 0.3 + 0.3 * len(order))
    figure.set_layout_engine("constrained")  # The labels may be of any length.
    for place, number in enumerate(order):
        rank = mean_ranks[number]
        axes.plot([rank - gap / 2, rank + gap / 2], [place] * 2, color=_colour(number), lw=3)
        axes.plot(rank, place, "o", color=INK)
    axes.set_yticks(range(len(order)), [findings.optimizers[n] for n in order], parse_math=False)
    axes.set(xlabel="mean rank (1 is the best)", ylim=(len(order) - 0.5, -0.5))
    axes.set_xlim(0.8, len(order) + 0.2)
    caption = (
        f"Each bar is as long as Nemenyi's critical difference, {gap:.2f}: optimizers whose bars "
        "overlap do not differ by that test. The verdicts come from the paired tests."
    )
    return Figure("Critical difference", figure, caption)


def _targets(findings: Findings, budgets: Sequence[int]) -> Figure:
    """The empirical distribution of the evaluations that it takes to reach a target."""
    counts = np.unique([checkpoints(budget) for budget in budgets])
    shares = []
    for measure, budget in zip(findings.measures, budgets, strict=True):
        assert measure.curves is not None
        reached = (measure.curves[..., None] <= TARGETS).mean(axis=(1, 3))
        shares.append(reached[:, checkpoints(budget).searchsorted(counts, side="right") - 1])
    figure, (axes,) = _with_legend(findings, 1, LABELLED)
    for number, share in enumerate(np.mean(shares, axis=0)):
        axes.plot(counts, share, color=_colour(number), drawstyle="steps-post")
    axes.set(xlabel="evaluations", ylabel="share of targets reached", ylim=(0, 1.02))
    drawing.log_abscissa(axes, max(budgets))
    return Figure("Targets reached", figure, "Over all runs, and 51 errors from 100 down to 1e-8.")


def _convergence(findings: Findings, budgets: Sequence[int]) -> Figure:
    figure, panels = _panels(findings, below=0.52)
    for axes, measure, budget in zip(panels, findings.measures, budgets, strict=False):
        assert measure.curves is not None
        bands = measure.sign * statistics.quartiles(measure.curves, axis=1)
        for number, (low, median, high) in enumerate(bands.swapaxes(0, 1)):
            axes.fill_between(checkpoints(budget), low, high, fc=_colour(number), alpha=0.15)
            axes.plot(checkpoints(budget), median, color=_colour(number), lw=1.2)
        drawing.log_abscissa(axes, budget)
        axes.set_xlim(1, max(budget, 2))
        drawing.scale_for(axes, bands)
    for axes in panels[-drawing.columns_for(len(panels)) :]:
        axes.set_xlabel("evaluations", fontsize="small")
    caption = "The median of the best so far, with a band between its quartiles."
    return Figure("Convergence", figure, caption + _cut(findings))


def _distributions(findings: Findings) -> Figure:
    figure, panels = _panels(findings, below=0.1)
    for axes, measure in zip(panels, findings.measures, strict=False):
        medians = measure.quartiles[1]
        for number, values in enumerate(measure.values):
            spread = number + np.linspace(-0.25, 0.25, len(values))
            axes.plot(spread, values, ".", color=_colour(number), markersize=5)
            axes.plot([number - 0.35, number + 0.35], [medians[number]] * 2, color="black", lw=1)
        axes.set_xticks([])
        drawing.scale_for(axes, measure.values)
    caption = "A dot for each run that did not fail, and a line at the median of all."
    return Figure("Each run's result", figure, caption + _cut(findings))


def _panels(findings: Findings, below: float) -> tuple[Drawing, list[Axes]]:
    """One for each problem, with `below` inches of room under it."""
    count = min(len(findings.problems), MAX_PANELS)
    titles = [textwrap.fill(problem, TITLE_WIDTH, max_lines=4) for problem in findings.problems]
    above = 0.35 + 0.15 * max(title.count("\n") for title in titles[:count])
    figure, panels = _with_legend(findings, count, Margins(0.75, 0.1, above, below))
    for axes, title, measure in zip(panels, titles, findings.measures, strict=False):
        # Above the axis's common factor, and ending where the panel ends.
        axes.set_title(title, loc="right", y=1, pad=12, fontsize="small", parse_math=False)
        axes.set_ylabel(measure.name, fontsize="small")
    return figure, panels


def _with_legend(findings: Findings, count: int, each: Margins) -> tuple[Drawing, list[Axes]]:
    labels = findings.optimizers
    across = max(LEGEND_WIDTH // (KEY_WIDTH + max(map(len, labels))), 1)
    around = Margins(top=0.1 + 0.22 * math.ceil(len(labels) / across), bottom=0.1)
    figure, panels = drawing.new_panels(count, 3 if count == 1 else 1.35, each, around)
    lines = [Line2D([], [], color=_colour(number)) for number in range(len(labels))]
    legend = figure.legend(lines, labels, loc="upper center", ncols=across, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure, panels


def _cut(findings: Findings) -> str:
    return drawing.cut(MAX_PANELS, len(findings.problems), "problems")


def _colour(number: int) -> ColorType:
    return COLOURS[number % len(COLOURS)]
