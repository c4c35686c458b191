"""The hybrid network."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from fnd.features import Tokens
from fnd.models.hnn.adversary import Adversary
from fnd.models.hnn.bags import Bag
from fnd.models.layers import Elman, Embedded, Embedding, MaxConv
from fnd.models.network import Network

WIDTHS = (3, 4, 5)


class QueryAttention(nn.Module):
    """softmax(q K^T / sqrt(width)) V with one learned query, where K and V project the states.

    The query passes through K's projection, and V projects the weighted sum, so neither is formed per token.
    """

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.query = nn.Parameter(torch.randn(1, width) / width**0.5)
        self.key = nn.Linear(inputs, width, bias=False)  # softmax would cancel a bias
        self.value = nn.Linear(inputs, width)

    def weights(self, states: Embedded) -> Tensor:
        scores = states.vectors @ (self.query @ self.key.weight).T / self.key.out_features**0.5
        return states.softmax(scores[:, 0])

    def forward(self, states: Embedded) -> Tensor:
        return self.value(states.weighted_sum(self.weights(states)))


class HNNNetwork(Network):
    def __init__(
        self,
        vectors: Tensor,
        bags: Sequence[Bag],
        units: int,
        rnn_layers: int,
        cnn: bool,
        attention: bool,
        adversarial: bool,
    ) -> None:
        super().__init__()
        size, filters = vectors.shape[1], -(-units // 2)
        self.embedding = Embedding(vectors, frozen=True)
        self.bags = nn.ModuleList(bags)
        self.rnn = Elman(size, units, rnn_layers) if rnn_layers else None
        self.convolutions = nn.ModuleList(MaxConv(size, filters, width) for width in WIDTHS if cnn)
        self.attention = QueryAttention(units if rnn_layers else size, units) if attention else None
        joined = units * (len(bags) + bool(rnn_layers) + attention) + filters * len(self.convolutions)
        self.fusion = nn.Linear(joined, units)
        self.head = nn.Linear(units, 1)
        self.adversary = Adversary(size, units) if adversarial else None
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv1d | nn.RNN):
                for weight in layer.parameters():
                    nn.init.normal_(weight, std=weight[0].numel() ** -0.5 if weight.ndim > 1 else 0)

    def fuse(self, words: Embedded, sides: Sequence[Tensor]) -> Tensor:
        states = self.rnn(words) if self.rnn else words
        branches = [convolution(words) for convolution in self.convolutions]
        if self.rnn:
            branches.append(states.mean())
        if self.attention:
            branches.append(self.attention(states))
        return self.fusion(torch.cat([*branches, *sides], dim=1)).relu()

    def features(self, inputs: Tokens) -> Tensor:
        return self.fuse(self.embedding(inputs), [bag(inputs) for bag in self.bags])

    def attention_weights(self, inputs: Tokens) -> Tensor | None:
        """Each token's weight (texts, time), or None without attention."""
        if not self.attention:
            return None
        words = self.embedding(inputs)
        return self.attention.weights(self.rnn(words) if self.rnn else words)
