"""The stacked RNN and the pooling of `Embedded`, against `torch.nn` on one unpadded text at a time."""

from copy import deepcopy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from fnd.features import Tokens
from fnd.models.layers import Elman, Embedded, Embedding


def compare(sizes, units, layers, seed, dtype=torch.float32, scale=1):
    torch.manual_seed(seed)
    ours = nn.ModuleList([Embedding(scale * torch.randn(9, 5)), Elman(5, units, layers)])
    table, rnn = theirs = deepcopy(ours).double()
    ids, weights = torch.randint(9, (len(sizes), max(sizes) + 1)), torch.rand(len(sizes), max(sizes) + 1)
    ours.to(dtype)
    states = ours[1](ours[0](Tokens(ids, torch.tensor(sizes))))
    got = torch.cat([states.mean(), states.last(), states.weighted_sum(weights.to(dtype))], dim=1).double()
    wanted = []
    for row, weight, size in zip(ids, weights.double(), sizes, strict=True):
        alone = nn.RNN.forward(rnn, table.weight[row[:size]])[0]
        wanted.append(torch.cat([alone.mean(dim=0), alone[-1], weight[:size] @ alone]))
    direction = torch.randn_like(got)
    for result in (got, torch.stack(wanted)):
        (result * direction).sum().backward()
    close = {"atol": 5e-5 * scale, "rtol": 1e-4}
    torch.testing.assert_close(got, torch.stack(wanted), **close)
    for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
        torch.testing.assert_close(mine.grad.to_dense().double(), other.grad, **close)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["kernels", "torch"])
@given(
    st.lists(st.integers(1, 12), min_size=1, max_size=6),
    st.sampled_from([1, 7, 40]),
    st.integers(1, 4),
    st.integers(0, 99),
)
def test_states_and_gradients(dtype, sizes, units, layers, seed):
    compare(sizes, units, layers, seed, dtype)


def test_long_texts_and_saturated_units():
    compare([100, 256, 1], 16, 2, seed=0, scale=10)


def test_nan_is_not_hidden():
    words = Embedded.from_dense(torch.full((1, 3, 5), torch.nan), torch.tensor([3]))
    assert Elman(5, 16, 2)(words).mean().isnan().all()


def test_frozen_vectors_are_stored_but_get_no_gradient():
    table = Embedding(torch.randn(4, 3), frozen=True)
    assert not table(Tokens(torch.tensor([[1, 2]]), torch.tensor([2]))).vectors.requires_grad
    assert list(table.state_dict()) == ["weight"]
