"""The layers' route for inference, which keeps projections, against `torch.nn` in float64."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from fnd.features import Tokens
from fnd.models.layers import Elman, Embedded, Embedding, FinalLSTM, MaxConv, StepLSTM, projections

WORDS = 30
LAYERS = {
    "conv": lambda: MaxConv(5, 12, 3),
    "final": lambda: FinalLSTM(5, 9, bidirectional=True),
    "steps": lambda: StepLSTM(5, 9),
    "elman": lambda: Elman(5, 36, layers=2),
}
each_layer = pytest.mark.parametrize("kind", LAYERS)


def build(kind, seed=0):
    torch.manual_seed(seed)
    return nn.Sequential(Embedding(torch.randn(WORDS, 5)), LAYERS[kind]()).eval()


def texts(seed, lengths=(7, 1, 4), low=0, high=6):
    ids = torch.randint(
        low, high, (len(lengths), max(lengths)), generator=torch.Generator().manual_seed(seed)
    )
    return Tokens(ids, torch.tensor(lengths))


def check(network, tokens, mode=torch.inference_mode):
    with mode():
        outputs = network(tokens), deepcopy(network).double()(tokens)
    got, wanted = (each.dense() if isinstance(each, Embedded) else each for each in outputs)
    torch.testing.assert_close(got.double(), wanted, atol=2e-5, rtol=1e-4)


def kept(network):
    return list(projections._tables.get(network[1], {}).values())


@each_layer
@given(st.lists(st.lists(st.integers(1, 12), min_size=1, max_size=5), min_size=2, max_size=3))
def test_batch_after_batch(kind, batches):
    network = build(kind)
    for turn, lengths in enumerate(batches):
        check(
            network, texts(turn, lengths, high=4 + 4 * turn), [torch.inference_mode, torch.no_grad][turn % 2]
        )


@each_layer
def test_a_known_word_is_not_projected_again(kind):
    network, first, second = build(kind), texts(0), texts(1, low=3, high=9)
    for tokens in (first, second, first):
        check(network, tokens)
    assert {table.used for table in kept(network)} == {len(torch.cat([first.ids, second.ids]).unique())}


@each_layer
def test_nothing_goes_stale(kind):
    network, tokens = build(kind), texts(0)
    check(network, tokens)
    for weight in network.parameters():
        weight.data.neg_()  # which no version counter sees
        check(network, tokens)
    network.load_state_dict(build(kind, seed=1).state_dict())
    check(network, tokens)
    network[0].register_forward_hook(lambda _, __, words: words._replace(vectors=words.vectors.flip(1)))
    check(network, tokens)


@each_layer
def test_a_full_table_starts_again_while_threads_read_it(kind, monkeypatch):
    monkeypatch.setattr(projections, "TABLE_BYTES", 10 * 36 * 4)
    network = build(kind)
    batches = [texts(seed, low=seed, high=seed + 6) for seed in range(WORDS - 6)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda tokens: check(network, tokens), [*batches, texts(0, [50, 50], high=WORDS)]))
    assert {table.rows.nbytes for table in kept(network)} == {projections.TABLE_BYTES}


@each_layer
def test_gradients_and_copies_take_no_table_along(kind):
    network, tokens = build(kind), texts(0)
    size = len(pickle.dumps(network))
    check(network, tokens)
    assert kept(network) and len(pickle.dumps(network)) == size
    output = network(tokens)
    (output.vectors if isinstance(output, Embedded) else output).sum().backward()
    assert not kept(network) and all(weight.grad.to_dense().any() for weight in network.parameters())


@each_layer
def test_nan_weights_are_not_hidden(kind):
    network = build(kind)
    network[0].weight.data.fill_(torch.nan)
    with torch.no_grad():
        output = network(texts(0))
    assert (output.vectors if isinstance(output, Embedded) else output).isnan().all()
