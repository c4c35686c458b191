from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers
from tokenizers.implementations import ByteLevelBPETokenizer

from fnd.data import LIAR, Weibo21
from fnd.features import Cleaner, Featurizer, Mark, TextGraph, Tfidf, WithNumbers, WordSequences
from fnd.features.characters import WordsAndCharacters
from fnd.features.marks import WARNINGS
from fnd.features.posts import Posts
from fnd.features.subwords import Subwords

TRAIN = ["the council said it will open 2 bridges !", "they hide the cure , share it now !"] * 3
CASES = {
    "the council will share it": "",
    "the council, Zygmunt, said it: 73 + 914 = 987 ###": "",
    "!": "",
    "": "empty",
    " \n\t": "empty",
    "(Reuters)": "empty",
    "市议会说将开放两座桥 2 !": "unknown_words",
    "Совет откроет два моста, it !": "unknown_words",
    "🦄🦄": "unknown_words",
    "the council said it " * 30: "truncated",
    "мост " * 200: "unknown_words",
}


def rows(texts):
    return pd.DataFrame({"title": "", "text": list(texts), "shares": "1"})


def warnings(featurizer, texts):
    return WARNINGS[featurizer.marks(rows(texts), featurizer.transform(rows(texts)))].tolist()


def backbone(kind, texts=TRAIN):
    from transformers import PreTrainedTokenizerFast

    if kind == "bytes":
        (trained := ByteLevelBPETokenizer()).train_from_iterator(texts, show_progress=False)
        inner = Tokenizer.from_str(trained.to_str())
    else:
        words = dict.fromkeys(["[UNK]", *" ".join(texts).split()])
        inner = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "[UNK]"))
        inner.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=inner, unk_token="[UNK]")
    return SimpleNamespace(name=kind, tokenizer=lambda: tokenizer, config=lambda: None)


WORDS = {"max_tokens": 60, "vector_size": 4, "word2vec_epochs": 1}
FEATURIZERS = {
    "words": lambda: WordSequences(Cleaner(), **WORDS),
    "spelled": lambda: WordsAndCharacters(Cleaner(), **WORDS | {"max_tokens": 999}, max_chars=99),
    "tfidf": lambda: Tfidf(Cleaner(), max_chars=99),
    "word grams": lambda: Tfidf(Cleaner(), char_ngrams=0, max_chars=99),
    "character grams": lambda: Tfidf(Cleaner(), word_ngrams=0, max_chars=99),
    "graph": lambda: TextGraph(Cleaner(), size=4, max_chars=99),
    "numbers": lambda: WithNumbers(Tfidf(Cleaner(), max_chars=99), ["shares"]),
    "unknown token": lambda: Subwords(Cleaner(), backbone("words"), 60),
    "bytes": lambda: Subwords(Cleaner(), backbone("bytes"), 60),
    "posts": lambda: Posts(Cleaner(), backbone("words"), 60),
}


@pytest.mark.parametrize("name", FEATURIZERS)
def test_each_featurizer_marks_alike_after_loading(name):
    fitted, loaded = FEATURIZERS[name](), FEATURIZERS[name]()
    fitted.fit(rows(TRAIN), seed=0)
    loaded.load_state_dict(fitted.state_dict())
    assert warnings(fitted, CASES) == warnings(loaded, CASES) == list(CASES.values())


@pytest.mark.parametrize("name", ["words", "unknown token"])
def test_a_text_that_just_fits_is_not_truncated(name):
    (featurizer := FEATURIZERS[name]()).fit(rows(TRAIN), seed=0)
    assert warnings(featurizer, ["it " * 60, "it " * 61]) == ["", "truncated"]


def test_character_grams_cover_a_script_without_spaces():
    (featurizer := Tfidf(Cleaner())).fit(rows(["ข่าวปลอมวันนี้", "วันนี้มีข่าวปลอม"]), seed=0)
    assert warnings(featurizer, ["ข่าววันนี้", "fake news"]) == ["", "unknown_words"]


def test_a_script_that_the_backbone_knows_but_training_lacked():
    featurizer = Subwords(Cleaner(), backbone("words", [*TRAIN, "два моста"]))
    assert warnings(featurizer, ["два моста"]) == [""]  # as in a checkpoint that records no scripts
    featurizer.fit(rows(TRAIN), seed=0)
    assert warnings(featurizer, ["два моста"]) == ["unknown_words"]


def test_a_post_with_an_image_is_not_empty(tmp_path):
    from PIL import Image

    Image.new("RGB", (4, 4)).save(tmp_path / "a.png")
    table = rows(["", "", ""]).assign(image=[str(tmp_path / "a.png"), "", str(tmp_path / "lost.png")])
    featurizer = Posts(Cleaner(), backbone("words"), images=True)
    assert featurizer.marks(table, featurizer.transform(table)).tolist() == [
        Mark.NONE,
        Mark.EMPTY,
        Mark.EMPTY,
    ]


def test_a_users_featurizer_marks_blank_rows():
    @dataclass
    class Own(Featurizer):
        fit = state_dict = load_state_dict = None

        def transform(self, rows):
            return SimpleNamespace(lengths=np.ones(len(rows)))

    assert warnings(Own(), ["桥", " "]) == ["", "empty"]


@pytest.mark.parametrize("name", ["words", "tfidf"])
def test_real_rows_are_marked_only_in_the_other_language(corpora, name):
    both = [Weibo21(corpora / "weibo21", split="random"), LIAR(corpora / "liar", split="random")]
    for own, other in (both, both[::-1]):
        (featurizer := FEATURIZERS[name]()).fit(own.rows("train"), seed=0)
        known, foreign = (featurizer.transform(each.rows("test")).marks for each in (own, other))
        assert (known == Mark.UNKNOWN_WORDS).mean() < 0.01
        assert (foreign == Mark.UNKNOWN_WORDS).mean() > 0.98
