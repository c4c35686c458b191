"""A batch's tokens end to end, with no padding between the texts."""

import torch
from torch import Tensor

from fnd.features import Tokens


class Packing:
    """Converts between (texts, time, ...) and (all tokens, ...)."""

    def __init__(self, tokens: Tokens) -> None:
        self.ids, self.lengths = tokens
        self.mask = torch.arange(self.ids.shape[1], device=self.ids.device) < self.lengths[:, None]
        self.places = self.mask.flatten().nonzero().flatten()

    def pack(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.places)

    def pad(self, packed: Tensor) -> Tensor:
        blank = packed.new_zeros(self.mask.numel(), *packed.shape[1:])
        return blank.index_copy_(0, self.places, packed).unflatten(0, self.mask.shape)

    def split(self, packed: Tensor) -> tuple[Tensor, ...]:
        return packed.split(self.lengths.tolist())


def as_bytes(tokens: Tokens) -> list[bytes]:
    """Each text's token numbers, by which a cache knows it."""
    ids = tokens.ids.int().cpu().numpy()
    return [text[:length].tobytes() for text, length in zip(ids, tokens.lengths.tolist(), strict=True)]


def some(tokens: Tokens, texts: object) -> Tokens:
    """These texts of a batch."""
    index = torch.as_tensor(texts, device=tokens.ids.device)
    lengths = tokens.lengths[index]
    return Tokens(tokens.ids[index, : int(lengths.max())], lengths)
