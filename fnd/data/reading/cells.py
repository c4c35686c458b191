"""Cells of any type as text."""

import json
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from fnd.errors import FndError

MAX_CHARACTERS = 1_000_000


def plain(cell: Any) -> str:
    """A cell as it would be typed: 1.0 is "1", and a missing one is ""."""
    if isinstance(cell, str):
        # A post cut short inside an emoji leaves half a surrogate pair in JSON, which Arrow cannot hold.
        return cell if cell.isascii() else cell.encode(errors="replace").decode()
    if isinstance(cell, int):
        return str(cell)
    if isinstance(cell, np.ndarray | np.number | np.bool_):
        cell = cell.tolist()
    if isinstance(cell, list | tuple | dict):
        return plain(json.dumps(cell, ensure_ascii=False, default=str))
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if pd.isna(cell) else str(cell)


def as_text(column: pd.Series) -> pd.Series:
    if column.dtype != object and (is_string_dtype(column.dtype) or column.dtype.kind in "iubM"):
        return column.astype("str").fillna("")
    return pd.Series([plain(cell) for cell in column.tolist()], index=column.index, dtype="str")


def as_prose(column: pd.Series, where: object, rows_above: int = 0) -> pd.Series:
    """A title or text column, within the length limit. A list of paragraphs is one text."""
    if column.dtype == object:
        lists = (list, np.ndarray)
        joined = [
            "\n".join(map(plain, cell)) if isinstance(cell, lists) else cell for cell in column.tolist()
        ]
        column = pd.Series(joined, column.index, object, column.name)
    texts = as_text(column)
    lengths = texts.str.len().to_numpy()
    if len(texts) and lengths.max() > MAX_CHARACTERS:
        raise FndError(
            f"Row {rows_above + lengths.argmax() + 1} of {where} has {lengths.max():,} characters in "
            f"{column.name!r}; the limit is {MAX_CHARACTERS:,}. Shorten or remove it."
        )
    return texts
