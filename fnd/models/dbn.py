"""The detector of "Natural Language Processing with Optimal Deep Learning Based Fake News Classification"."""

import logging
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from fnd.errors import FndError
from fnd.features import MeanVectors, Tokens
from fnd.models.arguments import require_positive, require_share
from fnd.models.detector import Detector
from fnd.models.layers import Embedding
from fnd.models.network import Network
from fnd.optim.space import Choice, LogUniform, Uniform

log = logging.getLogger(__name__)

MOMENTUM = 0.9


class RBM(nn.Module):
    """A restricted Boltzmann machine with binary hidden units. Its visible units are binary too, or
    `gaussian` with variance 1."""

    def __init__(self, visible: int, hidden: int, gaussian: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(0.01 * torch.randn(visible, hidden))
        self.hidden_bias = nn.Parameter(torch.zeros(hidden))
        self.visible_bias = nn.Parameter(torch.zeros(visible), requires_grad=False)  # unused in fine-tuning
        self.gaussian = gaussian

    def forward(self, visible: Tensor) -> Tensor:
        """The probability of each hidden unit."""
        return torch.addmm(self.hidden_bias, visible, self.weight).sigmoid()

    def reconstruct(self, hidden: Tensor) -> Tensor:
        visible = torch.addmm(self.visible_bias, hidden, self.weight.T)
        return visible if self.gaussian else visible.sigmoid()

    def contrast(self, visible: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Contrastive divergence with one Gibbs step: where to move each of `parameters()`."""
        hidden = self(visible)
        dreamed = self.reconstruct((torch.rand_like(hidden) < hidden).to(hidden))
        again = self(dreamed)
        weight = (visible.T @ hidden - dreamed.T @ again) / len(visible)
        return weight, (hidden - again).mean(dim=0), (visible - dreamed).mean(dim=0)

    @torch.no_grad()
    def pretrain(self, data: Tensor, rate: float, epochs: int, batch_size: int) -> None:
        rate = rate / 10 if self.gaussian else rate  # its reconstructions have no bound
        moving = [(parameter, torch.zeros_like(parameter)) for parameter in self.parameters()]
        for _ in range(epochs):
            for rows in torch.randperm(len(data)).split(batch_size):
                for (parameter, velocity), step in zip(moving, self.contrast(data[rows]), strict=True):
                    parameter.add_(velocity.mul_(MOMENTUM).add_(step, alpha=rate))


class DBNNetwork(Network):
    pretrained: Tensor

    def __init__(self, vectors: Tensor, units: Sequence[int], dropout: float) -> None:
        super().__init__()
        self.embedding = Embedding(vectors, frozen=True)
        sizes = pairwise([vectors.shape[1], *units])
        self.machines = nn.ModuleList(RBM(*pair, gaussian=level == 0) for level, pair in enumerate(sizes))
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Linear(units[-1], 1)
        self.register_buffer("pretrained", torch.tensor(False))

    def features(self, inputs: Tokens) -> Tensor:
        values = self.embedding(inputs).mean()
        for machine in self.machines:
            values = self.dropout(machine(values))
        return values


class DBN(Detector):
    """A deep belief network over the mean word vector: four RBMs, pre-trained in turn, then fine-tuned.

    Args:
        first_units: Hidden units of the first RBM.
        second_units: Hidden units of the second.
        third_units: Hidden units of the third.
        top_units: Hidden units of the last, which the classifier reads.
        rbm_lr: The rate of pre-training. The first RBM takes a tenth of it.
        rbm_epochs: Passes of pre-training for each RBM; 0 for none.
        dropout: Dropout after each RBM, in fine-tuning.
        lr: Adam's learning rate, in fine-tuning.
        patience: Stop after this many epochs with no better `monitor`.
        word2vec_epochs: Passes of Word2Vec over the training texts.
    """

    search_space = {
        "first_units": Choice([64, 128, 256]),
        "second_units": Choice([64, 128, 256]),
        "third_units": Choice([64, 128, 256]),
        "rbm_lr": LogUniform(1e-3, 1e-1),
        "rbm_epochs": Choice([5, 10, 20]),
        "lr": LogUniform(1e-4, 1e-2),
        "dropout": Uniform(0, 0.5),
        "batch_size": Choice([32, 64, 128]),
    }
    network: DBNNetwork

    def __init__(
        self,
        first_units: int = 128,
        second_units: int = 128,
        third_units: int = 128,
        top_units: int = 50,
        rbm_lr: float = 1e-2,
        rbm_epochs: int = 10,
        dropout: float = 0.1,
        lr: float = 3e-3,
        patience: int = 4,
        word2vec_epochs: int = 15,
        **kwargs: Any,
    ) -> None:
        super().__init__(lr=lr, patience=patience, word2vec_epochs=word2vec_epochs, **kwargs)
        require_positive(first_units=first_units, second_units=second_units, third_units=third_units)
        require_positive(top_units=top_units, rbm_lr=rbm_lr)
        require_share(dropout=dropout)
        if rbm_epochs < 0:
            raise FndError(f"`rbm_epochs` cannot be negative, as {rbm_epochs} is.")
        self.units, self.dropout = (first_units, second_units, third_units, top_units), dropout
        self.rbm_lr, self.rbm_epochs = rbm_lr, rbm_epochs

    def build_featurizer(self) -> MeanVectors:
        return MeanVectors(self.cleaner, *self._words)

    def build_network(self) -> DBNNetwork:
        return DBNNetwork(self.featurizer.vectors, self.units, self.dropout)

    @torch.no_grad()
    def on_train_start(self) -> None:
        """Pre-train without labels. Each RBM learns from the probabilities of the one below."""
        if self.network.pretrained or not self.rbm_epochs:
            return
        log.info("Pre-training the RBMs.")
        batches = self.loader(self.corpus.rows("train", self.training_columns))
        inputs = (self.transfer_batch_to_device(batch.inputs, self.device, 0) for batch in batches)
        data = torch.cat([self.network.embedding(tokens).mean() for tokens in inputs])
        machine: Any
        for machine in self.network.machines:
            machine.pretrain(data, self.rbm_lr, self.rbm_epochs, self.batch_size)
            if not machine.weight.isfinite().all():
                raise FndError("Pre-training diverged: an RBM's weights are not finite. Lower `rbm_lr`.")
            data = machine(data)
        self.network.pretrained.fill_(True)
