"""The autoencoder among the rivals of "Hybrid optimization driven fake news detection using reinforced
transformer models"."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from fnd.errors import FndError
from fnd.features import MeanVectors, Tokens
from fnd.models.arguments import require_positive, require_share
from fnd.models.batches import Batch
from fnd.models.detector import Detector
from fnd.models.layers import Embedding
from fnd.models.network import Network
from fnd.optim.space import Choice, LogUniform, Uniform


class AutoencoderNetwork(Network):
    def __init__(self, vectors: Tensor, units: int, code_size: int, dropout: float) -> None:
        super().__init__()
        size = vectors.shape[1]
        self.embedding = Embedding(vectors, frozen=True)
        self.encoder = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(size, units), nn.ReLU(), nn.Linear(units, code_size)
        )
        self.decoder = nn.Sequential(nn.Linear(code_size, units), nn.ReLU(), nn.Linear(units, size))
        self.head = nn.Linear(code_size, 1)

    def features(self, inputs: Tokens) -> Tensor:
        return self.encoder(self.embedding(inputs).mean())

    def reconstruction_error(self, inputs: Tokens) -> Tensor:
        means = self.embedding(inputs).mean()
        return F.mse_loss(self.decoder(self.encoder(means)), means)


class Autoencoder(Detector):
    """A classifier on the code of a denoising autoencoder of the mean word vector.

    Args:
        units: Hidden units of the encoder, and of the decoder.
        code_size: Width of the code, which the classifier reads.
        reconstruction_weight: Weight of the mean squared reconstruction error in the loss; 0 for none.
        dropout: The share of the input that is zeroed in training.
        word2vec_epochs: Passes of Word2Vec over the training texts.
    """

    search_space = {
        "units": Choice([128, 256, 512]),
        "code_size": Choice([16, 32, 64]),
        "reconstruction_weight": LogUniform(0.1, 10),
        "dropout": Uniform(0, 0.5),
        "lr": LogUniform(1e-4, 1e-2),
        "batch_size": Choice([32, 64, 128]),
    }
    network: AutoencoderNetwork

    def __init__(
        self,
        units: int = 256,
        code_size: int = 32,
        reconstruction_weight: float = 1.0,
        dropout: float = 0.2,
        word2vec_epochs: int = 15,
        **kwargs: Any,
    ) -> None:
        super().__init__(word2vec_epochs=word2vec_epochs, **kwargs)
        require_positive(units=units, code_size=code_size)
        require_share(dropout=dropout)
        if not reconstruction_weight >= 0:
            raise FndError(f"`reconstruction_weight` must be 0 or more, not {reconstruction_weight}.")
        self.reconstruction_weight, self._sizes = reconstruction_weight, (units, code_size, dropout)

    def build_featurizer(self) -> MeanVectors:
        return MeanVectors(self.cleaner, *self._words)

    def build_network(self) -> AutoencoderNetwork:
        return AutoencoderNetwork(self.featurizer.vectors, *self._sizes)

    def loss(self, batch: Batch) -> Tensor:
        error = self.network.reconstruction_error(batch.inputs)
        return super().loss(batch) + self.reconstruction_weight * error
