"""Testing on other corpora, sources or domains than the one that was trained on."""

from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
import torch

from fnd.data import Corpus
from fnd.data.table import fingerprint, flaws, named
from fnd.errors import FndError
from fnd.models import Detector
from fnd.models.metrics import scores
from fnd.models.seen import SeenTexts
from fnd.text import strings

SLICES = {"sources": "source", "domains": "domain"}
LARGEST = 12  # the sources or domains that get a row of their own


def other_slices(corpus: Corpus, slices: str) -> dict[str, pd.DataFrame]:
    """The rows of each source or domain that the corpus leaves out, largest first. Small ones are pooled."""
    column, setting = SLICES[slices], f"only_{slices}"
    if not (own := getattr(corpus, setting)):
        raise FndError(f"`test_on: {slices}` needs `{setting}` in `init_args`, to name what is trained on.")
    other = copy(corpus)
    table = other.published()
    table = table[~np.any(list(flaws(table).values()), axis=0)]
    names = strings(table, column).str.lower()
    ranked = names[~named(table, column, own) & (names != "")].value_counts().sort_index()
    ranked = ranked.sort_values(ascending=False, kind="stable").index
    if ranked.empty:
        raise FndError(f"`{setting}` leaves no other {column} to test on.")
    groups = {name: [name] for name in ranked[:LARGEST]}
    if len(ranked) > LARGEST:
        groups[f"all other {slices}"] = list(ranked[LARGEST:])
    setattr(other, setting, [])
    found = {name: other.usable(table[names.isin(group)]) for name, group in groups.items()}
    return {name: rows for name, rows in found.items() if len(rows)}


def mark(rows: pd.DataFrame) -> str:
    """The fingerprint of a test set."""
    return fingerprint(rows.assign(part="test"))


def overlap(corpus: Corpus, name: str, rows: pd.DataFrame, same_corpus: bool) -> np.ndarray:
    """Mask of the rows whose text, near-duplicate or, in one corpus, group is in train or validation."""
    from fnd.data.grouping import Links

    seen, known = corpus.table[corpus.table["part"] != "test"], SeenTexts()
    known.add(seen)
    both = pd.concat([seen, rows], ignore_index=True)
    found = known.has(rows) | Links(both).reach(np.arange(len(both)) < len(seen))[len(seen) :]
    if same_corpus and "group" in rows:
        found |= rows["group"].isin(seen["group"].dropna()).to_numpy()
    if found.all():
        raise FndError(
            f"none of the {len(rows):,} rows of {name!r} is left to test on without those that were trained "
            "on and their near-duplicates. Take it out of `test_on`."
        )
    return found


def score_transfers(
    detector: Detector, corpus: Corpus, tests: Mapping[str, pd.DataFrame], same_corpus: bool
) -> dict[str, dict[str, Any]]:
    """For each test set, its columns of transfer.csv."""
    results = {}
    for name, rows in tests.items():
        left_out = overlap(corpus, name, rows, same_corpus)
        unseen = rows[~left_out].reset_index(drop=True)
        scored = scores(detector.logits(unseen), torch.tensor(unseen["label"].to_numpy()), detector.threshold)
        if not np.isfinite(scored["loss"]):
            raise FndError(f"On {name!r}, the detector's output is not a number.")
        results[name] = {"data_fingerprint": mark(rows), "test/overlap": int(left_out.sum())}
        results[name] |= {f"test/{metric}": value for metric, value in scored.items()}
    return results
