"""The graph rivals of "News dissemination false information detection algorithms based on intelligent
information processing and hybrid networks", on torch_geometric."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fnd.errors import FndError
from fnd.features.graph import RELATIONS, Graph, TextGraph
from fnd.models.arguments import require_positive, require_share
from fnd.models.detector import Detector
from fnd.models.network import Network
from fnd.optim.space import Choice, LogUniform, Uniform

HEADS = 4


class GraphNetwork(Network):
    """Two rounds of messages. A layer maps all nodes, the first few of them and the edges into those to the
    next vectors of these few."""

    head: nn.Linear

    def __init__(self, entry: nn.Module, layers: Sequence[nn.Module], width: int, dropout: float) -> None:
        super().__init__()
        self.entry, self.layers, self.dropout = entry, nn.ModuleList(layers), nn.Dropout(dropout)
        self.head = nn.Linear(width, 1)

    def features(self, inputs: Graph) -> Tensor:
        nodes, edges, relations, texts = inputs
        # The vectors have unit length in each relation. Layers expect values of about 1.
        nodes = self.entry(nodes.to(self.head.weight) * (nodes.shape[1] / RELATIONS) ** 0.5)
        nodes = self.dropout(self.layers[0](nodes, nodes, edges, relations))
        last = edges[1] < texts
        return self.dropout(self.layers[1](nodes, nodes[:texts], edges[:, last], relations[last]))


class UnionLayer(nn.Module):
    """A convolution over the edges of both relations, each counted once, and a loop on every node."""

    def __init__(self, convolution: nn.Module, activation: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.convolution, self.activation = convolution, activation

    def forward(self, nodes: Tensor, receivers: Tensor, edges: Tensor, relations: Tensor) -> Tensor:
        from torch_geometric.utils import add_self_loops, coalesce

        edges = coalesce(add_self_loops(edges, num_nodes=len(receivers))[0], num_nodes=len(nodes))
        return self.activation(self.convolution((nodes, receivers), edges))


class RelationalLayer(nn.Module):
    def __init__(self, size: int, width: int) -> None:
        from torch_geometric.nn import RGCNConv

        super().__init__()
        self.convolution = RGCNConv(size, width, RELATIONS)

    def forward(self, nodes: Tensor, receivers: Tensor, edges: Tensor, relations: Tensor) -> Tensor:
        return self.convolution((nodes, receivers), edges, relations).relu()


class RelationalTransformerLayer(nn.Module):
    """In each relation, a gate mixes attention over the neighbours with the node itself."""

    def __init__(self, width: int) -> None:
        from torch_geometric.nn import TransformerConv

        super().__init__()
        self.attentions = nn.ModuleList(
            TransformerConv(width, width // HEADS, HEADS, root_weight=False) for _ in range(RELATIONS)
        )
        self.gate = nn.Linear(2 * width, width)
        self.mix = nn.Parameter(torch.zeros(RELATIONS))

    def forward(self, nodes: Tensor, receivers: Tensor, edges: Tensor, relations: Tensor) -> Tensor:
        mixed = torch.zeros_like(receivers)
        for relation, (attention, share) in enumerate(zip(self.attentions, self.mix.softmax(0), strict=True)):
            heard = attention((nodes, receivers), edges[:, relations == relation])
            gate = self.gate(torch.cat([heard, receivers], dim=1)).sigmoid()
            mixed = mixed + share * (gate * heard.tanh() + (1 - gate) * receivers)
        return mixed


class GraphDetector(Detector):
    """Judges a text by itself and by the training texts that are most like it.

    Args:
        neighbours: Edges into each text, in each of the two relations.
        node_size: Width of a text's vector, half from words and half from characters.
        max_chars: Characters read of each text.
        lr: Adam's learning rate.
        batch_size: Texts judged per training step. Each brings the texts within two edges of it.
    """

    search_space: dict[str, Any] = {"lr": LogUniform(1e-3, 3e-2)}

    def __init__(
        self,
        neighbours: int = 10,
        node_size: int = 256,
        max_chars: int = 2000,
        lr: float = 5e-3,
        batch_size: int = 256,
        **kwargs: Any,
    ) -> None:
        # A graph uses no word vectors. Fixing their arguments here hides them.
        super().__init__(
            lr=lr,
            batch_size=batch_size,
            max_tokens=1,
            min_count=1,
            embedding_size=1,
            word2vec_epochs=1,
            vectors=None,
            **kwargs,
        )
        if find_spec("torch_geometric") is None:
            raise FndError(
                f"{type(self).__name__} needs torch_geometric, which is not installed. In the project's "
                "folder, run: pip install '.[graph]'"
            )
        require_positive(neighbours=neighbours, max_chars=max_chars)
        _require_multiple(RELATIONS, node_size=node_size)
        self.node_size, self._graph = node_size, (neighbours, node_size, max_chars)

    def build_featurizer(self) -> TextGraph:
        return TextGraph(self.cleaner, *self._graph)


class SGC(GraphDetector):
    """Simple graph convolution: logistic regression on vectors averaged twice over similar texts."""

    def build_network(self) -> GraphNetwork:
        from torch_geometric.nn import SimpleConv

        layers = [UnionLayer(SimpleConv("mean"), nn.Identity()) for _ in range(2)]
        return GraphNetwork(nn.Identity(), layers, self.node_size, dropout=0)


class DeepGraphDetector(GraphDetector):
    """A graph detector whose two layers have weights.

    Args:
        width: Units of each layer, a multiple of 4.
        dropout: Dropout after each layer.
    """

    search_space = {"width": Choice([64, 128, 256]), "dropout": Uniform(0, 0.6)} | GraphDetector.search_space

    def __init__(self, width: int = 128, dropout: float = 0.3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        _require_multiple(HEADS, width=width)
        require_share(dropout=dropout)
        self.width, self.dropout = width, dropout


class GAT(DeepGraphDetector):
    """Graph attention over similar texts, with four heads."""

    def build_network(self) -> GraphNetwork:
        from torch_geometric.nn import GATConv

        layers = [
            UnionLayer(GATConv(size, self.width // HEADS, HEADS, add_self_loops=False), F.elu)
            for size in (self.node_size, self.width)
        ]
        return GraphNetwork(nn.Identity(), layers, self.width, self.dropout)


class RGCN(DeepGraphDetector):
    """Relational graph convolution, with weights of its own for texts alike in words and in characters."""

    def build_network(self) -> GraphNetwork:
        layers = [RelationalLayer(size, self.width) for size in (self.node_size, self.width)]
        return GraphNetwork(nn.Identity(), layers, self.width, self.dropout)


class RGT(DeepGraphDetector):
    """Relational graph transformer: gated attention over texts alike in words and in characters."""

    def build_network(self) -> GraphNetwork:
        layers = [RelationalTransformerLayer(self.width) for _ in range(2)]
        return GraphNetwork(nn.Linear(self.node_size, self.width), layers, self.width, self.dropout)


def _require_multiple(step: int, **settings: int) -> None:
    for name, value in settings.items():
        if value <= 0 or value % step:
            raise FndError(f"`{name}` must be a multiple of {step} above 0, not {value!r}.")
