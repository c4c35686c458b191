"""Giving a share of a graph's edges a random training text as their sender."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from fnd.features.graph import NO_EDGE, Nodes
from fnd.models import Detector
from fnd.models.network import evaluating


def rewired(nodes: Nodes, share: float, seed: int) -> Nodes:
    """Edges into these texts and among the training texts alike. Each text keeps its number of incoming
    edges, and a greater share adds to the changes of a lesser."""
    rng, count = np.random.default_rng(seed), len(nodes.training.vectors)

    def moved(senders: Tensor) -> Tensor:
        chosen = torch.from_numpy(rng.random(senders.shape) < share) & (senders != NO_EDGE)
        others = (senders + torch.from_numpy(rng.integers(1, count, senders.shape))) % count
        return others.to(senders).where(chosen, senders)

    training = Nodes(nodes.training.vectors, moved(nodes.training.neighbours))
    return Nodes(nodes.vectors, moved(nodes.neighbours), training)


def degrees(detector: Detector, share: float, seed: int) -> np.ndarray:
    """The edges that each training text sends to the others."""
    senders = rewired(detector.featurizer.training, share, seed).training.neighbours
    return np.bincount(senders[senders != NO_EDGE], minlength=len(senders))


def rewired_logits(
    detector: Detector, rows: pd.DataFrame, strengths: Sequence[float], seed: int
) -> Iterator[Tensor]:
    nodes = detector.encoded(rows)
    graphs = [rewired(nodes, share, seed) for share in strengths]
    for batch in np.array_split(np.arange(len(rows)), -(-len(rows) // detector.batch_size)):
        inputs = [
            detector.transfer_batch_to_device(graph.take(batch), detector.device, 0) for graph in graphs
        ]
        with torch.inference_mode(), evaluating(detector):
            logits = torch.stack([detector.calibration(detector(each)).cpu() for each in inputs])
        yield logits
