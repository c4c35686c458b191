"""Texts to predict on."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fnd.data.extra import with_columns
from fnd.data.reading import columns
from fnd.data.reading.cells import as_prose, as_text
from fnd.data.reading.chunks import Spool, batched
from fnd.data.reading.dates import parse_dates
from fnd.data.reading.formats import SUFFIXES, read_chunks, unused_columns
from fnd.data.reading.pieces import Given, read_documents
from fnd.data.reading.piped import standard_input
from fnd.data.reading.sources import File, list_files
from fnd.errors import FndError

log = logging.getLogger(__name__)


@dataclass
class _Part:
    """One file's chunks in a spool, its columns and number of rows, and the column chosen for each role."""

    file: File
    numbers: range
    header: list[str]
    length: int
    chosen: dict[str, str]


class Texts:
    """Input that was read to its end, so that a fault in it shows before any work, and now waits on disk.

    It gives chunks, each twice: as the input's own columns and cells and, row for row, as `title`, `text`,
    any optional columns and those named in `extra`. All chunks have the same columns.
    """

    def __init__(self, spool: Spool, parts: list[_Part], extra: Sequence[str]) -> None:
        self._spool, self._parts, self._extra = spool, parts, extra
        self.header = list(dict.fromkeys(name for part in parts for name in part.header))
        self.roles = {role for part in parts for role in part.chosen}
        heads = (self._rows(pd.DataFrame(columns=part.header), part) for part in parts)
        self._common = list(dict.fromkeys(["title", *(name for head in heads for name in head)]))
        self._dates = None
        if extra and "date" in self._common:  # the order of day and month may show anywhere in the column
            cells = (_widened(table, [part.chosen.get("date")]).iloc[:, 0] for part, table in self._chunks())
            with suppress(FndError):
                self._dates = parse_dates(pd.concat(map(as_text, cells), ignore_index=True))

    def __len__(self) -> int:
        return sum(part.length for part in self._parts)

    def __iter__(self) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        for part, table in self._chunks():
            rows = self._rows(table, part).reindex(columns=[name for name in self._common if name != "date"])
            rows["title"] = as_text(rows["title"])
            if self._dates is not None:
                rows["date"] = self._dates
            yield _widened(table, self.header), with_columns(rows, self._extra)

    def _chunks(self) -> Iterator[tuple[_Part, pd.DataFrame]]:
        done = 0
        for part in self._parts:
            for number in part.numbers if part.length else ():
                table = _widened(self._spool[number], part.header)
                yield part, table.set_axis(pd.RangeIndex(done, done := done + len(table)))

    def _rows(self, table: pd.DataFrame, part: _Part) -> pd.DataFrame:
        rows = columns.common(table, part.chosen, part.file)
        return rows.join(columns.raw(table, part.chosen.values(), long=True)) if self._extra else rows


@contextmanager
def open_texts(
    path: str | Path,
    given: Given,
    encoding: str | None = None,
    sheet: str | None = None,
    extra: Sequence[str] = (),
    form: str | None = None,
) -> Iterator[Texts]:
    """Read a file, folder, zip or glob that needs no labels, or for "-" standard input, in the format `form`.
    `given` names columns by their role."""
    with ExitStack() as stack:
        spool = stack.enter_context(Spool())
        if path == "-":
            files = [stack.enter_context(standard_input(form, encoding, given.values()))]
        else:
            files = list_files(path, SUFFIXES, limited=False)
        if tables := [file for file in files if file.named or file.suffix != ".txt"]:
            read = [(file, read_chunks(file, encoding, given.values(), sheet)) for file in tables]
        else:
            read = [(files[0], (read_documents(some, encoding) for some in batched(files, File.size)))]
        parts = [_stored(file, chunks, spool, given) for file, chunks in read]
        name = files[0] if path == "-" else path
        for part in parts:
            roles = (
                f"{role} = {columns.printable(part.chosen[role])!r}" for role in given if role in part.chosen
            )
            where = columns.printable(name if len(parts) == 1 else part.file, 300)
            log.info("Read %s: %s rows, %s.", where, f"{part.length:,}", ", ".join(roles))
        if not any(part.length for part in parts):
            raise FndError(f"{name} has a header but no rows. Export it again.")
        yield Texts(spool, parts, extra)


def read_texts(
    path: str | Path,
    text_column: str | None = None,
    title_column: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    extra: Sequence[str] = (),
    image_column: str | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The two tables of `Texts`, whole."""
    given = {"text": text_column, "title": title_column, "image": image_column}
    with open_texts(path, given, encoding, sheet, extra) as texts:
        tables, rows = zip(*texts, strict=True)
    return pd.concat(tables), pd.concat(rows)


def _stored(file: File, chunks: Iterable[pd.DataFrame], spool: Spool, given: Given) -> _Part:
    """Columns are chosen from the same sample of the whole file as in a table that is held in memory."""
    used: dict[str, bool] = {}
    starts = [0]

    def noted(chunk: pd.DataFrame) -> pd.DataFrame:
        unused = unused_columns(chunk)
        used.update({name: used.get(name, False) or name not in unused for name in chunk})
        starts.append(starts[-1] + len(chunk))
        return chunk

    numbers = spool.add(map(noted, chunks))
    header, step = [name for name in used if used[name]], columns.sample_step(starts[-1])

    def stored() -> Iterator[tuple[int, pd.DataFrame]]:
        return zip(starts, (_widened(spool[number], header) for number in numbers), strict=False)

    # Unlike a slice, a list of rows leaves the rest of the chunk free.
    sample = pd.concat(chunk.take([*range(-start % step, len(chunk), step)]) for start, chunk in stored())
    chosen = columns.choose(sample.reset_index(drop=True), given, file)
    for start, chunk in stored():
        for role in chosen.keys() & {"title", "text"}:
            as_prose(chunk[chosen[role]], file, start)
    return _Part(file, numbers, header, starts[-1], chosen)


def _widened(table: pd.DataFrame, header: Sequence[str | None]) -> pd.DataFrame:
    """The table with exactly these columns. Those that it lacks have no values, and so no type."""
    if list(table) == header:
        return table
    blank = pd.Series([None] * len(table), table.index, object)
    return pd.DataFrame({name: table.get(name, blank) for name in header}, table.index)
