"""The figures of one scored split."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from fnd.evaluation.pages import CLASSES, GREY, REAL, Chart, label
from fnd.evaluation.report.tables import Scores, counts_of

UNIT = (-0.02, 1.02)
GUIDE = {"color": "#596473", "linewidth": 1.1, "linestyle": ":"}
RIVAL = {"color": GREY, "linewidth": 1.2}
DRAWN_GROUPS = 12


def confusion(scored: Scores) -> Chart:
    counts = pd.DataFrame(np.reshape(counts_of(scored)[::-1], (2, 2)), ["fake", "real"], ["fake", "real"])
    shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0)
    caption = f"A text is called fake from a P(fake) of {scored['threshold']:.3g}. Shares are of each row."
    with Chart("confusion", "Confusion matrix", caption) as chart:
        chart.tiles(
            shares, counts.map("{:,}\n".format) + shares.map("{:.1%}".format), size=13, linespacing=1.5
        )
        chart.axes.set(xlabel="Called", ylabel="Labelled")
    return chart


def split_charts(table: pd.DataFrame, scored: Scores, rival: Scores, part: str) -> Iterator[Chart]:
    """`rival` holds the baseline's scores, if its curves are to be drawn."""
    if table["label"].nunique() == 2:
        yield _roc(table, scored, rival)
        yield _precision_recall(table, scored, rival)
    yield _calibration(table, scored, part)
    yield _distribution(table)
    if "x" in table:
        yield _features(table)


def _roc(table: pd.DataFrame, scored: Scores, rival: Scores) -> Chart:
    from sklearn.metrics import roc_curve

    with Chart("roc", "ROC curve", "The dot is the threshold in use. Dotted: chance.") as chart:
        for name, column, area, style in _contenders(scored, rival, "auc"):
            false_alarms, found, _ = roc_curve(table["label"], table[column])
            chart.axes.plot(false_alarms, found, label=f"{name}, AUC {area:.3f}", **style)
        chart.axes.plot([0, 1], [0, 1], **GUIDE)
        chart.axes.plot(
            1 - scored["specificity"], scored["recall"], "o", color=REAL, ms=6, mec="white", zorder=4
        )
        chart.axes.set(
            xlabel="Share of real texts flagged", ylabel="Share of fakes found", xlim=UNIT, ylim=UNIT
        )
        chart.axes.legend(loc="lower right")
    return chart


def _precision_recall(table: pd.DataFrame, scored: Scores, rival: Scores) -> Chart:
    from sklearn.metrics import precision_recall_curve

    caption = "Of the fake class. Dotted: the share of fakes, which is chance."
    with Chart("precision_recall", "Precision and recall", caption) as chart:
        for name, column, area, style in _contenders(scored, rival, "average_precision"):
            precision, recall, _ = precision_recall_curve(
                table["label"], table[column], drop_intermediate=True
            )
            chart.axes.step(recall, precision, where="post", label=f"{name}, AP {area:.3f}", **style)
        chart.axes.axhline(table["label"].mean(), **GUIDE)
        if table["said"].any():
            chart.axes.plot(
                scored["recall"], scored["precision"], "o", color=REAL, ms=6, mec="white", zorder=4
            )
        chart.axes.set(xlabel="Recall", ylabel="Precision", xlim=UNIT, ylim=UNIT)
        chart.axes.legend(loc="lower left")
    return chart


def _contenders(scored: Scores, rival: Scores, area: str) -> Iterator[tuple[str, str, float, dict[str, Any]]]:
    yield "Detector", "logit", scored[area], {"color": REAL, "zorder": 3}
    if rival:
        yield "TF-IDF", "tfidf_logit", rival[area], RIVAL


def _calibration(table: pd.DataFrame, scored: Scores, part: str) -> Chart:
    bins = table.groupby(np.searchsorted(np.linspace(0, 1, 11)[1:-1], table["p_fake"]))
    caption = f"On the diagonal, P(fake) means what it says. The mean gap is {scored['ece']:.3f}."
    if not table.attrs["calibrated"]:
        caption += " This detector was not calibrated."
    elif part == "val":
        caption += " It was calibrated on these rows."
    with Chart("calibration", "Calibration", caption) as chart:
        said, found, sizes = bins["p_fake"].mean(), bins["label"].mean(), bins.size()
        chart.axes.plot(said, found, linewidth=1.2)
        chart.axes.plot([0, 1], [0, 1], **GUIDE)
        chart.axes.scatter(
            said, found, 10 + 110 * sizes / sizes.max(), edgecolors="white", zorder=3, clip_on=False
        )
        chart.axes.set(
            xlabel="Mean P(fake); a dot grows with its rows",
            ylabel="Share that is fake",
            xlim=UNIT,
            ylim=UNIT,
        )
    return chart


def _distribution(table: pd.DataFrame) -> Chart:
    with Chart("p_fake", "P(fake) by label", "Dotted: the threshold.") as chart:
        for value, name, colour in CLASSES:
            counts, edges = np.histogram(table["p_fake"][table["label"] == value], 20, (0, 1))
            if counts.any():
                chart.axes.stairs(
                    counts / counts.sum(), edges, fill=True, alpha=0.55, color=colour, label=name
                )
        chart.axes.axvline(table.attrs["threshold"], **GUIDE)
        chart.axes.set(xlabel="P(fake)", ylabel="Share of the class", xlim=UNIT)
        chart.figure.legend(loc="outside upper right", ncols=2)
    return chart


def _features(table: pd.DataFrame) -> Chart:
    points = table.dropna(subset="x")
    caption = "Neighbours look alike to the detector."
    caption += f" A sample of {len(points):,} texts." * (len(points) < len(table))
    with Chart("tsne", "t-SNE of the features", caption) as chart:
        dots = {"linestyle": "none", "marker": "o", "markersize": 3.5 if len(points) > 100 else 5}
        for value, name, colour in CLASSES:
            rows = points[points["label"] == value]
            chart.axes.plot(rows["x"], rows["y"], color=colour, alpha=0.7, mew=0, label=name, **dots)
        wrong = points[points["said"] != points["label"]]
        chart.axes.plot(wrong["x"], wrong["y"], mfc="none", mec="#1d2530", mew=0.7, label="misjudged", **dots)
        chart.axes.set_axis_off()
        chart.figure.legend(loc="outside upper right", ncols=3, handletextpad=0.1, columnspacing=0.8)
    return chart


def group_chart(column: str, groups: list[Scores], accuracy: float) -> Chart:
    shown = sorted(groups[:DRAWN_GROUPS], key=lambda group: group["accuracy"])
    caption = "With 95% intervals. Dotted: all rows."
    caption += f" The {DRAWN_GROUPS} largest are drawn." * (len(groups) > DRAWN_GROUPS)
    with Chart("domains", f"Accuracy by {column}", caption) as chart:
        places = range(len(shown))
        chart.axes.hlines(places, *zip(*(group["interval"] for group in shown), strict=True), alpha=0.45)
        chart.axes.plot([group["accuracy"] for group in shown], places, "o", markersize=5)
        chart.axes.axvline(accuracy, **GUIDE)
        chart.axes.set_yticks(places, [label(group["name"], 18) for group in shown])
        chart.axes.set(xlabel="Accuracy", ylim=(-0.6, len(shown) - 0.4))
    return chart
