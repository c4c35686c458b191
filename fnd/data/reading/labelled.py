"""A user's labelled files as the common table."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from fnd.data.reading import columns, names, pieces
from fnd.data.reading.columns import printable
from fnd.data.reading.dates import parse_dates
from fnd.data.reading.delimited import HEAD, Damaged
from fnd.data.reading.formats import SUFFIXES, read_table
from fnd.data.reading.labels import BLANK, FAKE, IGNORED, REAL, Labels, values_by_class
from fnd.data.reading.layouts import PARTS, Place, place
from fnd.data.reading.sources import File, list_files
from fnd.errors import FndError

log = logging.getLogger(__name__)

Source: TypeAlias = str | Path | Sequence[str | Path] | pd.DataFrame


@dataclass
class Reader:
    """The settings of `Files`, and the way from a path to rows whose `label` may also be IGNORED or BLANK."""

    given: pieces.Given = field(default_factory=dict)
    labels: Labels = field(default_factory=Labels)
    encoding: str | None = None
    sheet: str | None = None
    day_first: bool | None = None
    needs_dates: bool = False
    label_values: dict[str, list[str]] = field(
        default_factory=dict
    )  # what the last `read` found for each class

    def places(self, source: Source) -> list[Place]:
        if isinstance(source, pd.DataFrame):
            return [Place(File(Path("the DataFrame")))]
        return place(list_files(source, SUFFIXES), self.labels.given)

    def read(self, source: Source) -> pd.DataFrame:
        damage: list[Damaged] = []
        tables, chosen = pieces.align(self._load(source, damage), self.given)
        places = [entry for entry, _ in tables]
        by_name = any(entry.word for entry in places) and not self.given.get("label")
        pieces.check_layout(places, by_name)
        if not by_name and "label" not in chosen:
            raise columns.no_label(tables[0][1], places[0].file)

        rows = pd.concat(
            (
                columns.common(table, chosen, entry.file).join(columns.raw(table, chosen.values(), long=True))
                for entry, table in tables
            ),
            ignore_index=True,
        )
        cells = pieces.stacked(tables, chosen["label"]) if "label" in chosen else None
        if by_name:
            rows["label"], meanings = self._from_names(pieces.from_paths(tables, "word"), cells)
            chosen.pop("label", None)
        else:
            rows["label"], meanings = self.labels.read(cells, chosen["label"])
        self.label_values = values_by_class(
            pieces.from_paths(tables, "word") if cells is None else cells, rows["label"]
        )
        if damage:  # told last, so that nobody mends the lines of a file that is no corpus anyway
            raise damage[0]

        if places[0].part:
            rows["part"] = pieces.from_paths(tables, "part")
        elif "part" in chosen:
            cells = pieces.stacked(tables, chosen["part"])
            parts = cells.str.strip().str.lower().map(PARTS)
            rows = rows.assign(**({"part": parts} if parts.notna().all() else {f"raw:{cells.name}": cells}))
            if "part" in rows:
                log.info("The column %r counts only with `split: official`.", printable(cells.name))
        if "date" in rows:
            self._read_dates(rows, chosen)
        _show(rows, chosen, meanings, [entry.file for entry in places])
        return rows

    def _load(self, source: Source, damage: list[Damaged]) -> list[pieces.Piece]:
        places = self.places(source)
        if isinstance(source, pd.DataFrame):
            return [(places[0], source.reset_index(drop=True).set_axis(names.distinct(list(source)), axis=1))]

        def read(file: File) -> pd.DataFrame:
            try:
                return read_table(file, self.encoding, self.given.values(), self.sheet)
            except Damaged as error:
                if len(error.above) < HEAD:
                    raise
                damage.append(error)
                return error.above

        return list(pieces.load(places, read, self.encoding))

    def _from_names(self, words: pd.Series, cells: pd.Series | None) -> tuple[pd.Series, dict[str, int]]:
        """Labels from the paths. A label column may repeat them, but not contradict them."""
        by_name, meanings = self.labels.read(words, "the paths", rating=True)
        if cells is None:
            return by_name, meanings
        try:
            by_cell, cell_meanings = self.labels.read(cells, str(cells.name))
        except FndError:
            if (cells[cells != ""].groupby(words).nunique() > 1).any():
                raise
            return by_name, meanings
        if ((by_cell >= 0) & (by_name >= 0) & (by_cell != by_name)).any():
            raise FndError(
                f"The column {cells.name!r} contradicts the class in the names of the files. Check "
                "`fake_label`, or set `label_column` to trust the column alone."
            )
        by_cell = by_name.where(by_cell != IGNORED, IGNORED)
        return by_cell, meanings | cell_meanings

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


def _show(rows: pd.DataFrame, chosen: dict[str, str], meanings: dict[str, int], files: list[File]) -> None:
    """Say what was chosen, with samples: even published descriptions get the direction of labels wrong."""
    roles = [
        f"{role} = {printable(chosen[role])!r}"
        for role in ("text", "title", *columns.OPTIONAL)
        if role in chosen
    ]
    origin = repr(printable(chosen["label"])) if "label" in chosen else "the file or folder name"
    lines = [f"Read {pieces.listed(files)}: {', '.join(roles)}, label = {origin}."]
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
