"""What counts as a word, and a table's cells as text."""

import pandas as pd

# Patterns for the `regex` package and for Arrow's RE2. Vowel signs are marks (\p{M}), which `\w` in `re`
# leaves out, and joiners stand inside Persian and Indic words.
WORD = "[\\p{L}\\p{N}][\\p{L}\\p{M}\\p{N}\u200c\u200d]*"
HAN = r"\p{Han}"


def strings(rows: pd.DataFrame, column: str) -> pd.Series:
    """A column as text, with "" where a cell or the whole column is missing."""
    if column not in rows:
        return pd.Series("", index=rows.index, dtype="str")
    return rows[column].astype("str").fillna("")
