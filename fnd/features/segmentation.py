"""Cutting a text into words and signs."""

import logging
import warnings
from functools import cache
from typing import Any

import regex

from fnd.storage import cache_dir
from fnd.text import HAN, WORD

_TOKEN = regex.compile(rf"{WORD}|\S")
_CHINESE = regex.compile(f"({HAN}+)")


def segment(text: str, limit: int) -> list[str]:
    """The first `limit` tokens. Chinese stretches are cut by jieba, so a corpus or a text may mix scripts."""
    # Every piece between spaces holds a token, so the rest of a long text need not be read.
    text = " ".join(text.split(maxsplit=limit)[:limit])
    tokens: list[str] = []
    for index, stretch in enumerate([text] if text.isascii() else _CHINESE.split(text)):
        # jieba's time grows faster than a stretch's length, and none of its words is longer than 16.
        tokens += _jieba().cut(stretch[: 16 * limit]) if index % 2 else _TOKEN.findall(stretch)
        if len(tokens) >= limit:
            break
    return tokens[:limit]


@cache
def _jieba() -> Any:
    with warnings.catch_warnings(action="ignore"):  # its source has invalid escape sequences
        import jieba
    jieba.setLogLevel(logging.WARNING)
    tokenizer = jieba.Tokenizer()
    # By default it unmarshals a file from the temporary folder, where any user can put one.
    tokenizer.tmp_dir = str(cache_dir("jieba"))
    return tokenizer
