"""ISOT (Ahmed, Traore and Saad, 2017)."""

import pandas as pd

from fnd.data.corpora.published import Published
from fnd.data.reading.cells import as_prose
from fnd.data.reading.columns import raw
from fnd.data.reading.dates import parse_dates

_SITE = "https://onlineacademiccommunity.uvic.ca/isot"


class ISOT(Published):
    """Reuters articles against those of unreliable sites. No model sees `subject`, which is the label."""

    layout = (
        "a folder or zip with Fake.csv and True.csv (title, text, subject, date), from "
        f"{_SITE}/2022/11/27/fake-news-detection-datasets/."
    )
    downloads = {
        f"{_SITE}/wp-content/uploads/sites/7295/2023/03/News-_dataset.zip": (
            "1846d4ca7abfedb53a4f7c233489d23a0e6c8bb79e7f56fb8345c4faceae5268"
        )
    }

    def read(self) -> pd.DataFrame:
        tables = []
        for file, label in zip(self.find("Fake.csv", "True.csv"), (1, 0), strict=True):
            table = self.load(file, "title", "text", "date")
            tables.append(
                raw(table, ("title", "text", "date")).assign(
                    title=as_prose(table["title"], file),
                    text=as_prose(table["text"], file),
                    date=parse_dates(table["date"]),
                    label=label,
                )
            )
        return pd.concat(tables, ignore_index=True)
