"""A batch's tokens end to end, with no padding between the texts."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from fnd.features.sequences import Sequences, Tokens
from fnd.models.pretrained.cache import Cache

FROZEN_BATCH = 8


class Packing:
    """Converts between (texts, time, ...) and (all tokens, ...)."""

    def __init__(self, tokens: Tokens, device: torch.device | None = None) -> None:
        self.ids, self.lengths = (part.to(device) for part in tokens)
        self.mask = torch.arange(self.ids.shape[1], device=self.ids.device) < self.lengths[:, None]
        self.places = self.mask.flatten().nonzero().flatten()

    def pack(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.places)

    def pad(self, packed: Tensor) -> Tensor:
        blank = packed.new_zeros(self.mask.numel(), *packed.shape[1:])
        return blank.index_copy_(0, self.places, packed).unflatten(0, self.mask.shape)

    def split(self, packed: Tensor) -> tuple[Tensor, ...]:
        return packed.split(self.lengths.tolist())

    def pad_heads(self, packed: Tensor, heads: int) -> Tensor:
        """As attention takes it: (texts, heads, time, head width)."""
        return self.pad(packed).unflatten(2, (heads, -1)).transpose(1, 2)

    def pack_heads(self, padded: Tensor) -> Tensor:
        return self.pack(padded.transpose(1, 2)).flatten(1)


def fetch_texts(cache: Cache, tokens: Tokens, compute: Callable[[Tokens], Sequence[Tensor]]) -> list[Tensor]:
    """`Cache.fetch` for a batch of texts, which the cache knows by their token numbers."""
    ids, lengths = (part.cpu().numpy() for part in tokens)
    texts = Sequences(ids[np.arange(ids.shape[1]) < lengths[:, None]], lengths)
    return cache.fetch(_as_bytes(texts), lambda rows: compute(texts.take(rows)))


def fill_texts(
    cache: Cache, texts: Sequences, heights: np.ndarray, compute: Callable[[Tokens], Sequence[Tensor]]
) -> None:
    cache.fill(_as_bytes(texts), heights, lambda rows: compute(texts.take(rows)), FROZEN_BATCH)


def _as_bytes(texts: Sequences) -> list[bytes]:
    return [text.tobytes() for text in np.split(texts.ids.astype(np.int32), texts.starts[1:])]
