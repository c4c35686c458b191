import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fnd.features import Cleaner, WordSequences
from fnd.features.characters import WordsAndCharacters

SETTINGS = {"cleaner": Cleaner(["lowercase"]), "max_tokens": 2, "vector_size": 4}


def table(*texts):
    return pd.DataFrame({"title": "", "text": texts})


TRAIN = table("Ab ab c", "ab 假假", "假 ab ab ab z z")


@pytest.fixture(scope="module")
def fitted():
    featurizer = WordsAndCharacters(**SETTINGS, max_chars=7)
    return featurizer, featurizer.fit(TRAIN, seed=0)


def test_characters_are_numbered_from_the_heads_of_the_cleaned_training_texts(fitted):
    featurizer, _ = fitted
    assert "".join(map(chr, featurizer.alphabet)) == " ab假"  # c is rare, and z lies past the cut
    ids, lengths = featurizer.transform(table("Ba假c😀", "", "a b a b a")).take([0, 1, 2]).characters
    assert ids.tolist() == [[4, 3, 5, 1, 1, 0, 0], [2, 0, 0, 0, 0, 0, 0], [3, 2, 4, 2, 3, 2, 4]]
    assert lengths.tolist() == [5, 1, 7]


def test_fit_and_transform_agree_and_the_words_are_the_usual_ones(fitted):
    featurizer, encoded = fitted
    rows = [0, 1, 2]
    first, again = encoded.take(rows), featurizer.transform(TRAIN).take(rows)
    words = WordSequences(**SETTINGS).fit(TRAIN, seed=0).take(rows)
    assert first.words.ids.tolist() == again.words.ids.tolist() == words.ids.tolist()
    assert first.characters.ids.tolist() == again.characters.ids.tolist()


@given(st.lists(st.text(), min_size=1, max_size=3))
def test_a_restored_featurizer_spells_any_text(fitted, texts):
    restored = WordsAndCharacters(**SETTINGS, max_chars=7)
    restored.load_state_dict(fitted[0].state_dict())
    ids, lengths = restored.transform(table(*texts)).take(list(range(len(texts)))).characters
    numbers = {" ": 2, "a": 3, "b": 4, "假": 5}
    for text, row, length in zip(texts, ids.tolist(), lengths, strict=True):
        assert row[:length] == [numbers.get(sign, 1) for sign in " ".join(text.lower().split())[:7] or " "]
