"""Columns, and the length of the text, that predict the label alone."""

from collections.abc import Iterator
from os.path import commonprefix

import numpy as np
import pandas as pd

from fnd.data.splits import Splitter
from fnd.data.table import by_class, documents
from fnd.errors import FndError
from fnd.evaluation.audit.finding import CHANCE, WEAKEST, Finding, balanced_accuracy, excerpt, first_example
from fnd.text import strings

BANDS = 20  # numbers and dates are compared in so many ranges
SPLIT_BY = {"source": "source", "domain": "domain", "date": "chronological"}


def column_shortcuts(table: pd.DataFrame) -> Iterator[Finding]:
    labels = table["label"].to_numpy()
    counts = by_class(labels)
    # Four standard errors above chance, so that a small corpus shows no shortcut by luck.
    weakest = max(WEAKEST, 0.5 + np.sqrt(1 / counts["fake"] + 1 / counts["real"]))
    for column in table.columns.difference(["title", "text", "label", "key", "part"]):
        if (
            column == "id" and table["id"].str.isdigit().all()
        ):  # row numbers only tell how the file was sorted
            continue
        views = {view: (values, _held_out_votes(values, labels)) for view, values in _views(table, column)}
        # A later view must be clearly better, since the first are the easiest to understand.
        strengths = {view: balanced_accuracy(votes, labels) for view, (_, votes) in views.items()}
        view = next(
            view for view, strength in strengths.items() if strength >= max(strengths.values()) - 0.01
        )
        if strengths[view] < weakest:
            continue
        values, votes = views[view]
        name, split = column.removeprefix("raw:"), _split_by(table, column)
        advice = "No detector reads this column, but the texts may differ along with it."
        yield Finding(
            "column",
            name,
            strengths[view],
            **by_class(labels[votes == labels]),
            summary=f"The {view} of column {name!r} predicts the label alone, "
            f"with accuracy {1 - np.abs(votes - labels).mean():.1%}.",
            example=_telling_values(values, labels),
            advice=advice + f" To see what is left without it, test on another {column}." * bool(split),
            setting=split and f"--data.split={split}",
        )


def _split_by(table: pd.DataFrame, column: str) -> str | None:
    """The split that holds out values of a column, if this corpus allows it."""
    if column not in SPLIT_BY or table["label"][table[column].notna()].nunique() < 2:
        return None
    try:
        Splitter(SPLIT_BY[column]).parts(table[table[column].notna()].reset_index(drop=True))
    except FndError:
        return None
    return SPLIT_BY[column]


def _views(table: pd.DataFrame, column: str) -> Iterator[tuple[str, pd.Series]]:
    """Ways to sort a column's cells into kinds. A blank is a kind too."""
    cells = strings(table, column)
    filled = cells[cells != ""]
    yield "value", cells
    if filled.nunique() <= BANDS or column in ("source", "domain", "language", "group"):
        return
    if column == "date" or pd.to_numeric(filled.head(1000), errors="coerce").notna().all():
        numbers = table[column] if column == "date" else pd.to_numeric(cells, errors="coerce")
        bands = numbers.groupby(np.ceil(numbers.rank(pct=True) * BANDS))
        yield (
            "range",
            (bands.transform("min").astype("str") + " to " + bands.transform("max").astype("str")).fillna(""),
        )
        return
    shared = len(commonprefix([filled.min(), filled.max()]))  # noqa: RUF071 (these are not paths)
    yield "presence", cells.where(cells == "", "(filled)")
    yield "beginning", cells.str.slice(max(0, shared - 12), shared + 4)
    yield "length", cells.str.len().astype("str")


def _held_out_votes(values: pd.Series, labels: np.ndarray) -> np.ndarray:
    """For each row, the class in which its value is more frequent among the other rows; 0.5 for a tie."""
    kinds = pd.factorize(values)[0]
    fake = (np.bincount(kinds, labels)[kinds] - labels) / labels.sum()
    real = (np.bincount(kinds, 1 - labels)[kinds] - (1 - labels)) / (1 - labels).sum()
    return (np.sign(fake - real) + 1) / 2


def _telling_values(values: pd.Series, labels: np.ndarray) -> str:
    counts = pd.DataFrame(np.eye(2, dtype=int)[labels]).groupby(values.to_numpy()).sum()
    lean = counts[1] / counts[1].sum() - counts[0] / counts[0].sum()
    return "; ".join(
        f"{excerpt(str(value), width=50) or '(blank)'}: {counts[1][value]:,} fake, {counts[0][value]:,} real"
        for value in (lean.idxmax(), lean.idxmin())
    )


def length_shortcut(table: pd.DataFrame) -> Iterator[Finding]:
    from scipy.stats import ks_2samp

    lengths, labels = documents(table).str.len().to_numpy(), table["label"].to_numpy()
    # The widest gap between the classes' distributions lies at the best threshold.
    fake, real = lengths[labels == 1], lengths[labels == 0]
    gap = ks_2samp(fake, real, method="asymp")
    says_fake = (lengths <= gap.statistic_location) == (gap.statistic_sign > 0)
    strength = balanced_accuracy(says_fake, labels)
    if strength >= WEAKEST and gap.pvalue < CHANCE:
        yield Finding(
            "length",
            "length",
            strength,
            **by_class(labels[says_fake]),
            summary=f"Calling a text fake if it has {'at most' if gap.statistic_sign > 0 else 'more than'} "
            f"{gap.statistic_location:,.0f} characters has accuracy {(says_fake == labels).mean():.1%}. "
            f"The median is {np.median(fake):,.0f} for fake and {np.median(real):,.0f} for real.",
            example=first_example(table[says_fake & (labels == 1)]),
            advice="Drop rows until both classes have the same lengths.",
            setting="--data.match_lengths=true",
        )
