"""Small generated corpora."""

import numpy as np
import pandas as pd

from fnd.data.corpus import Corpus

PARTS = ("train", "val", "test")


class _Frame(Corpus):
    def read(self):
        return self.frame.copy()


def corpus(frame, **settings):
    made = _Frame(**settings)
    made.frame = frame
    return made


def texts(count, seed=0, words=20, letters="abcdefghijklmnopqrstuvwxyz", space=" "):
    """Texts that have nothing in common."""
    random = np.random.default_rng(seed)
    drawn = random.choice(list(letters), (count, words, 6)).view("<U6")[..., 0]
    return [space.join(text) for text in drawn]


def news(count=100, seed=0, fake_every=2, **columns):
    labels = (np.arange(count) % fake_every == 0).astype(int)
    return pd.DataFrame({"text": texts(count, seed), "label": labels, **columns})


def placed(made, *extra):
    """All rows with their part."""
    return pd.concat([made.rows(part, extra).assign(part=part) for part in PARTS], ignore_index=True)
