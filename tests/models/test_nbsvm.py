import numpy as np
import pytest
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from fnd.data import Files
from fnd.models import NBSVM


def test_equals_an_svm_on_rows_weighted_by_scikit_learns_naive_bayes(train, news):
    detector, data = NBSVM(char_ngrams=0), Files(news, split="random")
    train(detector, data)
    known, new = (
        detector.featurizer.transform(data.rows(part)).matrix.toarray() for part in ("train", "test")
    )
    labels = data.rows("train")["label"]
    scales = np.abs(np.diff(MultinomialNB().fit(known > 0, labels).feature_log_prob_, axis=0)) ** 0.5
    wanted = LinearSVC().fit(normalize(known * scales), labels).decision_function(normalize(new * scales))
    assert detector.raw_logits(data.rows("test")).numpy() == pytest.approx(wanted, abs=0.01)
