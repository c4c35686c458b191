"""A file of predictions: its columns and values, and which file it may replace."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from fnd.data.reading import names
from fnd.data.reading.columns import printable
from fnd.data.reading.formats import SUFFIXES, read_chunks
from fnd.data.reading.sources import File, list_files
from fnd.errors import FndError, unknown

# What an added column is called where the input has one of its name.
_BESIDE = {"warning": "prediction_warning", "summary": "written_summary"}


class Layout:
    """Joins a chunk of the input, whose columns are `header`, with its verdicts.

    Each of `chosen` lists columns to write, between commas, as NAME or NEW=NAME. `labels` replace "fake" and
    "real".
    """

    def __init__(
        self,
        header: Sequence[str],
        summary: bool = False,
        chosen: Sequence[str] | None = None,
        labels: Mapping[str, Any] | None = None,
    ) -> None:
        added = ["p_fake", "prediction", "warning", *["summary"] * summary]
        self._added = {_BESIDE.get(name, name) if name in header else name: name for name in added}
        self._labels, offered = labels, [*header, *self._added]
        if chosen:
            parts = (part for word in chosen for part in ([word] if word in offered else word.split(",")))
            pairs = [_renamed(part.strip(), offered) for part in parts if part.strip()]
        elif taken := [name for name in self._added if name in header]:
            raise FndError(f"The input already has a column {taken[0]!r}. Rename it, so that it is not lost.")
        else:
            pairs = [(name, name) for name in offered]
        self.names, self.sources = [name for name, _ in pairs], [source for _, source in pairs]
        if not pairs or len(set(self.names)) < len(pairs):
            raise FndError("--columns needs names that differ, as in id,label=prediction.")

    def __call__(self, table: pd.DataFrame, verdicts: pd.DataFrame) -> pd.DataFrame:
        if self._labels:
            verdicts = verdicts.assign(prediction=verdicts["prediction"].map(self._labels))
        added = {name: verdicts[own].set_axis(table.index) for name, own in self._added.items()}
        return table.assign(**added)[self.sources].set_axis(self.names, axis=1)


def _renamed(part: str, offered: Sequence[str]) -> tuple[str, str]:
    new, _, name = ("", "", part) if part in offered else map(str.strip, part.rpartition("="))
    found = [name] if name in offered else [other for other in offered if names.key(other) == names.key(name)]
    if not found:
        raise FndError(f"--columns: {unknown('column', name, map(printable, offered))}")
    return new or name, found[0]


def label_values(corpus: Mapping[str, Sequence[str]], fake: str | None, real: str | None) -> dict[str, Any]:
    """What to write for each class: the user's value, or else the training corpus's only one."""
    values = {}
    for name, given in (("fake", fake), ("real", real)):
        found = list(corpus.get(name, ())) if given is None else [given]
        if len(found) != 1:
            cause = (
                f"has several values for {name}, {found}" if found else f"has no value on record for {name}"
            )
            raise FndError(f"The checkpoint's corpus {cause}. Give the one to write as --{name}_label.")
        values[name] = found[0]
    if values["fake"] == values["real"]:
        raise FndError(f"Fake and real would both be {values['fake']!r}. Give --fake_label and --real_label.")
    with suppress(ValueError):  # JSON, Excel and Parquet tell 1 from "1"
        if all(str(int(value)) == value for value in values.values()):
            return {name: int(value) for name, value in values.items()}
    return values


def check_replaceable(output: Path | None, source: str | None) -> None:
    """Only earlier predictions are replaced, and never those that are being read."""
    if output is None or not output.exists():
        return
    if any(os.path.samestat(output.stat(), other) for other in _identities(source)):
        raise FndError(f"--output would overwrite the input {output}. Give it another name or folder.")
    with suppress(FndError):
        if not output.stat().st_size or "p_fake" in next(read_chunks(File(output), None, ["p_fake"])):
            return
    raise FndError(
        f"--output would overwrite {output}, which has no p_fake. Remove it, or give another name."
    )


def _identities(source: str | None) -> list[os.stat_result]:
    if source == "-":
        with suppress(OSError):  # a stand-in for standard input has no file
            return [os.fstat(sys.stdin.fileno())]
    files = list_files(source, SUFFIXES, limited=False) if source not in (None, "-") else []
    return [file.path.stat() for file in files if not file.archive]
