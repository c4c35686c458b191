import sys
from copy import copy

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit

from fnd.errors import FndError
from fnd.evaluation.explain import deleting, explain, inside
from fnd.evaluation.explain.passage import Passage, split
from fnd.evaluation.explain.probe import Probe
from fnd.storage import cache_dir
from tests.evaluation.trained import BUILDERS, ROWS, tally, trained

SIGNED = ("deletion", "shap", "gradients")
TYPED = st.text(
    st.sampled_from("aB'’ \n\t.!é\u0301\u200d震惊政府👍🏽\x00\x1b<") | st.characters(codec="utf-8"),
    max_size=30,
)


def weighed(pieces):
    return [(text, round(weight, 3)) for text, weight in pieces if round(weight, 3)]


def test_words_are_cut_as_typed():
    assert list(split("Don’t  share!!!👍🏽政府发布COVID19")) == [
        "Don’t",
        "  ",
        "share",
        "!!!",
        "👍🏽",
        "政府",
        "发布",
        "COVID19",
    ]
    passage = Passage.of("A title", "well-known 政府发布")
    kept = np.array([[0, 1, 1, 0, 1, 0, 1]], bool)
    assert passage.rows(kept).iloc[0].tolist() == [" title", "well known 发布"]


@settings(max_examples=12)
@given(TYPED, TYPED)
def test_the_pieces_join_to_the_title_and_the_text(title, text):
    found = explain(tally(), text, title)
    assert "".join(piece for piece, _ in found.title_pieces) == title
    assert "".join(piece for piece, _ in found.pieces) == text


@pytest.mark.parametrize("method", SIGNED)
def test_an_additive_detector_gives_its_own_scores_back(method):
    found = explain(
        tally(), "PARIS (Reuters) - The Council's council：政府很震惊!", "SHOCKING  miracle", method
    )
    assert weighed(found.title_pieces) == [("SHOCKING", 2), ("miracle", 1)]
    assert weighed(found.pieces) == [
        ("Council's", -1.5),
        ("council", -1.5),
        ("政府", -2),
        ("震惊", 3),
        ("!", 0.5),
    ]
    assert (found.p_fake, found.prediction) == (pytest.approx(expit(1.5)), "fake")
    assert found.words - found.read == 5  # the dateline, whose "paris" would weigh -9


def test_shapley_values_split_an_interaction_evenly():
    squared = copy(tally())
    squared.power = 2  # (a + b + c)^2, of which a's value is a (a + b + c)
    found = explain(squared, "shocking miracle council", method="shap", seed=3)
    assert weighed(found.pieces) == [("shocking", 3), ("miracle", 1.5), ("council", -2.25)]


def test_the_default_turns_to_shap_where_no_single_word_is_needed():
    capped = copy(tally())
    capped.forward = lambda inputs: tally()(inputs).clamp(max=1)
    found = explain(capped, "miracle miracle")
    assert (found.method, weighed(found.pieces)) == ("shap", [("miracle", 0.5)] * 2)
    assert weighed(explain(capped, "miracle miracle", method="deletion").pieces) == []


@pytest.mark.parametrize("method", SIGNED)
def test_words_beyond_the_detectors_limit_are_not_pulled_in(method, monkeypatch):
    monkeypatch.setattr(tally().featurizer, "max_tokens", 2)
    found = explain(tally(), "miracle council shocking shocking", method=method)
    assert weighed(found.pieces) == [("miracle", 1), ("council", -1.5)]
    assert (found.read, found.words, found.warning) == (2, 4, "truncated")


def test_a_far_word_that_changes_the_cleaning_does_not_make_all_before_it_read(monkeypatch):
    monkeypatch.setattr(tally().featurizer, "max_tokens", 3)
    found = explain(tally(), "miracle it’s " + "council " * 2000 + "政府", method="gradients")
    assert (found.read, weighed(found.pieces)) == (3, [("miracle", 1)])


def test_a_long_text_is_weighed_in_phrases_within_the_bound(monkeypatch):
    monkeypatch.setattr(deleting, "WORK", (2000, 0))
    found = explain(tally(), "the " * 48 + "shocking " + "the " * 50, "miracle")
    assert weighed(found.title_pieces) == [("miracle", 1)]
    assert weighed(found.pieces) == [("the the the the shocking", 2)]


@pytest.mark.parametrize("name", BUILDERS)
def test_deleting_the_highest_words_moves_the_score_more_than_deleting_random_ones(name):
    detector, rng = trained(name), np.random.default_rng(0)
    for method in ["deletion"] + ["gradients"] * (name == "cnn") + ["shap"] * (name == "tree"):
        top = random = 0
        for text in ROWS["text"][:2]:
            found = explain(detector, text, method=method)
            words = [at for at, (piece, _) in enumerate(found.pieces) if piece.strip()]
            side = 1 if found.prediction == "fake" else -1
            highest = sorted(words, key=lambda at: -side * found.pieces[at][1])[:3]
            copies = [
                "".join(" " if at in gone else piece for at, (piece, _) in enumerate(found.pieces))
                for gone in (highest, *(rng.choice(words, 3, replace=False) for _ in range(10)))
            ]
            falls = side * (logit(found.p_fake) - logit(detector.predict(copies)))
            top, random = top + falls[0], random + falls[1:].mean()
        assert top > random, method


def test_an_ensembles_weights_are_those_of_deleting_from_the_whole():
    detector, text = trained("ensemble"), "Shocking council budget"
    copies = [text, "council budget", "Shocking budget", "Shocking council"]
    whole, *others = logit(detector.predict(copies))
    found = [weight for piece, weight in explain(detector, text).pieces if piece.strip()]
    assert found == pytest.approx(whole - np.array(others), abs=1e-4)


def test_shap_is_seeded_and_adds_up():
    detector, text, state = trained("cnn"), "Shocking: doctors are hiding it", torch.get_rng_state()
    first, again, other = (explain(detector, text, method="shap", seed=seed) for seed in (0, 0, 1))
    assert first == again != other
    assert torch.equal(state, torch.get_rng_state())
    whole, empty = logit(detector.predict([text, ""]))
    assert sum(weight for _, weight in first.pieces) == pytest.approx(whole - empty, abs=1e-4)


@pytest.mark.parametrize("name", ["qclstm", "bert", "mt5"])
def test_gradients_add_up_and_leave_the_detector_and_its_cache_alone(name, monkeypatch):
    monkeypatch.setattr(inside, "TRANSFORMER_STEPS", 64)
    detector, rows = trained(name), ROWS[:1]
    detector.precompute(rows)
    stored, before = sorted(cache_dir("frozen").iterdir()), detector.logits(rows)
    found = explain(detector, rows["text"][0], method="gradients")

    def blank(table, stream, vectors):
        own = torch.ones(vectors.shape[1], 1, dtype=torch.bool)
        own[{"bert": [0, -1], "mt5": [-1], "qclstm": []}[name]] = False
        return table.weight[int(name != "qclstm")].where(own, vectors)

    empty = Probe(detector)(detector.encoded(rows).take(np.arange(1)), blank)
    assert abs(before - empty) > 0.001
    assert sum(weight for _, weight in found.pieces) == pytest.approx((before - empty).item(), rel=0.05)
    assert sorted(cache_dir("frozen").iterdir()) == stored
    assert detector.logits(rows) == before


@pytest.mark.parametrize("name", ["hnn", "qclstm"])
def test_attention_lands_on_the_words_that_survive_cleaning(name):
    detector, text = trained(name), "The DOCTORS, in <b>Councils</b> hide it!"
    (own,) = detector.map_rows(detector.network.attention_weights, ROWS[:1].assign(text=text))
    found = {piece: weight for piece, weight in explain(detector, text, method="attention").pieces if weight}
    assert list(found) == ["DOCTORS", "Councils", "hide"]
    assert list(found.values()) == pytest.approx(own.tolist())


@pytest.mark.parametrize("name", ["bert", "mt5"])
def test_a_transformers_attention_is_shared_among_the_words(name):
    found = explain(trained(name), "doctors are hiding it", method="attention")
    weights = [weight for piece, weight in found.pieces if piece.strip()]
    assert (len(set(weights)), sum(weights)) == (4, pytest.approx(1))


def test_a_headline_that_mt5_takes_for_the_summary_weighs_nothing():
    found = explain(trained("mt5"), "doctors are hiding it", "council")
    assert (found.title_pieces, found.read) == ([("council", 0)], 4)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        (
            "tfidf",
            {"method": "attention"},
            "TfidfLinear cannot be explained by attention. Choose from: deletion, shap.",
        ),
        ("hnn", {"method": "gradients"}, "Choose from: deletion, shap, attention."),
        ("ensemble", {"method": "gradients"}, "Choose from: deletion, shap."),
        ("cnn", {"method": "gradient"}, "Did you mean 'gradients'"),
        ("cnn", {"image": "a.png"}, "reads no images"),
        ("cnn", {"title": "x" * 200_000}, "may have 200,000 characters"),
        ("cnn", {"title": ["x"]}, "as a string"),
    ],
)
def test_refusals(name, arguments, message):
    with pytest.raises(FndError, match=message):
        explain(trained(name), "text", **arguments)


def test_only_shap_and_gradients_need_captum(monkeypatch):
    monkeypatch.setitem(sys.modules, "captum", None)
    assert weighed(explain(tally(), "miracle").pieces) == [("miracle", 1)]
    with pytest.raises(FndError, match=r"pip install '\.\[explain\]'"):
        explain(tally(), "miracle", method="shap")
