"""A matplotlib figure in the pages' style, as an inline image or a file."""

import logging
import warnings
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from io import BytesIO
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import regex

from fnd.storage import atomic
from fnd.text import HAN

log = logging.getLogger(__name__)

FAKE, REAL, GREY = "#c8501e", "#1f6fb2", "#8a93a0"
CLASSES = ((0, "real", REAL), (1, "fake", FAKE))
# After Okabe and Ito, whose colours stay apart for the colour-blind.
COLOURS = (REAL, FAKE, "#00916e", "#b5659b", "#d99a00", "#56b4e9", "#3d4654", "#8c6d46")
HAN_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "PingFang SC", "Hiragino Sans GB"),
    *("Microsoft YaHei", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "Arial Unicode MS"),
)
MISSING_GLYPH = r"Glyph \d+ .*missing|Matplotlib currently does not support"


def label(name: object, width: int = 32) -> str:
    """A user's name on one short line. XML allows no control characters, and legends skip a leading `_`."""
    text = "".join(sign if sign.isprintable() else " " for sign in str(name))
    text = text if len(text) <= width else f"{text[: width - 1]}…"
    return f" {text}" if text.startswith("_") else text


class Chart:
    """Draw on `axes` inside a `with` block, which holds the style. No text in it is read as maths.

    Args:
        name: The stem of its file.
        title: Shown above it on a page, and in its place to a screen reader.
        caption: Shown below it.
        size: Width and height in inches. A wide one takes a whole row of the page.
        grid: Rows and columns of axes. With several, `axes` is an array.
    """

    def __init__(
        self,
        name: str,
        title: str,
        caption: str = "",
        size: tuple[float, float] = (3.7, 3.0),
        grid: tuple[int, int] = (1, 1),
    ) -> None:
        from matplotlib.figure import Figure

        self.name, self.title, self.caption, self.wide = name, title, caption, size[0] > 6
        with _styled():
            self.figure = Figure(size, layout="constrained")
            self.axes: Any = self.figure.subplots(*grid)

    def __enter__(self) -> Self:
        self._context = _styled()
        self._context.__enter__()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._context.__exit__(*failure)

    def tiles(self, shares: pd.DataFrame, texts: pd.DataFrame, **style: Any) -> None:
        """Draw a table of texts, each on a tile that is darker for a share nearer to 1."""
        self.axes.pcolormesh(shares, cmap="Blues", vmin=-0.05, vmax=1.2, edgecolors="white", linewidth=3)
        for (row, column), text in np.ndenumerate(texts.to_numpy()):
            colour = "white" if shares.iat[row, column] > 0.65 else None
            self.axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, **style)
        for axis, names in ((self.axes.xaxis, shares.columns), (self.axes.yaxis, shares.index)):
            axis.set_ticks(np.arange(len(names)) + 0.5, [label(name, 18) for name in names])
        self.axes.set(ylim=(len(shares), 0), frame_on=False)
        self.axes.tick_params(length=0)
        self.axes.grid(False)

    @cached_property
    def svg(self) -> bytes:
        """Its text is left as text, so the browser finds a font for any script."""
        with _styled(), BytesIO() as file:
            self.figure.savefig(
                file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type", "Format"))
            )
            return file.getvalue()

    @property
    def uri(self) -> str:
        return f"data:image/svg+xml;base64,{b64encode(self.svg).decode()}"

    def drawn(self, format: str) -> bytes | None:
        """As "pdf" or "png", or None if no font on this machine has all of its characters."""
        from matplotlib import rc_context

        # Publishers refuse Type 3 fonts, but Type 42 is for TrueType outlines, which many Chinese fonts lack.
        fonts = rc_context({"pdf.fonttype": 3 if regex.search(HAN, self.svg.decode()) else 42})
        with _styled(), fonts, warnings.catch_warnings(), BytesIO() as file:
            warnings.filterwarnings("error", MISSING_GLYPH)
            try:
                self.figure.savefig(file, format=format, dpi=200)
            except UserWarning:
                return None
            return file.getvalue()

    def save(self, folder: Path) -> Path:
        """Write it as PDF, or as SVG where a PDF would show empty boxes."""
        pdf = self.drawn("pdf")
        path = folder / f"{self.name}.{'pdf' if pdf else 'svg'}"
        if not pdf:
            from matplotlib import get_cachedir

            log.warning(
                "%s is no PDF, since matplotlib knows no font for its labels. Install one such as Noto Sans "
                "CJK, and delete the font list in %s.",
                path,
                get_cachedir(),
            )
        with atomic(path) as scratch:
            scratch.write_bytes(pdf or self.svg)
        return path


@contextmanager
def _styled() -> Iterator[None]:
    from matplotlib import style

    with style.context(_style(), after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", MISSING_GLYPH)
        yield


@cache
def _style() -> dict[str, Any]:
    from matplotlib import rc_params_from_file
    from matplotlib.font_manager import get_font_names

    installed = set(get_font_names())
    fallbacks = ["DejaVu Sans", *[name for name in HAN_FONTS if name in installed][:1]]
    fixed: Any = rc_params_from_file(Path(__file__).with_name("chart.mplstyle"), use_default_template=False)
    return {**fixed, "font.family": ["sans-serif", *fallbacks], "axes.prop_cycle": f"cycler(color={COLOURS})"}
