"""Turning a network's logits into probabilities that mean what they say, and choosing where to cut them."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import NamedTuple, Self

import numpy as np
from scipy.special import betaincinv, expit, logit
from torch import Tensor

from fnd.errors import FndError

# Above 0, so that the order of the texts stays. A steeper one would magnify the network's rounding.
SLOPES = (0.01, 20.0)
OFFSET_PRIOR = 4.0  # the precision of a normal prior on the offset, whose deviation is thus 0.5
CONFIDENCE = 0.95


class Calibration(NamedTuple):
    """Platt scaling, fitted on `rows` labelled texts. With none, it changes nothing."""

    slope: float = 1.0
    offset: float = 0.0
    rows: int = 0

    def __call__(self, logits: Tensor) -> Tensor:
        return logits.double() * self.slope + self.offset

    def moved(self, p_fake: float) -> float:
        """What becomes of an uncalibrated probability."""
        return float(expit(logit(p_fake) * self.slope + self.offset))

    @classmethod
    def fit(cls, logits: Tensor, labels: Tensor, centred: bool = False) -> Self:
        """If the logits should be `centred` already, it takes more rows to move them far."""
        from scipy.optimize import minimize

        raw, fake = logits.cpu().double().numpy(), labels.cpu().numpy() == 1
        if not np.isfinite(raw).all() or fake.all() or not fake.any():
            return cls()
        # Platt's targets stop short of 0 and 1, so that a few well-separated rows do not claim certainty.
        targets = np.where(fake, 1 - 1 / (fake.sum() + 2), 1 / ((~fake).sum() + 2))

        def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
            scaled = line[0] * raw + line[1]
            errors = expit(scaled) - targets
            pull = centred * OFFSET_PRIOR / len(raw) * line[1]
            gradient = np.array([(errors * raw).mean(), errors.mean() + pull])
            return (np.logaddexp(0, scaled) - targets * scaled).mean() + pull * line[1] / 2, gradient

        best = minimize(
            loss, [1.0, 0.0], jac=True, bounds=[SLOPES, (None, None)], method="L-BFGS-B", tol=1e-12
        )
        return cls(float(best.x[0]), float(best.x[1]), len(raw))


class Cuts(NamedTuple):
    """Every threshold between two neighbouring scores, highest first, with the texts that it flags."""

    thresholds: np.ndarray
    found: np.ndarray
    false_alarms: np.ndarray
    fakes: int
    reals: int

    @classmethod
    def of(cls, logits: Tensor, labels: Tensor) -> Self:
        ranked, order = logits.cpu().double().sort(descending=True)
        last = (ranked[:-1] > ranked[1:]).nonzero().flatten()
        found, fakes = labels.cpu().long()[order].cumsum(0)[last], int(labels.sum())
        halfway = ((ranked[last] + ranked[last + 1]) / 2).sigmoid()
        return cls(halfway.numpy(), found.numpy(), (last + 1 - found).numpy(), fakes, len(labels) - fakes)


def best_threshold(logits: Tensor, labels: Tensor) -> float:
    """The P(fake) that gives the highest macro-F1."""
    cuts = Cuts.of(logits, labels)
    errors, cleared = cuts.false_alarms + cuts.fakes - cuts.found, cuts.reals - cuts.false_alarms
    f1 = cuts.found / (2 * cuts.found + errors) + cleared / (2 * cleared + errors)
    return float(cuts.thresholds[f1.argmax()]) if len(f1) else 0.5


def threshold_for_precision(logits: Tensor, labels: Tensor, precision: float) -> float:
    """The threshold that finds the most fakes, of those whose precision is surely at least this."""
    cuts = Cuts.of(logits, labels)
    sure = 1 - _at_most(cuts.false_alarms, cuts.found + cuts.false_alarms)
    best = _rounded(sure.max(initial=0), ROUND_FLOOR)
    return _finding_most(cuts, sure >= precision, f"a precision of {precision:g}", best)


def threshold_for_false_positive_rate(logits: Tensor, labels: Tensor, rate: float) -> float:
    """The threshold that finds the most fakes, of those that surely flag at most this share of the reals."""
    cuts = Cuts.of(logits, labels)
    sure = _at_most(cuts.false_alarms, cuts.reals)
    best = _rounded(sure[cuts.found > 0].min(initial=1), ROUND_CEILING)
    return _finding_most(cuts, sure <= rate, f"a false-positive rate of {rate:g}", best)


def _at_most(errors: np.ndarray, trials: np.ndarray | int) -> np.ndarray:
    """Clopper and Pearson's one-sided bound on a rate."""
    return np.where(errors < trials, betaincinv(errors + 1, np.maximum(trials - errors, 1), CONFIDENCE), 1)


def _rounded(bound: float, rounding: str) -> float:
    """To three digits, on the side on which it is still supported."""
    return float(Context(prec=3, rounding=rounding).create_decimal(float(bound)))


def _finding_most(cuts: Cuts, allowed: np.ndarray, wanted: str, best: float) -> float:
    found = cuts.found * allowed
    if not found.any():
        raise FndError(
            f"These {cuts.fakes:,} fake and {cuts.reals:,} real rows cannot support {wanted}: the best that "
            f"they show with {CONFIDENCE:.0%} confidence is {best}. Ask for less, or label more rows."
        )
    return float(cuts.thresholds[found.argmax()])
