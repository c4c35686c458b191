"""Rows that are unusable, or that stand on both sides of a split."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from fnd.data.corpus import Corpus
from fnd.data.grouping import Links
from fnd.data.table import by_class, containing, flaws, hashes
from fnd.evaluation.audit.finding import Finding, excerpt, first_example, list_flag

FLAWS = {
    "empty": "have no text",
    "conflict": "hold a text that stands under both labels",
    "repeat": "repeat an earlier row",
}
SKEWED = 0.75  # the larger class's share from which accuracy misleads
PAGE_COPIES = 5  # rows with one body, from which it may be a site's page and no article
PAGE_SHARE = 0.005  # the share of the corpus that such rows need if their titles are alike too
MOST_PAGES = 10


def _about(
    kind: str,
    name: str,
    rows: pd.DataFrame,
    total: int,
    what: str,
    advice: str,
    setting: str | None = None,
    example: str = "",
) -> Finding:
    fake, real = by_class(rows["label"]).values()
    summary = f"{len(rows):,} of {total:,} {what} ({fake:,} fake, {real:,} real)."
    return Finding(
        kind, name, len(rows) / total, fake, real, summary, example or first_example(rows), advice, setting
    )


def balance(usable: pd.DataFrame) -> Iterator[Finding]:
    counts = by_class(usable["label"])
    rare, common = sorted(counts, key=counts.__getitem__)
    share = counts[common] / len(usable)
    if share >= SKEWED:
        yield Finding(
            "balance",
            common,
            share,
            counts["fake"],
            counts["real"],
            f"Always answering {common!r} is {share:.1%} accurate.",
            first_example(usable[usable["label"] == int(rare == "fake")]),
            f"Judge detectors by macro-F1 and by their recall of {rare} texts, never by accuracy.",
            "--model.monitor=val/macro_f1",
        )


def unusable(published: pd.DataFrame, split: str) -> Iterator[Finding]:
    advice, setting = "They are dropped.", None
    if split == "official":
        advice, setting = (
            "The official split keeps them. Every other split drops them.",
            "--data.split=grouped",
        )
    for reason, mask in flaws(published).items():
        if mask.any():
            what = f"rows {FLAWS[reason]}"
            yield _about(reason, reason, published[mask], len(published), what, advice, setting)


def boilerplate(published: pd.DataFrame, already: list[str]) -> Iterator[Finding]:
    """Bodies that stand in for many articles: error pages, paywalls, cookie notices."""
    rows = published[published["text"].str.strip() != ""]
    if already:
        rows = rows[~containing(rows, already)]
    rows = rows.assign(body=hashes(rows["text"]))
    pages = rows.groupby("body")["title"].agg(["size", "nunique"])
    pages = pages[pages["size"] >= PAGE_COPIES]
    pages = pages[(pages["nunique"] > 2) | (pages["size"] >= PAGE_SHARE * len(published))]
    for body, (_, titles) in pages.nlargest(MOST_PAGES, "size").iterrows():
        copies = rows[rows["body"] == body]
        text = " ".join(copies["text"].iloc[0][:1000].split())
        phrase = text if len(text) <= 80 else text[:80].rsplit(" ", 1)[0]
        # The phrase is offered only where it takes out this page and next to nothing else.
        exact = containing(rows, [phrase]).sum() <= 2 * len(copies) and len(phrase) > 10
        yield _about(
            "boilerplate",
            phrase,
            copies,
            len(published),
            "rows have this same body" + f", under {titles} titles" * (titles > 1),
            example=excerpt(text),
            advice="Dropping repeats leaves one row per title or image, and the grouped split keeps those "
            "on one side." + " If it is no article, drop them all." * bool(exact),
            setting=list_flag("data.drop_containing", [phrase]) if exact else None,
        )


def near_duplicates(table: pd.DataFrame, links: Links, split: str) -> Iterator[Finding]:
    pairs, cosines = links.near
    alike = np.isin(links.text, pairs)
    if alike.any():
        typical = pairs[cosines.argsort()[len(pairs) // 2]]
        one, other = (table.iloc[[row]] for row in links.first[typical])
        yield _about(
            "near_duplicate",
            "near-duplicates",
            table[alike],
            len(table),
            "rows have a near-duplicate",
            example=f"{first_example(one)} ≈ {first_example(other)}",
            advice="The grouped split keeps them on one side.",
            setting=None if split == "grouped" else "--data.split=grouped",
        )


def overlap(table: pd.DataFrame, links: Links, split: str, in_use: bool) -> Iterator[Finding]:
    """Validation and test rows that training has seen in some form."""
    train = (table["part"] == "train").to_numpy()
    seen = {
        "repeat": np.isin(links.text, links.text[train]),
        "repeat or near-duplicate": links.reach(train),
    }
    if "group" in table:
        seen["row of their group"] = table["group"].isin(table["group"][train].dropna()).to_numpy()
    advice, setting = "This split is not the one in use.", None
    if in_use and split == "grouped":
        advice = "Their group is too large to keep on one side. `test` also gives the score without them."
    elif in_use:
        advice, setting = "`test` also gives the score without near-duplicates.", "--data.split=grouped"
    for part in ("val", "test"):
        rows, before = (table["part"] == part).to_numpy(), np.zeros(len(table), bool)
        for relation, mask in seen.items():
            found = rows & mask
            if found.any() and not np.array_equal(found, before):
                name, what = f"{split} {part}: {relation}", f"{split} {part} rows have a {relation} in train"
                yield _about("overlap", name, table[found], int(rows.sum()), what, advice, setting)
            before = found


def images(published: pd.DataFrame) -> Iterator[Finding]:
    if "image" not in published:
        return
    named = published[published["image"].notna()]
    faults = named["image"].map({path: _image_fault(Path(path)) for path in named["image"].unique()})
    for fault, rows in named.groupby(faults):
        advice = "Text detectors use these rows all the same. For the images, "
        advice += "run `git lfs pull`." if "LFS" in str(fault) else "put the files at the paths tried."
        example = f"id {rows['id'].iloc[0]}: {rows['image'].iloc[0]}"
        yield _about(
            "image", str(fault), rows, len(named), f"images are {fault}", example=example, advice=advice
        )


def _image_fault(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            head = file.read(23)
    except (OSError, ValueError):
        return "missing"
    return {b"": "empty files", b"version https://git-lfs": "Git LFS pointers"}.get(head)


def check(corpus: Corpus, published: pd.DataFrame, usable: pd.DataFrame) -> Iterator[Finding]:
    split, links = corpus.record()["split"], Links(corpus.table)
    yield from balance(usable)
    yield from unusable(published, split)
    yield from boilerplate(published, corpus.drop_containing)
    yield from near_duplicates(corpus.table, links, split)
    yield from overlap(corpus.table, links, split, in_use=True)
    if "part" in published and split != "official":
        yield from overlap(published, Links(published), "official", in_use=False)
    yield from images(published)
