"""An audit as a page."""

import unicodedata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fnd.data import Corpus, Files
from fnd.data.table import documents
from fnd.evaluation.audit.report import SHORTCUTS
from fnd.evaluation.audit.vocabulary import TOKENS, overlap, vocabularies
from fnd.evaluation.pages import CLASSES, FAKE, Chart, label, write_page

DRAWN_SHORTCUTS = 12


def write_audit(path: Path, result: dict[str, Any], corpus: Corpus) -> None:
    """The page of what `audit` found in this corpus."""
    shortcuts = [found for found in result["findings"] if found["kind"] in SHORTCUTS]
    words = vocabularies(corpus.table)
    charts = [_classes(result["rows"]), _lengths(corpus.table)]
    charts += [_vocabulary(words)] if len(words) > 1 else []
    charts += [_shortcuts(shortcuts[:DRAWN_SHORTCUTS])] if shortcuts else []
    write_page(
        path,
        "evaluation/audit/page.html",
        name=corpus.path.name if isinstance(corpus, Files) and corpus.path else result["corpus"],
        result=result,
        shortcuts=shortcuts,
        flaws=[found for found in result["findings"] if found["kind"] not in SHORTCUTS],
        vocabulary={
            part: {"size": len(counts)} | overlap(counts, words["train"])
            for part, counts in words.items()
            if "train" in words
        },
        tokens=TOKENS,
        charts=charts,
    )


def _classes(rows: dict[str, dict[str, int]]) -> Chart:
    with Chart("classes", "Rows by split", "After the unusable rows are dropped.") as chart:
        for value, name, colour in CLASSES:
            places, counts = np.arange(len(rows)) + 0.4 * value - 0.2, [part[name] for part in rows.values()]
            bars = chart.axes.bar(places, counts, 0.38, color=colour, label=name)
            chart.axes.bar_label(bars, fmt="{:,.0f}", size=8, padding=2)
        chart.axes.set_xticks(range(len(rows)), rows)
        chart.axes.set(yticks=[])
        chart.axes.spines["left"].set_visible(False)
        chart.axes.grid(False)
        chart.figure.legend(loc="outside upper right", ncols=2)
    return chart


def _lengths(table: pd.DataFrame) -> Chart:
    from matplotlib.ticker import EngFormatter

    decades = np.log10(documents(table).str.len().clip(lower=1).astype(float))
    ends = int(decades.min()), int(decades.max()) + 1
    with Chart(
        "lengths", "Length by label", "Where the two differ, length alone gives the label away."
    ) as chart:
        for value, name, colour in CLASSES:
            counts, edges = np.histogram(decades[table["label"] == value], 40, ends)
            chart.axes.stairs(
                counts / max(counts.sum(), 1), edges, fill=True, alpha=0.55, color=colour, label=name
            )
        powers = range(ends[0], ends[1] + 1)
        chart.axes.set_xticks(powers, [EngFormatter(sep="")(10**power) for power in powers])
        chart.axes.set(xlabel="Characters", ylabel="Share of the class")
        chart.figure.legend(loc="outside upper right", ncols=2)
    return chart


def _vocabulary(words: dict[str, Any]) -> Chart:
    shares = pd.DataFrame(
        {other: {one: overlap(words[one], words[other])["distinct"] for one in words} for other in words}
    )
    caption = "The share of one split's distinct tokens that another has too."
    with Chart("vocabulary", "Vocabulary overlap", caption) as chart:
        chart.tiles(shares, shares.map("{:.0%}".format))
        chart.axes.set(xlabel="Also in", ylabel="Tokens of")
    return chart


def _shortcuts(findings: list[dict[str, Any]]) -> Chart:
    caption = "The balanced accuracy of each rule alone. Chance is 50%."
    with Chart("shortcuts", "Strongest shortcuts", caption, (11.4, 0.7 + 0.26 * len(findings))) as chart:
        strengths = np.array([100 * found["strength"] for found in findings])
        bars = chart.axes.barh(range(len(findings)), strengths - 50, 0.6, left=50, color=FAKE, alpha=0.85)
        chart.axes.bar_label(bars, [f"{strength:.1f}%" for strength in strengths], padding=4)
        chart.axes.set_yticks(
            range(len(findings)), [_rule(found["kind"], found["name"]) for found in findings]
        )
        chart.axes.set(xlim=(50, 103), ylim=(len(findings) - 0.4, -0.6))
        chart.axes.xaxis.set_major_formatter("{x:.0f}%")
        chart.axes.grid(False, axis="y")
    return chart


def _rule(kind: str, name: str) -> str:
    if len(name) == 1 and not name.isalnum():  # quotation marks are hard to tell apart
        name += f" ({unicodedata.name(name, 'sign').lower()})"
    return kind if kind == name else f"{kind}: {label(name, 40)}"
