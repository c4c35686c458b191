"""Several files as one corpus: which of them belong to it, and the columns that they share."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import pandas as pd

from fnd.data.reading import columns, names
from fnd.data.reading.cells import as_text
from fnd.data.reading.columns import printable
from fnd.data.reading.layouts import Place
from fnd.data.reading.sources import File
from fnd.errors import FndError

log = logging.getLogger(__name__)

Piece = tuple[Place, pd.DataFrame]
Given = Mapping[str, str | None]


def listed(files: Sequence[File]) -> str:
    more = f" and {len(files) - 3:,} more" if len(files) > 3 else ""
    return ", ".join(printable(file, 300) for file in files[:3]) + more


def read_documents(files: Sequence[File], encoding: str | None) -> pd.DataFrame:
    """A row for each text file."""
    texts = ["".join(file.lines(encoding)).strip() for file in files]
    return pd.DataFrame({"id": [printable(file, 4096) for file in files], "text": texts}, dtype="str")


def load(places: list[Place], read: Callable[[File], pd.DataFrame], encoding: str | None) -> Iterator[Piece]:
    """A table for each file, and one for each folder of text files. Notes beside the corpus are skipped."""
    classed = any(entry.word for entry in places if entry.document)
    tables = any(not entry.document for entry in places)
    for (document, word, _, folder), run in groupby(
        places, lambda entry: (entry.document, entry.word, entry.part, entry.file.path.parent)
    ):
        entries = list(run)
        files = [entry.file for entry in entries]
        if classed:
            on_top = not word and all(entry.file.path.is_relative_to(folder) for entry in places)
            stray = on_top and not any(file.named for file in files)
        else:
            stray = document and tables
        if stray:
            log.warning("Skipped %s, which lies beside the corpus.", listed(files))
        elif document:
            yield entries[0], read_documents(files, encoding)
        else:
            yield from ((entry, read(entry.file)) for entry in entries)


def align(pieces: list[Piece], given: Given) -> tuple[list[Piece], dict[str, str]]:
    """Choose the columns in the first file, and spell the other files' columns as it does."""
    pieces = _with_text(sorted(pieces, key=lambda piece: piece[0].part != "train"), given)
    first, model = pieces[0]
    chosen = columns.choose(model, given, first.file)
    spelled = {names.key(name): name for name in reversed(model.columns)}
    for index, (entry, table) in enumerate(pieces[1:], 1):
        table = table.set_axis(names.distinct([spelled.get(names.key(name), name) for name in table]), axis=1)
        pieces[index] = entry, table.rename(columns=columns.synonyms(table, model, chosen))
        if chosen["text"] not in table:
            raise FndError(
                f"{entry.file} has no column {chosen['text']!r}, which is the text in {first.file}. "
                "Give the files the same column names, or move that one away."
            )
    if all(table.empty for _, table in pieces):
        raise FndError(f"{first.file} has a header but no rows. Export it again.")
    titled = {entry.word for entry, table in pieces if chosen.get("title") in table}
    if titled and titled != {entry.word for entry, _ in pieces}:
        log.warning("Only one class has %r, which would give it away. It is not used.", chosen.pop("title"))

    sure = bool(first.word)
    if given.get("label") is None and (label := columns.label_column(model, chosen, first.file, sure)):
        chosen = {role: name for role, name in chosen.items() if name != label} | {"label": label}
    return (_with_labels(pieces, chosen["label"]) if "label" in chosen else pieces), chosen


def _with_text(pieces: list[Piece], given: Given) -> list[Piece]:
    """Leave out the tables without any text that a folder holds by the way, such as a sample submission."""
    kept, lacking = [], []
    text = given.get("text")
    for entry, table in pieces:
        meant = entry.file.named or entry.word or entry.part
        try:
            if not meant and not (text and names.key(text) in map(names.key, table)):
                columns.choose(table, {}, entry.file)
            kept.append((entry, table))
        except columns.NoText:
            lacking.append(entry.file)
    if kept and lacking:
        log.warning("Skipped %s: no text column.", listed(lacking))
    return kept or pieces


def _with_labels(pieces: list[Piece], label: str) -> list[Piece]:
    """Leave out a test file without labels, and refuse any other."""
    if len({entry.word for entry, _ in pieces} - {None}) < 2:  # a lone rumors.csv may hold both classes
        pieces = [(replace(entry, word=None), table) for entry, table in pieces]
    kept = []
    for entry, table in pieces:
        unlabelled = label not in table or (as_text(table[label]).str.strip() == "").all()
        if unlabelled and entry.part == "test" and not entry.word:
            log.warning("%s has no labels, so it is no test split. Give it to `fnd predict`.", entry.file)
        elif label not in table and not entry.word:
            raise FndError(
                f"{entry.file} has no column {label!r}, which is the label in {pieces[0][0].file}. "
                "Give the files the same column names, or move that one away."
            )
        else:
            kept.append((entry, table))
    return kept


def check_layout(places: list[Place], by_name: bool) -> None:
    """Refuse a file that stands outside the layout that the others share."""
    for entry in places:
        if not entry.word and (by_name or entry.document):
            raise FndError(
                f"The path of {entry.file} shows no class. Name its file or folder `fake` or `real`, "
                "or list that name under `fake_label`, `real_label` or `ignore_labels`."
            )
        if not entry.part and places[0].part:
            raise FndError(
                f"{entry.file} is no train, validation or test file, as the others are. "
                "Move it away, or list the files that you mean in `path`."
            )


def stacked(pieces: list[Piece], name: str) -> pd.Series:
    """One column of all files, as text."""
    cells = (as_text(table[name]) if name in table else pd.Series("", table.index) for _, table in pieces)
    return pd.concat(cells, ignore_index=True).rename(name)


def from_paths(pieces: list[Piece], fact: str) -> pd.Series:
    """The `word` or `part` of each row's file."""
    facts = pd.Series([getattr(entry, fact) for entry, _ in pieces])
    return facts.repeat([len(table) for _, table in pieces]).reset_index(drop=True)
