"""An LSTM that reads each text to its own end."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence

from fnd.models.layers import kernels
from fnd.models.layers.embedding import Embedded


class FinalLSTM(nn.LSTM):
    """A one-layer `nn.LSTM` that returns each text's final state, the two directions' side by side."""

    def __init__(self, inputs: int, units: int, bidirectional: bool = False) -> None:
        super().__init__(inputs, units, batch_first=True, bidirectional=bidirectional)

    def forward(self, words: Embedded) -> Tensor:  # type: ignore[override]
        if not words.suits_kernels:
            packed = pack_padded_sequence(
                words.dense(), words.lengths.cpu(), batch_first=True, enforce_sorted=False
            )
            _, (final, _) = super().forward(packed)
            return torch.cat(list(final), dim=1)

        # Step by step with the longest text first, so that the texts still being read are adjacent rows.
        lengths, order = words.lengths.sort(descending=True, stable=True)
        alive = torch.arange(int(lengths[0]))[:, None] < lengths
        step, text = alive.nonzero(as_tuple=True)
        counts = alive.sum(dim=1).tolist()
        finals = []
        for backwards, (w_input, w_state, b_input, b_state) in enumerate(self.all_weights):
            tokens = words.positions[order[text], lengths[text] - 1 - step if backwards else step]
            inputs = F.linear(words.vectors, w_input, b_input + b_state)
            finals.append(_Recurrence.apply(inputs, w_state, tokens, counts))
        return torch.cat(finals, dim=1)[order.argsort()]


class _Recurrence(torch.autograd.Function):
    """One direction. Step `t` reads the next `counts[t]` of `tokens`, which name rows of `inputs`."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, tokens: Tensor, counts: list[int]) -> Tensor:
        size, texts = weight.shape[1], counts[0]
        gates = torch.empty(len(tokens), 4 * size)
        cells, states = torch.empty(len(tokens), size), torch.empty(len(tokens), size)
        final = torch.empty(texts, size)
        states[:texts] = 0
        starts = np.cumsum([0, *counts, 0])
        arrays = [t.numpy() for t in (tokens, inputs, gates, cells, states, final)]
        transposed = weight.T.contiguous()
        for step, (state, out) in enumerate(zip(states.split(counts), gates.split(counts), strict=True)):
            torch.mm(state, transposed, out=out)
            kernels.lstm_step(step, starts, *arrays)
        ctx.save_for_backward(weight, tokens, gates, cells, states)
        ctx.layout = counts, starts, inputs.shape
        return final

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None, None]:
        weight, tokens, gates, cells, states = ctx.saved_tensors
        counts, starts, inputs_shape = ctx.layout
        # A text's row keeps the gradient of its final state until the pass reaches its last token.
        state_grad = grad.clone(memory_format=torch.contiguous_format)
        gates_grad, inputs_grad = torch.empty_like(gates), torch.zeros(inputs_shape)
        arrays = [
            t.numpy()
            for t in (tokens, gates, cells, state_grad, torch.zeros(grad.shape), gates_grad, inputs_grad)
        ]
        for step, rows in reversed(list(enumerate(gates_grad.split(counts)))):
            kernels.lstm_step_backward(step, starts, *arrays)
            if step:
                torch.mm(rows, weight, out=state_grad[: counts[step]])
        first = counts[0]  # the first step's states are zero
        return inputs_grad, gates_grad[first:].T @ states[first:], None, None
