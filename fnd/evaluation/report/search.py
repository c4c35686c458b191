"""The figures of a search."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fnd.evaluation.pages import FAKE, GREY, REAL, Chart, label
from fnd.evaluation.report.trials import Search, best_so_far

TRUSTED = 0.2  # the R² below which the forest has learned too little


def search_charts(search: Search) -> Iterator[Chart]:
    yield _convergence(search)
    yield _initial_population(search)
    if len(diversity := search.diversity()) > 1:
        yield _diversity(diversity, search.window)
    if importance := search.importance():
        yield _importance(*importance)


def _convergence(search: Search) -> Chart:
    caption = "Trial 0 has the detector's own settings. A pruned trial was stopped early, for lagging behind."
    with Chart("convergence", "Convergence", caption, size=(11.4, 2.9)) as chart:
        axes, best = chart.axes, best_so_far(search.table(), search.objective)
        axes.step(best.index, best, where="post", color=FAKE, label="best so far")
        for state, style in (("complete", {"color": REAL}), ("pruned", {"color": GREY, "mfc": "none"})):
            if points := [(trial.number, trial.score) for trial in search.ranked if trial.state == state]:
                axes.plot(*zip(*points, strict=True), "o", markersize=5, label=state, **style)
        if failed := [trial.number for trial in search.trials if trial.state == "failed"]:
            along_the_axis = axes.get_xaxis_transform()
            axes.plot(
                failed, [0.03] * len(failed), "x", color="#1d2530", transform=along_the_axis, label="failed"
            )
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.set(xlabel="Trial", ylabel=label(search.objective.monitor))
        chart.figure.legend(loc="outside upper right", ncols=4)
    return chart


def _initial_population(search: Search) -> Chart:
    points = search.positions.loc[search.initial()]
    caption = f"Where the first {len(points)} trials lay among each argument's values."
    with Chart("initial_population", "Initial population", caption, size=_tall(len(search.space))) as chart:
        places = np.arange(len(search.space))
        spread = np.linspace(-0.2, 0.2, len(points) + 2)[1:-1, None]  # so that equal values stay apart
        chart.axes.plot(
            points.to_numpy().ravel(), (places + spread).ravel(), "o", alpha=0.6, mew=0, label="start"
        )
        winner = search.positions.loc[search.ranked[0].number]
        chart.axes.plot(winner, places, "D", color=FAKE, mfc="none", markersize=6, label="winner")
        chart.axes.set_yticks(places, [label(name, 20) for name in search.space])
        chart.axes.set_xticks([0, 0.5, 1], ["lowest", "", "highest"])
        chart.axes.set(xlim=(-0.05, 1.05), ylim=(len(places) - 0.5, -0.5))
        chart.figure.legend(loc="outside upper right", ncols=2, handletextpad=0.1)
    return chart


def _diversity(diversity: pd.Series, window: int) -> Chart:
    caption = f"How far apart the last {window} trials lay. It falls as a search closes in."
    with Chart("diversity", "Diversity", caption) as chart:
        chart.axes.plot(diversity)
        chart.axes.xaxis.get_major_locator().set_params(integer=True)
        chart.axes.set(xlabel="Trial", ylabel="Mean gap, as a share of the range")
        chart.axes.set_ylim(0, 1.15 * diversity.max() or 1)
    return chart


def _importance(shares: pd.Series, explained: float) -> Chart:
    caption = f"By a random forest, which explains {max(explained, 0):.0%} of unseen trials' ranks."
    caption += " That is too little to rely on." * bool(explained < TRUSTED)
    with Chart("importance", "Which hyperparameters mattered", caption, size=_tall(len(shares))) as chart:
        shares = shares.sort_values()
        chart.axes.barh(range(len(shares)), shares, 0.6, color=GREY if explained < TRUSTED else REAL)
        chart.axes.set_yticks(range(len(shares)), [label(name, 20) for name in shares.index])
        chart.axes.set(xlabel="Share of the importance")
        chart.axes.grid(False, axis="y")
    return chart


def _tall(rows: int) -> tuple[float, float]:
    return 3.7, max(3.0, 0.7 + 0.18 * rows)
