"""Texts to predict on."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fnd.data.extra import with_columns
from fnd.data.reading import columns
from fnd.data.reading.dates import parse_dates
from fnd.data.reading.formats import SUFFIXES, read_table
from fnd.data.reading.pieces import read_documents
from fnd.data.reading.sources import list_files
from fnd.errors import FndError

log = logging.getLogger(__name__)


def read_texts(
    path: str | Path,
    text_column: str | None = None,
    title_column: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    extra: Sequence[str] = (),
    image_column: str | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read a file, folder, zip or glob that needs no labels.

    Returns the input's own columns and cells and, row for row, `title`, `text`, any optional columns and
    those named in `extra`.
    """
    files = list_files(path, SUFFIXES)
    given = {"text": text_column, "title": title_column} | (
        {"image": image_column} if image_column is not None else {}
    )
    if all(file.suffix == ".txt" and not file.named for file in files):
        pieces = [(files[0], read_documents(files, encoding))]
    else:
        tables = [file for file in files if file.named or file.suffix != ".txt"]
        pieces = [(file, read_table(file, encoding, given.values(), sheet)) for file in tables]

    parts = []
    for file, table in pieces:
        chosen = columns.choose(table, given, file)
        parts.append(columns.common(table, chosen, file))
        if extra:
            parts[-1] = parts[-1].join(columns.raw(table, chosen.values(), long=True))
        roles = (f"{role} = {columns.printable(chosen[role])!r}" for role in given if role in chosen)
        log.info(
            "Read %s: %s rows, %s.",
            columns.printable(path if len(pieces) == 1 else file, 300),
            f"{len(table):,}",
            ", ".join(roles),
        )
    rows = pd.concat(parts, ignore_index=True)
    if rows.empty:
        raise FndError(f"{path} has a header but no rows. Export it again.")
    rows["title"] = rows["title"].fillna("") if "title" in rows else ""
    if "date" in rows:
        try:
            rows["date"] = parse_dates(rows["date"])
        except FndError:  # a verdict does not hang on the order of day and month
            del rows["date"]
    return pd.concat([table for _, table in pieces], ignore_index=True), with_columns(rows, extra)
