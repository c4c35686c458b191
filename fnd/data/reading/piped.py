"""Standard input as a file."""

import re
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from fnd.data.reading import delimited, names
from fnd.data.reading.lines import Lines
from fnd.data.reading.sources import File


@dataclass(frozen=True)
class Piped(File):
    """A copy of what was piped in. Its `path` gives only the format, and the folder of images."""

    copy: Any = None

    def __str__(self) -> str:
        return "standard input"

    def size(self) -> int:
        return self.copy.seek(0, 2)

    def _stored(self) -> IO[bytes]:
        stream = open(self.copy.fileno(), "rb", closefd=False)  # noqa: SIM115
        stream.seek(0)
        return stream


@contextmanager
def standard_input(form: str | None, encoding: str | None, wanted: Collection[str | None]) -> Iterator[File]:
    """`form` is a suffix. With none, it is JSON, a table with a header, or a text on each line."""
    with TemporaryFile() as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
        copy.flush()
        file = Piped(Path("input"), copy=copy)
        yield replace(file, path=Path(f"input.{(form or _form(file, encoding, wanted)).lstrip('.')}"))


def _form(file: File, encoding: str | None, wanted: Collection[str | None]) -> str:
    with file.text(encoding) as stream:
        start = stream.read(1000)
    if not start or re.search(r'(?m)^\s*(\[\s*)?[{[]\s*"', start):
        return "json"
    dialect = delimited.sniff(Lines(file.each_line(encoding)), {names.key(name) for name in wanted if name})
    headed = dialect.score or all(name.strip().isidentifier() for name in dialect.header)
    return "csv" if dialect.regular and headed else "txt"
