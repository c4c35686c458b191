"""The compiled walk down a forest. It checks no index: `Forest.prepare` has done so."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def leaf_sums(
    values: np.ndarray,
    columns: np.ndarray,
    offsets: np.ndarray,
    width: int,
    roots: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    leaves: np.ndarray,
) -> np.ndarray:
    sums, text = np.zeros(len(offsets) - 1), np.zeros(width, np.float32)
    for row in range(len(sums)):
        for cell in range(offsets[row], offsets[row + 1]):
            text[columns[cell]] = values[cell]
        for node in roots:
            while features[node] >= 0:
                value = text[features[node]]
                node = children[node, 2 if value == 0 else int(value > thresholds[node])]
            sums[row] += leaves[node]
        for cell in range(offsets[row], offsets[row + 1]):
            text[columns[cell]] = 0
    return sums
