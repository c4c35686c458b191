"""The columns beside the text that a detector asks for."""

from collections.abc import Sequence

import pandas as pd

from fnd.data.reading import names
from fnd.data.reading.cells import as_text
from fnd.data.reading.columns import OPTIONAL, printable
from fnd.errors import FndError, unknown


def with_columns(rows: pd.DataFrame, wanted: Sequence[str]) -> pd.DataFrame:
    """The rows with each wanted column under exactly that name: as text, "" where blank, or else as dates.

    Training, testing and predicting all come through here, so a featurizer sees a cell the same way in each.
    """
    if isinstance(wanted, str):
        raise FndError(f"`extra_columns` must be a list of names. Write [{wanted!r}].")
    found = {name: rows[_find(rows, name)] for name in wanted}
    return rows.assign(
        **{
            name: cells if cells.dtype.kind == "M" else as_text(cells).str.strip()
            for name, cells in found.items()
        }
    )


def _find(rows: pd.DataFrame, name: str) -> str:
    own = {str(column).removeprefix("raw:"): column for column in rows}
    key = names.key(name.removeprefix("raw:"))
    candidates = [
        *(column for column in (name, f"raw:{name}") if column in rows),
        *(column for plain, column in own.items() if names.key(plain) == key),
        # A reader gives some columns a common name, such as `source` for `publisher`.
        *(role for role in OPTIONAL if role in rows and key in names.KEYS[role]),
    ]
    if not candidates:
        given = [printable(plain) for plain in own if plain not in ("key", "part", "label")]
        raise FndError(
            f"The detector reads the column {name!r} beside the text, so it needs a file or table that has "
            f"it. {unknown('column', name, given[:40])}"
        )
    return candidates[0]
