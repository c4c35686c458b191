"""How much of each split's vocabulary the others share."""

from collections import Counter
from itertools import chain

import pandas as pd

from fnd.data.table import PARTS
from fnd.features.cleaning import Cleaner
from fnd.features.segmentation import segment

TOKENS = 256  # of each text, as the word detectors read by default


def vocabularies(table: pd.DataFrame) -> dict[str, Counter[str]]:
    """The tokens of each split that has any, after the default cleaning."""
    cleaned = {part: Cleaner()(table[table["part"] == part]) for part in PARTS}
    counted = {
        part: Counter(chain.from_iterable(segment(text, TOKENS) for text in cleaned[part])) for part in PARTS
    }
    return {part: counts for part, counts in counted.items() if counts}


def overlap(one: Counter[str], other: Counter[str]) -> dict[str, float]:
    """The shares of `one`'s distinct and running tokens that `other` has too, and their Jaccard index."""
    shared = one.keys() & other.keys()
    return {
        "distinct": len(shared) / len(one),
        "running": sum(one[token] for token in shared) / one.total(),
        "jaccard": len(shared) / (len(one) + len(other) - len(shared)),
    }
