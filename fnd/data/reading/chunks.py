"""Tables of any size, a piece at a time."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from tempfile import TemporaryFile
from typing import Self, TypeVar

import pandas as pd

from fnd.data.reading.sources import failing_as

ROWS, CHARACTERS = 10_000, 10_000_000  # the most that a chunk holds, but for its last row
T = TypeVar("T")


def batched(rows: Iterable[T], characters: Callable[[T], int]) -> Iterator[list[T]]:
    """The rows in lists that make one chunk each. No rows give one empty list."""
    batch: list[T] = []
    size = 0
    for row in rows:
        if len(batch) >= ROWS or size >= CHARACTERS:
            yield batch
            batch, size = [], 0
        batch.append(row)
        size += characters(row)
    yield batch


class Spool:
    """Chunks kept on disk, to be read again. The file has no name, so it goes when the process does."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        self._ends = [0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()

    def add(self, chunks: Iterable[pd.DataFrame]) -> range:
        """Store them, and return their numbers."""
        first = len(self._ends) - 1
        for chunk in chunks:
            with failing_as("Cannot fill a temporary file: {}. Set TMPDIR to a folder with room.", OSError):
                self._file.seek(self._ends[-1])
                pickle.dump(chunk, self._file)
                self._ends.append(self._file.tell())
        return range(first, len(self._ends) - 1)

    def __getitem__(self, number: int) -> pd.DataFrame:
        self._file.seek(self._ends[number])
        return pickle.load(self._file)

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return map(self.__getitem__, range(len(self._ends) - 1))
