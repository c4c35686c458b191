"""What published corpora share: finding their files, and downloading them."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pandas as pd

from fnd.data.corpus import Corpus
from fnd.data.reading import names
from fnd.data.reading.cells import as_text
from fnd.data.reading.formats import read_table
from fnd.data.reading.labels import spelling, values_by_class
from fnd.data.reading.sources import File, unfold
from fnd.errors import FndError
from fnd.storage import cache_dir


class Published(Corpus):
    """A corpus with a known layout."""

    _label_values: Mapping[str, list[str]] = {}

    layout = ""  # what to get, where, and how to lay it out
    downloads: Mapping[str, str] = {}  # the authors' address of each file, and its SHA-256

    def wrong(self, cause: str) -> FndError:
        fetched = " Without `path`, fnd downloads the authors' files." if self.downloads and self.path else ""
        return FndError(f"{cause} {type(self).__name__} needs {self.layout}{fetched}")

    def root(self) -> Path:
        """The user's path or, without one, a folder with the downloaded files."""
        if self.path is None:
            if not self.downloads:
                raise self.wrong(
                    "Set `path` (--data.path): this corpus has no fixed address to download from."
                )
            return self._download()
        if not self.path.exists():
            raise self.wrong(f"There is no file or folder {self.path}.")
        return self.path

    def find(self, *wanted: str, required: bool = True) -> list[File]:
        """The files of these names, in any letter case, in the folder, below it or in a zip; all or none."""
        root = self.root()
        found: dict[str, list[File]] = {name.lower(): [] for name in wanted}
        for source in [root] if self.path else [root, *root.glob("*.zip")]:
            for file in unfold(source):
                found.get(file.path.name.lower(), []).append(file)
        if missing := [name for name in wanted if not found[name.lower()]]:
            if required:
                raise self.wrong(f"{root} has no {' or '.join(missing)}.")
            return []
        return [min(files, key=lambda file: len(file.path.parts)) for files in found.values()]

    def require(self, table: pd.DataFrame, columns: Collection[str], where: object) -> pd.DataFrame:
        """The table with these columns spelled as published."""
        spelled = {names.key(name): name for name in columns}
        table = table.rename(columns=lambda name: spelled.get(names.key(name), name))
        if missing := [name for name in columns if list(table).count(name) != 1]:
            raise self.wrong(f"{where} must have one column named {missing[0]!r}.")
        return table

    def load(self, file: File, *columns: str) -> pd.DataFrame:
        return self.require(read_table(file, wanted=columns), columns, file)

    def labels(self, values: pd.Series, meanings: Mapping[str, int], where: object) -> pd.Series:
        """Published label values as 1 (fake) and 0 (real)."""
        words = as_text(values).map({value: spelling(value) for value in as_text(values).unique()})
        labels = words.map({spelling(value): meaning for value, meaning in meanings.items()})
        if labels.isna().any():
            raise self.wrong(f"{where} has the unknown label {words[labels.isna()].iloc[0][:40]!r}.")
        self._label_values = {
            name: sorted({*found, *self._label_values.get(name, ())})  # of all its files
            for name, found in values_by_class(values, labels).items()
        }
        return labels.astype("int64")

    def record(self) -> dict[str, Any]:
        return super().record() | {"labels": dict(self._label_values)}

    def _download(self) -> Path:
        import pooch

        folder = cache_dir("corpora") / type(self).__name__.lower()
        for url, checksum in self.downloads.items():
            name = Path(urlsplit(url).path).name
            try:
                pooch.retrieve(url, f"sha256:{checksum}", name, folder, progressbar=True)
            except (OSError, ValueError) as error:  # requests raises OSError, and a wrong checksum ValueError
                response = getattr(error, "response", None)
                cause = type(error).__name__ if response is None else f"HTTP {response.status_code}"
                cause = cause if isinstance(error, OSError) else "its checksum is not the pinned one"
                raise self.wrong(
                    f"Could not download {url} ({cause}). Fetch it yourself and set `path`."
                ) from error
        return folder
