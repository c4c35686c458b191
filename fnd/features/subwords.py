"""Texts as the token numbers of a pretrained model."""

import logging
import re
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
from fnd.features.sequences import Sequences

log = logging.getLogger(__name__)

CHARS_PER_TOKEN = 24  # far above any text's mean, so the rest of a long one need not be read
SAMPLE, CHUNK = 500, 1000


@dataclass
class Subwords(Featurizer):
    """The first `max_tokens` tokens of each text, with the backbone's own opening and closing tokens."""

    cleaner: Cleaner
    backbone: Backbone
    max_tokens: int = 256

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
        share = self.unknown_share(self.cleaner(rows.iloc[:: -(-len(rows) // SAMPLE)]))
        if share > 0.5:
            raise FndError(
                f"The tokenizer of {self.backbone.name} turns {share:.0%} of the training text into unknown "
                "tokens. Choose a `backbone` for the corpus's language, or leave it out."
            )

    def transform(self, rows: pd.DataFrame) -> Any:
        return self.numbered(self.cleaner(rows))

    def numbered(self, texts: Iterable[str], limit: int | None = None) -> Sequences:
        texts, ids = iter(texts), []
        while chunk := list(islice(texts, CHUNK)):
            ids += [np.array(text or [0], np.int32) for text in self._tokenized(chunk, limit)["input_ids"]]
        return Sequences(np.concatenate(ids), np.array(list(map(len, ids))))

    def unknown_share(self, texts: Iterable[str]) -> float:
        """Counted in characters, since one unknown token can stand for a whole Chinese sentence."""
        tokenized = self._tokenized(list(texts), return_offsets_mapping=True)
        unknown = np.array(list(chain(*tokenized["input_ids"]))) == self.tokenizer.unk_token_id
        spans = tokenized.get("offset_mapping")  # tokenizers written in Python give none
        sizes = np.array([end - start for start, end in chain(*spans)]) if spans else np.ones(len(unknown))
        return float(sizes[unknown].sum() / max(sizes.sum(), 1))

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Nothing is learned: the backbone's name and revision fix the tokenizer."""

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


def _broken(token: re.Match[str]) -> str:
    return f"{token[0][0]} {token[0][1:]}"
