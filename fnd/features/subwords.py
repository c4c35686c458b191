"""Texts as the token numbers of a pretrained model."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from fnd.errors import FndError
from fnd.features.base import Featurizer
from fnd.features.cleaning import Cleaner
from fnd.features.hub import Backbone
from fnd.features.marks import marked, weight
from fnd.features.sequences import Sequences

log = logging.getLogger(__name__)

CHARS_PER_TOKEN = 24  # far above any text's mean, so the rest of a long one need not be read
SAMPLE, CHUNK = 500, 1000
RARE_SCRIPT = 0.01  # of the training texts


@dataclass
class Subwords(Featurizer):
    """The first `max_tokens` tokens of each text, with the backbone's own opening and closing tokens."""

    cleaner: Cleaner
    backbone: Backbone
    max_tokens: int = 256

    def __post_init__(self) -> None:
        self.load_state_dict({})

    @cached_property
    def tokenizer(self) -> Any:
        return self.backbone.tokenizer()

    @cached_property
    def limit(self) -> int:
        positions = (
            getattr(self.backbone.config(), "max_position_embeddings", np.inf) - 2
        )  # RoBERTa skips two
        return int(min(self.max_tokens, self.tokenizer.model_max_length, positions))

    def fit(self, rows: pd.DataFrame, seed: int) -> Any:
        self.require_known(rows)
        return self.transform(rows)

    def require_known(self, rows: pd.DataFrame) -> None:
        if self.limit <= self.tokenizer.num_special_tokens_to_add():
            raise FndError(f"A `max_tokens` of {self.max_tokens} leaves no room for the text. Raise it.")
        if self.limit < self.max_tokens:
            log.info("%s reads at most %d tokens of a text.", self.backbone.name, self.limit)
        sample = list(self.cleaner(rows.iloc[:: -(-len(rows) // SAMPLE)]))
        self.load_state_dict({"scripts": _main_scripts(sample)})
        share = self.unknown_share(sample)
        if share > 0.5:
            raise FndError(
                f"The tokenizer of {self.backbone.name} turns {share:.0%} of the training text into unknown "
                "tokens. Choose a `backbone` for the corpus's language, or leave it out."
            )

    def transform(self, rows: pd.DataFrame) -> Any:
        return self.numbered(self.cleaner(rows))

    def numbered(self, texts: Iterable[str], limit: int | None = None) -> Sequences:
        texts, ids, marks, limit = iter(texts), [], [], limit or self.limit
        while chunk := list(islice(texts, CHUNK)):
            tokenized = self._tokenized(chunk, limit)
            ids += [np.array(text or [0], np.int32) for text in tokenized["input_ids"]]
            marks.append(self._marks(chunk, tokenized, limit))
        return Sequences(np.concatenate(ids), np.array(list(map(len, ids))), np.concatenate(marks))

    def unknown_share(self, texts: Iterable[str]) -> float:
        """Counted in characters, since one unknown token can stand for a whole Chinese sentence."""
        tokenized = self._tokenized(list(texts), return_offsets_mapping=True)
        unknown = np.array(list(chain(*tokenized["input_ids"]))) == self.tokenizer.unk_token_id
        spans = tokenized.get("offset_mapping")  # tokenizers written in Python give none
        sizes = np.array([end - start for start, end in chain(*spans)]) if spans else np.ones(len(unknown))
        return float(sizes[unknown].sum() / max(sizes.sum(), 1))

    def state_dict(self) -> dict[str, Any]:
        return {"scripts": self.scripts}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """The backbone's name and revision fix the tokenizer. Without `scripts`, all count as known."""
        self.scripts: list[str] = state.get("scripts", [])
        self._known: dict[int, float] = {}

    def _marks(self, texts: list[str], tokenized: Any, limit: int) -> np.ndarray:
        """A letter is known if a token holds it whole, not as unknown or in bytes, and in a script of the
        training texts."""
        ids, encodings = tokenized["input_ids"], tokenized.encodings  # tokenizers written in Python have none
        for token in set(chain(*ids)) - self._known.keys():
            piece = self.tokenizer.decode([token], skip_special_tokens=True).strip().replace("\ufffd", "")
            foreign = self.scripts and {_script(char) for char in piece if char.isalpha()} - {*self.scripts}
            self._known[token] = 0 if foreign else weight(piece)
        truncated = [
            len(text) > CHARS_PER_TOKEN * limit
            or (len(ids[row]) == limit and (not encodings or bool(encodings[row].overflowing)))
            for row, text in enumerate(texts)
        ]
        # Of a text that was cut, about as many characters as tokens were read, or more.
        sizes = [weight(text[:limit] if cut else text) for text, cut in zip(texts, truncated, strict=True)]
        known = [sum(map(self._known.__getitem__, tokens)) for tokens in ids]
        return marked(np.array(known), np.array(sizes), np.array(truncated))

    def _tokenized(self, texts: list[str], limit: int | None = None, **options: Any) -> Any:
        limit = limit or self.limit
        # A "[SEP]" or "<pad>" in a text stays text. `split_special_tokens` would miss SentencePiece's.
        special = re.compile("|".join(map(re.escape, self.tokenizer.all_special_tokens)) or "(?!)")
        return self.tokenizer(
            [special.sub(_broken, text[: CHARS_PER_TOKEN * limit]) for text in texts],
            truncation=True,
            max_length=limit,
            **options,
        )


def _script(letter: str) -> str:
    """The first word of its Unicode name, such as LATIN or CJK. Japanese mixes the last with kana."""
    word = unicodedata.name(unicodedata.normalize("NFKC", letter)[0], "").partition(" ")[0]
    return "CJK" if "KANA" in word or word == "HIRAGANA" else word


def _main_scripts(texts: list[str]) -> list[str]:
    """The scripts in which more than a few of the texts are written, links and names aside."""
    found: Counter[str] = Counter()
    for text in texts:
        letters = Counter(map(_script, filter(str.isalpha, text[:300])))
        found.update(script for script, count in letters.items() if count > 0.8 * letters.total())
    return sorted(script for script, count in found.items() if count > RARE_SCRIPT * len(texts))


def _broken(token: re.Match[str]) -> str:
    return f"{token[0][0]} {token[0][1:]}"
