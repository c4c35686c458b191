"""Tables out: whole or not at all, and with no cell that a spreadsheet would run."""

import csv
import json
import logging
import os
import sys
from collections.abc import Callable, Iterable
from datetime import date, datetime
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TextIO

import pandas as pd
import pyarrow as pa

from fnd.data.reading.cells import as_text, plain
from fnd.data.reading.chunks import Spool
from fnd.data.reading.sources import failing_as
from fnd.errors import FndError
from fnd.storage import atomic

log = logging.getLogger(__name__)

_FORMULA, _NUMBER = r"\s*[=+\-@]\s*\S", r"\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?%?\s*"
_EXCEL_ROWS, _EXCEL_CHARACTERS = 1_048_576, 32_767
Chunks = Iterable[pd.DataFrame]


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


def check_room(path: Path | None, chunks: Chunks) -> None:
    """Refuse a table that is too large for the path's format."""
    if path is None or path.suffix.lower() != ".xlsx":
        return
    rows = longest = 0
    for chunk in chunks:
        rows += len(chunk)
        longest = max([longest, *(as_text(column).str.len().max() for _, column in chunk.items())])
    if rows >= _EXCEL_ROWS or longest > _EXCEL_CHARACTERS:
        raise FndError(
            f"Excel holds {_EXCEL_ROWS - 1:,} rows and {_EXCEL_CHARACTERS:,} characters in a cell; this "
            f"table has {rows:,} and {longest:,}. Write .csv, .jsonl or .parquet instead."
        )


def write_table(frame: pd.DataFrame, path: str | Path | None = None) -> None:
    write_chunks([frame], path)


def write_chunks(chunks: Chunks, path: str | Path | None = None) -> None:
    """Write tables with the same columns as one, in the format of the path's suffix or as CSV on standard
    output. No file is begun before the last chunk has come."""
    if path is None:
        return _write_rows(chunks, sys.stdout, ",")
    check_writable(path)
    path = Path(path).expanduser()
    with Spool() as spool:
        spool.add(chunks)
        check_room(path, spool)
        with failing_as(f"Cannot write {path}: {{}}.", OSError), atomic(path) as scratch:
            return _WRITERS[path.suffix.lower()](spool, scratch)


def _write_rows(chunks: Chunks, stream: TextIO, separator: str) -> None:
    """A cell that starts like a formula gets an apostrophe in front, against CSV injection."""
    lines: list[str] = []
    # Before Python 3.13 the writer quotes a carriage return only if lines end in one.
    writer = csv.writer(SimpleNamespace(write=lines.append), delimiter=separator, lineterminator="\r\n")
    marked = 0
    for number, chunk in enumerate(chunks):
        columns = []
        for name, column in chunk.items():
            cells = _typed_out(column)
            if number == 0:
                cells = pd.concat([pd.Series([plain(name)], dtype="str"), cells], ignore_index=True)
            if (formula := cells.str.match(_FORMULA)).any():
                formula &= ~cells.str.fullmatch(_NUMBER)
                cells, marked = cells.mask(formula, "'" + cells), marked + formula.sum()
            if stream.isatty():
                cells = cells.str.replace("[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", regex=True)
            columns.append(cells.tolist())
        writer.writerows(zip(*columns, strict=True))
        stream.write("".join(f"{line[:-2]}\n" for line in lines))
        lines.clear()
    if marked:
        log.info("%d cells got a ' in front, lest a spreadsheet run them. Other formats need none.", marked)


def _typed_out(column: pd.Series) -> pd.Series:
    """Each cell's text, whatever else its chunk holds: pandas shortens times where all are at midnight."""
    if column.dtype.kind == "f":
        return column.astype("str").fillna("")
    return as_text(column.astype(object) if column.dtype.kind in "mM" else column)


def _delimited(separator: str) -> Callable[[Chunks, Path], None]:
    def write(chunks: Chunks, path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="") as stream:
            _write_rows(chunks, stream, separator)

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


def _json(chunks: Chunks, path: Path) -> None:
    opening, between, closing = (
        ("[\n", ",\n", "\n]\n") if path.suffix.lower() == ".json" else ("", "\n", "\n")
    )
    with path.open("w", encoding="utf-8", errors="backslashreplace") as stream:
        for number, chunk in enumerate(chunks):
            stream.write((between if number else opening) + between.join(_json_lines(chunk)))
        stream.write(closing)


def _excel(chunks: Chunks, path: Path) -> None:
    from xlsxwriter import Workbook

    rows = chain([list(next(iter(chunks)))], chain.from_iterable(map(_values, chunks)))
    options = {"constant_memory": True, "remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    with path.open("wb") as stream, Workbook(stream, options) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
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


def _parquet(chunks: Chunks, path: Path) -> None:
    """A column is written as text unless one type holds its cells in all chunks. Excel and JSON may mix."""
    import pyarrow.parquet as pq

    kinds: dict[Any, Any] = {}
    for _ in range(2):  # the second time, early chunks are tried in the types that later ones asked for
        for chunk in chunks:
            kinds |= {name: _wider(column, kinds.get(name, pa.null())) for name, column in chunk.items()}
    kinds = {
        name: None if "struct<>" in str(kind) else kind for name, kind in kinds.items()
    }  # Parquet has no {}
    schema = pa.schema([(plain(name), kind or pa.large_string()) for name, kind in kinds.items()])
    with pq.ParquetWriter(path, schema) as writer:
        for chunk in chunks:
            cells = (chunk[name] if kind else _text_or_none(chunk[name]) for name, kind in kinds.items())
            writer.write_table(pa.table(list(map(_array, cells, schema.types)), schema=schema))


def _wider(column: pd.Series, kind: Any) -> Any:
    """The Arrow type that holds both these cells and that type, or None."""
    if kind is None or (column.dtype == object and {date, datetime} <= set(map(type, column))):
        return None  # Arrow would drop the times
    try:
        schemas = [pa.schema([("cells", each)]) for each in (kind, pa.array(column, from_pandas=True).type)]
        (kind,) = pa.unify_schemas(schemas, promote_options="permissive").types
        _array(column, kind)
    except (pa.ArrowException, OverflowError, UnicodeError):
        return None
    return kind


def _array(column: pd.Series, kind: Any) -> Any:
    cells = pa.array(column, from_pandas=True)
    return cells if cells.type == kind else pa.array(column.astype(object), kind, from_pandas=True)


def _text_or_none(column: pd.Series) -> pd.Series:
    return _typed_out(column).mask(column.isna())


_WRITERS = {
    ".csv": _delimited(","),
    ".tsv": _delimited("\t"),
    ".xlsx": _excel,
    ".json": _json,
    ".jsonl": _json,
    ".parquet": _parquet,
}
