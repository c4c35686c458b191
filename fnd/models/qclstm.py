"""The detector of "Optimal Quad Channel Long Short-Term Memory Based Fake News Classification on English
Corpus"."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from fnd.features import Tokens
from fnd.features.characters import Spelled, WordsAndCharacters
from fnd.models.arguments import require_positive, require_share
from fnd.models.detector import Detector
from fnd.models.layers import AdditiveAttention, Embedding, MaxConv, StepLSTM
from fnd.models.network import Network
from fnd.optim.space import Choice, LogUniform, Uniform

PAPER_CLEANING = (
    *("unicode", "publisher_marks"),
    *("html", "accents", "contractions", "punctuation", "lowercase", "stop_words", "stemming"),
)
CHARACTER_SCALE = 0.1  # the spread of the starting character vectors


class TwoChannels(nn.Module):
    """A CNN beside an LSTM whose outputs and cell states are pooled by attention."""

    def __init__(self, vectors: Tensor, filters: int, width: int, lstm_units: int) -> None:
        super().__init__()
        self.embedding = Embedding(vectors)
        self.convolution = MaxConv(vectors.shape[1], filters, width)
        self.lstm = StepLSTM(vectors.shape[1], lstm_units)
        self.attention = AdditiveAttention(2 * lstm_units, lstm_units)

    def forward(self, tokens: Tokens) -> Tensor:
        embedded = self.embedding(tokens)
        return torch.cat([self.convolution(embedded), self.attention(self.lstm(embedded))], dim=1)

    def attention_weights(self, tokens: Tokens) -> Tensor:
        """The weight (texts, time) of each token."""
        return self.attention.weights(self.lstm(self.embedding(tokens)))


class QCLSTMNetwork(Network):
    def __init__(
        self, words: Tensor, characters: Tensor, filters: int, width: int, lstm_units: int, dropout: float
    ) -> None:
        super().__init__()
        self.words = TwoChannels(words, filters, width, lstm_units)
        self.characters = TwoChannels(characters, filters, width, lstm_units)
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(2 * (filters + 2 * lstm_units), 1))

    def features(self, inputs: Spelled) -> Tensor:
        return torch.cat([self.words(inputs.words), self.characters(inputs.characters)], dim=1)

    def attention_weights(self, inputs: Spelled) -> Tensor:
        """The weight (texts, time) of each word. `self.characters` has the same method."""
        return self.words.attention_weights(inputs.words)


class QCLSTM(Detector):
    """Words and characters, each through a CNN and an LSTM with attention.

    Args:
        filters: Filters of each CNN.
        width: The filters' width, in words or characters.
        lstm_units: Units of each LSTM, and of its attention.
        dropout: Dropout on the four channels' features.
        max_chars: Characters read of each text.
        character_size: Width of the character vectors.
        embedding_size: Width of the Word2Vec vectors.
        cleaning: Steps applied to each text, in order.
    """

    search_space = {
        "filters": Choice([32, 64, 128]),
        "lstm_units": Choice([32, 64, 128]),
        "width": Choice([3, 5, 7]),
        "dropout": Uniform(0.1, 0.6),
        "lr": LogUniform(1e-4, 1e-2),
        "batch_size": Choice([32, 64, 128]),
    }

    def __init__(
        self,
        filters: int = 64,
        width: int = 3,
        lstm_units: int = 64,
        dropout: float = 0.3,
        max_chars: int = 1024,
        character_size: int = 32,
        embedding_size: int = 100,
        cleaning: Sequence[str] = PAPER_CLEANING,
        **kwargs: Any,
    ) -> None:
        super().__init__(embedding_size=embedding_size, cleaning=cleaning, **kwargs)
        require_positive(filters=filters, width=width, lstm_units=lstm_units)
        require_positive(max_chars=max_chars, character_size=character_size)
        require_share(dropout=dropout)
        self.max_chars, self.character_size = max_chars, character_size
        self._sizes = filters, width, lstm_units, dropout

    def build_featurizer(self) -> WordsAndCharacters:
        return WordsAndCharacters(self.cleaner, *self._words, max_chars=self.max_chars)

    def build_network(self) -> QCLSTMNetwork:
        characters = CHARACTER_SCALE * torch.randn(self.featurizer.character_count, self.character_size)
        return QCLSTMNetwork(self.featurizer.vectors, characters, *self._sizes)
