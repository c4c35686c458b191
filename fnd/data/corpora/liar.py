"""LIAR (Wang, 2017)."""

import pandas as pd

from fnd.data.corpora.published import Published
from fnd.data.reading.cells import as_prose
from fnd.data.reading.columns import raw

_URL = "https://www.cs.ucsb.edu/~william/data/liar_dataset.zip"
_COUNTS = [f"{rating}_count" for rating in ("barely_true", "false", "half_true", "mostly_true", "pants_fire")]
_COLUMNS = ["id", "rating", "statement", "subjects", "speaker", "job", "state", "party", *_COUNTS, "context"]
_RATINGS = {"pants-fire": 1, "false": 1, "barely-true": 1, "half-true": 0, "mostly-true": 0, "true": 0}


class LIAR(Published):
    """Short statements rated by PolitiFact. By convention the lower three of its six ratings are fake."""

    layout = f"a folder or zip with train.tsv, valid.tsv and test.tsv (14 columns, no header), from {_URL}."
    downloads = {_URL: "611c1addad919743dde15822b87a60bfb760d8f85597f25289e34621800654c7"}

    def read(self) -> pd.DataFrame:
        tables = []
        for file, part in zip(
            self.find("train.tsv", "valid.tsv", "test.tsv"), ("train", "val", "test"), strict=True
        ):
            # The files use no quoting: read as CSV, their stray quotes merge rows.
            rows = [line.rstrip("\r\n").split("\t") for line in file.lines() if line.strip()]
            for number, row in enumerate(rows, 1):
                if not 3 <= len(row) <= len(_COLUMNS):
                    raise self.wrong(f"Row {number} of {file} has {len(row)} columns.")
                row += [""] * (len(_COLUMNS) - len(row))
            table = pd.DataFrame(rows, columns=_COLUMNS, dtype="str")
            tables.append(
                raw(table, ("id", "rating", "statement", "speaker", "subjects")).assign(
                    id=table["id"],
                    text=as_prose(table["statement"], file),
                    label=self.labels(table["rating"], _RATINGS, file),
                    source=table["speaker"],
                    domain=table["subjects"].str.replace(",.*", "", regex=True),
                    part=part,
                )
            )
        return pd.concat(tables, ignore_index=True)
