import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit
from sklearn import ensemble, linear_model, neighbors, svm, tree

import fnd
from fnd import models
from fnd.data import Files
from fnd.errors import FndError
from fnd.models.arguments import argument_names
from fnd.models.classical import dsc, trees
from fnd.models.estimator import as_matrix

WEIGHTS = {0: 1.0, 1: 2.0}


def xgboost():
    settings = {"max_depth": 3, "learning_rate": 0.3, "max_bin": 4, "base_score": 0.5}
    return pytest.importorskip("xgboost").XGBClassifier(n_estimators=8, **settings)


LIBRARIES = {
    "regression": (
        lambda: models.LogisticRegression(c=3),
        lambda: linear_model.LogisticRegression(C=3, solver="liblinear", tol=1e-8),
    ),
    "linear svm": (lambda: models.SVM(c=0.5), lambda: svm.LinearSVC(C=0.5)),
    "rbf svm": (lambda: models.SVM(c=2, gamma=0.7), lambda: svm.SVC(C=2, gamma=0.7)),
    "tree": (
        lambda: models.DecisionTree(depth=6, leaf_size=2),
        lambda: tree.DecisionTreeClassifier(max_depth=6, min_samples_leaf=2, random_state=0),
    ),
    "forest": (
        lambda: models.RandomForest(trees=7),
        lambda: ensemble.RandomForestClassifier(7, random_state=0),
    ),
    "adaboost": (
        lambda: models.AdaBoost(trees=9, depth=1, shrinkage=0.5),
        lambda: ensemble.AdaBoostClassifier(n_estimators=9, learning_rate=0.5, random_state=0),
    ),
    "xgboost": (lambda: models.XGBoost(trees=8, depth=3), xgboost),
}


@pytest.fixture(scope="module")
def corpus():
    """Noisy, so that trees grow deep, and with two real texts for each fake."""
    random, labels = np.random.default_rng(0), np.arange(180) % 3 == 0
    words = [f"w{first}{second}" for first in "abcdef" for second in "abcdefgh"]
    texts = [
        " ".join(random.choice(words[8:] if fake else words[:-8], random.integers(6, 14))) for fake in labels
    ]
    labels[:40] = random.permutation(labels[:40])
    rows = pd.DataFrame({"text": texts, "label": np.where(labels, "fake", "real")})
    rows["date"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.permutation(180), "D")
    return Files(rows, split="random", ratios=(4, 1, 1))


@pytest.fixture
def fitted(train, corpus):
    """Fit with class weights. Gives the training matrix, its labels, the test matrix and its raw logits."""

    def fit(detector):
        detector.class_weight = "balanced"
        train(detector, corpus)
        assert detector.fake_weight == pytest.approx(WEIGHTS[1])
        [seen], [new] = (
            detector.loader(corpus.rows("train"), train=True),
            detector.loader(corpus.rows("test")),
        )
        old, fresh = (as_matrix(batch.inputs, detector.featurizer.size) for batch in (seen, new))
        return old, seen.labels.int().numpy(), fresh, detector(new.inputs).detach().numpy()

    return fit


@pytest.mark.parametrize("name", LIBRARIES)
def test_scores_equal_the_librarys(name, fitted):
    detector, library = (build() for build in LIBRARIES[name])
    matrix, labels, new, logits = fitted(detector)
    library.fit(matrix, labels, sample_weight=np.where(labels, 2.0, 1.0))
    assert logits.min() < 0 < logits.max()
    if "svm" in name:
        np.testing.assert_allclose(logits, library.decision_function(new), atol=5e-3)
    else:
        np.testing.assert_allclose(expit(logits), library.predict_proba(new)[:, 1], atol=1.1e-3)


def test_a_value_at_a_threshold_goes_the_librarys_way():
    matrix = sparse.csr_array(np.repeat([[0.0], [1.0], [3.0]], 20, axis=0).astype(np.float32))
    labels, new = np.repeat([1, 0, 1], 20), sparse.csr_array(np.float32([[0], [0.5], [1], [2], [3]]))
    for detector, library in [
        (models.DecisionTree(), tree.DecisionTreeClassifier()),
        (models.XGBoost(8), xgboost()),
    ]:
        detector.network = trees.Forest(1, votes=isinstance(detector, trees.Voting))
        detector.fit_matrix(matrix, labels)
        np.testing.assert_array_equal(
            detector.network.logits(new) > 0, library.fit(matrix, labels).predict(new)
        )


def test_knn_equals_scikit_learns_and_gives_an_unknown_text_the_prior(fitted):
    detector = models.KNN(neighbours=5)
    matrix, labels, new, logits = fitted(detector)
    library = neighbors.KNeighborsClassifier(5, weights=lambda distance: 1 - distance, metric="cosine")
    votes = library.fit(matrix, labels).predict_proba(new) * [1, 2]
    np.testing.assert_allclose(expit(logits), votes[:, 1] / votes.sum(axis=1), atol=1.1e-3)
    assert detector.network.logits(sparse.csr_array((1, matrix.shape[1]))) == pytest.approx(0, abs=1e-6)


def test_elm_is_ridge_regression_on_its_random_layer(fitted, monkeypatch):
    monkeypatch.setattr("fnd.models.classical.elm.CHUNK", 50)
    detector = models.ELM(units=21, c=0.5)
    matrix, labels, new, logits = fitted(detector)
    arrays = detector.network.arrays
    weights = np.where(np.unpackbits(arrays["signs"], axis=1)[:, :21], 1.0, -1.0)
    old, fresh = (np.tanh(rows.toarray() @ weights + arrays["biases"]) for rows in (matrix, new))
    ridge = linear_model.Ridge(alpha=2, fit_intercept=False).fit(old, 2 * labels - 1, 1.0 + labels)
    np.testing.assert_allclose(logits, ridge.predict(fresh), atol=1e-5)


def test_dsc_on_a_hand_worked_stream():
    # B = 4 pairs and beta = 0.5. The second text scores 1 * 1.5 / 3 in the first cluster and 1 * 0.5 / 2 in a
    # new one. The third scores 2 * (0.5 / 4) * (0.5 / 5) = 0.025 and 2 * (0.5 / 2) * (0.5 / 3) = 0.083.
    # The fourth scores (1.5 / 4) * (1.5 / 5) * (0.5 / 6) = 0.009 beside the third, and 0.016 in a new one.
    texts = [np.array(pairs) for pairs in ([0], [0], [1, 2], [1, 2, 3])]
    assert dsc.cluster(texts, 4, alpha=1, beta=0.5).tolist() == [0, 0, 1, 2]
    matrix = sparse.csr_array([[0.1, 0.5, 0.0, 0.4, 0.3], [0, 0, 1, 0, 0]])
    assert [sorted(pairs) for pairs in dsc.word_pairs(matrix, 3)] == [[1 * 5 + 3, 1 * 5 + 4, 3 * 5 + 4], []]


def plain_score(pairs, texts, counts, distinct, beta):
    terms = [(counts[pair] + beta) / (counts.total() + distinct * beta + i) for i, pair in enumerate(pairs)]
    return texts * math.prod(terms)


@given(st.lists(st.sets(st.integers(0, 7)), min_size=1, max_size=12))
def test_dsc_puts_each_text_where_the_formula_is_highest(stream):
    chosen = dsc.cluster([np.array(sorted(pairs), int) for pairs in stream], 8, alpha=0.3, beta=0.1)
    for seen, pairs in enumerate(stream[1:], 1):
        groups = [np.flatnonzero(chosen[:seen] == k) for k in range(chosen[:seen].max() + 1)]
        options = [(len(rows), Counter(pair for row in rows for pair in stream[row])) for rows in groups]
        scores = [plain_score(pairs, *option, 8, 0.1) for option in [*options, (0.3 * seen, Counter())]]
        assert scores[chosen[seen]] == pytest.approx(max(scores), rel=1e-9)


def test_dsc_clusters_by_date_and_answers_with_the_best_clusters_share(fitted, corpus):
    detector = models.DSC(words=5)
    *_, new, logits = fitted(detector)
    rows = corpus.rows("train").sort_values("date")
    texts = dsc.word_pairs(detector.featurizer.transform(rows).matrix, 5)
    known = np.unique(np.concatenate(texts))
    chosen = dsc.cluster([np.searchsorted(known, pairs) for pairs in texts], len(known), 0.03, 0.02)
    groups = [np.flatnonzero(chosen == k) for k in range(chosen.max() + 1)]
    counts = [Counter(pair for row in group for pair in texts[row]) for group in groups]
    fakes = np.bincount(chosen, rows["label"])
    shares = (2 * fakes + 1) / (fakes + np.bincount(chosen) + 2)
    for pairs, logit in zip(dsc.word_pairs(new, 5), logits, strict=True):
        scores = np.array(
            [plain_score(pairs, len(g), c, len(known), 0.02) for g, c in zip(groups, counts, strict=True)]
        )
        assert np.isclose(expit(logit), shares[scores > scores.max() * (1 - 1e-9)]).any()


def spoiled(array):
    """Copies that no fit gives: too short, of another shape or type, or with a number that points outside."""
    yield from (array.reshape(-1)[:-1], array[None], array.to(torch.complex64))
    if array.is_floating_point():
        yield torch.full_like(array, math.nan)
    elif array.dtype == torch.int32:
        yield torch.full_like(array, 2**30)


@pytest.mark.parametrize(
    "build",
    [
        lambda: models.RandomForest(trees=1),
        lambda: models.KNN(),
        lambda: models.SVM(gamma=1),
        lambda: models.ELM(units=16),
        lambda: models.DSC(),
    ],
)
def test_damaged_arrays_are_refused(build, fitted, tmp_path):
    fitted(detector := build())
    detector.save(path := tmp_path / "model.ckpt")
    checkpoint = torch.load(path, weights_only=True)
    state = checkpoint["state_dict"]
    damage = [{name: bad} for name in state if name.startswith("network.") for bad in spoiled(state[name])]
    if "network.children" in state:
        damage.append({"network.children": torch.zeros_like(state["network.children"])})  # an endless walk
    if "network.offsets" in state:  # scipy's own check skips a matrix whose last offset is 0
        damage.append(
            {
                "network.offsets": torch.zeros_like(state["network.offsets"]).index_fill(
                    0, torch.tensor(1), 2**30
                )
            }
        )
    for change in damage:
        with pytest.raises((ValueError, TypeError)):
            detector.load_state_dict(state | change)
    torch.save(checkpoint | {"state_dict": state | damage[-1]}, path)
    with pytest.raises(FndError, match="damaged"):
        fnd.load(path)


def test_xgboost_is_needed_only_to_train(fitted, tmp_path, monkeypatch):
    xgboost()
    fitted(detector := models.XGBoost(trees=3))
    detector.save(tmp_path / "model.ckpt")
    monkeypatch.setattr(trees, "find_spec", lambda name: None)
    assert fnd.load(tmp_path / "model.ckpt").predict(["waa wfh"]) == detector.predict(["waa wfh"])
    with pytest.raises(FndError, match=r"pip install '\.\[xgboost\]'"):
        fitted(models.XGBoost())


@pytest.mark.parametrize("name", models.classical.__all__)
def test_arguments_are_checked_and_none_is_for_networks(name):
    cls = getattr(models, name)
    assert not argument_names(cls) & {"lr", "batch_size", "patience", "max_tokens", "embedding_size"}
    for argument in cls.search_space:
        with pytest.raises(FndError, match=argument):
            cls(**{argument: 0})
