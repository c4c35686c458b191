"""A fitted model as numpy arrays, which a checkpoint holds as tensors."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from scipy import sparse, special
from torch import Tensor, nn

from fnd.models.estimator import as_matrix

SUREST = 0.999  # a unanimous vote counts as this, so that its logit is finite
Layout = dict[str, tuple[type, int]]
SPARSE: Layout = {"values": (np.float32, 1), "columns": (np.int32, 1), "offsets": (np.int32, 1)}


class Fitted(nn.Module):
    """Maps TF-IDF rows to logits, which are 0 until `fill` is called.

    The arrays are no buffers: their sizes depend on the fit, and they keep their precision and stay on the
    CPU wherever the module is moved. Compiled code indexes with them, so `prepare` must check them all.
    """

    layout: ClassVar[Layout]  # each array's type and number of axes

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.arrays: dict[str, np.ndarray] = {}

    def prepare(self, *args: Any, **arrays: Any) -> None:
        """Check that the arrays fit together, and derive what `logits` needs."""
        raise NotImplementedError

    def logits(self, matrix: sparse.csr_array) -> np.ndarray:
        raise NotImplementedError

    def fill(self, **given: Any) -> None:
        arrays: dict[str, np.ndarray] = {
            name: np.array(given[name], kind, order="C") for name, (kind, _) in self.layout.items()
        }
        for name, array in arrays.items():
            require(array.ndim == self.layout[name][1] and np.isfinite(array).all(), name)
        self.prepare(**arrays)
        self.arrays = arrays

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        matrix = as_matrix(inputs, self.width)
        logits = self.logits(matrix) if self.arrays else np.zeros(matrix.shape[0])
        return torch.tensor(logits, dtype=torch.float32, device=inputs[0].device)

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        destination.update({prefix + name: torch.from_numpy(array) for name, array in self.arrays.items()})

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *args: Any, **kwargs: Any) -> None:
        arrays = {name: state_dict[prefix + name].numpy(force=True) for name in self.layout}
        for name, array in arrays.items():
            require(array.dtype == self.layout[name][0], name)
        self.fill(**arrays)


def require(holds: Any, arrays: str) -> None:
    if not holds:
        raise ValueError(f"the model's {arrays} are not valid")


def within(numbers: np.ndarray, low: Any, end: int) -> bool:
    return bool(((low <= numbers) & (numbers < end)).all())


def parts_of(matrix: Any) -> dict[str, np.ndarray]:
    """The arrays of `SPARSE`."""
    return {"values": matrix.data, "columns": matrix.indices, "offsets": matrix.indptr}


def joined(shape: tuple[int, int], values: np.ndarray, columns: np.ndarray, offsets: np.ndarray) -> Any:
    """The matrix again. scipy checks the lengths, but trusts the numbers."""
    require(within(columns, 0, shape[1]), "columns")
    require(within(offsets[1:], offsets[:-1], len(columns) + 1), "offsets")
    require(within(values, 0, 2**31), "values")
    return sparse.csr_array((values, columns, offsets), shape=shape)


def vote_logits(shares: np.ndarray) -> np.ndarray:
    return special.logit(shares.clip(1 - SUREST, SUREST))
