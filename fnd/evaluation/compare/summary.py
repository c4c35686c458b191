"""Means and deviations over seeds and folds, from the rows of runs.csv."""

import io

import pandas as pd
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fnd.models.metrics import MONITORS
from fnd.optim.progress import plain

GROUP = ["corpus", "detector", "search"]
STATES = ("done", "failed", "pending")
MEASURES = [monitor.replace("val/", "test/") for monitor in MONITORS]
MEASURES += ["test/unleaked_accuracy", "test/unleaked_macro_f1", "val/accuracy", "val/macro_f1", "seconds"]
SHOWN = {"test/accuracy": 4, "test/macro_f1": 4, "test/auc": 4, "seconds": 1}  # with their decimals


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """A row per corpus, detector and search: its runs in each state, and the mean and sample deviation of
    the finished ones. A metric that one of those lacks has no mean, since it would be over other splits."""
    states = runs[GROUP].assign(**{state: runs["state"] == state for state in STATES})
    done = runs[runs["state"] == "done"].reindex(columns=GROUP + MEASURES)
    groups = done.astype(dict.fromkeys(MEASURES, float)).groupby(GROUP)
    moments = groups.mean(skipna=False).add_suffix("_mean").join(groups.std(skipna=False).add_suffix("_std"))
    order = [f"{name}_{moment}" for name in MEASURES for moment in ("mean", "std")]
    return states.groupby(GROUP, sort=False).sum().join(moments[order]).reset_index()


def render(summary: pd.DataFrame) -> str:
    table = Table(*GROUP, "runs", *SHOWN, box=None, pad_edge=False)
    for row in summary.to_dict("records"):
        runs = ", ".join(f"{row[state]} {state}" for state in STATES if row[state])
        scores = [_spread(row[f"{name}_mean"], row[f"{name}_std"], places) for name, places in SHOWN.items()]
        table.add_row(*(Text(plain(cell)) for cell in (*(row[name] for name in GROUP), runs, *scores)))
    text = io.StringIO()
    Console(file=text, width=10_000, color_system=None).print(table)  # wide, so that no number is cut short
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _spread(mean: float, deviation: float, places: int) -> str:
    return " ± ".join(f"{value:.{places}f}" for value in (mean, deviation) if pd.notna(value)) or "-"
