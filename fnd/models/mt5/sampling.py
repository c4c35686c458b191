"""Which rows an epoch trains on, and in which batches."""

from collections.abc import Iterator

import numpy as np

from fnd.models.batches import LengthBatches


class LanguageBatches(LengthBatches):
    """Draws each language in proportion to its count to the power `alpha`. No row of a language comes twice
    before all have come once."""

    def __init__(
        self, lengths: np.ndarray, batch_size: int, seed: int, languages: np.ndarray, alpha: float
    ) -> None:
        super().__init__(lengths, batch_size, seed)
        _, self.languages, counts = np.unique(languages, return_inverse=True, return_counts=True)
        self.shares = counts**alpha / np.sum(counts**alpha)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        ends = np.rint(self.shares.cumsum() * len(self.languages)).astype(int)
        drawn = [
            np.resize(rng.permutation(np.flatnonzero(self.languages == language)), count)
            for language, count in enumerate(np.diff(ends, prepend=0))
        ]
        return rng.permutation(np.concatenate(drawn))


class RolloutBatches:
    """An epoch's rows in groups of `rollouts`, each group passed over `passes` times before the next."""

    def __init__(self, batches: LanguageBatches, rollouts: int, passes: int) -> None:
        rng, size = np.random.default_rng([batches.seed or 0, rollouts]), batches.batch_size
        rows = batches.draw(rng)
        self.groups = np.split(rows, range(rollouts, len(rows), rollouts))
        self.steps = [
            (number, batch.tolist())
            for number, group in enumerate(self.groups)
            for _ in range(passes)
            for batch in np.split(rng.permutation(group), range(size, len(group), size))
        ]

    def __len__(self) -> int:
        return len(self.steps)

    def __iter__(self) -> Iterator[list[int]]:
        return (batch for _, batch in self.steps)
