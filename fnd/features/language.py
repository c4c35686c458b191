"""The language of a corpus."""

from collections import Counter

import pandas as pd

from fnd.features.cleaning import Cleaner

SAMPLE, CHARS = 300, 500
MOST = 0.85  # headlines are often taken for another language, so a corpus of one never reaches 1


def main_language(rows: pd.DataFrame) -> str | None:
    """The ISO 639-1 code of the language of nearly all the text, or None for a mixed corpus."""
    import py3langid

    sizes: Counter[str] = Counter()
    for text in Cleaner(["unicode", "lowercase"])(rows.iloc[:: -(-len(rows) // SAMPLE)]):
        sizes[py3langid.classify(text[:CHARS])[0]] += min(len(text), CHARS)
    ((language, size),) = sizes.most_common(1)
    return language if size >= MOST * sizes.total() else None
