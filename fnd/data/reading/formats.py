"""One file as a table, with its own columns and cells."""

import io
import json
import logging
import re
from collections.abc import Collection
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile

import pandas as pd

from fnd.data.reading import delimited, names
from fnd.data.reading.cells import as_text, plain
from fnd.data.reading.sources import File, check_size, failing_as
from fnd.errors import FndError, unknown

log = logging.getLogger(__name__)

DELIMITED = (".csv", ".tsv", ".tab", ".txt")
JSON = (".json", ".jsonl", ".ndjson")
EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SUFFIXES = (*DELIMITED, *JSON, *EXCEL, ".parquet")
_SPACE = re.compile(r"\s*")


def read_table(
    file: File, encoding: str | None = None, wanted: Collection[str | None] = (), sheet: str | None = None
) -> pd.DataFrame:
    """Read a file by its suffix. The column names in `wanted` help to find the header."""
    keys = {names.key(name) for name in wanted if name}
    if file.suffix in DELIMITED:
        table = _delimited(file, encoding, keys)
    elif file.suffix in JSON:
        table = _json(file, encoding)
    elif file.suffix in EXCEL:
        table = _excel(file, keys, sheet)
    elif file.suffix == ".parquet":
        table = _parquet(file)
    else:
        raise FndError(
            f"Cannot tell the format of {file}. Its name must end in {', '.join(SUFFIXES)} or .zip."
        )
    unnamed = [name for name in table if not names.key(name)]
    return table.drop(columns=[name for name in unnamed if (as_text(table[name]).str.strip() == "").all()])


def _empty(file: File) -> FndError:
    return FndError(f"{file} is empty. Export or download it again.")


def _delimited(file: File, encoding: str | None, wanted: Collection[str]) -> pd.DataFrame:
    lines = file.lines(encoding)
    if not any(map(str.strip, lines)):
        raise _empty(file)
    dialect = delimited.sniff(lines, wanted, ",\t;|" if file.suffix == ".csv" else "\t,;|")
    # Excel's "Unicode text" is a table named .txt; any other .txt has a text on each line.
    if dialect.separator == delimited.ONE_COLUMN:
        table = dialect.start == 1 and dialect.score > 0
    else:
        table = dialect.score > 1 or (dialect.separator == "\t" and dialect.regular)
    if file.suffix == ".txt" and not table:
        return pd.DataFrame({"text": list(filter(None, map(str.strip, lines)))}, dtype="str")
    return delimited.parse(lines, dialect, file)


def json_values(file: File, encoding: str | None = None) -> list[Any]:
    """The values in a file, one or many: corpora publish JSON Lines under the name .json."""
    text, values = "".join(file.lines(encoding)), []
    decode, at = json.JSONDecoder(strict=False).raw_decode, 0
    with failing_as(f"{file} is not valid JSON: {{}}. Mend it there.", ValueError, RecursionError):
        while (at := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            value, at = decode(text, at)
            values.append(value)
    return values


def _json(file: File, encoding: str | None) -> pd.DataFrame:
    records = json_values(file, encoding)
    if len(records) == 1:
        records = _unwrap(records[0])
    if not records:
        raise _empty(file)
    if all(isinstance(record, str) for record in records):
        records = [{"text": record} for record in records]
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise FndError(
                f'Record {number} of {file} is no object. Write each as {{"text": ..., "label": ...}}.'
            )
    keys = dict.fromkeys(key for record in records for key in record)
    cells = ([record.get(key) for record in records] for key in keys)
    # As objects, long ids do not turn into floats.
    header = names.distinct([plain(key) for key in keys])
    return pd.DataFrame(
        {name: pd.Series(column, dtype=object) for name, column in zip(header, cells, strict=True)}
    )


def _unwrap(value: Any) -> list[Any]:
    """The records in a list, in an API's envelope, or in one of the shapes that pandas writes."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    members = list(value.values())
    texts = [value[name] for name in value if names.key(name) in names.KEYS["text"] + names.KEYS["title"]]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        if all(isinstance(row, list) for row in value["data"]):
            return [dict(zip(map(plain, value["columns"]), row, strict=False)) for row in value["data"]]
        return value["data"]
    if members and all(isinstance(member, dict) for member in members):
        by_column = texts or all(name.isdigit() for name in members[0])
        rows = dict.fromkeys(row for member in members for row in member)
        return [{name: value[name].get(row) for name in value} for row in rows] if by_column else members
    lists = [item for item in members if isinstance(item, list) and item and isinstance(item[0], dict)]
    if len(lists) == 1 and (
        not any(isinstance(text, str) for text in texts) or names.score(list(lists[0][0]), ()) > 1
    ):
        return lists[0]
    if not lists and all(isinstance(member, list) and len(member) == len(members[0]) for member in members):
        return [dict(zip(value, row, strict=True)) for row in zip(*members, strict=True)]
    return [value]


def _excel(file: File, wanted: Collection[str], sheet: str | None) -> pd.DataFrame:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    if not (content := file.bytes()):
        raise _empty(file)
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
        raise _empty(file)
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
    # Excel keeps every number as a float.
    cells = [
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row] for row in rows
    ]
    return pd.DataFrame(cells, columns=names.distinct([plain(cell) for cell in header]), dtype=object)


def _parquet(file: File) -> pd.DataFrame:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with failing_as(
        f"{file} is no readable Parquet file: {{}}. Export it again.", pa.ArrowException, OSError
    ):
        source = pq.ParquetFile(pa.BufferReader(file.bytes()))
        groups = map(source.metadata.row_group, range(source.num_row_groups))
        check_size(sum(group.total_byte_size for group in groups), file)
        table = source.read().to_pandas(integer_object_nulls=True, ignore_metadata=True)
    table = table.drop(columns="__index_level_0__", errors="ignore")
    return table.set_axis(names.distinct(list(table)), axis=1)
