"""Each fast layer against `torch.nn` run on one unpadded text at a time."""

from copy import deepcopy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from fnd.features import Tokens
from fnd.models.layers import AdditiveAttention, Conv, Embedded, Embedding, FinalLSTM, MaxConv, StepLSTM

lengths = st.lists(st.integers(1, 12), min_size=1, max_size=6)
both_routes = pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["kernels", "torch"])


def windows_reference(layer, words):
    padded = F.pad(words.T, (0, max(0, layer.kernel_size[0] - len(words))))
    return nn.Conv1d.forward(layer, padded).relu().T


def conv_reference(layer, words):
    return windows_reference(layer, words).max(dim=0).values


def lstm_reference(layer, words):
    return nn.LSTM.forward(layer, words)[1][0].flatten()


def steps_reference(layer, words):
    cell = nn.LSTMCell(layer.input_size, layer.hidden_size)
    cell.weight_ih, cell.weight_hh, cell.bias_ih, cell.bias_hh = layer.all_weights[0]
    state, steps = None, []
    for word in words:
        state = cell(word, state)
        steps.append(torch.cat(state))
    return torch.stack(steps)


def attention_reference(layer, states):
    return layer.query(layer.project(states).tanh())[:, 0].softmax(dim=0) @ states


def compare(build, reference, sizes, seed, dtype=torch.float32, scale=1, device="cpu"):
    torch.manual_seed(seed)
    ours = nn.ModuleList([Embedding(scale * torch.randn(9, 5)), build()])
    theirs = deepcopy(ours).double()
    ids = torch.randint(9, (len(sizes), max(sizes)))  # whatever stands in the padding must not matter
    ours.to(device, dtype)
    got = ours[1](ours[0](Tokens(ids.to(device), torch.tensor(sizes, device=device))))
    wanted = pad_sequence(
        [reference(theirs[1], theirs[0].weight[row[:n]]) for row, n in zip(ids, sizes, strict=True)],
        batch_first=True,
    )
    got = (got.dense()[:, : got.lengths.max()] if isinstance(got, Embedded) else got).cpu().double()
    direction = torch.randn_like(wanted)
    (got * direction).sum().backward()
    (wanted * direction).sum().backward()
    close = {"atol": (2e-5 if device == "cpu" else 1e-2) * scale, "rtol": 1e-4}
    torch.testing.assert_close(got, wanted, **close)
    for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
        torch.testing.assert_close(mine.grad.to_dense().cpu().double(), other.grad, **close)


@both_routes
@given(lengths, st.integers(1, 5), st.integers(0, 99))
def test_convolution(dtype, sizes, width, seed):
    compare(lambda: MaxConv(5, 19, width), conv_reference, sizes, seed, dtype)


@both_routes
@given(lengths, st.sampled_from([1, 7, 40]), st.booleans(), st.integers(0, 99))
def test_lstm(dtype, sizes, units, both_ways, seed):
    compare(lambda: FinalLSTM(5, units, both_ways), lstm_reference, sizes, seed, dtype)


@both_routes
@given(lengths, st.sampled_from([1, 7, 40]), st.integers(0, 99))
def test_each_steps_output_and_cell_state(dtype, sizes, units, seed):
    compare(lambda: StepLSTM(5, units), steps_reference, sizes, seed, dtype)


@both_routes
@given(lengths, st.sampled_from([1, 19]), st.integers(0, 99))
def test_attention_over_tokens_that_repeat(dtype, sizes, units, seed):
    compare(lambda: AdditiveAttention(5, units), attention_reference, sizes, seed, dtype)


@both_routes
def test_attention_over_the_states_of_long_texts(dtype):
    def build():
        lstm = StepLSTM(5, 16)
        lstm.bias_hh_l0.data[16:32] = 4  # forget slowly, so that distant steps count
        return nn.Sequential(lstm, AdditiveAttention(32, 16))

    def reference(layers, words):
        return attention_reference(layers[1], steps_reference(layers[0], words))

    compare(build, reference, [65, 1024, 1], 0, dtype, scale=3)


@both_routes
@given(lengths, st.integers(1, 5), st.integers(0, 99))
def test_an_lstm_reads_a_convolutions_windows(dtype, sizes, width, seed):
    def reference(layers, words):
        return lstm_reference(layers[1], windows_reference(layers[0], words))

    compare(lambda: nn.Sequential(Conv(5, 6, width), FinalLSTM(6, 7)), reference, sizes, seed, dtype)


def test_lstm_on_long_texts_and_saturated_gates():
    compare(lambda: FinalLSTM(5, 16, True), lstm_reference, [256, 100, 1], seed=0, scale=10)


def test_nan_weights_are_not_hidden():
    words = Embedding(torch.full((3, 5), torch.nan))(Tokens(torch.tensor([[1, 2, 2]]), torch.tensor([3])))
    assert FinalLSTM(5, 16)(words).isnan().all()
    assert MaxConv(5, 16, 2)(words).isnan().all()
    assert StepLSTM(5, 16)(words).vectors.isnan().all()
    assert AdditiveAttention(5, 16)(words).isnan().all()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_on_a_gpu():
    compare(lambda: MaxConv(5, 11, 3), conv_reference, [1, 9, 4], 0, device="cuda")
    compare(lambda: FinalLSTM(5, 7, True), lstm_reference, [1, 9, 4], 0, device="cuda")
    compare(lambda: StepLSTM(5, 7), steps_reference, [1, 9, 4], 0, device="cuda")
    compare(lambda: AdditiveAttention(5, 7), attention_reference, [1, 9, 4], 0, device="cuda")
