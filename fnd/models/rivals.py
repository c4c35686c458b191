"""The plain networks that the papers compare with: word vectors, one reader, dropout and a logit."""

from typing import Any

from torch import Tensor, nn

from fnd.features import Tokens
from fnd.models.arguments import require_positive, require_share
from fnd.models.detector import Detector
from fnd.models.layers import Conv, Elman, Embedded, Embedding, FinalLSTM, MaxConv
from fnd.models.network import Network
from fnd.optim.space import Choice, LogUniform, Uniform


class RivalNetwork(Network):
    def __init__(self, vectors: Tensor, reader: nn.Module, features: int, dropout: float) -> None:
        super().__init__()
        self.embedding, self.reader = Embedding(vectors), reader
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(features, 1))

    def features(self, inputs: Tokens) -> Tensor:
        return self.reader(self.embedding(inputs))


class _Mean(nn.Module):
    def forward(self, states: Embedded) -> Tensor:
        return states.mean()


class _Rival(Detector):
    """A subclass implements `build_reader`.

    Args:
        units: The size of each layer: its filters, or its recurrent units in each direction.
        dropout: Dropout on the features.
        embedding_size: Width of the Word2Vec vectors.
    """

    search_space = {
        "units": Choice([32, 64, 128]),
        "dropout": Uniform(0.1, 0.6),
        "lr": LogUniform(1e-4, 1e-2),
        "batch_size": Choice([32, 64, 128]),
    }
    directions = 1

    def __init__(
        self, units: int = 64, dropout: float = 0.3, embedding_size: int = 100, **kwargs: Any
    ) -> None:
        super().__init__(embedding_size=embedding_size, **kwargs)
        require_positive(units=units)
        require_share(dropout=dropout)
        self.units, self.dropout = units, dropout

    def build_reader(self, inputs: int) -> nn.Module:
        """A module from word vectors of this width to `directions * units` features per text."""
        raise NotImplementedError

    def build_network(self) -> RivalNetwork:
        vectors = self.featurizer.vectors
        reader = self.build_reader(vectors.shape[1])
        return RivalNetwork(vectors, reader, self.directions * self.units, self.dropout)


class CNN(_Rival):
    """A convolution over word vectors, with max over time.

    Args:
        width: The filters' width, in words.
    """

    search_space = _Rival.search_space | {"width": Choice([3, 5, 7])}

    def __init__(self, width: int = 3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require_positive(width=width)
        self.width = width

    def build_reader(self, inputs: int) -> nn.Module:
        return MaxConv(inputs, self.units, self.width)


class RNN(_Rival):
    """A tanh RNN over word vectors, with the mean over time."""

    def build_reader(self, inputs: int) -> nn.Module:
        return nn.Sequential(Elman(inputs, self.units), _Mean())


class LSTM(_Rival):
    """The final state of an LSTM over word vectors."""

    def build_reader(self, inputs: int) -> nn.Module:
        return FinalLSTM(inputs, self.units, bidirectional=self.directions == 2)


class BiLSTM(LSTM):
    """The two final states of a bidirectional LSTM over word vectors."""

    directions = 2


class CNNLSTM(CNN):
    """A convolution over word vectors, then the final state of an LSTM over its output."""

    def build_reader(self, inputs: int) -> nn.Module:
        return nn.Sequential(Conv(inputs, self.units, self.width), FinalLSTM(self.units, self.units))
