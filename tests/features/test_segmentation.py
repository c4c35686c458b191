"""The compiled segmenter against jieba and the `regex` package."""

import warnings

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from fnd.data import Weibo21
from fnd.features.segmentation import Segmented, chunks
from fnd.text import HAN, WORD


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    with warnings.catch_warnings(action="ignore"):
        import jieba
    tokenizer = jieba.Tokenizer()
    tokenizer.tmp_dir = str(tmp_path_factory.mktemp("jieba"))

    def segment(text, limit):
        tokens = []
        for index, stretch in enumerate(regex.split(f"({HAN}+)", " ".join(text.split()))):
            tokens += (
                tokenizer.cut(stretch[: 16 * limit]) if index % 2 else regex.findall(rf"{WORD}|\S", stretch)
            )
        return tokens

    return segment


# Common and rare Chinese, Han that jieba does not join, marks, joiners, odd spaces and half a surrogate pair.
ALPHABET = [*"我们北京大学生了不的杭研鑫犇丂龥鿖〇々㐀aé1 .कि\u0301\u200d\x1c\xa0😀\ud83d\0"]


@settings(max_examples=150)
@given(
    st.lists(st.lists(st.sampled_from(ALPHABET), max_size=40).map("".join), max_size=4), st.integers(1, 40)
)
def test_any_texts_are_cut_as_the_references_cut_them(reference, texts, limit):
    expected, cut = [reference(text, limit) for text in texts], Segmented.of(texts, limit)
    assert cut.lists() == [tokens[:limit] for tokens in expected]
    assert len(set(cut.words)) == len(cut.words)
    assert all(more for more, tokens in zip(cut.truncated, expected, strict=True) if len(tokens) > limit)


def test_real_posts_are_cut_as_jieba_cuts_them(reference, corpora):
    texts = Weibo21(corpora / "weibo21", split="random").table["text"].tolist()
    assert Segmented.of(texts, 9999).lists() == [reference(text, 9999) for text in texts]


def test_chunks_keep_every_text_in_order():
    assert list(chunks(["ab", "", "cde", "f"], size=4)) == [["ab", ""], ["cde"], ["f"]]
