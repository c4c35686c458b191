import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from fnd.errors import FndError
from fnd.features import Cleaner, TextGraph, graph


def rows(*texts):
    return pd.DataFrame({"title": "", "text": list(texts)}, dtype="str")


def test_at_full_rank_the_neighbours_are_those_of_tfidf(news):
    texts = list(Cleaner()(rows(*news["text"])))
    nodes = TextGraph(Cleaner(), neighbours=3).fit(rows(*texts), seed=0)
    reference = TfidfVectorizer(analyzer="char", ngram_range=(3, 5), sublinear_tf=True, min_df=2)
    likeness = cosine_similarity(reference.fit_transform(texts)) - np.eye(len(texts))
    found = np.take_along_axis(likeness, nodes.neighbours[:, 1].numpy(), axis=1)
    np.testing.assert_allclose(found, -np.sort(-likeness)[:, :3], atol=2e-3)


def test_a_text_is_never_its_own_neighbour_nor_its_copys(news):
    train = rows(*news["text"], news["text"][0].upper())
    featurizer = TextGraph(Cleaner(), size=16)
    neighbours = featurizer.fit(train, seed=0).neighbours
    assert not (neighbours == torch.arange(81)[:, None, None]).any()
    assert 80 not in neighbours[0]
    assert featurizer.transform(train).neighbours.equal(neighbours)


def test_new_texts_send_no_edge_and_unknown_ones_get_none(news):
    featurizer = TextGraph(Cleaner(), size=16)
    featurizer.fit(rows(*news["text"][:60]), seed=0)
    _, edges, _, texts = featurizer.transform(rows("", "жщъ", *news["text"][60:])).take(np.arange(22))
    assert edges[0].min() == texts == 22
    assert edges[1].min() == 2
    assert featurizer.transform(rows()).vectors.shape == (0, 16)


def test_a_large_corpus_is_learned_from_a_sample_and_a_huge_one_refused(news, monkeypatch):
    monkeypatch.setattr(graph, "SAMPLE", 30)
    featurizer = TextGraph(Cleaner(), size=16)
    nodes = featurizer.fit(rows(*news["text"]), seed=0)
    assert featurizer.transform(rows(news["text"][70])).vectors.equal(nodes.vectors[70:71])
    monkeypatch.setattr(graph, "MAX_NODES", 79)
    with pytest.raises(FndError, match="at most 79"):
        featurizer.fit(rows(*news["text"]), seed=0)


def test_texts_with_nothing_in_common_are_refused():
    with pytest.raises(FndError, match="no graph"):
        TextGraph(Cleaner()).fit(rows("a", "b"), seed=0)
