"""Tables of text for the terminal, Markdown and LaTeX. In each, a name stays text."""

import io
import re
from collections.abc import Mapping, Sequence

import pandas as pd
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fnd.optim.progress import plain

Tables = Mapping[str, pd.DataFrame]  # by title
_LATEX = {character: rf"\{character}" for character in "&%$#_{}"}
_LATEX |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\`{}"}
_LATEX |= {'"': r"\texttt{\char34}", "±": r"$\pm$", "→": r"$\rightarrow$"}
_LATEX |= {"[": "{[}", "*": "{*}"}  # at the start of a row, they would be options of the \\ before it


def as_text(tables: Tables, notes: Sequence[str]) -> str:
    text = io.StringIO()
    console = Console(file=text, width=10_000, color_system=None)  # wide, so that no number is cut short
    for title, cells in tables.items():
        table = Table(box=None, pad_edge=False)
        for name in cells:
            table.add_column(Text(name))
        for row in cells.itertuples(index=False):
            table.add_row(*(Text(plain(cell)) for cell in row))
        console.print(Text(plain(title)), table, "", sep="\n")
    lines = [*text.getvalue().splitlines(), *(f"Note: {plain(note)}" for note in notes)]
    return "\n".join(line.rstrip() for line in lines).rstrip()


def as_markdown(tables: Tables, notes: Sequence[str]) -> str:
    blocks = []
    for title, cells in tables.items():
        rows = [list(cells), ["---"] * cells.shape[1], *cells.itertuples(index=False)]
        lines = [f"| {' | '.join(map(_markdown, row))} |" for row in rows]
        blocks += [f"### {_markdown(title)}", "\n".join(lines)]
    return "\n\n".join([*blocks, "\n".join(f"- {_markdown(note)}" for note in notes)]).rstrip()


def as_latex(tables: Tables, notes: Sequence[str]) -> str:
    lines = [r"% Needs \usepackage{booktabs,adjustbox}."]
    for number, (title, cells) in enumerate(tables.items()):
        header, *rows = (
            " & ".join(map(_latex, row)) + r" \\" for row in [list(cells), *cells.itertuples(index=False)]
        )
        lines += [r"\begin{table}", r"\centering", rf"\caption{{{_latex(title)}}}"]
        lines += [r"\begin{adjustbox}{max width=\linewidth}", rf"\begin{{tabular}}{{{'l' * cells.shape[1]}}}"]
        lines += [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
        lines += [r"\end{tabular}", r"\end{adjustbox}"]
        if notes and not number:
            lines += [r"\par\smallskip\raggedright\footnotesize", *map(_latex, notes)]
        lines += [r"\end{table}", ""]
    return "\n".join(lines).rstrip()


FORMATS = {"text": as_text, "markdown": as_markdown, "latex": as_latex}


def _markdown(text: str) -> str:
    """Also what GitHub would turn into a link, a mention, an emoji or a formula."""
    return re.sub(r"[\\`*_\[\]<>|&~$#@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", plain(text))


def _latex(text: str) -> str:
    return re.sub(r"([-',])(?=\1)", r"\1{}", plain(text).translate(str.maketrans(_LATEX)))  # no ligatures
