"""What a comparison's page shows."""

from collections.abc import Iterator
from itertools import cycle, islice, product
from pathlib import Path
from typing import Any

import pandas as pd

from fnd.errors import FndError
from fnd.evaluation.compare import Results, results
from fnd.evaluation.pages import COLOURS, FAKE, GREY, REAL, Chart, label
from fnd.evaluation.report.curves import GUIDE
from fnd.evaluation.report.tables import NAMES
from fnd.evaluation.report.trials import Search, best_so_far

MOST_CHARTS = 24  # of each kind
WORDS = ("corpus", "detector", "search", "runs", "against")  # the tables' columns that hold no number
ALARMS = ("FAILED", "SCALED DOWN", " NOT ", "still to do")  # a note with one of these stands first
VERDICTS = {"better": "#00916e", "worse": FAKE}


def describe_comparison(folder: Path) -> dict[str, Any]:
    """The values of comparison.html."""
    found, missing = results(folder), list[str]()
    done = found.runs[found.runs["state"] == "done"]
    kinds = {
        "scores": (
            _scores(found, corpus, number) for number, corpus in enumerate(done["corpus"].unique(), 1)
        ),
        "transfer": _transfers(found),
        "convergence": _convergence(folder, done, missing),
    }
    charts = {kind: list(islice(each, MOST_CHARTS)) for kind, each in kinds.items()}
    if any(next(each, None) for each in kinds.values()):
        missing.append(
            f"Only the first {MOST_CHARTS} figures of each kind are drawn. The tables are complete."
        )
    return {
        "name": folder.absolute().name,
        "runs": found.runs,
        "scale": found.scale,
        "alarms": (alarms := [note for note in found.notes if any(word in note for word in ALARMS)]),
        "remarks": [note for note in found.notes if note not in alarms],
        "reports": [run for run in done["run_dir"] if (folder / run / "report.html").is_file()],
        "tables": found.tables(),
        "words": WORDS,
        "failed": found.failed.to_dict("records"),
        "missing": missing,
        "charts": charts,
    }


def _scores(found: Results, corpus: str, number: int) -> Chart:
    keys = ["detector", "search"]
    tests = found.tests[found.tests["corpus"] == corpus]
    rows = (
        found.summary[found.summary["corpus"] == corpus]
        .merge(tests, "left", keys)
        .assign(place=lambda rows: rows.index)
    )
    runs = found.runs[(found.runs["corpus"] == corpus) & (found.runs["state"] == "done")].merge(
        rows[[*keys, "place"]]
    )
    metric, measure = found.metric, _measure(found)
    caption = "Grey dots are single runs. Bars are 95% intervals of the mean."
    if len(tests):
        caption += " A difference is green if its test finds it better, and red if worse."
    size, panels = (11.4, 0.9 + 0.3 * len(rows)), (1, 2 + bool(len(tests)))
    with Chart(f"scores_{number}", corpus, caption, size, panels) as chart:
        score, *paired, cost = chart.axes
        single = runs.reindex(columns=[metric])[metric].astype(float)
        score.plot(single, runs["place"] + 0.25, "o", color=GREY, alpha=0.6, markersize=3.5, mew=0)
        score.hlines(rows["place"], rows[f"{metric}_low"], rows[f"{metric}_high"], alpha=0.5)
        score.plot(rows[f"{metric}_mean"], rows["place"], "o", color=REAL, markersize=6)
        score.set(xlabel=measure)
        for axes in paired:
            numbers = rows[["difference", "difference_low", "difference_high"]].astype(float)
            colours = [VERDICTS.get(verdict, "#3d4654") for verdict in rows["verdict"]]
            axes.hlines(
                rows["place"], numbers["difference_low"], numbers["difference_high"], colours, alpha=0.5
            )
            axes.scatter(numbers["difference"], rows["place"], 30, colours, zorder=3)
            axes.axvline(0, **GUIDE)
            reference = _name(*tests[["reference_detector", "reference_search"]].iloc[0])
            axes.set(xlabel=f"Paired difference from {reference}")
        cost.barh(rows["place"], rows["seconds_mean"], 0.5, color="#b9c1cc")
        cost.set(xlabel="Training seconds")
        for axes in chart.axes:
            axes.set(ylim=(len(rows) - 0.4, -0.6), yticks=rows["place"], yticklabels=[])
        score.set_yticklabels(map(_name, rows["detector"], rows["search"]))
    return chart


def _transfers(found: Results) -> Iterator[Chart]:
    """For each corpus, its rivals' mean scores on the other test sets."""
    if found.metric not in found.transfers:
        return
    done = found.transfers[found.transfers["state"] == "done"].astype({found.metric: float})
    for number, (corpus, runs) in enumerate(done.groupby("corpus", sort=False), 1):
        cells = runs.groupby(["detector", "search", "tested_on"], sort=False)[found.metric]
        means = cells.mean(skipna=False).unstack(sort=False)
        caption, size = f"{_measure(found)}, as the mean over runs.", (11.4, 0.7 + 0.4 * len(means))
        with Chart(f"transfer_{number}", f"Trained on {corpus}", caption, size) as chart:
            chart.tiles(means, means.map(lambda mean: f"{mean:.3f}" if pd.notna(mean) else ""))
            chart.axes.set(xlabel="Tested on", yticklabels=[_name(*rival) for rival in means.index])
        yield chart


def _convergence(folder: Path, done: pd.DataFrame, missing: list[str]) -> Iterator[Chart]:
    searched = done[done["search"] != "none"]
    styles = dict(zip(searched["search"].unique(), cycle(product(("-", "--", ":"), COLOURS)), strict=False))
    groups: dict[tuple[str, str, str], dict[str, pd.DataFrame]] = {}
    for (corpus, detector, search), runs in searched.groupby(["corpus", "detector", "search"], sort=False):
        try:
            objective = Search(folder / runs["run_dir"].iloc[0] / "search.db").objective
            curves = [
                best_so_far(pd.read_csv(folder / run / "trials.csv"), objective) for run in runs["run_dir"]
            ]
        except (FndError, OSError, ValueError, KeyError) as error:
            missing.append(f"The convergence of {corpus} / {detector} / {search} is left out. {error}")
            continue
        # A search that ended sooner keeps its best.
        side_by_side = pd.concat(curves, axis=1, ignore_index=True).sort_index().ffill()
        groups.setdefault((corpus, detector, objective.monitor), {})[search] = side_by_side
    caption = "The mean over runs, with a band of one deviation."
    for number, ((corpus, detector, monitor), searches) in enumerate(groups.items(), 1):
        size = (11.4, 3.4) if len(searches) > 4 or len(groups) == 1 else (3.7, 3.0)
        with Chart(f"convergence_{number}", f"{detector} on {corpus}", caption, size) as chart:
            for search, runs in searches.items():
                mean, deviation = runs.mean(axis=1, skipna=False), runs.std(axis=1, skipna=False)
                dashes, colour = styles[search]
                chart.axes.step(runs.index, mean, dashes, where="post", color=colour, label=label(search, 18))
                band = (runs.index, mean - deviation, mean + deviation)
                chart.axes.fill_between(*band, step="post", color=colour, alpha=0.13, linewidth=0)
            chart.axes.xaxis.get_major_locator().set_params(integer=True)
            chart.axes.set(xlabel="Trial", ylabel=f"Best {label(monitor)} so far")
            chart.figure.legend(loc="outside upper right", ncols=8 if chart.wide else 2)
        yield chart


def _name(detector: Any, search: Any) -> str:
    return label(detector, 28) + f" / {label(search, 20)}" * (search != "none")


def _measure(found: Results) -> str:
    name = found.metric.removeprefix("test/")
    return NAMES.get(name, name)
