import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from fnd.errors import FndError
from fnd.features import Cleaner, MeanVectors, Tfidf, WithNumbers, WordSequences, tfidf
from fnd.features.segmentation import segment
from fnd.features.vectors import FILE_SCALE, read_vectors


def rows(*texts):
    return pd.DataFrame({"title": "", "text": list(texts)}, dtype="str")


def test_word_numbers_by_hand():
    featurizer = WordSequences(Cleaner(), max_tokens=3, vector_size=4)
    featurizer.fit(rows("b a b", "a b rare", "x y z late late"), seed=0)
    assert featurizer.words == ["b", "a"]
    ids, lengths = featurizer.transform(rows("A new b a", "", "b")).take(np.array([2, 0, 1]))
    assert ids.tolist() == [[2, 0, 0], [3, 1, 2], [1, 0, 0]]
    assert lengths.tolist() == [1, 3, 1]


def test_word2vec_follows_the_seed(news):
    def vectors(seed):
        featurizer = WordSequences(Cleaner(), vector_size=8)
        featurizer.fit(rows(*news["text"]), seed)
        return featurizer.vectors

    assert vectors(1).equal(vectors(1))
    assert not vectors(1).equal(vectors(2))


def test_a_one_word_vocabulary_has_finite_vectors():
    featurizer = WordSequences(Cleaner(), vector_size=4)
    featurizer.fit(rows("a b", "a c"), seed=0)
    assert featurizer.vectors.isfinite().all()


def test_no_repeated_word_is_refused():
    with pytest.raises(FndError, match="min_count"):
        WordSequences(Cleaner()).fit(rows("a", "b"), seed=0)


@pytest.mark.parametrize("chunk", [200_000, 150])
def test_tfidf_equals_scikit_learn(news, monkeypatch, chunk):
    monkeypatch.setattr(tfidf, "_CHUNK", chunk)
    train, other = rows(*news["text"][:60], "", "北京 北京大学"), rows(*news["text"][60:], "", "😀", "北京")
    featurizer = Tfidf(Cleaner())
    ours = featurizer.fit(train, seed=0).matrix, featurizer.transform(other).matrix

    common = {"sublinear_tf": True, "min_df": 2}
    references = [
        TfidfVectorizer(
            tokenizer=lambda text: segment(text, 999), token_pattern=None, ngram_range=(1, 2), **common
        ),
        TfidfVectorizer(analyzer="char", ngram_range=(1, 4), **common),
    ]
    cleaned = [list(Cleaner()(part)) for part in (train, other)]
    theirs = [
        sparse.hstack([each.fit(cleaned[0]).transform(part) for each in references]) for part in cleaned
    ]
    assert ours[0].shape == theirs[0].shape
    for mine, reference in zip(
        ours, theirs, strict=True
    ):  # the columns' order differs; their products cannot
        np.testing.assert_allclose(
            (mine @ ours[0].T).toarray(), (reference @ theirs[0].T).toarray(), atol=1e-5
        )


GLOVE = '" 9 9\nthe 1 0\n. . . 7 7\nthe end 5 5\nParis -1 0\n'


@pytest.mark.parametrize("content", [GLOVE, "5 2\n" + GLOVE.replace("\n", " \r\n"), "\ufeff" + GLOVE + "\n"])
def test_vector_files_with_and_without_header(tmp_path, content):
    (tmp_path / "v.txt").write_bytes(content.encode())
    vectors = read_vectors(str(tmp_path / "v.txt"), ["the", "paris", "absent"], seed=0)
    np.testing.assert_allclose(vectors[:2] / FILE_SCALE, [[2**0.5, 0], [-(2**0.5), 0]], rtol=1e-6)
    assert vectors[2].any()


def test_binary_word2vec(tmp_path):
    table = KeyedVectors(2)
    table.add_vectors(["北", "京"], np.array([[3.0, 1], [1, 3]]))
    table.save_word2vec_format(str(tmp_path / "v.bin"), binary=True)
    np.testing.assert_allclose(
        read_vectors(str(tmp_path / "v.bin"), ["京", "北"], 0) / FILE_SCALE, [[-1, 1], [1, -1]]
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.txt", b"a 1 2\nb 1", "line 2"),
        ("v.txt", b"a 1 2\nb x y", "not a whole"),
        ("v.txt", b"a 1 nan\nb 1 2", "not finite"),
        ("v.txt", b"", "only 0"),
        ("v.txt", b"x 1 2\ny 1 2", "language"),
        ("v.txt", b"2 2\na \xff\xfe\x80", "named .bin"),
        ("v.bin", b"2 2\na \x00", "not a whole"),
    ],
)
def test_bad_vector_files(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(FndError, match=message):
        read_vectors(str(tmp_path / name), ["a", "b"], seed=0)


def test_real_vector_files(corpora):
    glove = read_vectors(str(corpora / "vectors/glove.6B.50d.10k.txt"), ["king", "queen", "the", '"'], 0)
    assert glove.shape == (4, 50)
    assert glove[0] @ glove[1] > glove[0] @ glove[2]
    assert read_vectors(str(corpora / "vectors/tencent_zh_chars.200d.bin"), ["北", "京"], 0).shape == (2, 200)


def test_a_vector_file_that_ends_early_or_is_missing_is_refused(tmp_path):
    (tmp_path / "v.txt").write_text("3 2\na 1 2\nb 2 1\n")
    for name, message in (("v.txt", "after 2 of the 3"), ("none.txt", "does not exist")):
        with pytest.raises(FndError, match=message):
            WordSequences(Cleaner(), vector_file=str(tmp_path / name)).fit(rows("a b", "a b"), seed=0)


def test_a_stem_starts_from_the_mean_of_its_training_words(tmp_path):
    (tmp_path / "v.txt").write_text("runs 4 0\nrunning 0 2\nrun 9 9\nponies -2 -1\n")
    featurizer = WordSequences(Cleaner(["lowercase", "stemming"]), vector_file=str(tmp_path / "v.txt"))
    featurizer.fit(rows("Runs running runs", "ponies pony"), seed=0)
    assert featurizer.words == ["run", "poni"]
    np.testing.assert_allclose(featurizer.vectors[2:] / FILE_SCALE * 2.5**0.5, [[2, 1], [-2, -1]], rtol=1e-6)


def test_mean_vectors_are_standardised_over_the_training_texts(news):
    featurizer = MeanVectors(Cleaner(), vector_size=60)
    ids, lengths = featurizer.fit(rows(*news["text"], ""), seed=0).take(np.arange(81))
    means = featurizer.vectors[ids].sum(dim=1) / lengths[:, None]
    np.testing.assert_allclose(means.mean(dim=0), 0, atol=1e-5)
    np.testing.assert_allclose(means.std(dim=0, correction=0), 1, atol=1e-5)
    assert np.linalg.matrix_rank(featurizer.vectors) == 60


def test_tfidf_of_longer_character_ngrams_equals_scikit_learn(news):
    texts = list(Cleaner()(rows(*news["text"], "ab")))
    ours = Tfidf(Cleaner(), 0, 5, shortest_chars=3).fit(rows(*texts), seed=0).matrix
    theirs = TfidfVectorizer(analyzer="char", ngram_range=(3, 5), sublinear_tf=True, min_df=2).fit_transform(
        texts
    )
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)
    commonest = Tfidf(Cleaner(), 1, 0, max_grams=1).fit(rows("a b", "a b", "b"), seed=0).matrix
    assert commonest.toarray().tolist() == [[1], [1], [1]]


def test_numbers_by_hand():
    featurizer = WithNumbers(Tfidf(Cleaner()), ["n", "same"])
    featurizer.fit(rows("a", "a", "a").assign(n=[str(np.sinh(1)), "", str(np.sinh(5))], same="7"), seed=0)
    _, numbers = featurizer.transform(rows("a", "a").assign(n=[0, None], same=7)).take(np.arange(2))
    np.testing.assert_allclose(numbers, [[-1.5, 0], [0, 0]], atol=1e-6)
    for cell in ("1,200", "inf"):
        with pytest.raises(FndError, match=f"'n' must hold numbers.*{cell}"):
            featurizer.transform(rows("a").assign(n=cell, same=7))
    with pytest.raises(FndError, match="'same' is blank"):
        featurizer.fit(rows("a", "a").assign(n=1, same=""), seed=0)
