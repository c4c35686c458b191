"""FakeNewsNet (Shu, Mahudeswaran, Wang, Lee and Liu, 2018): PolitiFact, GossipCop and BuzzFeed."""

import logging
from pathlib import Path

import pandas as pd

from fnd.data.corpora.published import Published
from fnd.data.reading.cells import as_prose, as_text
from fnd.data.reading.dates import parse_dates
from fnd.data.reading.formats import json_values
from fnd.data.reading.sources import File
from fnd.errors import FndError

log = logging.getLogger(__name__)

_HOME = "https://github.com/KaiDMML/FakeNewsNet"
_LISTS = (
    "https://raw.githubusercontent.com/KaiDMML/FakeNewsNet/654361e1c8d5baa751baf1dac5032df621652280/dataset"
)
_CLASSES = {"fake": 1, "real": 0}
_FIELDS = ("title", "text", "url", "publish_date", "authors")
# The Wayback Machine's address wraps the publisher's.
_HOST = r"(?i)^\s*(?:(?:https?://)?web\.archive\.org/web/[^/]*/)?(?:https?:/+)?(?:www\.)?([^/:?#\s]*)"


def _layout(site: str) -> str:
    return (
        f"a folder with {site}_fake.csv and {site}_real.csv (titles only) from {_HOME} (dataset/), or the "
        "folders that its crawler writes: fake/<id>/news content.json and real/<id>/news content.json."
    )


class FakeNewsNet(Published):
    """Crawled articles where the folder has them, and otherwise the published tables."""

    site = ""
    tables: tuple[str, ...] = ("{site}_{label}_news_content.csv", "{site}_{label}.csv")

    def read(self) -> pd.DataFrame:
        root = self.root()
        for folder in (root / self.site.lower(), root / self.site, root):
            pages = {label: _pages(folder, label) for label in _CLASSES}
            if any(pages.values()):
                if missing := [label for label in pages if not pages[label]]:
                    raise self.wrong(f"{folder} has no {missing[0]} articles.")
                others = tuple({"politifact", "gossipcop", "buzzfeed"} - {self.site.lower()})
                if (first := _id(pages["fake"][0])).lower().startswith(others):
                    raise self.wrong(f"{folder} holds another corpus: its first article is {first!r}.")
                return self._join({label: _articles(pages[label]) for label in pages}, folder)
        for pattern in self.tables:
            wanted = (pattern.format(site=self.site, label=label) for label in _CLASSES)
            if files := self.find(*wanted, required=pattern == self.tables[-1]):
                break
        return self._join(
            {label: self.load(file, "title") for label, file in zip(_CLASSES, files, strict=True)}, root
        )

    def _join(self, tables: dict[str, pd.DataFrame], where: Path) -> pd.DataFrame:
        table = pd.concat(
            [table.assign(label=_CLASSES[name]) for name, table in tables.items()], ignore_index=True
        )
        table = table.rename(columns={"news_url": "url"})
        rows = table[["label"]].assign(text=as_prose(table["text" if "text" in table else "title"], where))
        if "text" in table:
            rows["title"] = as_prose(table["title"], where)
        else:
            log.info(
                "%s: these lists hold titles only. The articles come from the authors' crawler.", self.site
            )
        if "id" in table:
            rows["id"] = as_text(table["id"])
            if rows["id"][rows["label"] == 1].str.contains(r"(?:^|_)Real_\d").any():
                raise FndError(
                    f"The fake articles in {where} have ids such as Real_1: this copy of the corpus, which "
                    f"is widespread, holds the real articles twice. Get the old-version branch of {_HOME}."
                )
        if "url" in table:
            rows["raw:url"] = as_text(table["url"])
            rows["source"] = rows["raw:url"].str.extract(_HOST)[0].str.lower()
        if "publish_date" in table:
            rows["date"] = parse_dates(table["publish_date"])
        if "authors" in table:
            rows["raw:authors"] = as_text(table["authors"]).replace("[]", "")
        return rows


def _pages(folder: Path, label: str) -> list[Path]:
    """Looks at fixed depths only: a full crawl has millions of tweets below them."""
    return sorted(folder.glob(f"{label}/*/news content.json")) or sorted(
        folder.glob(f"{label.title()}NewsContent/[!.]*.json")
    )


def _id(page: Path) -> str:
    return page.parent.name if page.stem == "news content" else page.stem


def _articles(pages: list[Path]) -> pd.DataFrame:
    records = []
    for page in pages:
        article, *_ = json_values(File(page)) or [{}]  # the crawler leaves an empty file when it is stopped
        if not isinstance(article, dict):
            raise FndError(f"{page} holds no article. Delete it, or crawl it again.")
        records.append({"id": _id(page)} | {field: article.get(field) for field in _FIELDS})
    return pd.DataFrame(records, dtype=object)


class PolitiFact(FakeNewsNet):
    """Political news that PolitiFact checked: crawled articles, or the official lists of titles."""

    site = "PolitiFact"
    layout = _layout("politifact")
    downloads = {
        f"{_LISTS}/politifact_fake.csv": "abe7fe7aad801b1e2ab5fc963cbd0881d9670190262ae3df85e91c3380bd004c",
        f"{_LISTS}/politifact_real.csv": "2500f86a7addca0f59fe8cf089c0f802d3eca6980f53538992b3b0e9687dbae0",
    }


class GossipCop(FakeNewsNet):
    """Celebrity news: crawled articles, or the official lists of titles."""

    site = "GossipCop"
    layout = _layout("gossipcop")
    downloads = {
        f"{_LISTS}/gossipcop_fake.csv": "c6932bffadb1230bc61c66bb2ca298f4ef28ce849d268313ad2eed41d18d4c99",
        f"{_LISTS}/gossipcop_real.csv": "d721e9a8b7e660da05c089691743c33fecb25367074e936b5fab3d85cdcbe79f",
    }


class BuzzFeed(FakeNewsNet):
    """182 articles from the 2016 US election that BuzzFeed News checked."""

    site = "BuzzFeed"
    tables = FakeNewsNet.tables[:1]
    layout = (
        f"a folder with FakeNewsContent/ and RealNewsContent/ from the old-version branch of {_HOME} "
        "(Data/BuzzFeed), or with BuzzFeed_fake_news_content.csv and BuzzFeed_real_news_content.csv."
    )
