"""Deals whole groups of rows into parts of given sizes, class by class."""

import numpy as np
from numba import njit

TRIES = 64
TOLERANCE = 0.1  # how far a part's share of a class may miss its target before another order is tried


def deal(
    groups: np.ndarray, labels: np.ndarray, shares: np.ndarray, seed: int, few: bool = False
) -> np.ndarray | None:
    """The part of each row, or None if no deal was found that gives every part both classes.

    Large groups go first, so that small ones can even out the parts. That leaves the seed little to decide
    where the groups are `few` (sources, domains), so those come in random order.
    """
    sizes = np.bincount(groups * 2 + labels, minlength=2 * (groups.max() + 1)).reshape(-1, 2)
    totals, wanted = sizes.sum(0), shares > 0
    if ((sizes > 0).sum(0) < wanted.sum()).any():
        return None
    targets = np.maximum(shares[wanted, None], 1 / totals)  # at least a row of each class
    targets /= targets.sum(0)

    # RandomState's stream is frozen across NumPy versions, unlike Generator's, and saved runs depend on it.
    random = np.random.RandomState(seed % 2**32)
    best, least = None, np.inf
    for attempt in range(TRIES):
        order = random.permutation(len(sizes))
        if not few and attempt == 0:
            order = order[np.argsort(-sizes.sum(1)[order], kind="stable")]
        parts, held = _greedy(sizes, order, targets, totals, (sizes > 0).sum(0))
        miss = np.abs(held / totals - targets).max()
        if held.all() and miss < least:
            best, least = parts, miss
        if least <= TOLERANCE:
            break
    return None if best is None else np.flatnonzero(wanted)[best[groups]]


@njit(cache=True)
def _greedy(
    sizes: np.ndarray, order: np.ndarray, targets: np.ndarray, totals: np.ndarray, left: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give each group to the part that lags most behind its share of the rows dealt so far.

    Measuring against the rows so far, and not the final sizes, gives every part its share of large groups.
    `left` counts the groups that hold each class: the last ones go to the parts that still lack it.
    """
    parts, held, dealt = np.zeros(len(sizes), np.int64), np.zeros(targets.shape), np.zeros(2)
    lacking = np.full(2, len(targets))
    for group in order:
        most = -np.inf
        for part in range(len(targets)):
            lag = 0.0
            for label in range(2):
                size = sizes[group, label]
                if size:
                    behind = targets[part, label] * (dealt[label] + size) - held[part, label]
                    lag += behind * size / totals[label] ** 2
                    lag += 4 * (held[part, label] == 0 and left[label] <= lacking[label])
            if lag > most:
                most, parts[group] = lag, part
        for label in range(2):
            size = sizes[group, label]
            if size:
                lacking[label] -= int(held[parts[group], label] == 0)
                left[label] -= 1
                held[parts[group], label] += size
                dealt[label] += size
    return parts, held
