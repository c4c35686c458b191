"""One run of a comparison, and its place on disk."""

import re
from hashlib import blake2b
from typing import NamedTuple

from fnd.runs import RunFolder

NAME_LENGTH = 40  # characters of up to four bytes, where a file's name may have 255


class Cell(NamedTuple):
    """Cells with the same corpus, seed and fold share their split."""

    corpus: str
    detector: str
    search: str
    seed: int
    fold: int | None = None
    folds: int | None = None

    @property
    def split(self) -> str:
        return f"seed{self.seed}" + (f"-fold{self.fold}of{self.folds}" if self.folds else "")

    @property
    def run_dir(self) -> str:
        """Relative to the comparison's folder, so that it can move."""
        return "/".join(["cells", *map(folder_name, (self.corpus, self.detector, self.search)), self.split])

    def __str__(self) -> str:
        return f"{self.corpus} / {self.detector} / {self.search} / {self.split}"


class ComparisonFolder(RunFolder):
    """Claimed and versioned as a run is, with `comparison.json` for its record."""

    kind, format = "comparison", 1


def folder_name(name: str) -> str:
    """The name if it is safe in a path, else its safe characters and a hash that keeps names apart."""
    safe = re.sub(r"[^\w-]+", "_", name)[:NAME_LENGTH]
    return name if safe == name else f"{safe}.{blake2b(ascii(name).encode(), digest_size=4).hexdigest()}"
