"""95% intervals for the luck of which rows were scored. Counts are in the order tn, fp, fn, tp."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import brentq
from scipy.stats import binomtest, norm

Interval = tuple[float, float]

DRAWS = 20_000
UNKNOWN = (math.nan, math.nan)


def share_interval(hits: int, total: int) -> Interval:
    """Wilson's score interval."""
    if not total:
        return UNKNOWN
    low, high = binomtest(int(hits), int(total)).proportion_ci(method="wilson")
    return float(low), float(high)


def auc_interval(auc: float, fakes: int, reals: int) -> Interval:
    """The values that lie within 1.96 of their own standard errors, with Hanley and McNeil's variance made
    symmetric in the classes as Newcombe does. Unlike a bootstrap's, it has a width at an AUC of 1."""
    if not (fakes and reals):
        return UNKNOWN

    def beyond(true: float) -> float:
        pairs = ((fakes + reals) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
        return (auc - true) ** 2 - norm.ppf(0.975) ** 2 * true * (1 - true) * (1 + pairs) / (fakes * reals)

    inside = min(max(auc, 1e-9), 1 - 1e-9)
    low, high = (auc if auc == end else brentq(beyond, inside, end) for end in (0, 1))
    return low, high


def from_counts(metric: str, counts: Sequence[float] | np.ndarray) -> np.ndarray:
    """`accuracy` or `macro_f1` of a confusion matrix, or of a column of counts each."""
    tn, fp, fn, tp = np.asarray(counts, float)
    if metric == "accuracy":
        return (tn + tp) / (tn + fp + fn + tp)
    with np.errstate(invalid="ignore"):
        return tp / (2 * tp + fp + fn) + tn / (2 * tn + fp + fn)


def macro_f1_interval(counts: Sequence[int]) -> Interval:
    return _covering(from_counts("macro_f1", _plausible(counts)), from_counts("macro_f1", counts))


def lead_interval(metric: str, labels: np.ndarray, said: np.ndarray, rival: np.ndarray) -> Interval:
    """How far a detector is ahead of a rival that judged the same rows."""

    def lead(cells: np.ndarray) -> np.ndarray:
        joint = cells.reshape(2, 2, 2, -1)
        return from_counts(metric, joint.sum(2).reshape(4, -1)) - from_counts(
            metric, joint.sum(1).reshape(4, -1)
        )

    counts = np.bincount(4 * labels + 2 * said + rival, minlength=8)
    return _covering(lead(_plausible(counts)), lead(counts)[0])


def _plausible(counts: Sequence[int] | np.ndarray) -> np.ndarray:
    """A Bayesian bootstrap of the cells' shares. Two imagined rows keep an empty cell possible."""
    return np.random.default_rng(0).dirichlet(np.add(counts, 2 / len(counts)), DRAWS).T


def _covering(draws: np.ndarray, observed: np.ndarray) -> Interval:
    low, high = np.quantile(draws, [0.025, 0.975])
    return float(min(low, observed)), float(max(high, observed))
