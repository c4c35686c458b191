"""Which column is the text, the title, the label and so on: by the user's word, the name, or the values."""

from collections.abc import Collection, Mapping

import pandas as pd

from fnd.data.reading import labels, names
from fnd.data.reading.cells import as_prose, as_text
from fnd.data.reading.sources import File
from fnd.errors import FndError, unknown
from fnd.text import HAN

OPTIONAL = ("id", "date", "source", "domain", "language", "group", "image")
_MAYBE_LABEL = names.keys("type category status tag kind y result")


class NoText(FndError):
    """A table without a text column, which in a folder may be no part of the corpus."""


class Preferred(str):
    """A column to take if the table has it, such as the one that a detector was trained on."""


def choose(table: pd.DataFrame, given: Mapping[str, str | None], where: object) -> dict[str, str]:
    """The column for each role but the label. In `given`, None means "find it" and "" means "use none"."""
    keys = set(map(names.key, table))
    given = {
        role: name
        for role, name in given.items()
        if not isinstance(name, Preferred) or not name or names.key(name) in keys
    }
    chosen = {role: named(table, name, role, where) for role, name in given.items() if name}
    free = [name for name in table if name not in chosen.values()]
    for role in ("title", *OPTIONAL, "part"):
        if given.get(role) is None and (usual := _usual(free, role)):
            chosen[role] = usual[0]
    if given.get("image") is None and "image" in chosen and not _are_paths(_sample(table[chosen["image"]])):
        del chosen["image"]  # such as yes and no
    if "text" not in chosen:
        text = _text(
            table, [name for name in free if name not in chosen.values()], chosen.get("title"), where
        )
        chosen["text"] = text or chosen.pop("title")  # a list of headlines
    return chosen


def synonyms(table: pd.DataFrame, first: pd.DataFrame, chosen: Mapping[str, str]) -> dict[str, str]:
    """New names for the columns that a later file calls otherwise, such as `headline` for `title`."""
    own = [name for name in table if name not in first]
    lacking = [role for role in ("title", *OPTIONAL) if role in chosen and chosen[role] not in table]
    return {name: chosen[role] for role in lacking for name in _usual(own, role)[:1]}


def named(table: pd.DataFrame, name: str, role: str, where: object) -> str:
    matches = [name] if name in table else [other for other in table if names.key(other) == names.key(name)]
    if not matches:
        raise FndError(f"{where}: {unknown(f'{role}_column', name, map(printable, table.columns))}")
    return matches[0]


def printable(text: object, limit: int = 60) -> str:
    """A user's text on one short line, with no control character for the terminal to obey."""
    line = " ".join(str(text)[: 4 * limit].split())
    line = "".join(char for char in line if char.isprintable() or char in "\u200c\u200d")
    return line if len(line) <= limit else line[:limit] + "..."


def _listing(table: pd.DataFrame) -> str:
    return ", ".join(repr(printable(name)) for name in table.columns[:40])


def _usual(columns: list[str], role: str) -> list[str]:
    return [name for usual in names.KEYS[role] for name in columns if names.key(name) == usual]


def sample_step(rows: int) -> int:
    return max(1, rows // 500)


def _sample(column: pd.Series) -> pd.Series:
    cells = as_text(column.iloc[:: sample_step(len(column))]).str.strip()
    return cells[cells != ""]


def _are_paths(cells: pd.Series) -> bool:
    return bool(cells.str.contains(r"[/\\].*\w\w|\.[A-Za-z]{3,4}$").any())


def _words(cells: pd.Series) -> float:
    """The mean number of words in a cell, with two Chinese characters to a word."""
    if cells.empty:
        return 0
    han = cells.str.len() - cells.str.replace(HAN, "", regex=True).str.len()
    return float((cells.str.count(r"\pL\pM*\pP*\s") + han / 2).mean()) + 1


def _text(table: pd.DataFrame, free: list[str], title: str | None, where: object) -> str | None:
    usual = _usual(free, "text")
    if usual and names.key(usual[0]) == "text":
        return usual[0]
    samples = {name: _sample(table[name]) for name in free}
    words = {name: _words(cells) for name, cells in samples.items()}
    # `article` or `tweet` may as well hold a number or a link.
    if usual and (
        words[best := max(usual, key=words.__getitem__)] > 1 or len(table.columns) == 1 or table.empty
    ):
        return best
    least = max(4, 1.5 * _words(_sample(table[title]))) if title else 4
    prose = [
        name
        for name, cells in samples.items()
        if words[name] >= least
        and cells.nunique() > len(cells) / 2
        and not cells.str.match(r"[\[{]").all()
        and names.key(name) not in names.KEYS["label"]
    ]
    header, sentence = pd.Series(prose or list(table), dtype="str"), 4 if len(table.columns) > 1 else 2
    if not names.score(list(table), ()) and any(
        _words(header[n : n + 1]) >= sentence for n in range(len(header))
    ):
        raise FndError(
            f"{where} seems to have no header: its first row is {_listing(table)}. Add a row of column "
            "names, such as text,label, or set `text_column` if this is one."
        )
    if len(prose) > 1:
        raise FndError(
            f"{where} has several columns that may be the text: {prose}. Choose with `text_column`."
        )
    if not (prose or title or usual):
        raise NoText(
            f"{where} has no text column. Its columns are {_listing(table)}. Name one with `text_column`."
        )
    return prose[0] if prose else None if title else usual[0]


def label_column(
    table: pd.DataFrame, taken: Mapping[str, str], where: object, sure: bool = False
) -> str | None:
    """The one column with a label's name or values. Unless `sure`, one such as `type` does at need."""
    free = [name for name in table if name not in (taken["text"], taken.get("title"))]
    values = {name: _sample(table[name]).map(labels.spelling) for name in free}
    found = [name for name in free if names.key(name) in names.KEYS["label"] or _verdicts(values[name])]
    found = [name for name in found if len(values[name])] or found
    if not found and not sure:
        found = [name for name in free if names.key(name) in _MAYBE_LABEL or "label" in names.key(name)]
    if len(found) > 1:
        raise FndError(
            f"{where} has several columns that may be the label: {found}. Choose with `label_column`."
        )
    return found[0] if found else None


def _verdicts(values: pd.Series) -> bool:
    words = values.isin(list(labels.WORDS))
    return words.any() and (words | values.isin(labels.TRUE | labels.FALSE)).mean() > 0.5


def no_label(table: pd.DataFrame, where: object) -> FndError:
    return FndError(
        f"{where} has no label column. Its columns are {_listing(table)}. Name one with `label_column`, "
        "or name files or folders after their class, as in Fake.csv and True.csv."
    )


def common(table: pd.DataFrame, chosen: Mapping[str, str], file: File) -> pd.DataFrame:
    """The chosen columns as text under their common names. Images are looked for from the file's folder."""
    rows = pd.DataFrame(index=table.index)
    for role in ("title", "text", *OPTIONAL):
        if (name := chosen.get(role)) in table:
            rows[role] = as_prose(table[name], file) if role in ("title", "text") else as_text(table[name])
    if "image" in rows:
        images = rows["image"].str.strip().str.replace("\\", "/")
        images = images.mask(images.str.lower().isin(["none", "null", "nan", "na", "n/a", "-"]), "")
        whole = (images == "") | images.str.match(r"/|[A-Za-z]+:")
        rows["image"] = images.where(whole, f"{file.path.parent.absolute()}/" + images)
    return rows


def raw(table: pd.DataFrame, without: Collection[str] = (), long: bool = False) -> pd.DataFrame:
    """The other columns under `raw:` names, for the audit and for detectors that ask for them. Long ones,
    such as tweet lists, are left out unless `long`."""
    kept = [name for name in table if name not in without and names.key(name)]
    short = [name for name in kept if long or not _sample(table[name]).str.len().mean() > 300]
    return pd.DataFrame({f"raw:{name}": as_text(table[name]) for name in short}, index=table.index)
