"""What is particular to the plain rivals. The conformance check covers the rest."""

from types import SimpleNamespace

import pytest
import torch
from torch import nn

from fnd.errors import FndError
from fnd.features import Tokens
from fnd.models import CNN, CNNLSTM, LSTM, RNN, BiLSTM


def convolved(layer, words):
    return nn.Conv1d.forward(layer, words.T).relu().T


def final(layer, words):
    return nn.LSTM.forward(layer, words)[1][0].flatten()


REFERENCES = {
    CNN: (4, lambda reader, words: convolved(reader, words).max(dim=0).values),
    RNN: (4, lambda reader, words: nn.RNN.forward(reader[0], words)[0].mean(dim=0)),
    LSTM: (4, final),
    BiLSTM: (8, final),
    CNNLSTM: (4, lambda reader, words: final(reader[1], convolved(reader[0], words))),
}


@pytest.mark.parametrize("kind", REFERENCES)
def test_features_match_torch_on_each_text_alone(kind):
    torch.manual_seed(0)
    detector, vectors, (width, reference) = kind(units=4), torch.randn(9, 5), REFERENCES[kind]
    detector.featurizer = SimpleNamespace(vectors=vectors)
    network, tokens = detector.build_network(), Tokens(torch.randint(9, (2, 8)), torch.tensor([4, 8]))
    wanted = [reference(network.reader, vectors[ids[:length]]) for ids, length in zip(*tokens, strict=True)]
    torch.testing.assert_close(network.features(tokens), torch.stack(wanted))
    assert len(wanted[0]) == width
    assert network(tokens).shape == (2, 1)


@pytest.mark.parametrize(("kind", "name"), [(RNN, "units"), (LSTM, "dropout"), (CNNLSTM, "width")])
def test_impossible_settings_are_refused(kind, name):
    with pytest.raises(FndError, match=name):
        kind(**{name: -1})
