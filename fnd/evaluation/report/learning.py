"""Learning curves, from a run's CSV logs."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from fnd.evaluation.pages import COLOURS, Chart
from fnd.evaluation.report.curves import GUIDE
from fnd.evaluation.report.tables import NAMES, Scores

SCORES = ("accuracy", "macro_f1", "auc")


def history(folder: Path) -> pd.DataFrame:
    """The logged rows of the last training. A later sitting replaces the epochs that it repeats."""
    rows = pd.DataFrame({"epoch": []})
    for path in sorted(folder.glob("logs/version_*/metrics.csv"), key=lambda path: (len(str(path)), path)):
        with suppress(ValueError, KeyError):  # a kill can leave a file empty, or with trials alone
            later = pd.read_csv(path, on_bad_lines="skip").dropna(subset="epoch").astype(float)
            rows = pd.concat([rows[~(rows["epoch"] >= later["epoch"].min())], later], ignore_index=True)
    return rows


def curve(rows: pd.DataFrame, column: str) -> pd.Series:
    """A logged value by the number of epochs done."""
    rows = rows.reindex(columns=["epoch", column]).dropna()
    epochs = rows.groupby("epoch")["epoch"]
    return rows[column].set_axis(rows["epoch"] + (epochs.cumcount() + 1) / epochs.transform("size"))


def learning_charts(folder: Path, kept: Scores) -> Iterator[Chart]:
    """`kept` holds the validation scores of the saved weights. An estimator has one point, and no curve."""
    rows = history(folder)
    # The calibrated loss would hide that a network grows overconfident.
    loss = "val/raw_loss" if "val/raw_loss" in rows else "val/loss"
    same = rows.assign(gap=(rows.reindex(columns=[loss])[loss] - (kept.get(loss[4:]) or np.nan)).abs())
    best = curve(same, "gap").loc[lambda gaps: gaps < 1e-5].index[:1]
    for name, title, axis, lines in (
        ("loss", "Loss", "Loss", {"training": "train/loss", "validation": loss}),
        ("learning", "Validation scores", "Score", {NAMES[name]: f"val/{name}" for name in SCORES}),
    ):
        curves = {line: curve(rows, column) for line, column in lines.items()}
        if max(map(len, curves.values())) < 2:
            continue
        with Chart(name, f"{title} by epoch", "Dotted: the epoch that was kept." * len(best)) as chart:
            for (line, values), colour in zip(curves.items(), COLOURS, strict=False):
                dashes = "--" if line == "Macro-F1" else "-"  # it often lies on the accuracy
                if len(values):
                    chart.axes.plot(
                        values,
                        dashes,
                        marker="o" * (len(values) <= 30 and dashes == "-"),
                        color=colour,
                        label=line,
                    )
            for epoch in best:
                chart.axes.axvline(epoch, **GUIDE)
            chart.axes.xaxis.get_major_locator().set_params(integer=True)
            chart.axes.set(xlabel="Epoch", ylabel=axis)
            chart.figure.legend(loc="outside upper right", ncols=3, columnspacing=1)
        yield chart
