"""JSON and JSON Lines as tables."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, TextIO

import pandas as pd

from fnd.data.reading import chunks, names
from fnd.data.reading.cells import plain
from fnd.data.reading.sources import File, check_size
from fnd.errors import FndError

BLOCK = 2**20  # characters read at a time
_SPACE = re.compile(r"\s*")
_MARGIN = 16  # a number, a word such as -Infinity or an escape this near the end may go on


class _Scanner:
    """Decodes one value after another, holding little more text than the one at hand."""

    def __init__(self, stream: TextIO, file: File) -> None:
        self.stream, self.file, self.decode = stream, file, json.JSONDecoder(strict=False).raw_decode
        self.text, self.at, self.ended = "", 0, False
        self.line, self.column = 1, 1  # of the start of `text`

    def next_sign(self) -> str:
        """The next character that is no space, or "" at the end."""
        while True:
            self.at = _SPACE.match(self.text, self.at).end()  # type: ignore[union-attr]
            if self.at < len(self.text) or self.ended:
                return self.text[self.at : self.at + 1]
            self._read_on()

    def value(self) -> tuple[Any, int]:
        """The next value and the length of its text."""
        self.next_sign()
        while True:
            try:
                value, end = self.decode(self.text, self.at)
                if self.ended or end < len(self.text) - _MARGIN:
                    size, self.at = end - self.at, end
                    return value, size
            except json.JSONDecodeError as error:
                cut_short = error.pos >= len(self.text) - _MARGIN or error.msg.startswith("Unterminated")
                if self.ended or not cut_short:
                    raise self.fault(error.msg, error.pos) from error
            except (ValueError, RecursionError) as error:  # too many digits, or too deep
                raise self.fault(str(error), self.at) from error
            self._read_on()

    def values(self) -> Iterator[tuple[Any, int]]:
        while self.next_sign():
            yield self.value()

    def items(self) -> Iterator[tuple[Any, int]]:
        """Those of the array that begins here."""
        self.at += 1
        sign = "]" if self.next_sign() == "]" else ","
        while sign == ",":
            yield self.value()
            if (sign := self.next_sign()) not in (",", "]"):
                raise self.fault("Expecting ',' delimiter", self.at)
            self.at += sign == ","
        self.at += 1

    def fault(self, cause: str, at: int) -> FndError:
        line, column = self._place(at)
        return FndError(
            f"{self.file} is not valid JSON: {cause}: line {line} column {column}. Mend it there."
        )

    def _place(self, at: int) -> tuple[int, int]:
        breaks = self.text.count("\n", 0, at)
        return self.line + breaks, at - self.text.rfind("\n", 0, at) if breaks else self.column + at

    def _read_on(self) -> None:
        self.line, self.column = self._place(self.at)
        check_size(held := len(self.text) - self.at, self.file)
        more = self.stream.read(max(BLOCK, 3 * held))  # so a long value is decoded only a few times
        self.text, self.at, self.ended = self.text[self.at :] + more, 0, not more


def json_values(file: File, encoding: str | None = None) -> list[Any]:
    """The values in a file, one or many: corpora publish JSON Lines under the name .json."""
    with file.text(encoding) as stream:
        return [value for value, _ in _Scanner(stream, file).values()]


def json_chunks(file: File, encoding: str | None) -> Iterator[pd.DataFrame]:
    """Each chunk has the keys that were seen up to its end."""
    keys: dict[str, None] = {}
    with file.text(encoding) as stream:
        for batch in chunks.batched(_objects(_records(_Scanner(stream, file)), file), lambda pair: pair[1]):
            if not batch:
                raise file.empty()
            keys |= dict.fromkeys(key for record, _ in batch for key in record)
            header = names.distinct([plain(key) for key in keys])
            cells = ([record.get(key) for record, _ in batch] for key in keys)
            # As objects, long ids do not turn into floats.
            yield pd.DataFrame(
                {name: pd.Series(column, dtype=object) for name, column in zip(header, cells, strict=True)}
            )


def _records(scanner: _Scanner) -> Iterator[tuple[Any, int]]:
    if scanner.next_sign() == "[":
        yield from scanner.items()
        if scanner.next_sign():
            scanner.value()
            raise _no_object(1, scanner.file)
    elif scanner.next_sign():
        first, size = scanner.value()
        records = [first] if scanner.next_sign() else _unwrap(first)
        yield from chain(((record, size // len(records)) for record in records), scanner.values())


def _objects(records: Iterator[tuple[Any, int]], file: File) -> Iterator[tuple[dict[str, Any], int]]:
    """The records are all objects, or all strings."""
    strings = False
    for number, (record, size) in enumerate(records, 1):
        strings |= number == 1 and isinstance(record, str)
        if not isinstance(record, str if strings else dict):
            raise _no_object(1 if strings else number, file)
        yield record if isinstance(record, dict) else {"text": record}, size


def _no_object(number: int, file: File) -> FndError:
    return FndError(f'Record {number} of {file} is no object. Write each as {{"text": ..., "label": ...}}.')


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
