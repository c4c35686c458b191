"""Which texts a detector was trained on."""

import numpy as np
import pandas as pd

from fnd.data.table import hashes
from fnd.text import strings

DISTINCTIVE = 20  # letters from which a title or a body alone identifies a row


class SeenTexts:
    """Hashes of texts, blind to case, spacing and punctuation, and to a title or body that is left out."""

    def __init__(self, known: np.ndarray | None = None) -> None:
        self._known = np.empty(0, np.int64) if known is None else known
        self._unhashed: list[pd.DataFrame] = []  # the trials of a search never need the hashes

    def add(self, rows: pd.DataFrame) -> None:
        self._unhashed.append(rows)

    @property
    def known(self) -> np.ndarray:
        while self._unhashed:
            self._known = np.union1d(self._known, hashes(_forms(self._unhashed.pop())))
        return self._known

    def has(self, rows: pd.DataFrame) -> np.ndarray:
        """For each row, whether its text was added."""
        forms = _forms(rows)
        return np.isin(np.arange(len(rows)), forms.index[np.isin(hashes(forms), self.known)])


def _forms(rows: pd.DataFrame) -> pd.Series:
    """Each row's whole text, and its title and body where they are long enough, indexed by row number."""
    typed = [strings(rows, name).reset_index(drop=True) for name in ("title", "text")]
    title, body = (
        part.str.normalize("NFKC").str.lower().str.replace(r"[^\pL\pM\pN]+", "", regex=True) for part in typed
    )
    whole = (title + body).where(title + body != "", typed[0] + typed[1])  # such as emoji alone
    return pd.concat(
        [whole, *(part[(part.str.len() >= DISTINCTIVE) & (part != whole)] for part in (title, body))]
    )
