"""What a user passes to `predict`, as a table."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

import pandas as pd

from fnd.errors import FndError


def table_of(
    texts: Iterable[str] | pd.DataFrame, titles: Iterable[str] | None, images: Iterable[Any] | None
) -> pd.DataFrame:
    if isinstance(texts, pd.DataFrame):
        if "text" not in texts:
            raise FndError(f"The table needs a `text` column. It has {list(texts.columns)}.")
        if titles is not None or images is not None:
            raise FndError("With a table, give titles and images as its columns `title` and `image`.")
        return texts
    columns: dict[str, list[Any]] = {}
    for name, cells in {"text": texts, "title": titles, "image": images}.items():
        if cells is not None:
            columns[name] = [cells] if isinstance(cells, str | PathLike) else list(cells)
            if len(columns[name]) != len(columns["text"]):
                raise FndError(f"There are {len(columns['text'])} texts but {len(columns[name])} {name}s.")
    if not all(
        isinstance(cell, str | PathLike) or pd.isna(cell) is True for cell in columns.get("image", ())
    ):
        raise FndError("`images` takes the paths of files, and None for a text that has no image.")
    return pd.DataFrame(columns)
