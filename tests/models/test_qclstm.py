"""What is particular to QCLSTM. The conformance check covers saving, odd texts and the search space."""

import pytest
import torch

from fnd.errors import FndError
from fnd.features import Tokens
from fnd.features.characters import Spelled
from fnd.models import QCLSTM
from fnd.models.qclstm import QCLSTMNetwork


@pytest.fixture
def network():
    torch.manual_seed(0)
    return QCLSTMNetwork(torch.randn(9, 5), torch.randn(7, 3), filters=4, width=3, lstm_units=6, dropout=0)


@pytest.fixture
def inputs(network):
    words = Tokens(torch.randint(9, (3, 6)), torch.tensor([2, 6, 1]))
    return Spelled(words, Tokens(torch.randint(7, (3, 20)), torch.tensor([20, 9, 1])))


def test_the_torch_route_gives_the_same_logits_and_trains_every_part(network, inputs):
    fast = network(inputs)
    fast.sum().backward()
    assert all(parameter.grad.to_dense().any() for parameter in network.parameters())
    torch.testing.assert_close(network.double()(inputs).float(), fast)


def test_the_attention_weights_are_those_that_pool_the_states(network, inputs):
    weights = network.attention_weights(inputs)
    assert (weights > 0).sum(dim=1).tolist() == [2, 6, 1]
    torch.testing.assert_close(weights.sum(dim=1), torch.ones(3))
    states = network.words.lstm(network.words.embedding(inputs.words)).dense()
    torch.testing.assert_close(network.features(inputs)[:, 4:16], (weights[..., None] * states).sum(dim=1))


def test_characters_tell_apart_words_that_were_never_seen(train):
    train(detector := QCLSTM(filters=4, lstm_units=4, embedding_size=8), max_epochs=1)
    first, second = detector.predict(["aaaaaaa", "ttttttt"])
    assert first != second


@pytest.mark.parametrize("name", ["filters", "width", "lstm_units", "max_chars", "character_size", "dropout"])
def test_impossible_settings_are_refused(name):
    with pytest.raises(FndError, match=name):
        QCLSTM(**{name: -1})


def test_it_trains_in_bfloat16_on_a_cpu(train):
    train(detector := QCLSTM(filters=8, lstm_units=8, max_chars=40), max_epochs=1, precision="bf16-mixed")
    assert 0 < detector.predict(["a cure"])[0] < 1
