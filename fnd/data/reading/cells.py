"""Cells of any type as text."""

import json
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype, is_string_dtype

from fnd.errors import FndError

MAX_CHARACTERS = 1_000_000


def plain(cell: Any) -> str:
    """A cell as it would be typed: 1.0 is "1", and a missing one is ""."""
    if isinstance(cell, np.ndarray | np.generic) and not isinstance(cell, np.datetime64):
        cell = cell.tolist()
    if isinstance(cell, list | tuple | dict):
        cell = json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, str):
        # A post cut short inside an emoji leaves half a surrogate pair in JSON, which Arrow cannot hold.
        return cell if cell.isascii() else cell.encode(errors="replace").decode()
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if pd.isna(cell) else str(cell)


def as_text(column: pd.Series) -> pd.Series:
    if column.dtype != object and (is_string_dtype(column.dtype) or is_integer_dtype(column.dtype)):
        return column.astype("str").fillna("")
    return pd.Series([plain(cell) for cell in column.tolist()], index=column.index, dtype="str")


def as_prose(column: pd.Series, where: object) -> pd.Series:
    """A title or text column, within the length limit. A list of paragraphs is one text."""
    if column.dtype == object:
        column = column.map(
            lambda cell: "\n".join(map(plain, cell)) if isinstance(cell, list | np.ndarray) else cell
        )
    texts = as_text(column)
    lengths = texts.str.len().to_numpy()
    if len(texts) and lengths.max() > MAX_CHARACTERS:
        raise FndError(
            f"Row {lengths.argmax() + 1} of {where} has {lengths.max():,} characters in {column.name!r}; "
            f"the limit is {MAX_CHARACTERS:,}. Shorten or remove it."
        )
    return texts
