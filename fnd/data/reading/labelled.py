"""A user's labelled files as the common table."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

import pandas as pd

from fnd.data.reading import columns, names
from fnd.data.reading.cells import as_text
from fnd.data.reading.columns import printable
from fnd.data.reading.dates import parse_dates
from fnd.data.reading.delimited import HEAD, Damaged
from fnd.data.reading.formats import SUFFIXES, read_table
from fnd.data.reading.labels import BLANK, FAKE, IGNORED, REAL, Labels
from fnd.data.reading.layouts import PARTS, Place, place
from fnd.data.reading.sources import File, list_files
from fnd.errors import FndError

log = logging.getLogger(__name__)

Source = str | Path | Sequence[str | Path] | pd.DataFrame
Piece = tuple[Place, pd.DataFrame]


@dataclass
class Reader:
    """The settings of `Files`, and the way from a path to rows whose `label` may also be IGNORED or BLANK."""

    given: Mapping[str, str | None] = field(default_factory=dict)
    labels: Labels = field(default_factory=Labels)
    encoding: str | None = None
    sheet: str | None = None
    day_first: bool | None = None
    needs_dates: bool = False

    def places(self, source: Source) -> list[Place]:
        if isinstance(source, pd.DataFrame):
            return [Place(File(Path("the DataFrame")))]
        return place(list_files(source, SUFFIXES), self.labels.given)

    def read(self, source: Source) -> pd.DataFrame:
        damage: list[Damaged] = []
        if isinstance(source, pd.DataFrame):
            table = source.reset_index(drop=True).set_axis(names.distinct(list(source)), axis=1)
            pieces = [(self.places(source)[0], table)]
        else:
            pieces = list(self._load(self.places(source), damage))
        pieces, chosen = self._align(pieces)
        by_name = self._check_layout([entry for entry, _ in pieces])

        def column(name: str) -> pd.Series:
            blank = (
                as_text(table[name]) if name in table else pd.Series("", table.index) for _, table in pieces
            )
            return pd.concat(blank, ignore_index=True).rename(name)

        def per_file(values: Sequence[object]) -> pd.Series:
            return pd.Series(values).repeat([len(table) for _, table in pieces]).reset_index(drop=True)

        label = chosen.pop("label", None)
        tables = [
            columns.common(table, chosen, entry.file.path.parent, entry.file).join(
                columns.raw(table, [label or "", *chosen.values()])
            )
            for entry, table in pieces
        ]
        rows = pd.concat(tables, ignore_index=True)
        if by_name:
            words = per_file([entry.word for entry, _ in pieces])
            rows["label"], meanings, label = self._from_names(words, column(label) if label else None)
        elif label:
            rows["label"], meanings = self.labels.read(column(label), label)
        else:
            raise columns.no_label(pieces[0][1], pieces[0][0].file)

        if damage:  # told last, so that nobody mends the lines of a file that is no corpus anyway
            raise damage[0]

        if pieces[0][0].part:
            rows["part"] = per_file([entry.part for entry, _ in pieces])
        elif "part" in chosen:
            cells = column(chosen.pop("part"))
            parts = cells.str.lower().str.extract(r"^\s*([a-z]*)")[0].map(PARTS)
            rows["part" if parts.notna().all() else f"raw:{cells.name}"] = (
                parts if parts.notna().all() else cells
            )
        if "date" in rows:
            self._read_dates(rows, chosen)
        _show(rows, chosen, label, meanings, [entry.file for entry, _ in pieces])
        return rows

    def _load(self, places: list[Place], damage: list[Damaged]) -> Iterator[Piece]:
        """A table for each file, and one for each run of text files of one class and part."""
        wanted = [name for name in self.given.values() if name]
        classed = any(entry.word for entry in places if entry.document)
        tables = any(not entry.document for entry in places)
        for (document, word, _, folder), run in groupby(
            places, lambda entry: (entry.document, entry.word, entry.part, entry.file.path.parent)
        ):
            entries = list(run)
            beside = document and all(entry.file.path.is_relative_to(folder) for entry in places)
            if (document and tables and not classed) or (classed and not word and (beside or not document)):
                log.warning(
                    "Skipped %s: no part of the corpus, by its place.", _names([e.file for e in entries])
                )
            elif document:
                yield entries[0], read_documents([entry.file for entry in entries], self.encoding)
            else:
                for entry in entries:
                    try:
                        yield entry, read_table(entry.file, self.encoding, wanted, self.sheet)
                    except Damaged as error:
                        if len(error.above) < HEAD:
                            raise
                        damage.append(error)
                        yield entry, error.above

    def _align(self, pieces: list[Piece]) -> tuple[list[Piece], dict[str, str]]:
        """Spell each column as the first file does, choose the columns once, and leave out what is no corpus."""
        spelled: dict[str, str] = {}
        kept: list[Piece] = []
        chosen: dict[str, str] = {}
        lacking = []
        for entry, table in sorted(pieces, key=lambda piece: piece[0].part != "train"):
            if len({names.key(name) for name in table}) == len(table.columns):
                table = table.rename(columns=lambda name: spelled.setdefault(names.key(name), name))
            if chosen.get("text") not in table:
                try:
                    text = self.given.get("text")
                    if text and not entry.file.named and names.key(text) not in map(names.key, table):
                        columns.choose(table, {}, entry.file)
                    found = columns.choose(table, {} if chosen else self.given, entry.file)
                except columns.NoText as error:
                    if entry.file.named or entry.word or entry.part:
                        raise
                    lacking.append((entry.file, error))
                    continue
                if chosen:
                    raise FndError(
                        f"{entry.file} has no column {chosen['text']!r}, which is the text in {kept[0][0].file}. "
                        "Give the files the same column names."
                    )
                chosen = found
            elif kept:
                table = table.rename(columns=columns.synonyms(table, kept[0][1], chosen))
            kept.append((entry, table))
        if not kept:
            raise lacking[0][1]
        if lacking:
            log.warning("Skipped %s: no text column.", _names([file for file, _ in lacking]))
        if all(table.empty for _, table in kept):
            raise FndError(f"{kept[0][0].file} has a header but no rows. Export it again.")
        return self._with_labels(kept, chosen)

    def _with_labels(self, pieces: list[Piece], chosen: dict[str, str]) -> tuple[list[Piece], dict[str, str]]:
        """Add the label column to the choice. A test file without labels is left out."""
        first, table = pieces[0]
        label = self.given.get("label") != "" and (
            chosen.get("label") or columns.label_column(table, chosen, first.file, sure=bool(first.word))
        )
        if not label:
            return pieces, chosen
        if len({entry.word for entry, _ in pieces} - {None}) < 2:  # a lone rumors.csv may hold both classes
            pieces = [(replace(entry, word=None), table) for entry, table in pieces]
        kept = []
        for entry, table in pieces:
            if (
                entry.part == "test"
                and not entry.word
                and (label not in table or not as_text(table[label]).any())
            ):
                log.warning("%s has no labels, so it is no test split. Give it to `fnd predict`.", entry.file)
            elif label not in table and not entry.word:
                raise FndError(f"{entry.file} has no column {label!r}, which is the label in {first.file}.")
            else:
                kept.append((entry, table))
        return kept, {role: name for role, name in chosen.items() if name != label} | {"label": label}

    def _check_layout(self, places: list[Place]) -> bool:
        """Whether the paths give the classes. Refuses files that stand outside a layout that the others share."""
        by_name = any(entry.word for entry in places) and not self.given.get("label")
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
        return by_name

    def _from_names(
        self, words: pd.Series, cells: pd.Series | None
    ) -> tuple[pd.Series, dict[str, int], str | None]:
        """Labels from the paths. A label column may repeat them, but not contradict them."""
        by_name, meanings = self.labels.read(words, "the paths", rating=True)
        if cells is None:
            return by_name, meanings, None
        try:
            by_cell, cell_meanings = self.labels.read(cells, str(cells.name))
        except FndError:
            if (cells[cells != ""].groupby(words).nunique() > 1).any():
                raise
            return by_name, meanings, None
        if ((by_cell >= 0) & (by_name >= 0) & (by_cell != by_name)).any():
            raise FndError(
                f"The column {cells.name!r} contradicts the class in the names of the files. Check `fake_label`, "
                "or set `label_column` to trust the column alone."
            )
        by_cell = by_name.where(by_cell != IGNORED, IGNORED)
        return by_cell, meanings | cell_meanings, None

    def _read_dates(self, rows: pd.DataFrame, chosen: dict[str, str]) -> None:
        """Dates that nothing asked for do not stop a run."""
        cells = rows.pop("date").fillna("").rename(chosen["date"])
        try:
            dates = parse_dates(cells, self.day_first)
            unread = cells[dates.isna() & (cells.str.strip() != "")]
            if len(unread) and dates.isna().all():
                raise FndError(
                    f"{cells.name!r} holds no dates, but {printable(unread.iloc[0])!r}. Write 2024-01-31."
                )
        except FndError as error:
            if self.needs_dates or self.given.get("date") or self.day_first is not None:
                raise
            log.warning("%s The dates are left unread.", error)
            rows[f"raw:{chosen.pop('date')}"] = cells
            return
        if len(unread):
            log.warning(
                "%d cells in %r are no date, such as %r.", len(unread), cells.name, printable(unread.iloc[0])
            )
        rows["date"] = dates


def read_documents(files: Sequence[File], encoding: str | None) -> pd.DataFrame:
    """A row for each text file."""
    texts = ["".join(file.lines(encoding)).strip() for file in files]
    return pd.DataFrame(
        {"id": [printable(file.path.name, 255) for file in files], "text": texts}, dtype="str"
    )


def _names(files: Sequence[File]) -> str:
    more = f" and {len(files) - 3:,} more" if len(files) > 3 else ""
    return ", ".join(printable(file, 300) for file in files[:3]) + more


def _show(
    rows: pd.DataFrame, chosen: dict[str, str], label: str | None, meanings: dict[str, int], files: list[File]
) -> None:
    """Say what was chosen, with samples: even published descriptions get the direction of labels wrong."""
    roles = [
        f"{role} = {printable(chosen[role])!r}"
        for role in ("text", "title", *columns.OPTIONAL)
        if role in chosen
    ]
    origin = repr(printable(label)) if label else "the file or folder name"
    lines = [f"Read {_names(files)}: {', '.join(roles)}, label = {origin}."]
    for name, meaning in (("fake", FAKE), ("real", REAL), ("ignored", IGNORED), ("no label", BLANK)):
        texts = rows["text"][rows["label"] == meaning]
        if len(texts) or meaning >= 0:
            values = ", ".join(
                printable(word) for word in sorted(meanings) if meanings[word] == meaning and word
            )
            lines.append(f"  {name}{f' ({values})' if values else ''}: {len(texts):,} rows")
        if meaning >= 0:
            lines += [f"    {printable(text, 100)}" for text in texts[texts.str.len() > 1].head(2)]
    log.info("%s", "\n".join(lines))
