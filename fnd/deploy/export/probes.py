"""Texts on which an export must agree with its checkpoint."""

from typing import Any

import numpy as np
import pandas as pd

from fnd.features.subwords import Subwords

AWKWARD = [
    "",
    "PARIS (AFP) - “It won’t happen,” she said… <b>Café</b> prices rose 3.5% 🙂 [SEP] </s> <pad> <mask>",
    "【紧急通知】今晚有强降雨，请大家转发！Read more: https://example.org/a?b=1",
    "Неизвестные слова ¿qué pasó?",
]
COMMON = 2_000


def probes(featurizer: Any) -> pd.DataFrame:
    """Awkward texts, and runs of the detector's own words, from one word to more than it reads."""
    rng = np.random.default_rng(0)
    sizes = (1, 2, 3, 4, 6, 11, 30, 75, 2 * featurizer.max_tokens)
    if isinstance(featurizer, Subwords):
        tokenizer = featurizer.tokenizer
        runs = [tokenizer.decode(rng.integers(len(tokenizer), size=size).tolist()) for size in sizes]
    else:
        runs = [" ".join(rng.choice(featurizer.words[:COMMON], size)) for size in sizes]
    return pd.DataFrame({"title": [*[""] * len(runs), *runs[: len(AWKWARD)]], "text": runs + AWKWARD})
