import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fnd.errors import FndError
from fnd.features import Cleaner
from fnd.features.segmentation import segment


def clean(text, title="", **settings):
    return next(Cleaner(**settings)(pd.DataFrame({"title": [title], "text": [text]})))


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("WASHINGTON (Reuters) - The vote passed.", "the vote passed."),
        ("NEW YORK/LONDON (Reuters) - Oil rose.", "oil rose."),
        ("WEST PALM BEACH, Fla. (Reuters) - He left.", "he left."),
        (" (Reuters) - Highlights follow.", "highlights follow."),
        ("(Fixes a date) By Staff PARIS (AFP) — It rained.", "(fixes a date) by staff it rained."),
        ("He told Reuters so.", "he told so."),
        ("It ended.Featured image via A B/Getty Images", "it ended."),
        ("It ended. Photo by A B. More follows.", "it ended. more follows."),
        ("The image of the party (a sad one) - at last - changed.", None),
        ("NATO and the EU met. A photo by him won.", None),
    ],
)
def test_publisher_marks_go_and_the_story_stays(text, left):
    assert clean(text) == (left or text.lower())


def test_title_is_joined_and_loses_its_outlet():
    assert clean("Body.", "U.S. VOTES - The New York Times") == "u.s. votes body."
    assert clean("PARIS (Reuters) - Body.", "EU VOTES") == "eu votes body."


def test_a_word_processors_punctuation_changes_nothing():
    assert clean("“Don’t” – he said…") == clean('"Don\'t" - he said...')
    assert clean("他说“不”") == "他说“不”"


def test_marks_stay_when_the_step_is_left_out():
    assert clean("PARIS (Reuters) - X", steps=[]) == "PARIS (Reuters) - X"


def test_ignored_words_are_whole_words_in_any_case_and_never_patterns():
    assert clean("VIDEO: videos a.b axb", ignore_words=["Video", "a.b"]) == ": videos axb"
    assert clean("请转发此文", ignore_words="转发") == "请 此文"
    assert clean("in featured \n image too", ignore_words=["featured image"]) == "in too"


def test_unknown_step_names_the_nearest():
    with pytest.raises(FndError, match="Did you mean 'lowercase'"):
        Cleaner(["lower_case"])


@pytest.mark.parametrize(
    "text", ["বাংলা সংবাদ মিথ্যা", "यह ख़बर झूठी है", "இது பொய்யான செய்தி", "هٰذَا خَبَرٌ كَاذِبٌ", "qué pasó"]
)
def test_words_of_other_scripts_stay_whole(text):
    assert segment(clean(text), 99) == clean(text).split()
    assert len(segment(clean(text), 99)) == len(text.split())


def test_chinese_is_cut_by_jieba_inside_mixed_text():
    assert segment("我来到北京清华大学! ok", 99) == ["我", "来到", "北京", "清华大学", "!", "ok"]


@given(st.text("ab ,\n北京é😀", max_size=40), st.integers(1, 8))
def test_a_limit_only_cuts_the_end(text, limit):
    assert segment(text, limit) == segment(text, 999)[:limit]
