"""The common table: its columns, the identity of a row, and which rows are unusable."""

import re
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fnd.errors import FndError, unknown
from fnd.text import strings

PARTS = ("train", "val", "test")
NAMES = ("source", "domain", "language", "group", "image")
COLUMNS = ("id", "title", "text", "label", "date", *NAMES)


def documents(rows: pd.DataFrame) -> pd.Series:
    """Title and body as one text."""
    return (strings(rows, "title").str.strip() + " " + strings(rows, "text").str.strip()).str.strip()


def hashes(texts: Iterable[str]) -> np.ndarray:
    """A stable hash of each text, blind to what saving it again can change: spacing and composed letters."""
    plain = (" ".join(normalize("NFC", text).split()).encode() for text in texts)
    return np.frombuffer(b"".join(blake2b(text, digest_size=8).digest() for text in plain), "<i8").copy()


def row_keys(rows: pd.DataFrame) -> np.ndarray:
    """A hash of each row's title, text and image. Only the image's file name counts, so a corpus can move."""
    content = documents(rows)
    if "image" in rows:
        name = strings(rows, "image").str.replace(r"^.*[/\\]", "", regex=True)
        content = content.where(name == "", content + "\0" + name)
    return hashes(content)


def by_class(labels: pd.Series | np.ndarray) -> dict[str, int]:
    return {"fake": int((labels == 1).sum()), "real": int((labels == 0).sum())}


def tally(labels: pd.Series | np.ndarray) -> str:
    return "{fake:,} fake and {real:,} real rows".format(**by_class(labels))


def normalise(published: pd.DataFrame) -> pd.DataFrame:
    """A reader's rows with fixed types and a `key`, in an order that their content alone decides."""
    for column in ("text", "label"):
        if column not in published:
            raise FndError(f"`read` must return a {column!r} column; it gave {list(published.columns)}.")
    table = published.reset_index(drop=True)
    if len(wrong := table["label"][~table["label"].isin([0, 1])]):
        raise FndError(f"`read` must label each row 1 (fake) or 0 (real); it gave {wrong.tolist()[0]!r}.")
    if "part" in table and len(wrong := table["part"][~table["part"].isin(PARTS)]):
        raise FndError(f"`read` must put each row in one of {PARTS}; it gave {wrong.tolist()[0]!r}.")

    table["label"] = table["label"].astype("int64")
    table["title"], table["text"], ids = (strings(table, name) for name in ("title", "text", "id"))
    table["id"] = ids.where(ids != "", table.index.astype("str"))
    if "date" in table:
        table["date"] = pd.to_datetime(table["date"], utc=True).dt.tz_localize(None)
    for column in table.columns.intersection(NAMES):
        names = strings(table, column).str.strip()
        table[column] = names.where(names != "")
    table["key"] = row_keys(table)

    # Among copies the earliest comes first and is kept. The other columns only make the choice repeatable.
    order = [name for name in ("key", "date", "label", *NAMES, "part", "title", "id") if name in table]
    tied = table["key"].duplicated(keep=False)
    rank = pd.concat([table.loc[tied, order].sort_values(order)["key"], table.loc[~tied, "key"]])
    return table.loc[rank.sort_values(kind="stable").index].reset_index(drop=True)


def flaws(table: pd.DataFrame) -> dict[str, pd.Series]:
    """Masks of the unusable rows, by reason. No row has two reasons."""
    empty = documents(table) == ""
    copies = table.groupby([name for name in ("key", "image") if name in table], dropna=False, sort=False)
    conflict = ~empty & (copies["label"].transform("min") != copies["label"].transform("max"))
    return {"empty": empty, "conflict": conflict, "repeat": ~empty & ~conflict & (copies.cumcount() > 0)}


def matching(texts: pd.Series, pattern: str) -> np.ndarray:
    """Mask of the texts in which an RE2 pattern occurs."""
    return np.asarray(pc.match_substring_regex(pa.array(texts, pa.large_string()), pattern), dtype=bool)


def containing(table: pd.DataFrame, phrases: Iterable[str]) -> pd.Series:
    """Mask of the rows that hold any of the phrases, whatever the letter case and spacing."""
    pattern = "|".join(r"[\pZ\t-\r\x1c-\x1f\x85]+".join(map(re.escape, phrase.split())) for phrase in phrases)
    return pd.Series(matching(documents(table), f"(?i){pattern}"), index=table.index)


def named(table: pd.DataFrame, column: str, names: Sequence[str]) -> pd.Series:
    """Mask of the rows whose source or domain is one of the names, in any letter case."""
    cells, wanted = strings(table, column).str.lower(), [name.strip().lower() for name in names]
    known = cells[cells != ""].value_counts().index
    if known.empty:
        raise FndError(f"This data names no {column}s. With `Files`, set `{column}_column`.")
    for name in wanted:
        if name not in known:
            raise unknown(column, name, known[:40])
    return cells.isin(wanted)


def shuffled_labels(table: pd.DataFrame, seed: Sequence[int]) -> pd.Series:
    """The labels in a random order within each part, which so keeps its class counts."""
    random = np.random.default_rng([number % 2**32 for number in seed])
    return table.groupby("part")["label"].transform(lambda labels: random.permutation(labels.to_numpy()))


def unmatched_lengths(table: pd.DataFrame, bands: int = 20) -> pd.Series:
    """Mask of the rows to drop so that each band of lengths holds as many fake texts as real ones."""
    band = np.ceil(documents(table).str.len().rank(pct=True) * bands)
    fakes = table["label"].groupby(band)
    room = np.minimum(fakes.transform("sum"), fakes.transform("size") - fakes.transform("sum"))
    return table.groupby([band, "label"]).cumcount() >= room


def beyond(table: pd.DataFrame, count: int) -> pd.Series:
    """Mask of all but `count` rows, with the classes in proportion. The order of `key` is as if shuffled."""
    classes = table.groupby("label")["label"]
    return ((classes.cumcount() + 0.5) / classes.transform("size")).rank(method="first") > count


def fingerprint(table: pd.DataFrame) -> str:
    """A digest of the rows' content, labels and parts."""
    facts = np.stack([table["key"], table["label"], pd.Index(PARTS).get_indexer(table["part"])])
    return blake2b(facts[:, np.lexsort(facts)].astype("<i8").tobytes(), digest_size=16).hexdigest()
