from torch import nn

from fnd.features import WithNumbers
from fnd.models import Detector
from fnd.models.layers import Embedding, MaxConv


class Shares(Detector):
    extra_columns = ["shares"]
    search_space = {"lr": [0.003, 0.01]}

    def build_featurizer(self):
        return WithNumbers(super().build_featurizer(), self.extra_columns)

    def build_network(self):
        vectors = self.featurizer.text.vectors
        text = nn.Sequential(Embedding(vectors), MaxConv(vectors.shape[1], 64, width=3), nn.Linear(64, 2))
        return nn.ModuleDict({"text": text, "shares": nn.Linear(1, 1)})

    def forward(self, inputs):  # the text's first output and the shares add up to the logit
        return self.network.text(inputs[0])[:, 0] + self.network.shares(inputs[1])[:, 0]

    def loss(self, batch):  # the text's second output must guess the shares
        tokens, shares = batch.inputs
        return super().loss(batch) + 0.1 * (self.network.text(tokens)[:, 1:] - shares).square().mean()
