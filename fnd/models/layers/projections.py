"""At inference a word's projection is a constant, so it is computed when the word is first met, and kept.

Vectors and weights are known by a hash of their values. So nothing goes stale, whether an optimiser, a
checkpoint, a hook or a write to `.data` changes them.
"""

from functools import cache
from itertools import repeat
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor, nn
from torch.nn import functional as F
from xxhash import xxh3_64_digest

from fnd.models.layers.embedding import Embedded
from fnd.models.layers.kernels import kernel

TABLE_BYTES = 48 * 2**20  # for each convolution, and each direction of a recurrent layer

# Apart from the layers, so that no copy or pickle of one carries them.
_tables: WeakKeyDictionary[nn.Module, dict[int, "_Table"]] = WeakKeyDictionary()
_lock = Lock()


def inferring(layer: nn.Module) -> bool:
    return not (layer.training or torch.is_grad_enabled())


def projected(
    layer: nn.Module, words: Embedded, weight: Tensor, bias: Tensor | None = None, part: int = 0
) -> Embedded:
    """`F.linear` of the vectors, not to be written to. `part` tells one layer's projections apart."""
    capacity = TABLE_BYTES // (4 * len(weight))
    if not inferring(layer):
        _tables.pop(layer, None)
    # Where no vector repeats, as in another layer's output, none is likely to come again.
    elif len(words.vectors) < min(capacity, int(words.lengths.sum())):
        with _lock:
            table = _tables.setdefault(layer, {}).setdefault(part, _Table())
            rows, slots = table.look_up(words.vectors, weight, bias, capacity)
        return Embedded(rows, slots[words.positions], words.lengths)
    return Embedded(F.linear(words.vectors, weight, bias), words.positions, words.lengths)


class _Table:
    """Rows are only added, so a thread can go on reading them. When it is full, a new array is begun."""

    def __init__(self) -> None:
        self.made_by: list[bytes] = []
        self.slots: dict[int, int] = {}
        self.rows, self.used = np.empty(0, np.float32), 0

    def look_up(
        self, vectors: Tensor, weight: Tensor, bias: Tensor | None, capacity: int
    ) -> tuple[Tensor, Tensor]:
        """The rows, and which of them holds each vector's projection."""
        made_by = [xxh3_64_digest(_bits(each).data) for each in (weight, bias) if each is not None]
        keys = _hashes(_bits(vectors), _factors(vectors.shape[1]))
        slots = np.fromiter(map(self.slots.get, keys.tolist(), repeat(-1)), np.int64, len(keys))
        new = np.flatnonzero(slots < 0)
        if made_by != self.made_by or self.used + len(new) > len(self.rows):
            # The system gives an array memory only where it is written.
            self.slots, self.rows, self.used = {}, np.empty((capacity, len(weight)), np.float32), 0
            self.made_by, new = made_by, np.arange(len(keys))
        rows = torch.from_numpy(self.rows)[: self.used + len(new)]
        if len(new):
            rows[self.used :] = F.linear(vectors.index_select(0, torch.from_numpy(new)), weight, bias)
            slots[new], self.used = np.arange(self.used, len(rows)), len(rows)
            self.slots.update(zip(keys[new].tolist(), slots[new].tolist(), strict=True))
        return rows, torch.from_numpy(slots)


def _bits(values: Tensor) -> Array:
    return values.detach().contiguous().numpy().view(np.uint32)


@cache
def _factors(width: int) -> Array:
    return np.random.default_rng(0).integers(2**64, size=width, dtype=np.uint64) | np.uint64(1)


@kernel
def _hashes(bits: Array, factors: Array) -> Array:
    """Each row's product with random odd numbers, modulo 2**64."""
    hashes = np.empty(len(bits), np.uint64)
    for index, row in enumerate(bits):
        total = np.uint64(0)
        for j in range(len(row)):
            total += row[j] * factors[j]
        hashes[index] = total
    return hashes
