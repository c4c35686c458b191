"""The iterative gradient sign method (Kurakin et al., 2016) on token vectors."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from fnd.evaluation.explain.probe import Probe, streams
from fnd.models import Detector

STEPS, STEP = 10, 1 / 4  # a step is this share of the bound
ROWS_AT_ONCE, TRANSFORMER_ROWS_AT_ONCE = 256, 16


def igsm_logits(
    detector: Detector, rows: pd.DataFrame, strengths: Sequence[float], seed: int
) -> Iterator[Tensor]:
    """The strengths rise. A text that has fallen stays so, since a wider bound holds the narrower one."""
    attack = IGSM(detector)
    size = TRANSFORMER_ROWS_AT_ONCE if attack.probe.pretrained else ROWS_AT_ONCE
    for start in range(0, len(rows), size):
        part = rows.iloc[start : start + size]
        features, fake = detector.encoded(part), torch.tensor(part["label"].to_numpy() == 1)
        longest = max(tokens.ids.shape[1] for tokens in streams(features.take(np.arange(len(part)))))
        logits = torch.empty(len(strengths), len(part), dtype=torch.float64)
        standing = torch.arange(len(part))
        for turn, strength in enumerate(strengths):
            for batch in filter(len, standing.split(max(attack.probe.tokens_at_once // longest, 1))):
                logits[turn:, batch] = attack(features, batch, fake[batch], strength)
            standing = standing[attack.withstands(logits[turn, standing], fake[standing])]
        yield logits


class IGSM:
    """Moves each number of each token's vector by at most `strength` standard deviations of its table, so
    that a strength means the same for any vectors. For HNN's standardised ones it is the paper's bound."""

    def __init__(self, detector: Detector) -> None:
        self.probe, self.threshold = Probe(detector), detector.threshold
        self._spread = cache(lambda table: table.weight.std())

    def withstands(self, logits: Tensor, fake: Tensor) -> Tensor:
        return (logits.sigmoid() >= self.threshold) == fake

    def __call__(self, features: Any, rows: Tensor, fake: Tensor, strength: float) -> Tensor:
        """Each row's logit at the first step at which its verdict is wrong, or else after the last."""
        logits, standing = torch.empty(len(rows), dtype=torch.float64), torch.arange(len(rows))
        moves: dict[Any, Tensor] = {}  # of all rows, in units of the bound
        for step in range(STEPS + 1):
            tried: dict[Any, Tensor] = {}  # of the rows that stand
            moved = partial(self._moved, strength, standing, moves, tried)
            found = self.probe(features.take(rows[standing].numpy()), moved).cpu()
            logits[standing] = found.detach()
            stands = self.withstands(logits[standing], fake[standing])
            if step == STEPS or not stands.any():
                break
            # The loss's gradient has the logit's signs, but vanishes where the detector is sure.
            wrongward = 1.0 - 2.0 * fake[standing]
            slopes = torch.autograd.grad(found, list(tried.values()), wrongward, materialize_grads=True)
            for (key, move), slope in zip(tried.items(), slopes, strict=True):
                moves[key][standing, : move.shape[1]] = (move.detach() + STEP * slope.sign()).clamp(-1, 1)
            standing = standing[stands]
        return logits

    def _moved(
        self,
        strength: float,
        standing: Tensor,
        moves: dict[Any, Tensor],
        tried: dict[Any, Tensor],
        table: nn.Embedding,
        stream: int,
        vectors: Tensor,
    ) -> Tensor:
        move = moves.setdefault((table, stream), torch.zeros_like(vectors))[standing, : vectors.shape[1]]
        return vectors + strength * self._spread(table) * tried.setdefault(
            (table, stream), move.requires_grad_()
        )
