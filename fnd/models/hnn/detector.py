"""HNN's arguments, composite loss and optimiser."""

from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from fnd.errors import FndError, unknown
from fnd.features.sequences import FIRST_WORD
from fnd.features.weighted import WeightedSequences
from fnd.models.arguments import require_positive
from fnd.models.batches import Batch
from fnd.models.detector import Detector
from fnd.models.hnn.bags import Bag, OneHotBag, TfidfBag
from fnd.models.hnn.network import HNNNetwork
from fnd.optim.space import Choice

CLEANING = ("unicode", "publisher_marks", "html", "punctuation", "digits", "lowercase", "stop_words")


class HNN(Detector):
    """An RNN, a CNN and attention over frozen word vectors, with bags of words beside them.

    Args:
        units: Width of the RNN, the attention, each bag and the layer that fuses them. The CNN has half as
            many filters of each width.
        rnn_layers: Layers of the RNN.
        rnn: Use the RNN.
        cnn: Use the CNN.
        attention: Use attention, over the RNN's states or else over the words.
        one_hot: Use the side input that says which words a text has.
        tfidf: Use the side input of TF-IDF weights.
        bag_words: The side inputs know this many of the most frequent words.
        adversarial: Train against a generator with the composite loss. Otherwise the loss is plain BCE.
        label_weight: Weight of the two label terms in the composite loss.
        reconstruction_weight: Weight of the generator's reconstruction error in the composite loss.
        optimizer: `adam`, or `sgd` with momentum 0.9.
        lr: The learning rate.
        weight_decay: L2 penalty.
        cleaning: Steps applied to each text, in order.
        embedding_size: Width of the Word2Vec vectors.
    """

    search_space = {
        "lr": Choice([1e-4, 1e-3, 1e-2]),
        "weight_decay": Choice([1e-3, 1e-2, 1e-1]),
        "units": Choice([128, 256, 512]),
        "rnn_layers": Choice([2, 3, 4]),
        "optimizer": Choice(["adam", "sgd"]),
        "batch_size": Choice([64, 128, 256]),
    }
    network: HNNNetwork

    def __init__(
        self,
        units: int = 256,
        rnn_layers: int = 4,
        rnn: bool = True,
        cnn: bool = True,
        attention: bool = True,
        one_hot: bool = True,
        tfidf: bool = True,
        bag_words: int = 20_000,
        adversarial: bool = True,
        label_weight: float = 10.0,
        reconstruction_weight: float = 10.0,
        optimizer: Literal["adam", "sgd"] = "adam",
        lr: float = 1e-3,
        weight_decay: float = 1e-3,
        cleaning: Sequence[str] = CLEANING,
        embedding_size: int = 100,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            lr=lr, weight_decay=weight_decay, cleaning=cleaning, embedding_size=embedding_size, **kwargs
        )
        require_positive(units=units, rnn_layers=rnn_layers, bag_words=bag_words, label_weight=label_weight)
        if not reconstruction_weight >= 0:
            raise FndError(f"`reconstruction_weight` must be 0 or more, not {reconstruction_weight}.")
        if not (rnn or cnn or attention):
            raise FndError(
                "`rnn`, `cnn` and `attention` are all off. Turn one on, or for bags of words alone use "
                "TfidfLinear."
            )
        if optimizer not in (optimizers := ("adam", "sgd")):
            raise unknown("optimizer", optimizer, optimizers)
        self.units, self.one_hot, self.tfidf, self.bag_words = units, one_hot, tfidf, bag_words
        self.label_weight, self.reconstruction_weight = label_weight, reconstruction_weight
        self.sgd = optimizer == "sgd"
        self._parts = rnn_layers if rnn else 0, cnn, attention, adversarial

    def build_featurizer(self) -> WeightedSequences:
        return WeightedSequences(self.cleaner, *self._words)

    def build_network(self) -> HNNNetwork:
        idf = self.featurizer.idf[: FIRST_WORD + self.bag_words]  # words are numbered by frequency
        bags: list[Bag] = [OneHotBag(len(idf), self.units)] if self.one_hot else []
        bags += [TfidfBag(idf, self.units)] if self.tfidf else []
        for bag in bags:
            bag.sparse = not self.sgd  # SGD's L2 takes no sparse gradient
        return HNNNetwork(self.featurizer.vectors, bags, self.units, *self._parts)

    def loss(self, batch: Batch) -> Tensor:
        network, labels = self.network, batch.labels
        if not network.adversary:
            return super().loss(batch)
        words = network.embedding(batch.inputs)
        generated = network.adversary.generator(words)
        sides = [bag(batch.inputs).repeat(2, 1) for bag in network.bags]  # a forged text keeps its bags
        features, game = network.adversary.play(
            words, generated.words, lambda both: network.fuse(both, sides)
        )
        mistakes = F.binary_cross_entropy_with_logits(
            network.head(features).flatten(), labels, reduction="none"
        )
        mistakes = mistakes + (labels - generated.p_fake).abs()
        labelling = (mistakes * (1 + (self.fake_weight - 1) * labels)).mean()
        return game + self.label_weight * labelling + self.reconstruction_weight * generated.error

    def configure_optimizers(self) -> Any:
        # Both optimisers treat each weight alone, so one of them steps as one for each player would.
        if self.sgd:
            return torch.optim.SGD(self.parameters(), self.lr, momentum=0.9, weight_decay=self.weight_decay)
        return super().configure_optimizers()

    def clipped_together(self) -> list[list[Tensor]]:
        """Each player's gradient is clipped alone."""
        named = list(self.named_parameters())
        return [[p for name, p in named if (".generator." in name) == own] for own in (False, True)]
