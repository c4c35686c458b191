"""Label values to 1 (fake) and 0 (real). A direction that is not evident is never guessed."""

import re
from collections.abc import Collection, Sequence
from unicodedata import normalize

import pandas as pd

from fnd.data.reading import names
from fnd.data.reading.cells import as_text, plain
from fnd.errors import FndError

FAKE, REAL, IGNORED, BLANK = 1, 0, -1, -2
Values = str | bool | int | float | Sequence[str | bool | int | float] | None

WORDS = {
    **dict.fromkeys(
        ("fake", "fake news", "hoax", "rumor", "rumour", "misinformation", "disinformation"), FAKE
    ),
    **dict.fromkeys(("unreliable", "假", "虚假", "假新闻", "谣言"), FAKE),
    **dict.fromkeys(("real", "real news", "not fake", "non fake", "legit", "legitimate", "genuine"), REAL),
    **dict.fromkeys(("non rumor", "non rumour", "nonrumor", "authentic", "reliable"), REAL),
    **dict.fromkeys(("真", "真实", "真新闻", "非谣言"), REAL),
}
# With the words that Excel writes for booleans in other languages.
TRUE, FALSE = {"true", "verdadero", "wahr", "vrai"}, {"false", "falso", "falsch", "faux"}
YES, NO = TRUE | {"yes", "y", "1"}, FALSE | {"no", "n", "0"}
_BLANKS = {"", "nan", "null", "na", "n/a", "#n/a", "<na>", "-", "?"}
_UNDECIDED = {"none", "unknown", "unverified", "unlabeled", "unlabelled", "unsure", "other", "mixed", "todo"}


def spelling(value: object) -> str:
    """A label without case, spacing or a full stop; 1.0 and 01 are 1."""
    text = normalize("NFKC", plain(value)).casefold().strip().removesuffix(".")
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", " ", re.sub(r"^(-?)0*(\d+)([.,]0+)?$", r"\1\2", text))


class Labels:
    """The user's `fake_label`, `real_label` and `ignore_labels`, with the words whose meaning is evident."""

    def __init__(self, fake: Values = None, real: Values = None, ignore: Values = None) -> None:
        self.given: dict[str, int] = {}
        for meaning, values in ((FAKE, fake), (REAL, real), (IGNORED, ignore)):
            listed = values if isinstance(values, list | tuple | set) else [] if values is None else [values]
            for value in listed:
                # YAML turns an unquoted yes or no into a boolean.
                also = ["yes" if value else "no"] if isinstance(value, bool) else []
                for word in (spelling(value), *also):
                    if self.given.setdefault(word, meaning) != meaning:
                        raise FndError(
                            f"The label {value!r} is in more than one of `fake_label`, `real_label` and "
                            "`ignore_labels`. Keep it in one."
                        )

    def read(self, cells: pd.Series, column: str, rating: bool = False) -> tuple[pd.Series, dict[str, int]]:
        """FAKE, REAL, IGNORED or BLANK for each cell, and for each value. In a `rating`, true is real."""
        codes, values = as_text(cells).factorize()
        words = [spelling(value) for value in values]
        meanings = self._meanings(list(dict.fromkeys(words)), column, rating)
        labels = pd.Series([meanings[word] for word in words], dtype="int64").take(codes)
        return labels.set_axis(cells.index), meanings

    def _meanings(self, words: list[str], column: str, rating: bool) -> dict[str, int]:
        evident = _evident(
            [word for word in words if self.given.get(word) != IGNORED], "rating" if rating else column
        )
        if any(evident.get(word) == 1 - meaning for word, meaning in self.given.items()):
            evident = {}  # the user says that the words are the other way round
        known = evident | dict.fromkeys(_BLANKS, BLANK) | self.given | {"": BLANK}
        meanings = {word: known[word] for word in words if word in known}
        left = [word for word in words if word not in known]
        sides = set(self.given.values()) - {IGNORED}
        if len(left) == len(sides) == 1 and left[0] not in _UNDECIDED:
            # With one class named, the only other value is the other class.
            (side,), found = sides, set(meanings.values())
            opposite = any({word, left[0]} & YES and {word, left[0]} & NO for word in self.given)
            if 1 - side not in found and (side in found or opposite):
                meanings[left.pop()] = 1 - side
        if left:
            raise FndError(_unmapped(left, meanings, column))
        return meanings


def values_by_class(cells: pd.Series, labels: pd.Series) -> dict[str, list[str]]:
    """What a corpus calls fake and real: each value in its commonest spelling, the commonest first."""
    found = {}
    for name, meaning in (("fake", FAKE), ("real", REAL)):
        values = as_text(cells)[labels.to_numpy() == meaning].str.strip().value_counts().index
        words = values.map(spelling)
        found[name] = values[~words.duplicated() & ~words.isin(_BLANKS)].tolist()
    return found


def _evident(words: Collection[str], column: str) -> dict[str, int]:
    name, present = names.key(column), set(words)
    if name in names.keys(names.IS_FAKE):
        return WORDS | dict.fromkeys(YES, FAKE) | dict.fromkeys(NO, REAL)
    if name in names.keys(names.IS_REAL):
        return WORDS | dict.fromkeys(YES, REAL) | dict.fromkeys(NO, FAKE)
    classes = {WORDS[word] for word in present if word in WORDS}
    # Beside "fake" alone, "true" can only be the other class.
    paired = (classes == {FAKE} and not present & FALSE) or (classes == {REAL} and not present & TRUE)
    if paired or name in names.keys(names.RATING):
        return WORDS | dict.fromkeys(TRUE, REAL) | dict.fromkeys(FALSE, FAKE)
    return WORDS


def _unmapped(left: list[str], meanings: dict[str, int], column: str) -> str:
    shown = ", ".join(repr(word[:40]) for word in sorted(left)[:12]) + (", ..." if len(left) > 12 else "")
    if len(left) <= 2 and set(left) <= YES | NO and REAL not in meanings.values():
        return (
            f"{column!r} has the labels {shown}, and corpora disagree on which means fake. "
            "Look at a few rows, then name that value in `fake_label` (--data.fake_label)."
        )
    lacking = (
        ""
        if REAL in meanings.values()
        else " No value is known to mean real, and a detector needs real rows too."
    )
    return (
        f"Cannot tell whether these labels in {column!r} mean fake or real: {shown}.{lacking} "
        "List each under `fake_label`, `real_label` or `ignore_labels`, as in --data.fake_label '[a, b]'. "
        "Of two labels, naming one is enough."
    )
