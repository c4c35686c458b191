import unicodedata
from html import escape

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fnd.errors import FndError
from fnd.features import Cleaner
from fnd.features.cleaning import STEPS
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


PAPERS_STEPS = ["html", "accents", "contractions", "punctuation", "digits", "stop_words", "stemming"]


@pytest.mark.parametrize(
    ("step", "text", "left"),
    [
        ("html", "<p>One</p><P class='x'>t<b>w</b>o<br/>3 &lt; 4 &amp; &#233;</P>", "One two 3 < 4 & é"),
        ("html", "<!DOCTYPE html><style>p{}</style><script>if(a<b)x()</script><!-- <p>no -->Yes", "Yes"),
        ("html", "if a<b and c>d, AT&T <3 x?a=1&copy=2 <a@b.org> <Harry Potter>", None),
        ("html", "<i>so</i> a<b, R&D&notes", "so a<b, R&D&notes"),
        ("html", '<a href="x?a=1&b=2">谣</a>言', "谣言"),
        ("accents", "Café naïve Việt cafe\u0301", "Cafe naive Viet cafe"),
        ("accents", "año ÑU an\u0303o pingüino", "año ÑU año pinguino"),
        ("contractions", "I'm sure it’s Ann's, they'd've", "I am sure it is Ann's, they would have"),
        ("contractions", "Won't, can't, DON'T, shouldn't've", "Will not, can not, DO not, should not have"),
        ("contractions", "O’Neill's 'd' l'été rock'n'roll", None),
        ("punctuation", "a,b $5 (c)_d^\\", "a b 5 c d"),
        ("punctuation", "¿Qué? 真的，吗。$5 a\\b ❤️", "Qué 真的 吗 5 a b ❤️"),
        ("digits", "In 2016, b2b", "In , b b"),
        ("digits", "٣ ３ 3 三年", "三年"),
        ("stop_words", "The theory of it, and the北京 can't añoa", "theory , 北京 can't añoa"),
        ("stemming", "caresses ponies, relational hopping s niñas", "caress poni, relat hop s niñas"),
    ],
)
def test_the_papers_steps_by_hand(step, text, left):
    assert clean(text, steps=[step]) == (left or text)


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize(
    "text",
    ["这是假新闻", "Йод и ёж", "यह ख़बर झूठी है", "هٰذَا خَبَرٌ آخر", "がぎぐ パン ニュース", "가짜 뉴스", "ψευδής"],
)
def test_the_papers_steps_leave_other_scripts_intact(text, form):
    text = unicodedata.normalize(form, text)
    assert clean(f"<p>{text}</p>", steps=PAPERS_STEPS) == text


@given(st.text("ab &<=;\n北é", max_size=30))
def test_text_without_a_tag_or_entity_is_no_html(text):
    text = text.replace(";", " ;")
    assert STEPS["html"](text) == text
    assert STEPS["html"](f"<b>{escape(text)}</b>") == text


def test_a_long_page_loses_no_text():
    assert clean("<div>a<script>b</script>" * 1500, steps=["html"]) == " ".join("a" * 1500)


@given(st.lists(st.sampled_from([*"<>&;'ñ\u0301\0 ", "<p>", "<!--", "n't", "the"]) | st.characters()))
def test_any_text_can_be_cleaned(pieces):
    cleaned = clean("".join(pieces), steps=PAPERS_STEPS)
    assert not set(cleaned) & set("<>&;'0123456789")
