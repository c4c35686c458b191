"""The side inputs: a linear layer over each text's bag of words, which is never formed."""

import torch
from torch import Tensor

from fnd.features import Tokens
from fnd.features.sequences import FIRST_WORD, PADDING
from fnd.models.layers import Embedding


class Bag(Embedding):
    """Has a row for each of the first `size` word numbers, and adds up those of a text's known words."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__(torch.randn(size, width) / size**0.5)

    def shares(self, ids: Tensor, counts: Tensor) -> Tensor:
        """Each token's part of its word's value in the bag, given how often the text has that word."""
        raise NotImplementedError

    def forward(self, tokens: Tokens) -> Tensor:  # type: ignore[override]
        known = (tokens.ids >= FIRST_WORD) & (tokens.ids < self.num_embeddings)
        ids = tokens.ids.where(known, PADDING)
        texts = torch.arange(ids.shape[0], device=ids.device)[:, None]
        _, pair, counts = (texts * self.num_embeddings + ids).unique(return_inverse=True, return_counts=True)
        shares = self.shares(ids, (counts[pair] * known).to(self.weight.dtype))
        return super().forward(Tokens(ids, tokens.lengths)).weighted_sum(shares.where(known, 0))


class OneHotBag(Bag):
    """1 for each word that is present."""

    def shares(self, ids: Tensor, counts: Tensor) -> Tensor:
        return 1 / counts


class TfidfBag(Bag):
    """Count times `idf`, scaled to unit length."""

    idf: Tensor

    def __init__(self, idf: Tensor, width: int) -> None:
        super().__init__(len(idf), width)
        self.register_buffer("idf", idf.clone())

    def shares(self, ids: Tensor, counts: Tensor) -> Tensor:
        idf = self.idf[ids]
        return idf / (counts * idf**2).sum(dim=1, keepdim=True).sqrt().clamp(min=1e-6)
