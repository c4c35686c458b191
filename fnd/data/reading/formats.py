"""One file as a table, with its own columns and cells."""

import io
import logging
from collections.abc import Collection, Iterator
from zipfile import BadZipFile, ZipFile, is_zipfile

import pandas as pd

from fnd.data.reading import chunks, delimited, names
from fnd.data.reading.cells import as_text, plain
from fnd.data.reading.lines import Lines
from fnd.data.reading.records import json_chunks, json_values
from fnd.data.reading.sources import File, check_size, failing_as
from fnd.errors import FndError, unknown

log = logging.getLogger(__name__)

DELIMITED = (".csv", ".tsv", ".tab", ".txt")
JSON = (".json", ".jsonl", ".ndjson")
EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SUFFIXES = (*DELIMITED, *JSON, *EXCEL, ".parquet")
__all__ = ["SUFFIXES", "json_values", "read_chunks", "read_table", "unused_columns"]


def read_table(
    file: File, encoding: str | None = None, wanted: Collection[str | None] = (), sheet: str | None = None
) -> pd.DataFrame:
    read = []
    try:
        for chunk in read_chunks(file, encoding, wanted, sheet, whole=True):
            read.append(chunk)
    except delimited.Damaged as error:
        error.above = pd.concat(read, ignore_index=True)
        raise
    table = pd.concat(read, ignore_index=True)
    return table.drop(columns=unused_columns(table))


def read_chunks(
    file: File,
    encoding: str | None = None,
    wanted: Collection[str | None] = (),
    sheet: str | None = None,
    whole: bool = False,
) -> Iterator[pd.DataFrame]:
    """Read a file by its suffix, in one chunk or more. The column names in `wanted` help to find the header.
    A file that is to be kept `whole` must be within the size limit."""
    if whole:
        file.check_size()
    keys = {names.key(name) for name in wanted if name}
    if file.suffix in DELIMITED:
        return _delimited(file, encoding, keys)
    if file.suffix in JSON:
        return json_chunks(file, encoding)
    if file.suffix in EXCEL:
        return _excel(file, keys, sheet)
    if file.suffix == ".parquet":
        return _parquet(file, whole)
    raise FndError(f"Cannot tell the format of {file}. Its name must end in {', '.join(SUFFIXES)} or .zip.")


def unused_columns(table: pd.DataFrame) -> list[str]:
    """Those with no name and no value."""
    return [name for name in table if not names.key(name) and (as_text(table[name]).str.strip() == "").all()]


def _delimited(file: File, encoding: str | None, wanted: Collection[str]) -> Iterator[pd.DataFrame]:
    lines = Lines(file.each_line(encoding))
    if not any(map(str.strip, lines.since(0))):
        raise file.empty()
    dialect = delimited.sniff(lines, wanted, ",\t;|" if file.suffix == ".csv" else "\t,;|")
    # Excel's "Unicode text" is a table named .txt; any other .txt has a text on each line.
    if dialect.separator == delimited.ONE_COLUMN:
        table = dialect.start == 1 and dialect.score > 0
    else:
        table = dialect.score > 1 or (dialect.separator == "\t" and dialect.regular)
    if file.suffix == ".txt" and not table:
        batches = chunks.batched(filter(None, map(str.strip, lines.rest())), len)
        return (pd.DataFrame({"text": texts}, dtype="str") for texts in batches)
    return delimited.parse(lines, dialect, file)


def _excel(file: File, wanted: Collection[str], sheet: str | None) -> Iterator[pd.DataFrame]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    if not (content := file.bytes()):
        raise file.empty()
    data, sheets = io.BytesIO(content), {}
    with failing_as(
        f"{file} is no readable workbook: {{}}. Save it again.", CalamineError, BadZipFile, OSError
    ):
        if is_zipfile(data):
            check_size(sum(member.file_size for member in ZipFile(data).infolist()), file)
        data.seek(0)
        book = CalamineWorkbook.from_filelike(data)
        chosen = [meta.name for meta in book.sheets_metadata if meta.visible == SheetVisibleEnum.Visible]
        if sheet is not None:
            chosen = [name for name in book.sheet_names if names.key(name) == names.key(sheet)]
            if not chosen:
                raise unknown("sheet", sheet, book.sheet_names)
        for name in chosen:
            if rows := [row for row in book.get_sheet_by_name(name).to_python() if names.filled(row)]:
                sheets[name] = rows[names.find_header(rows[: delimited.HEAD], wanted) :]
    if not sheets:
        raise file.empty()
    tables = [name for name, rows in sheets.items() if names.score(rows[0], wanted) and len(rows) > 1]
    tables = [
        name for name in tables if len(sheets[name]) > 20 or names.score(sheets[name][0], wanted) > 1
    ] or tables
    name, *others = tables or sheets
    if others:
        raise FndError(
            f"{file} has several sheets with data: {[name, *others]}. Set `sheet`, or keep only one."
        )
    if len(sheets) > 1:
        log.info("%s: reading the sheet %r.", file, name)
    header, *rows = sheets[name]
    for batch in chunks.batched(rows, lambda row: sum(len(cell) for cell in row if isinstance(cell, str))):
        # Excel keeps every number as a float.
        cells = [
            [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
            for row in batch
        ]
        yield pd.DataFrame(cells, columns=names.distinct([plain(cell) for cell in header]), dtype=object)


def _parquet(file: File, whole: bool) -> Iterator[pd.DataFrame]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    unreadable = f"{file} is no readable Parquet file: {{}}. Export it again."
    with file.open() as stream, failing_as(unreadable, pa.ArrowException, OSError):
        packed = not isinstance(stream, io.BufferedReader)  # each step back would unpack it again
        source = pq.ParquetFile(
            pa.BufferReader(file.bytes()) if packed else stream, buffer_size=2**20, pre_buffer=False
        )
        groups = [source.metadata.row_group(number) for number in range(source.num_row_groups)]
        if whole:
            check_size(sum(group.total_byte_size for group in groups), file)
        widest = max(
            (group.total_byte_size // group.num_rows for group in groups if group.num_rows), default=0
        )
        rows = min(chunks.ROWS, chunks.CHARACTERS // (widest + 1) + 1)
        for batch in source.iter_batches(rows) if source.metadata.num_rows else [source.read()]:
            table = batch.to_pandas(integer_object_nulls=True, ignore_metadata=True)
            table = table.drop(columns="__index_level_0__", errors="ignore")
            yield table.set_axis(names.distinct(list(table)), axis=1)
