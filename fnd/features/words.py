"""The cleaning steps that change single words. They touch no letter outside the Latin script."""

import string
import unicodedata
from collections.abc import Callable
from functools import cache
from typing import Any

import regex

from fnd.text import HAN

# Chinese has no spaces, so an English word may stand right beside it.
LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{HAN}]"
_WORD = regex.compile(rf"(?V1){LETTER}++(?:['’]{LETTER}++)*+")
_ACCENTED = regex.compile(r"(?V1)(\p{Latin})([\u0300-\u036f]++)|([\p{Latin}--\p{ASCII}])")
_ENDINGS = {"re": "are", "ve": "have", "ll": "will", "d": "would", "m": "am"}
_IRREGULAR = {"can't": "can not", "won't": "will not", "shan't": "shall not", "ain't": "is not"}
_IRREGULAR |= {"let's": "let us"} | {
    f"{word}'s": f"{word} is"  # after other words it may be a possessive
    for word in ("he", "she", "it", "that", "there", "here", "what", "who", "where", "how")
}


class _EachWord(dict[str, str]):
    """Applies `change` to each match of `pattern`. What stands between two spaces mostly recurs, and looking
    it up is several times faster than matching."""

    def __init__(self, change: Callable[[str], str], pattern: Any = _WORD) -> None:
        self.change, self.pattern = change, pattern

    def __call__(self, text: str) -> str:
        return " ".join(map(self.__getitem__, text.split(" ")))

    def __missing__(self, piece: str) -> str:
        changed = self.pattern.sub(lambda match: self.change(match[0]), piece)
        if len(self) > 200_000:
            self.clear()
        if len(piece) < 30:
            self[piece] = changed
        return changed


def _bare(accented: str) -> str:
    letter, *marks = list(unicodedata.normalize("NFD", accented[:2]))
    # In Spanish ñ is a letter of its own: "año" is not "ano".
    return unicodedata.normalize("NFC", letter + "\u0303") if letter in "nN" and "\u0303" in marks else letter


def _expanded(word: str) -> str:
    if not word.replace("’", "").isascii():
        return word
    parts, tail = word.replace("’", "'").split("'"), []
    while len(parts) > 1 and parts[-1].lower() in _ENDINGS:
        tail.append(_ENDINGS[parts.pop().lower()])
    head = "'".join(parts)
    if head.lower() in _IRREGULAR:
        head = head[0] + _IRREGULAR[head.lower()][1:]
    elif head.lower().endswith("n't"):
        head = f"{head[:-3]} not"
    elif not tail:
        return word
    return " ".join([head, *reversed(tail)])


@cache
def _stop_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return ENGLISH_STOP_WORDS


@cache
def _porter() -> Any:
    from Stemmer import Stemmer

    return Stemmer("porter", 0)


def _stem(word: str) -> str:
    return (word.isascii() and word.isalpha() and _porter().stemWord(word)) or word  # "s" has no stem


def _blanking(ascii_signs: str, others: str) -> Callable[[str], str]:
    table = str.maketrans(dict.fromkeys(ascii_signs, " "))
    signs = regex.compile(f"[{regex.escape(ascii_signs, special_only=False)}{others}]")
    return lambda text: text.translate(table) if text.isascii() else signs.sub(" ", text)


_accents, _contractions = _EachWord(_bare, _ACCENTED), _EachWord(_expanded)


def accents(text: str) -> str:
    return text if text.isascii() else _accents(text)


def contractions(text: str) -> str:
    return _contractions(text) if "'" in text or "’" in text else text


punctuation = _blanking(string.punctuation, r"\p{P}")
digits = _blanking(string.digits, r"\p{Nd}")
stop_words = _EachWord(lambda word: " " if word.lower() in _stop_words() else word)
stemming = _EachWord(_stem)
