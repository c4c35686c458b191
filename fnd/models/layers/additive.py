"""Additive attention."""

from typing import Any

import torch
from numpy import float32 as f32
from numpy import ndarray as Array
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from fnd.models.layers.embedding import Embedded
from fnd.models.layers.kernels import NEGLIGIBLE, ONE, kernel, tanh
from fnd.models.layers.packing import empty


class AdditiveAttention(nn.Module):
    """The sum of a text's vectors `s`, weighted by the softmax over time of `query . tanh(W s + b)`."""

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.project = nn.Linear(inputs, units)
        self.query = nn.Linear(units, 1, bias=False)

    def weights(self, states: Embedded) -> Tensor:
        """(texts, time), with zeros as padding."""
        return states.softmax(self.query(self.project(states.vectors).tanh())[:, 0])

    def forward(self, states: Embedded) -> Tensor:
        if states.suits_kernels:
            return _Attend.apply(*states, self.project.weight, self.project.bias, self.query.weight[0])
        return states.weighted_sum(self.weights(states))


class _Attend(torch.autograd.Function):
    """Left to autograd, this makes eight tensors with a row per token, which costs more than its products."""

    @staticmethod
    def forward(
        ctx: Any,
        vectors: Tensor,
        positions: Tensor,
        lengths: Tensor,
        weight: Tensor,
        bias: Tensor,
        query: Tensor,
    ) -> Tensor:
        hidden = torch.mm(vectors, weight.T, out=empty(len(vectors), len(weight)))
        _squash(hidden.numpy(), bias.numpy())
        states = Embedded(vectors, positions, lengths)
        shares = states.softmax(hidden @ query)
        pooled = states.weighted_sum(shares)
        ctx.save_for_backward(weight, vectors, hidden, query, positions, lengths, shares, pooled)
        return pooled

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, Tensor, Tensor, Tensor]:
        weight, vectors, hidden, query, positions, lengths, shares, pooled = ctx.saved_tensors
        vectors_grad, scores_grad = empty(*vectors.shape).zero_(), torch.zeros(len(vectors))
        tensors = grad, vectors, positions, lengths, shares, pooled, vectors_grad, scores_grad
        _pool_backward(*(t.contiguous().numpy() for t in tensors))
        hidden_grad = empty(*hidden.shape)
        _squash_backward(*(t.numpy() for t in (scores_grad, hidden, query, hidden_grad)))
        vectors_grad.addmm_(hidden_grad, weight)
        return vectors_grad, None, None, hidden_grad.T @ vectors, hidden_grad.sum(dim=0), scores_grad @ hidden


@kernel
def _squash(hidden: Array, bias: Array) -> None:
    for index in range(len(hidden)):
        row = hidden[index]
        for j in range(len(row)):
            row[j] = tanh(row[j] + bias[j])


@kernel
def _squash_backward(scores_grad: Array, hidden: Array, query: Array, hidden_grad: Array) -> None:
    for index, grad in enumerate(scores_grad):
        row, into = hidden[index], hidden_grad[index]
        for j in range(len(row)):
            into[j] = grad * query[j] * (ONE - row[j] * row[j])


@kernel
def _pool_backward(
    grad: Array,
    vectors: Array,
    positions: Array,
    lengths: Array,
    shares: Array,
    pooled: Array,
    vectors_grad: Array,
    scores_grad: Array,
) -> None:
    """Through the weighted sum and the softmax. Time runs outermost, as in a packed batch's memory."""
    for step in range(positions.shape[1]):
        for text, length in enumerate(lengths):
            share, row = shares[text, step], positions[text, step]
            if step >= length or share < NEGLIGIBLE:
                continue
            g, vector, mean, into = grad[text], vectors[row], pooled[text], vectors_grad[row]
            gain = f32(0)
            for j in range(len(g)):
                gain += g[j] * (vector[j] - mean[j])
            for j in range(len(g)):
                into[j] += share * g[j]
            scores_grad[row] += share * gain
