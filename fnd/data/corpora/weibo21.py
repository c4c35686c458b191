"""Weibo21 (Nan, Cao, Zhu, Wang and Li, 2021)."""

import io
import pickle
from typing import Any

import numpy as np
import pandas as pd

from fnd.data.corpora.published import Published
from fnd.data.reading.cells import as_prose, as_text
from fnd.data.reading.dates import parse_dates
from fnd.data.reading.sources import File, failing_as
from fnd.data.table import by_class

_REPOSITORY = "kennqiang/MDFEND-Weibo21"
_CHECKSUMS = {
    "train.pkl": "abdf5d89b3481798f602c1943ae674b007aabdac5f9db70c36d1463624844cd3",
    "val.pkl": "16f8b4c3b492cd592720f69ba3a3afdddc1765a3c5d8331386fed9ef82eb2b4a",
    "test.pkl": "41f3b3f23e783ed89bd09d25af5388cc0e26848a02f0f8f2eb8684d2eed98cab",
}
_COLUMNS = ("content", "label", "category")
_UNDETERMINED = "无法确定"


class Weibo21(Published):
    """Chinese microblog posts in nine domains. Posts with no domain are left out, as its authors do."""

    layout = (
        f"a folder with train.pkl, val.pkl and test.pkl from https://github.com/{_REPOSITORY} (data/), "
        "or with fake_release_all.json and real_release_all.json, which are given out on application."
    )
    downloads = {
        f"https://raw.githubusercontent.com/{_REPOSITORY}/a4da063132ef/data/{name}": checksum
        for name, checksum in _CHECKSUMS.items()
    }

    def read(self) -> pd.DataFrame:
        if release := self.find("fake_release_all.json", "real_release_all.json", required=False):
            tables = [self._rows(self.load(file, *_COLUMNS), file) for file in release]
        else:
            tables = [
                self._rows(self.require(_unpickle(file), _COLUMNS, file), file).assign(
                    part=file.path.stem.lower()
                )
                for file in self.find(*_CHECKSUMS)
            ]
        rows = pd.concat(tables, ignore_index=True)
        undetermined = rows["domain"].isin([_UNDETERMINED, ""])
        self.note_dropped("no domain", **by_class(rows["label"][undetermined]))
        return rows[~undetermined].reset_index(drop=True)

    def _rows(self, table: pd.DataFrame, file: File) -> pd.DataFrame:
        rows = pd.DataFrame({"text": as_prose(table["content"], file), "domain": as_text(table["category"])})
        rows["label"] = self.labels(table["label"], {"1": 1, "0": 0}, file)
        if "id" in table:
            rows["id"] = as_text(table["id"])
        if "timestamp" in table:
            rows["date"] = parse_dates(table["timestamp"])
        return rows


class _Record:
    """Stands in for any class that the pickles name, and only keeps what it is given."""

    args: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *args: Any) -> None:
        self.args = args

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    """Allows the nine globals of the official files, and runs not even those.

    `numpy.ndarray` and `numpy.dtype` can be made to read raw bytes as pointers, and pandas may drop its old
    pickle layout; inert records avoid both.
    """

    allowed = {
        "pandas.core.frame.DataFrame",
        "pandas.core.internals.managers.BlockManager",
        "pandas.core.indexes.base._new_Index",
        "pandas.core.indexes.base.Index",
        "pandas.core.indexes.range.RangeIndex",
        "numpy.core.multiarray._reconstruct",
        "numpy.ndarray",
        "numpy.dtype",
        "builtins.slice",
    }

    def find_class(self, module: str, name: str) -> type:
        if f"{module}.{name}" not in self.allowed:
            raise pickle.UnpicklingError(f"it names {f'{module}.{name}'!r}, which could run code")
        return type(
            "Record", (_Record,), {}
        )  # a class of its own, since a pickle can set a class's attributes


def _array(record: _Record) -> np.ndarray:
    _, shape, dtype, fortran, data = record.state
    if isinstance(data, list):  # objects, which numpy always lists in C order
        return np.fromiter(data, object, len(data)).reshape(shape)
    return np.frombuffer(data, dtype.state[1] + dtype.args[0]).reshape(shape, order="F" if fortran else "C")


def _unpickle(file: File) -> pd.DataFrame:
    data = io.BytesIO(file.bytes())
    with failing_as(f"{file} is not the official Weibo21 pickle: {{}}. Download it again.", Exception):
        state = _Unpickler(data).load().state
        _, blocks, names, *_ = (state.get("_mgr") or state["_data"]).state
        columns: dict[str, np.ndarray] = {}
        for block, index in zip(blocks, names, strict=True):
            columns.update(zip(_array(index.args[1]["data"]), _array(block), strict=True))
        return pd.DataFrame(columns, dtype=object)
