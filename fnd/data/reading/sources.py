"""Which files a path means, and their bytes and text."""

import gzip
import io
import os
import zlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from glob import glob
from pathlib import Path
from typing import IO, Any, TextIO
from zipfile import BadZipFile, ZipFile

from fnd.errors import FndError

MAX_BYTES = 4 * 10**9  # of what is held in memory
MAX_ROW = 30_000_000  # characters
_HIDDEN = (".", "~$", "__macosx")  # and what Excel and macOS leave beside a file
_NOTES = ("readme", "license", "licence")


def check_size(size: int, name: object) -> None:
    if size > MAX_BYTES:
        raise FndError(
            f"{name} holds more than the limit of {MAX_BYTES / 1e9:g} GB once unpacked. Take a sample of it."
        )


@contextmanager
def failing_as(message: str, *errors: type[BaseException]) -> Iterator[None]:
    """Turn a library's errors into one for the user. The last `{}` in the message stands for the cause."""
    try:
        yield
    except FndError:
        raise
    except errors as error:
        before, _, after = message.rpartition("{}")
        raise FndError(f"{before}{str(error).strip().rstrip('.')}{after}") from error


@dataclass(frozen=True)
class File:
    """A file on disk or in a zip. `named` says that the user named it, and not merely its folder."""

    path: Path
    named: bool = True
    archive: ZipFile | None = None
    member: str = ""

    def __str__(self) -> str:
        return str(self.path)

    @property
    def bare(self) -> Path:
        """The path without `.gz`."""
        return self.path.with_suffix("") if self.path.suffix.lower() == ".gz" else self.path

    @property
    def suffix(self) -> str:
        return self.bare.suffix.lower()

    def size(self) -> int:
        with failing_as("Cannot read {}.", OSError):
            return self.archive.getinfo(self.member).file_size if self.archive else self.path.stat().st_size

    def empty(self) -> FndError:
        return FndError(f"{self} is empty. Export or download it again.")

    def _stored(self) -> IO[bytes]:
        return self.archive.open(self.member) if self.archive else self.path.open("rb")

    @contextmanager
    def open(self) -> Iterator[Any]:
        """The unpacked bytes, as a stream with `peek`."""
        # zipfile raises RuntimeError for a password or an unknown compression.
        errors = (OSError, EOFError, BadZipFile, RuntimeError, zlib.error)
        with ExitStack() as stack:
            stack.enter_context(
                failing_as(f"Cannot read {self}: {{}}. Check the file, or copy it again.", *errors)
            )
            stream: Any = stack.enter_context(self._stored())
            if stream.peek(64).startswith(b"version https://git-lfs"):
                raise FndError(f"{self} is a Git LFS pointer, not the data. Run `git lfs pull` to fetch it.")
            yield stream if self.bare == self.path else stack.enter_context(gzip.GzipFile(fileobj=stream))

    def check_size(self) -> None:
        """Refuse a file that is too large to hold in memory."""
        if self.bare == self.path:
            return check_size(self.size(), self)
        with self.open() as stream:
            return check_size(stream.seek(MAX_BYTES + 1), self)

    def bytes(self) -> bytes:
        with self.open() as stream:
            self.check_size()
            return stream.read()

    @contextmanager
    def text(self, encoding: str | None = None) -> Iterator[TextIO]:
        """A byte-order mark picks UTF-8 or UTF-16; nothing else is guessed."""
        with self.open() as stream:
            start = stream.peek(64)[:64]
            marks = {BOM_UTF8: "utf-8-sig", BOM_UTF16_LE: "utf-16", BOM_UTF16_BE: "utf-16"}
            encoding = marks.get(start[:2]) or marks.get(start[:3]) or encoding or "utf-8"
            fix = "Set `encoding` (such as cp1252, gb18030 or utf-16-le), or save the file as UTF-8."
            with failing_as(f"{self} is not {encoding} text ({{}}). {fix}", UnicodeError, LookupError):
                first = io.TextIOWrapper(io.BytesIO(start), encoding, "ignore", newline="").readline()
                if first.count("\0") * 3 >= len(first) > 2:
                    raise UnicodeError("it is full of zero bytes")
                yield io.TextIOWrapper(stream, encoding, newline="")

    def each_line(self, encoding: str | None = None) -> Iterator[str]:
        """The lines with their ends."""
        with self.text(encoding) as stream:
            for number, line in enumerate(iter(partial(stream.readline, MAX_ROW + 1), ""), 1):
                if len(line) > MAX_ROW:
                    raise FndError(
                        f"Line {number} of {self} is over the limit of {MAX_ROW:,} characters. Shorten it."
                    )
                yield line

    def lines(self, encoding: str | None = None) -> list[str]:
        self.check_size()
        return list(self.each_line(encoding))


def list_files(
    paths: str | Path | Sequence[str | Path], suffixes: Sequence[str], limited: bool = True
) -> list[File]:
    """The files that paths, folders, zips or globs stand for. A folder gives those with the suffixes."""
    files: dict[Path, File] = {}
    for given in [paths] if isinstance(paths, str | Path) else paths:
        path = Path(given).expanduser()
        named = path.exists()  # a name that exists is no pattern, whatever brackets it has
        matches = [path] if named else sorted(map(Path, glob(str(path), recursive=True)))  # noqa: PTH207
        if not matches:
            local = " Download it first." if "://" in str(given) else ""
            raise FndError(f"There is no file or folder {str(given)!r} (looked from {Path.cwd()}).{local}")
        found = [file for match in matches for file in unfold(match, named)]
        found = [file for file in found if file.named or file.suffix in suffixes]
        if not found:
            raise FndError(f"{given} holds no file that ends in {', '.join(suffixes)}.")
        files |= {file.path.absolute(): file for file in found}
    if limited:
        check_size(sum(file.size() for file in files.values()), paths)
    return list(files.values())


def unfold(path: Path, named: bool = True) -> Iterator[File]:
    """The files in a folder or zip, or the file itself."""
    if path.is_dir():
        seen = set()
        for folder, folders, names in os.walk(path, followlinks=True):
            if (real := os.path.realpath(folder)) in seen:  # a link that loops
                folders.clear()
                continue
            seen.add(real)
            folders[:] = sorted(filter(_wanted, folders))
            yield from (File(Path(folder, name), named=False) for name in sorted(filter(_wanted, names)))
    elif path.suffix.lower() == ".zip":
        if path.stat().st_size < 1024:
            File(path).bytes()  # names a Git LFS pointer
        with failing_as(f"Cannot open {path}: {{}}. Download it again.", OSError, BadZipFile):
            archive = ZipFile(path)
        for member in sorted(archive.namelist()):
            if not member.endswith("/") and all(map(_wanted, Path(member).parts)):
                yield File(path / member.lstrip("/"), False, archive, member)
    elif named or _wanted(path.name):
        yield File(path, named)


def _wanted(name: str) -> bool:
    name = name.lower()
    return not name.startswith(_HIDDEN) and name.partition(".")[0] not in _NOTES
