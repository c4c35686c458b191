"""A window on the lines of a file, for a parser that looks a little way back and ahead."""

from collections.abc import Iterator
from itertools import chain, count, islice

from fnd.data.reading.sources import MAX_ROW

AROUND = 9  # lines before and after a row that may be looked at


class Lines:
    """Lines by their number from 0. They are read when asked for, and kept until `forget`."""

    def __init__(self, source: Iterator[str]) -> None:
        self._source, self._first, self._run = source, 0, 0
        self._kept: list[str] = []

    def between(self, start: int, stop: int) -> list[str]:
        self._kept += islice(self._source, max(stop - self._first - len(self._kept), 0))
        return self._kept[max(start - self._first, 0) : stop - self._first]

    def since(self, start: int) -> Iterator[str]:
        """It ends early where one row would pass the limit, as after a quote that is never closed."""
        self._run = 0
        for at in count(start):
            if self._run > MAX_ROW or not (line := self.between(at, at + 1)):
                return
            self._run += len(line[0])
            yield line[0]

    def rest(self) -> Iterator[str]:
        """All lines that are not forgotten, once."""
        return chain(self._kept, self._source)

    def forget(self, before: int) -> None:
        """The lines before this one are done with."""
        self._run = 0
        if (done := before - AROUND - self._first) > len(self._kept) // 2:
            del self._kept[:done]
            self._first += done
