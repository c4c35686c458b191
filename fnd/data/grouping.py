"""Which rows belong together."""

import numpy as np
import pandas as pd


class Links:
    """Rows with the same content."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.copies = pd.factorize(table["key"])[0]

    def groups(self, limit: float, among: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, int]:
        return pd.factorize(self.copies[among])[0], 0

    def reach(self, seen: np.ndarray) -> np.ndarray:
        return np.isin(self.copies, self.copies[seen])
