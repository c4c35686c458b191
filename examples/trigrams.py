from torch import nn

from fnd.models import Detector
from fnd.models.layers import Embedding, MaxConv


class Trigrams(Detector):
    search_space = {"filters": [32, 64, 128]}

    def __init__(self, filters: int = 64, **kwargs):
        super().__init__(**kwargs)
        self.filters = filters

    def build_network(self):
        vectors = self.featurizer.vectors
        convolution = MaxConv(vectors.shape[1], self.filters, width=3)
        return nn.Sequential(Embedding(vectors), convolution, nn.Linear(self.filters, 1))
