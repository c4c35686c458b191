import numpy as np
import pandas as pd
import pytest
import torch

from fnd.errors import FndError
from fnd.features import Graph
from fnd.models import GAT, RGCN, RGT, SGC, graph
from fnd.models.arguments import argument_names

pytest.importorskip("torch_geometric")


def built(cls, news):
    """The detector's network, its 80 training nodes, and one adjacency matrix per relation."""
    torch.manual_seed(0)
    detector = cls(node_size=16, neighbours=2)
    detector.featurizer = detector.build_featurizer()
    nodes = detector.featurizer.fit(pd.DataFrame({"title": "", "text": news["text"]}), seed=0)
    adjacency = torch.zeros(2, 80, 80).scatter_(2, nodes.neighbours.transpose(0, 1).long(), 1)
    return detector.build_network().eval(), nodes, adjacency


def test_sgc_averages_twice_over_the_union_with_loops(news):
    network, nodes, adjacency = built(SGC, news)
    union = adjacency.amax(dim=0) + torch.eye(80)
    mean = union / union.sum(dim=1, keepdim=True)
    expected = mean @ mean @ nodes.vectors * 8**0.5
    torch.testing.assert_close(network.features(nodes.take(np.array([7, 3]))), expected[[7, 3]])
    assert network.double()(nodes.take(np.array([7]))).dtype == torch.float64


@pytest.mark.parametrize("cls", [GAT, RGCN, RGT])
def test_a_batchs_subgraph_gives_what_the_whole_graph_does(cls, news):
    network, nodes, adjacency = built(cls, news)
    relations, receivers, senders = adjacency.nonzero(as_tuple=True)
    whole = network(Graph(nodes.vectors, torch.stack([senders, receivers]), relations, 80))
    batch = nodes.take(np.array([7, 3]))
    assert len(batch.nodes) < 50
    torch.testing.assert_close(network(batch), whole[[7, 3]])
    rewired = batch._replace(edges=torch.stack([batch.edges[0].flip(0), batch.edges[1]]))
    assert not torch.allclose(network(rewired), network(batch))


def test_the_transformer_layer_follows_its_equations():
    torch.manual_seed(0)
    layer, nodes = graph.RelationalTransformerLayer(8), torch.randn(4, 8)
    layer.mix.data = torch.tensor([3.0, 1]).log()
    expected = 0
    for attention, senders, share in zip(layer.attentions, ([1, 2], [3]), (0.75, 0.25), strict=True):
        query = attention.lin_query(nodes[0]).view(4, 2)
        keys, values = (
            part(nodes[senders]).view(-1, 4, 2) for part in (attention.lin_key, attention.lin_value)
        )
        heard = (((keys * query).sum(2, keepdim=True) / 2**0.5).softmax(0) * values).sum(0).flatten()
        gate = layer.gate(torch.cat([heard, nodes[0]])).sigmoid()
        expected += share * (gate * heard.tanh() + (1 - gate) * nodes[0])
    result = layer(nodes, nodes[:1], torch.tensor([[1, 2, 3], [0, 0, 0]]), torch.tensor([0, 0, 1]))
    torch.testing.assert_close(result[0], expected)


def test_a_missing_extra_is_refused_with_the_install_command(monkeypatch):
    monkeypatch.setattr(graph, "find_spec", lambda name: None)
    with pytest.raises(FndError, match=r"pip install '\.\[graph\]'"):
        RGT()


@pytest.mark.parametrize("settings", [{"width": 6}, {"node_size": 5}, {"neighbours": 0}, {"dropout": 1}])
def test_impossible_settings(settings):
    with pytest.raises(FndError, match=next(iter(settings))):
        GAT(**settings)


def test_no_argument_is_shown_that_does_nothing():
    assert not argument_names(SGC) & {"width", "dropout", "vectors", "max_tokens", "embedding_size"}
