"""A kernel machine on a frozen encoder: nothing is trained by gradient, so nothing needs tuning."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from fnd.features.hub import Backbone
from fnd.models.arguments import require_positive
from fnd.models.batches import Batch
from fnd.models.encoder.detector import BERT, Encoder, RoBERTa
from fnd.models.encoder.network import EncoderNetwork
from fnd.models.estimator import Estimator
from fnd.models.pretrained.packing import FROZEN_BATCH
from fnd.optim.space import LogUniform

LAYERS = 4  # evenly spaced, up to the last
JITTER = 1e-3  # keeps the system solvable where two anchors are the same text
BLOCK = 2048  # rows whose similarities are held at a time


class KernelRidge(nn.Module):
    """A weighted sum of a text's Gaussian similarities to the anchors, which are training texts."""

    anchors: Tensor
    weights: Tensor

    def __init__(self, width: int, gamma: float) -> None:
        super().__init__()
        self.gamma = gamma / width
        self.register_buffer("anchors", torch.zeros(0, width))
        self.register_buffer("weights", torch.zeros(0, 1))
        self.register_load_state_dict_pre_hook(_make_room)

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):  # large weights cancel each other
            return (self.similarities(features.to(self.anchors)) @ self.weights.double()).to(self.weights)

    def similarities(self, features: Tensor) -> Tensor:
        """The added 1 stands for an intercept."""
        lengths = features.square().sum(1, keepdim=True) + torch.linalg.vector_norm(self.anchors, dim=1) ** 2
        return lengths.addmm(features, self.anchors.T, alpha=-2).mul(-self.gamma).exp().double() + 1

    def fit(self, features: Tensor, targets: Tensor, counts: Tensor, ridge: float, max_anchors: int) -> None:
        """Least squares, in which each row `counts` so many times. Exact where every row is an anchor."""
        exact = len(features) <= max_anchors
        self.anchors = features if exact else features[torch.randperm(len(features))[:max_anchors]]
        system = torch.cat([self.similarities(block) for block in self.anchors.split(BLOCK)])
        if exact:
            system.diagonal().add_(ridge / counts)
            right = targets.double()
        else:  # Nystrom's method, by its normal equations
            system.mul_(ridge).diagonal().add_(JITTER * ridge)
            right = system.new_zeros(max_anchors)
            for block, target, count in zip(
                *(each.split(BLOCK) for each in (features, targets, counts)), strict=True
            ):
                near = self.similarities(block)
                system.addmm_(near.T * count, near)
                right.addmv_(near.T, (target * count).double())
        self.weights = torch.cholesky_solve(right[:, None], torch.linalg.cholesky(system)).to(features)


def _make_room(module: KernelRidge, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    count = len(state[f"{prefix}anchors"])
    module.anchors = module.anchors.new_zeros(count, module.anchors.shape[1])
    module.weights = module.weights.new_zeros(count, 1)


class KernelNetwork(EncoderNetwork):
    head: KernelRidge

    def __init__(self, backbone: Backbone, gamma: float, cache_gb: float) -> None:
        super().__init__(backbone, trained_layers=0, dropout=0, cache_gb=cache_gb)
        self.pooled = sorted({-(-self.cut * step // LAYERS) - 1 for step in range(1, LAYERS + 1)})
        self.centre = torch.zeros(len(self.pooled), self.cache.width)
        self.spread = torch.ones_like(self.centre)
        self.head = KernelRidge(self.centre.numel(), gamma)


class EncoderKernel(Estimator, Encoder):
    """Kernel ridge regression on the mean token of four layers of a frozen encoder in the corpus's language.

    Args:
        gamma: How fast similarity falls with the mean squared difference of two texts' features.
        ridge: The penalty.
        max_anchors: The most training texts that are kept to compare with. All rows are learned from.
        max_tokens: Tokens read of each text.
    """

    backbones = RoBERTa.backbones | {"zh": BERT.backbones["zh"]}
    default_epochs = 1
    memory_advice = "Lower `max_anchors` or `max_tokens`."
    network: KernelNetwork
    search_space = {"gamma": LogUniform(0.05, 2.0), "ridge": LogUniform(0.01, 1.0)}

    def __init__(
        self,
        gamma: float = 0.5,
        ridge: float = 0.1,
        max_anchors: int = 8192,
        max_tokens: int = 512,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            max_tokens=max_tokens,
            trained_layers=0,  # these are for training by gradient, and fixing them hides them
            lr=None,
            head_lr=None,
            dropout=0.0,
            warm_up=0.0,
            mixed_precision=False,
            weight_decay=0.0,
            batch_size=FROZEN_BATCH,
            patience=1,
            **kwargs,
        )
        require_positive(gamma=gamma, ridge=ridge, max_anchors=max_anchors)
        self.gamma, self.ridge, self.max_anchors = gamma, ridge, max_anchors

    def build_network(self) -> KernelNetwork:
        return KernelNetwork(self.backbone, self.gamma, self.cache_gb)

    def rows_per_batch(self, rows: pd.DataFrame, train: bool) -> int:
        return len(rows) if train else self.batch_size

    def fit_network(self, batch: Batch) -> None:
        texts = self.encoded(self.corpus.rows("train"))
        parts = np.array_split(batch.rows.cpu().numpy(), -(-len(batch.rows) // FROZEN_BATCH))
        with torch.autocast(self.device.type, enabled=False):
            features = torch.cat([self.network.features(texts.take(part)) for part in parts])
            counts = 1 + batch.labels * (self.fake_weight - 1)
            # Targets of -4 and 4 put the result near the scale of a logit.
            self.network.head.fit(features, 8 * batch.labels - 4, counts, self.ridge, self.max_anchors)
