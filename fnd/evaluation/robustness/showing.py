"""The result as a terminal table and as a page."""

from pathlib import Path

import numpy as np
import pandas as pd
from rich.box import SIMPLE_HEAD
from rich.table import Table

from fnd.evaluation.pages import FAKE, GREY, REAL, Chart, write_page
from fnd.evaluation.pages.page import number
from fnd.evaluation.robustness.measuring import ATTACKS, Robustness

HEADINGS = ("Attack", "Strength", "Accuracy", "95% interval", "Macro-F1", "Recall", "Flipped")


def cells(result: Robustness) -> list[list[str]]:
    return [
        [
            row["attack"] if row["strength"] == 0 else "",
            f"{row['strength']:g}",
            number(row["accuracy"]),
            f"{number(row['accuracy_low'])}-{number(row['accuracy_high'])}",
            *(number(row[name]) for name in ("macro_f1", "recall", "flipped")),
        ]
        for row in result.table.to_dict("records")
    ]


def for_terminal(result: Robustness) -> Table:
    table = Table(*HEADINGS, box=SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in table.columns[1:]:
        column.justify = "right"
    for row in cells(result):
        table.add_row(*row)
    return table


def write_robustness_page(path: Path, result: Robustness, detector: str, source: str) -> None:
    attacks = result.table.groupby("attack", sort=False)
    charts = [_curve(str(name), rows, result.majority) for name, rows in attacks]
    write_page(
        path,
        "evaluation/robustness/page.html",
        result=result,
        detector=detector,
        source=source,
        clean=result.table.iloc[0],
        charts=charts + ([_degrees(result.degrees)] if result.degrees else []),
        headings=HEADINGS,
        rows=cells(result),
    )


def _curve(name: str, rows: pd.DataFrame, majority: float) -> Chart:
    caption = "At strength {strength:g}, accuracy is {accuracy:.3f}, with {flipped:.1%} flipped."
    with Chart(name, ATTACKS[name].title, caption.format(**rows.iloc[-1])) as chart:
        axes, strengths = chart.axes, rows["strength"]
        axes.fill_between(
            strengths, rows["accuracy_low"], rows["accuracy_high"], color=REAL, alpha=0.15, lw=0
        )
        axes.plot(strengths, rows["accuracy"], "o-", color=REAL, label="Accuracy", zorder=3)
        axes.plot(strengths, rows["recall"], color=FAKE, lw=1.1, label="Recall")
        axes.axhline(majority, color=GREY, ls="--", lw=1, label="Majority")
        axes.set(xlabel=ATTACKS[name].unit, ylim=(-0.02, 1.02))
        chart.figure.legend(loc="outside upper center", ncols=3)
    return chart


def _degrees(degrees: dict[float, np.ndarray]) -> Chart:
    caption = "The edges that a training text sends. Its incoming edges keep their number."
    with Chart("degrees", "Node degrees", caption) as chart:
        for share, sent in degrees.items():
            chart.axes.ecdf(sent, complementary=True, label=f"{share:g}")
        chart.axes.set(xlabel="Degree", ylabel="Share of the nodes above it", yscale="log")
        chart.axes.yaxis.set_major_formatter("{x:g}")  # the usual labels are maths, which pages turn off
        chart.axes.yaxis.set_minor_formatter("")
        chart.axes.legend(title="Rewired")
    return chart
