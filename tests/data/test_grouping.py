import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from fnd.data import pair_cache, similar
from fnd.data.grouping import Links
from fnd.data.ngrams import ngrams
from fnd.data.similar import similar_pairs
from fnd.data.table import normalise
from tests.data.invented import news, texts


def groups_of(frame):
    table = normalise(frame)
    return Links(table).groups()[0][np.argsort(table.id.astype(int))]


@pytest.mark.parametrize(
    ("letters", "space", "reference"),
    [
        ("abcdefgh", " ", {"ngram_range": (1, 2)}),
        ("কখগমরািীুে", " ", {"ngram_range": (1, 2), "token_pattern": r"\S+"}),
        ("新闻谣言北京上海医生病毒学生政府警方", "", {"ngram_range": (2, 3), "analyzer": "char"}),
    ],
)
@given(st.integers(0, 1000))
def test_pairs_and_cosines_match_scikit_learn(letters, space, reference, seed):
    random = np.random.default_rng(seed)
    words = np.array([letters[0] + word for word in texts(300, seed, 1, letters)])
    stories = random.choice(words, (15, 30))[random.integers(15, size=60)]
    edited = np.where(
        random.random(stories.shape) < random.random((60, 1)) / 2, random.choice(words, (60, 30)), stories
    )
    documents = pd.Series([space.join(story) for story in edited])
    vectors = TfidfVectorizer(sublinear_tf=True, **reference).fit_transform(documents)
    exact = np.triu((vectors @ vectors.T).toarray(), 1)

    pairs, cosines = similar_pairs(documents)
    assert set(map(tuple, pairs)) >= set(map(tuple, np.argwhere(exact > 0.5))) != set()
    assert cosines == pytest.approx(exact[tuple(pairs.T)], abs=0.02)


@pytest.mark.parametrize(
    "text",
    ["বাংলাদেশের রাজধানী", "हिन्दी समाचार", "தமிழ் செய்திகள்", "خَبَر كاذِب", "می\u200cخواهم بروم", "Fake, NEWS!"],
)
def test_words_stay_whole_in_any_script(text):
    assert len(ngrams(pd.Series([text])).ids) == 3  # two words and their pair


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("ข่าวปลอมเรื่องวัคซีนทำให้เสียชีวิตทันที", "ด่วนข่าวปลอมเรื่องวัคซีนทำให้เสียชีวิตทันทีนะ"),
        ("ワクチンで人が磁石になるという噂が広がる", "速報ワクチンで人が磁石になるという噂が広がった"),
        ("Moon landing was staged", "ＭＯＯＮ landing… was STAGED!!"),
        ("🔥💉☠️👀🚨🐑", "🔥💉☠️👀🚨🐑🐑"),
    ],
)
def test_light_edits_are_found_in_any_script(one, other):
    assert similar_pairs(pd.Series([one, *texts(5), "", "x", other]))[0].tolist() == [[0, 8]]


def test_two_versions_of_a_story_with_hundreds_of_reposts_form_one_group():
    story, first, second = texts(1, 1, 40)[0], *texts(2, 2, 6)
    frame = news(2000)
    frame.loc[:799, "text"] = [f"{story} {(first, second)[row % 2]} {row + 10}" for row in range(800)]
    groups = groups_of(frame)
    assert (len(set(groups[:800])), len(set(groups))) == (1, 1201)

    table = normalise(frame)
    number = table.id.astype(int).to_numpy()
    assert (Links(table).reach(number == 5) == (number < 800)).all()


def test_a_shared_body_or_image_links_rows_but_a_placeholder_does_not():
    frame = news(6, title=texts(6, 1, 60), image=[None] * 4 + ["a.jpg"] * 2)
    frame.loc[:3, "text"] = ["Your browser is out of date, so please update it."] * 2 + ["n/a"] * 2
    assert pd.factorize(groups_of(frame))[0].tolist() == [0, 0, 1, 2, 3, 3]


@pytest.fixture
def searches(monkeypatch, tmp_path):
    calls = []
    monkeypatch.setenv("FND_CACHE", str(tmp_path))
    monkeypatch.setattr(similar, "similar_pairs", lambda *given: calls.append(1) or similar_pairs(*given))
    return calls


def twins(seed=0):
    frame = news(10, seed)
    frame.loc[1, "text"] = frame.text[0] + " again"
    return frame


def test_a_second_run_reuses_the_search_unless_a_text_changed(searches):
    assert [len(set(groups_of(frame))) for frame in (twins(), twins()[::-1], twins().assign(label=0))] == [
        9
    ] * 3
    assert len(searches) == 1
    assert len(set(groups_of(news(10)))) == 10


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:200], lambda data: data[:180] + b"\7" * 30 + data[210:]]
)
def test_a_damaged_cache_is_replaced(searches, tmp_path, damage):
    expected = groups_of(twins()).tolist()
    (path,) = (tmp_path / "pairs").iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert groups_of(twins()).tolist() == groups_of(twins()).tolist() == expected
    assert len(searches) == 2


@pytest.mark.parametrize(("limit", "value", "kept"), [("MAX_FILES", 2, 2), ("MAX_BYTES", 1, 1)])
def test_the_cache_is_bounded(searches, tmp_path, monkeypatch, limit, value, kept):
    monkeypatch.setattr(pair_cache, limit, value)
    for seed in range(4):
        groups_of(twins(seed))
    assert len(list((tmp_path / "pairs").iterdir())) == kept


def test_grouping_needs_no_cache(searches, tmp_path):
    (tmp_path / "pairs").write_text("in the way")
    assert len(set(groups_of(twins()))) == 9
