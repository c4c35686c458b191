"""CSV and TSV as people save them. No row is merged, split or shifted silently."""

import csv
import logging
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pandas as pd

from fnd.data.reading import chunks, labels, names
from fnd.data.reading.lines import AROUND, Lines
from fnd.errors import FndError

log = logging.getLogger(__name__)

HEAD = 30  # rows searched for the header
ONE_COLUMN = "\x1f"  # a separator that no text holds, so that commas need no quotes
_VERDICTS = {*labels.WORDS, *labels.TRUE, *labels.FALSE}


class Damaged(FndError):
    """A line that is no row. `above` holds the rows before it."""

    above: pd.DataFrame


@dataclass
class Dialect:
    separator: str
    header: list[str]
    start: int  # the line after the header
    score: int
    regular: bool  # several columns, in nearly all rows
    padded: bool  # a space follows each separator


def sniff(lines: Lines, wanted: Collection[str], separators: str = ",\t;|") -> Dialect:
    """Find separator and header together: the right separator is the one that shows the usual names."""
    csv.field_size_limit(2**31 - 1)
    options = []
    for separator in separators:
        reader = csv.reader(islice(lines.since(0), 2000), delimiter=separator, skipinitialspace=True)
        rows, ends = zip(*((row, reader.line_num) for row in islice(reader, HEAD)), strict=True)
        index = names.find_header(rows, wanted)
        header, below = list(rows[index]), [row for row in rows[index:] if row]
        regular = len(header) > 1 and sum(len(row) == len(header) for row in below) > 0.8 * len(below)
        dialect = Dialect(
            separator if len(header) > 1 else ONE_COLUMN,
            header,
            ends[index],
            names.score(header, wanted),
            regular,
            f"{separator} " in lines.between(0, ends[index])[-1],
        )
        options.append(((dialect.score, regular, -index, len(header)), dialect))
    return max(options, key=lambda option: option[0])[1]


def parse(lines: Lines, dialect: Dialect, where: object) -> Iterator[pd.DataFrame]:
    """The rows below the header in chunks, every cell as text. The rows above a damaged line come first."""
    damage = []

    def rows() -> Iterator[list[str]]:
        try:
            yield from _records(lines, dialect, where)
        except Damaged as error:
            damage.append(error)

    for batch in chunks.batched(rows(), lambda row: len(" ".join(row))):
        yield pd.DataFrame(batch, columns=names.distinct(dialect.header), dtype="str")
    if damage:
        raise damage[0]


def _records(lines: Lines, dialect: Dialect, where: object) -> Iterator[list[str]]:
    separator, width = dialect.separator, len(dialect.header)
    literal, joined, short = [], [], 0
    at = dialect.start
    while lines.between(at, at + 1):
        start = at
        reader: Any = csv.reader(
            lines.since(start),
            delimiter=separator,
            skipinitialspace=dialect.padded,
            strict=True,
        )
        with suppress(csv.Error):
            for row in reader:
                end = start + reader.line_num
                if end - at > 1 and _look_like_rows(lines.between(at, end), separator, width):
                    if _are_rows(lines, at, end, separator, width):
                        break
                    joined.append(at + 1)
                if any(map(str.strip, row)) or (width == 1 and row == [""]):  # "" is an empty text
                    if len(row) != width:
                        yield _fitted(row, width, short, f"Line {at + 1} of {where}")
                    else:
                        yield row
                    short = len(row) if len(row) < width else 0
                lines.forget(at := end)
        for line in lines.between(
            at, at + 1
        ):  # the quotes on this line are no CSV quoting, so they are part of its text
            row = line.rstrip("\r\n").split(separator)
            if len(row) != width:
                raise Damaged(
                    f"Line {at + 1} of {where} has a quote that is not closed. Put the whole cell in quotes, "
                    'and write each quote inside it twice ("").'
                )
            yield row
            lines.forget(at := at + 1)
            literal.append(at)
    if joined and separator in ("\t", ONE_COLUMN):  # nothing told a quoted line break from stray quotes
        log.warning(
            "%s: quotes join lines into one text %d times, first at line %d.", where, len(joined), joined[0]
        )
    if literal:
        log.warning(
            "%s: stray quotes on %d lines, first %d, are read as text.", where, len(literal), literal[0]
        )


def _look_like_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether the first and the last line of a quoted cell would each be a whole row without the quotes."""
    return lines[0].count(separator) == lines[-1].count(separator) == width - 1


def _are_rows(lines: Lines, start: int, end: int, separator: str, width: int) -> bool:
    """Whether they are rows: both have a label in one column or, in a TSV, cells like their neighbours'."""
    own = lines.between(start, end)
    pairs = zip(own[0].split(separator), own[-1].split(separator), strict=True)
    if any({first.strip().lower(), last.strip().lower()} <= _VERDICTS for first, last in pairs):
        return True
    if separator != "\t":  # prose has commas before years and names, so only a label is proof
        return False
    if end - start > 2 and all(line.count("\t") == width - 1 for line in own):
        return True
    near = [own[0], own[-1], *lines.between(start - AROUND, start), *lines.between(end, end + AROUND)]
    rows = [
        re.sub(r"\d+", "0", line.strip("\r\n")).split("\t") for line in near if line.count("\t") == width - 1
    ]
    return any(
        all(cell[:1].isalnum() and '"' not in cell and column.count(cell) > 1 for cell in column[:2])
        for column in zip(*rows, strict=True)
    )


def _fitted(row: list[str], width: int, short_before: int, where: str) -> list[str]:
    """Allow empty cells to be added or left out at the end of a row, and nothing else."""
    cause = ""
    if any(map(str.strip, row[width:])):
        cause = "a separator"
    elif len(row) == 1 or (short_before and short_before + len(row) - 1 == width):
        cause = "a line break"
    if cause:
        raise Damaged(
            f"{where} has {len(row)} cells where the header has {width}: {row[0][:40]!r}... "
            f"Put a text that holds {cause} in quotes, or remove the line if it is no row."
        )
    return row[:width] + [""] * (width - len(row))
