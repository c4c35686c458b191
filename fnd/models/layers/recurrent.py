"""LSTMs that read each text to its own end."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence

from fnd.models.layers import kernels
from fnd.models.layers.embedding import Embedded
from fnd.models.layers.packing import Packing, empty
from fnd.models.layers.projections import inferring, projected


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

        packing = Packing.of(words)
        finals = [_read(self, words, packing, direction) for direction in range(len(self.all_weights))]
        return torch.cat(finals, dim=1)[packing.text[: len(words.lengths)].argsort()]


class StepLSTM(nn.LSTM):
    """A one-layer, one-way `nn.LSTM` that returns at each token its output and cell state, side by side."""

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__(inputs, units, batch_first=True)

    def forward(self, words: Embedded) -> Embedded:  # type: ignore[override]
        if words.suits_kernels:
            packing = Packing.of(words)
            return packing.unpack(_read(self, words, packing, each_step=True), words)

        # `nn.LSTM` hides the cell states, but its outputs give all the gates at once.
        inputs, (w_input, w_state, b_input, b_state) = words.dense(), self.all_weights[0]
        with torch.autocast("cpu", enabled=False):  # most CPUs have no LSTM in bfloat16
            outputs, _ = super().forward(inputs)
        gates = F.linear(inputs, w_input, b_input) + F.linear(_delayed(outputs, 1), w_state, b_state)
        write, keep, candidate, _ = gates.chunk(4, dim=2)
        cells = _scan(keep.sigmoid(), write.sigmoid() * candidate.tanh())
        return Embedded.from_dense(torch.cat([outputs, cells], dim=2), words.lengths)


def _delayed(values: Tensor, steps: int) -> Tensor:
    return F.pad(values, (0, 0, steps, 0))[:, :-steps]


def _scan(keep: Tensor, cells: Tensor) -> Tensor:
    """`c[t] = keep[t] * c[t - 1] + cells[t]`, doubling the reach each round: 10 rounds for 1,024 steps."""
    reach = 1
    while reach < cells.shape[1]:
        cells, keep = cells + keep * _delayed(cells, reach), keep * _delayed(keep, reach)
        reach *= 2
    return cells


def _read(
    lstm: nn.LSTM, words: Embedded, packing: Packing, direction: int = 0, each_step: bool = False
) -> Tensor:
    """Each text's final output, longest text first, or else each packed row's output and cell state."""
    w_input, w_state, b_input, b_state = lstm.all_weights[direction]
    text, step, counts = packing
    inputs, positions, lengths = projected(lstm, words, w_input, b_input + b_state, direction)
    tokens = positions[text, lengths[text] - 1 - step if direction else step]
    if inferring(lstm):
        return _infer(inputs, w_state, tokens, counts, each_step)
    return _Recurrence.apply(inputs, w_state, tokens, counts)[each_step]


def _infer(inputs: Tensor, weight: Tensor, tokens: Tensor, counts: list[int], each_step: bool) -> Tensor:
    """`_Recurrence` in place: with nothing kept for a backward pass, it stays in the processor's cache."""
    size, texts = weight.shape[1], counts[0]
    gates, now = torch.empty(texts, 4 * size), torch.zeros(texts, 2 * size)
    steps = empty(len(tokens) * each_step, 2 * size)
    arrays = [t.numpy() for t in (tokens, inputs, gates, now, steps)]
    alive = {count: (now[:count, :size], gates[:count]) for count in set(counts)}
    transposed, begin = weight.T.contiguous(), 0
    for count in counts:
        state, out = alive[count]
        torch.mm(state, transposed, out=out)
        kernels.lstm_step_in_place(begin, count, *arrays)
        begin += count
    return steps if each_step else now[:, :size]


class _Recurrence(torch.autograd.Function):
    """One direction. Step `t` reads the next `counts[t]` of `tokens`, which name rows of `inputs`.

    The loop stays in Python: a whole recurrence in Numba would multiply with SciPy's BLAS, which loses more
    on these small matrices than the calls cost.
    """

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weight: Tensor, tokens: Tensor, counts: list[int]
    ) -> tuple[Tensor, Tensor]:
        size, texts = weight.shape[1], counts[0]
        gates, steps, states = (empty(len(tokens), width * size) for width in (4, 2, 1))
        final = torch.empty(texts, size)
        gates[:texts] = 0  # the first step's states are zero
        starts = np.cumsum([0, *counts, 0])
        arrays = [t.numpy() for t in (tokens, inputs, gates, steps, states, final)]
        transposed = weight.T.contiguous()
        for step, (state, out) in enumerate(zip(states.split(counts), gates.split(counts), strict=True)):
            if step:
                torch.mm(state, transposed, out=out)
            kernels.lstm_step(step, starts, *arrays)
        ctx.save_for_backward(weight, tokens, gates, steps, states)
        ctx.layout = counts, starts, inputs.shape
        ctx.set_materialize_grads(False)
        return final, steps

    @staticmethod
    @once_differentiable
    def backward(
        ctx: Any, final_grad: Tensor | None, steps_grad: Tensor | None
    ) -> tuple[Tensor, Tensor, None, None]:
        weight, tokens, gates, steps, states = ctx.saved_tensors
        counts, starts, inputs_shape = ctx.layout
        first = counts[0]
        state_grad, cell_grad = torch.zeros(2, first, weight.shape[1])
        if final_grad is not None:
            state_grad += final_grad  # a text's row keeps it until the pass reaches its last token
        steps_grad = steps[:0] if steps_grad is None else steps_grad.contiguous()
        gates_grad, inputs_grad = empty(*gates.shape), torch.zeros(inputs_shape)
        arrays = [
            t.numpy()
            for t in (tokens, gates, steps, steps_grad, state_grad, cell_grad, gates_grad, inputs_grad)
        ]
        alive = {count: state_grad[:count] for count in set(counts)}
        for step, rows in reversed(list(enumerate(gates_grad.split(counts)))):
            kernels.lstm_step_backward(step, starts, *arrays)
            if step:
                torch.mm(rows, weight, out=alive[counts[step]])
        return inputs_grad, gates_grad[first:].T @ states[first:], None, None
