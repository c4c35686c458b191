"""Weights from the verdicts on copies of a passage with words deleted. Any detector gives those."""

from collections.abc import Callable, Iterator

import numpy as np
import torch

from fnd.evaluation.explain.passage import Passage
from fnd.evaluation.explain.probe import has_transformer
from fnd.models import Detector

# Both methods read about (phrases x words) words in a round. Beyond the first number, words are joined into
# phrases to stay near it. `shap` takes as many rounds as fit into the second.
WORK, TRANSFORMER_WORK = (1_000_000, 40_000), (8_000, 2_000)
FEWEST_PHRASES, MOST_ROUNDS = 16, 16

Weights = tuple[np.ndarray, np.ndarray]  # each word's phrase, and each phrase's weight


def deletion(detector: Detector, passage: Passage, seed: int) -> Weights:
    phrases, _, logits = _game(detector, passage)
    count = phrases.max() + 1
    scores = logits(~np.eye(count + 1, count, dtype=bool)).numpy()  # the last copy is whole
    return phrases, scores[-1] - scores[:-1]


def shap(detector: Detector, passage: Passage, seed: int) -> Weights:
    from captum.attr import ShapleyValueSampling

    phrases, rounds, logits = _game(detector, passage)
    count, rng = int(phrases.max()) + 1, np.random.default_rng(seed)

    def orders(*_: int) -> Iterator[list[int]]:
        """Each order is also reversed, so each word comes as often before another as after it."""
        for _round in range(rounds):
            yield (order := rng.permutation(count).tolist())
            yield order[::-1]

    sampling = ShapleyValueSampling(lambda kept: logits(kept.numpy() > 0).float())
    sampling.permutation_generator = orders
    values = sampling.attribute(torch.ones(1, count), n_samples=2 * rounds, perturbations_per_eval=count)
    return phrases, values[0].double().numpy()


def _game(
    detector: Detector, passage: Passage
) -> tuple[np.ndarray, int, Callable[[np.ndarray], torch.Tensor]]:
    """Each word's phrase, the rounds that fit, and the logits for masks of the phrases that are kept."""
    most, usual = TRANSFORMER_WORK if has_transformer(detector) else WORK
    phrases = passage.phrases(max(most // len(passage), FEWEST_PHRASES))
    rounds = int(np.clip(usual // ((phrases.max() + 1) * len(passage)), 1, MOST_ROUNDS))
    return phrases, rounds, lambda kept: detector.logits(passage.rows(kept[:, phrases]))
