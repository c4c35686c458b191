"""Tables out: whole or not at all, and with no cell that a spreadsheet would run."""

import csv
import json
import logging
import os
import sys
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from fnd.data.reading.cells import as_text, plain
from fnd.data.reading.sources import failing_as
from fnd.errors import FndError
from fnd.storage import atomic

log = logging.getLogger(__name__)

_FORMULA, _NUMBER = r"\s*[=+\-@]\s*\S", r"\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?%?\s*"
_EXCEL_ROWS, _EXCEL_CHARACTERS = 1_048_576, 32_767


def check_writable(path: str | Path | None) -> None:
    """Refuse an output that cannot be written, before the work that would fill it."""
    if path is None:
        return
    path = Path(path).expanduser()
    if path.suffix.lower() not in _WRITERS:
        raise FndError(f"Cannot tell the format for {path}. Its name must end in {', '.join(_WRITERS)}.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise FndError(f"Cannot write {path}: it must be a file in a folder that you may write to.")


def write_table(frame: pd.DataFrame, path: str | Path | None = None) -> None:
    """Write in the format of the path's suffix, or as CSV on standard output."""
    if path is None:
        return _write_rows(frame, sys.stdout, ",")
    check_writable(path)
    path = Path(path).expanduser()
    with failing_as(f"Cannot write {path}: {{}}.", OSError), atomic(path) as scratch:
        return _WRITERS[path.suffix.lower()](frame, scratch)


def _write_rows(frame: pd.DataFrame, stream: TextIO, separator: str) -> None:
    """A cell that starts like a formula gets an apostrophe in front, against CSV injection."""
    columns, marked, returns = [], 0, False
    for name, column in frame.items():
        cells = column.astype("str").fillna("") if column.dtype.kind == "f" else as_text(column)
        cells = pd.concat([pd.Series([plain(name)], dtype="str"), cells], ignore_index=True)
        formula = cells.str.match(_FORMULA) & ~cells.str.fullmatch(_NUMBER)
        cells = cells.mask(formula, "'" + cells)
        if stream.isatty():
            cells = cells.str.replace("[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", regex=True)
        marked += formula.sum()
        returns |= cells.str.contains("\r", regex=False).any()
        columns.append(cells.tolist())
    # Before Python 3.13 the writer quotes a carriage return only if lines end in one.
    csv.writer(stream, delimiter=separator, lineterminator="\r\n" if returns else "\n").writerows(
        zip(*columns, strict=True)
    )
    if marked:
        log.info("%d cells got a ' in front, lest a spreadsheet run them. Other formats need none.", marked)


def _delimited(separator: str) -> Callable[[pd.DataFrame, Path], None]:
    def write(frame: pd.DataFrame, path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="") as stream:
            _write_rows(frame, stream, separator)

    return write


def _values(frame: pd.DataFrame) -> list[list[Any]]:
    """Rows of plain Python values, with None for a missing one."""
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def _json_lines(frame: pd.DataFrame) -> list[str]:
    def convert(cell: Any) -> Any:
        return (
            cell.isoformat()
            if isinstance(cell, date)
            else cell.tolist()
            if hasattr(cell, "tolist")
            else plain(cell)
        )

    encode, header = json.JSONEncoder(ensure_ascii=False, default=convert).encode, list(map(plain, frame))
    return [encode(dict(zip(header, row, strict=True))) for row in _values(frame)]


def _json(frame: pd.DataFrame, path: Path) -> None:
    lines = _json_lines(frame)
    text = "[\n" + ",\n".join(lines) + "\n]\n" if path.suffix.lower() == ".json" else "\n".join([*lines, ""])
    path.write_text(text, encoding="utf-8", errors="backslashreplace")


def _excel(frame: pd.DataFrame, path: Path) -> None:
    from xlsxwriter import Workbook

    longest = max((as_text(column).str.len().max() for _, column in frame.items()), default=0)
    if len(frame) >= _EXCEL_ROWS or longest > _EXCEL_CHARACTERS:
        raise FndError(
            f"Excel holds {_EXCEL_ROWS - 1:,} rows and {_EXCEL_CHARACTERS:,} characters in a cell; this "
            f"table has {len(frame):,} and {longest:,}. Write .csv, .jsonl or .parquet instead."
        )
    options = {"constant_memory": True, "remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    with path.open("wb") as stream, Workbook(stream, options) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([list(frame), *_values(frame)]):
            for index, cell in enumerate(row):
                # Excel keeps 15 digits, fewer than a tweet's id has.
                if isinstance(cell, date) or (isinstance(cell, int | float) and abs(cell) < 1e15):
                    sheet.write(number, index, cell)
                elif text := plain(cell):
                    if text.startswith("<r>") and text.endswith(
                        "</r>"
                    ):  # xlsxwriter would take it for markup
                        sheet.write_rich_string(number, index, text[:1], text[1:2], text[2:])
                    else:
                        sheet.write_string(number, index, text)


def _parquet(frame: pd.DataFrame, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def array(column: pd.Series) -> Any:
        try:
            cells = pa.array(column, from_pandas=True)
            return pa.array(as_text(column)) if "struct<>" in str(cells.type) else cells  # Parquet has no {}
        except (pa.ArrowException, OverflowError, UnicodeError):  # cells of mixed types, from Excel or JSON
            return pa.array(as_text(column))

    pq.write_table(
        pa.table([array(column) for _, column in frame.items()], names=list(map(plain, frame))), path
    )


_WRITERS = {
    ".csv": _delimited(","),
    ".tsv": _delimited("\t"),
    ".xlsx": _excel,
    ".json": _json,
    ".jsonl": _json,
    ".parquet": _parquet,
}
