"""Named cleaning steps. A checkpoint stores the names, so a released step must keep its behaviour."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd
import regex

from fnd.errors import unknown
from fnd.features import markup, words
from fnd.text import HAN

_AGENCY = "Reuters|REUTERS|AP|AFP|UPI|CNN|Xinhua|EFE|PTI|ANI|IANS|dpa|Bloomberg"
_PLACE = r"\b\p{Lu}[\p{Lu}/.' -]{1,60}+(?:,\ [\p{L}./ ]{2,30}?)?"
_OUTLET = (
    "(?:The )?(?:New York Times|Washington Post|Guardian|Onion|Huffington Post)"
    "|Breitbart|CNN(?:Politics)?(?:\\.com)?|Fox News|BBC News|ABC News|NBC News|CBS News|POLITICO"
)
# Each pattern has hints, one of which it cannot match without. Looking for those first is much cheaper.
_MARKS = [
    ([re.compile(hint).search for hint in hints], regex.compile(pattern))
    for hints, pattern in [
        ([rf"\((?:{_AGENCY})\)"], rf"(?:{_PLACE} ?)?\((?:{_AGENCY})\)(?: ?[-–—]+)?"),
        (["R(?:euters|EUTERS)"], r"\b(?:Thomson )?(?:Reuters|REUTERS)\b"),
        # A credit ends with its line or sentence, and is short.
        (
            ["featured ", "Featured ", "Photo", "Image"],
            r"(?:[Ff]eatured [Ii]mage(?: (?:via|by|from|credit|courtesy|is)\b|\s?[:/]| [Ss]creen)"
            r"|(?:Photo|Image)(?: (?:via|by|[Cc]redit|courtesy)\b|:))"
            r"(?:[^\n.]|\.(?=\w)){0,100}\.?",
        ),
        (["Getty"], r"(?:(?:\p{Lu}\p{L}+ ){0,2}\p{Lu}\p{L}+ ?/ ?)?Getty Images"),
        ([f"{dash} (?:{_OUTLET})" for dash in ("-", r"\|", "–")], rf"(?m) [-|–] (?:{_OUTLET})\s*?$"),
    ]
]


def publisher_marks(text: str) -> str:
    """Remove what tells who published a text: agency datelines, image credits, an outlet after a headline."""
    for hints, mark in _MARKS:
        if any(hint(text) for hint in hints):
            text = mark.sub(" ", text)
    return text


_TYPED = {"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "—": "-", "…": "..."}
_CHINESE = regex.compile(HAN)


def typography(text: str) -> str:
    """Quotes, dashes and ellipses as typed. Curling them is an editor's habit, but in Chinese the norm."""
    if not text.isascii() and not _CHINESE.search(text):
        for curled, typed in _TYPED.items():
            text = text.replace(curled, typed)
    return text


STEPS: dict[str, Callable[[str], str]] = {
    "unicode": partial(unicodedata.normalize, "NFC"),
    "publisher_marks": publisher_marks,
    "typography": typography,
    "lowercase": str.lower,
    "html": markup.html,
    "accents": words.accents,
    "contractions": words.contractions,
    "punctuation": words.punctuation,
    "digits": words.digits,
    "stop_words": words.stop_words,
    "stemming": words.stemming,
}
DEFAULT_CLEANING = ("unicode", "publisher_marks", "typography", "lowercase")


@dataclass
class Cleaner:
    """Joins title and body, applies `steps` in order, and removes `ignore_words` in any letter case."""

    steps: Sequence[str] = DEFAULT_CLEANING
    ignore_words: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.steps, self.ignore_words = _listed(self.steps), _listed(self.ignore_words)
        for step in self.steps:
            if step not in STEPS:
                raise unknown("cleaning step", step, STEPS)

    def __call__(self, rows: pd.DataFrame) -> Iterator[str]:
        steps = [STEPS[step] for step in self.steps]
        if self.ignore_words:
            # No cut may fall inside a word. Chinese has no spaces, so there a match may stand anywhere.
            edge = f"(?:(?<!{words.LETTER})|(?!{words.LETTER}))"
            ignored = regex.compile(rf"(?iV1){edge}\L<words>{edge}", words=self.ignore_words)
            steps += [_single_spaced, partial(ignored.sub, " ")]
        for title, body in zip(rows["title"], rows["text"], strict=True):
            text = f"{title}\n{body}"
            for step in steps:
                text = step(text)
            yield _single_spaced(text)


def _single_spaced(text: str) -> str:
    return " ".join(text.split())


def _listed(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(filter(None, names))
