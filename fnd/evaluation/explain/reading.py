"""What a detector reads of a passage. Its featurizer is only ever asked, so any featurizer will do."""

from bisect import bisect_left
from collections.abc import Callable
from difflib import SequenceMatcher
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from fnd.errors import FndError
from fnd.evaluation.explain.passage import Passage, split
from fnd.evaluation.explain.probe import streams
from fnd.features.posts import PostBatch
from fnd.models import Detector

NO_WORD = -1
LONG, MOST_TRACED = 500, 5000  # words


def what_is_read(detector: Detector, passage: Passage) -> Passage:
    """The passage less the words that leave no trace in the network's input.

    With them in it, deleting a word would pull in text from beyond `max_tokens`, and deleting the bracket of
    "PARIS (Reuters)" would uncover a dateline that cleaning removes.
    """

    def features(some: Passage) -> Any:
        rows = some.rows().drop(columns="image", errors="ignore")
        return detector.map_rows(lambda inputs: [_plain(inputs)], rows)

    def shortest(cut: Callable[[int], Passage], count: int) -> Passage:
        return cut(bisect_left(range(count), True, key=lambda kept: features(cut(kept)) == whole))

    whole, read = features(passage), passage
    for suspects in (_title, partial(_cleaned_away, detector)):
        if (gone := suspects(read)).any() and features(read.without(gone)) == whole:
            read = read.without(gone)
    read = shortest(read.head, len(read))
    if len(read) < LONG:
        return read
    # One far word can matter though those before it do not, as a Chinese one does to the step `typography`.
    places = np.arange(len(read))
    return shortest(lambda kept: read.without((kept <= places) & (places < places[-1])), len(read))


def token_owners(detector: Detector, passage: Passage) -> list[np.ndarray]:
    """For each stream of tokens, the word that each token came from, or `NO_WORD` for one such as [CLS].

    That is the word from which on every beginning of the passage yields the token and all before it.
    """
    if len(passage) > MOST_TRACED:
        raise FndError(
            f"This method follows at most {MOST_TRACED:,} words, and the detector reads {len(passage):,}. "
            "Choose from: deletion, shap."
        )
    beginnings = passage.rows(np.tri(len(passage), dtype=bool)).drop(columns="image", errors="ignore")
    tokenizer = getattr(detector.featurizer, "tokenizer", None)
    special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id} if tokenizer else set()
    owners = []
    for ids, lengths in streams(detector.encoded(beginnings).take(np.arange(len(passage)))):
        whole = ids[-1, : lengths[-1]].numpy()
        agreed = (ids[:, : len(whole)].numpy() == whole).cumprod(axis=1).sum(axis=1)
        settled = np.minimum.accumulate(np.minimum(agreed, lengths.numpy())[::-1])[::-1]
        words = settled.searchsorted(np.arange(len(whole)), side="right")
        owners.append(np.where(np.isin(whole, list(special)), NO_WORD, words))
    return owners


def _title(passage: Passage) -> np.ndarray:
    """MT5 may take it for the summary, and then does not read it."""
    return passage.words < passage.cut


def _cleaned_away(detector: Detector, passage: Passage) -> np.ndarray:
    alone = list(detector.cleaner(pd.DataFrame({"title": "", "text": passage.parts[passage.words]})))
    together = [part for part in split(next(detector.cleaner(passage.rows()))) if not part.isspace()]
    gone = np.array([not word for word in alone], dtype=bool)
    left = np.flatnonzero(~gone)
    for change, start, end, _, _ in SequenceMatcher(None, list(filter(None, alone)), together).get_opcodes():
        gone[left[start:end]] = change == "delete"
    return gone


def _plain(inputs: Any) -> Any:
    if isinstance(inputs, PostBatch):
        return _plain(streams(inputs))
    if isinstance(inputs, Tensor | np.ndarray):
        return inputs.tolist()
    if isinstance(inputs, dict):
        return _plain(list(inputs.values()))
    return [_plain(each) for each in inputs] if isinstance(inputs, tuple | list) else inputs
