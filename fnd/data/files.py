"""A user's own files as a corpus."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from fnd.data.corpus import Corpus
from fnd.data.reading.columns import Preferred
from fnd.data.reading.labelled import Reader, Source
from fnd.data.reading.labels import IGNORED, Labels
from fnd.errors import FndError

Label = bool | int | float | str


class Files(Corpus):
    """Your own tables or folders of texts.

    Columns are found by their usual names and values. Set one to "" to do without it.

    Args:
        path: A CSV, TSV, Excel, JSON, JSON Lines or Parquet file; a folder or zip of them, or of text
            files in folders by class; a glob; a list of these; or, from Python, a DataFrame.
        text_column: The column with the text.
        label_column: The column with the label.
        fake_label: The value or values that mean fake. Needed unless that is evident: it is not for 0 and 1.
        real_label: The value or values that mean real. Needed when there are several.
        ignore_labels: Values whose rows are dropped and counted.
        encoding: The encoding of files without a byte-order mark. UTF-8 by default.
        title_column: The column with the headline.
        id_column: The column that names each row.
        date_column: The column with the date, for the `chronological` split.
        source_column: The column with the publisher, for the `source` split.
        domain_column: The column with the topic, for the `domain` split.
        language_column: The column with the language.
        group_column: The column, such as an account or thread, whose rows stay on one side of the split.
        image_column: The column with the path of an image, from the file's folder.
        day_first: Whether 01/02/2024 is the first of February. Needed only if no date shows it.
        sheet: The sheet of a workbook that has several with data.
    """

    def __init__(
        self,
        path: str | list[str] | Path | pd.DataFrame | None = None,
        text_column: str | None = None,
        label_column: str | None = None,
        fake_label: Label | list[Label] | None = None,
        real_label: Label | list[Label] | None = None,
        ignore_labels: Label | list[Label] | None = None,
        encoding: str | None = None,
        title_column: str | None = None,
        id_column: str | None = None,
        date_column: str | None = None,
        source_column: str | None = None,
        domain_column: str | None = None,
        language_column: str | None = None,
        group_column: str | None = None,
        image_column: str | None = None,
        day_first: bool | None = None,
        sheet: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(path=path if isinstance(path, str | Path) else None, **kwargs)
        self._source = path
        given = {
            "text": text_column,
            "label": label_column,
            "title": title_column,
            "id": id_column,
            "date": date_column,
            "source": source_column,
            "domain": domain_column,
            "language": language_column,
            "group": group_column,
            "image": image_column,
        }
        labels = Labels(fake_label, real_label, ignore_labels)
        self.reader = Reader(given, labels, encoding, sheet, day_first, self.split == "chronological")

    @property
    def source(self) -> Source:
        if self._source is None or (not isinstance(self._source, pd.DataFrame) and not self._source):
            raise FndError("`Files` needs a `path`, such as --data.path news.csv.")
        return self._source

    def default_split(self) -> str:
        return "official" if any(place.part for place in self.reader.places(self.source)) else "grouped"

    def prefer_columns(self, columns: Mapping[str, str]) -> None:
        """Take these columns, by role, where none was named and the files have them."""
        unnamed = {role: Preferred(name) for role, name in columns.items() if self.reader.given[role] is None}
        self.reader.given = {**self.reader.given, **unnamed}

    def record(self) -> dict[str, Any]:
        named = {role: self.reader.given[role] for role in ("text", "title", "image")}
        return super().record() | {
            "columns": {role: str(name) for role, name in named.items() if name is not None},
            "labels": self.reader.label_values,
        }

    def read(self) -> pd.DataFrame:
        rows = self.reader.read(self.source)
        labelled, ignored = rows["label"] >= 0, rows["label"] == IGNORED
        self.note_dropped("ignored label", unlabelled=ignored.sum())
        self.note_dropped("blank label", unlabelled=(~labelled & ~ignored).sum())
        return rows[labelled].reset_index(drop=True)
