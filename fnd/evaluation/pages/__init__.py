"""HTML pages that are one file and need no network.

A template lies beside its code, is named by its path under `fnd/`, and extends `evaluation/pages/base.html`:

    with Chart("accuracy", "Accuracy under attack", "What to see in it.") as chart:
        chart.axes.plot(strengths, accuracies, label=label(name))
    write_page(path, "evaluation/robustness/page.html", charts=[chart])

`evaluation/pages/parts.html` has the macros `figures(charts)` and `table(rows, headings)`.
"""

from fnd.evaluation.pages.chart import CLASSES, COLOURS, FAKE, GREY, REAL, Chart, label
from fnd.evaluation.pages.page import render_page, write_page

__all__ = ["CLASSES", "COLOURS", "FAKE", "GREY", "REAL", "Chart", "label", "render_page", "write_page"]
