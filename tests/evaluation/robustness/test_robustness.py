from copy import copy
from random import Random

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, f1_score

from fnd.errors import FndError
from fnd.evaluation.explain.probe import Probe, streams, tables
from fnd.evaluation.robustness import edits, robustness
from fnd.evaluation.robustness.igsm import IGSM, igsm_logits
from fnd.evaluation.robustness.rewiring import degrees, rewired, rewired_logits
from fnd.features.graph import NO_EDGE
from fnd.storage import cache_dir
from tests.evaluation.trained import ROWS, tally, trained

CHINESE = "震惊！今天政府发布的消息不是真的，大家请转发。"


def table(*texts, label=1, title=""):
    return pd.DataFrame({"title": title, "text": texts, "label": label})


def edited(edit, text, *strengths, seed=0):
    return [rows["text"][0] for rows in edits.edited(edit, table(text), strengths, Random(seed))]


def test_igsm_moves_a_sum_by_the_bound_for_each_token():
    detector, rows = tally(), table("shocking", "shocking miracle the the", "council the", label=[1, 1, 0])
    spread = detector.network[0].weight.std().item()
    (found,) = igsm_logits(detector, rows, [0.05, 0.1], 0)
    expected = np.array([2, 3, -1.5]) + spread * np.outer([0.05, 0.1], [-1, -4, 2])
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("name", ["cnn", "hnn", "qclstm", "bert", "mt5"])
def test_igsm_keeps_its_bound_and_leaves_padding_and_the_cache_alone(name):
    detector, rows = trained(name), ROWS[:4]
    detector.precompute(rows)
    stored, clean = sorted(cache_dir("frozen").iterdir()), detector.logits(rows)
    attack, features, fake, reached = IGSM(detector), detector.encoded(rows), clean > 0, []
    attack.threshold = 0.5

    def watch(layer, given, output):
        """Runs after the attack's own hook, so it sees what the network gets."""
        ids = getattr(given[0], "ids", given[0])
        moved = output.vectors[output.positions] if isinstance(output, tuple) else output
        moves = ((moved - layer.weight[ids]) / layer.weight.std()).detach()
        reached.append(moves[ids != 0].abs().max().item())
        assert not (moved if isinstance(output, tuple) else moves)[ids == 0].any()

    for layer in tables(attack.probe.detector):
        layer.register_forward_hook(watch)
    np.testing.assert_allclose(attack(features, torch.arange(4), fake, 0.0), clean, atol=1e-4)
    assert max(reached) == 0
    attacked = attack(features, torch.arange(4), fake, 0.02)
    assert max(reached) == pytest.approx(0.02, rel=1e-3)
    assert ((attacked < clean) == fake).all()
    assert sorted(cache_dir("frozen").iterdir()) == stored
    assert torch.equal(detector.logits(rows), clean)


def test_a_probe_reaches_words_and_characters():
    detector, seen = trained("qclstm"), []
    inputs = detector.encoded(ROWS[:2]).take(np.arange(2))
    Probe(detector)(inputs, lambda _, stream, vectors: seen.append((stream, vectors.shape[:2])) or vectors)
    assert seen == [(at, tokens.ids.shape) for at, tokens in enumerate(streams(inputs))]
    assert len(seen) == 2


def test_strength_0_is_the_clean_score_and_igsm_only_lowers_it():
    detector = trained("cnn")
    found = robustness(detector, ROWS, strengths=[1, 0, 0.1]).table
    said = detector.judge(ROWS)["prediction"] == "fake"
    interval = binomtest(int((said == ROWS["label"]).sum()), len(ROWS)).proportion_ci(method="wilson")
    expected = [
        accuracy_score(ROWS["label"], said),
        f1_score(ROWS["label"], said, average="macro"),
        *interval,
        0,
    ]
    clean = found.query("strength == 0")[["accuracy", "macro_f1", "accuracy_low", "accuracy_high", "flipped"]]
    np.testing.assert_allclose(clean, [expected] * 5, atol=1e-6)
    attacked = found.query("attack == 'igsm'")
    assert attacked["strength"].tolist() == [0, 0.1, 1]
    assert attacked["accuracy"].is_monotonic_decreasing
    assert attacked["accuracy"].iloc[-1] < expected[0] - 0.3
    np.testing.assert_allclose(attacked["flipped"], expected[0] - attacked["accuracy"], atol=1e-5)


def test_rewiring_moves_its_share_of_the_edges_and_keeps_their_number():
    detector = trained("graph")
    nodes, before = detector.encoded(ROWS), detector.featurizer.training.neighbours.clone()
    edges = nodes.neighbours != NO_EDGE
    some, more, every = (rewired(nodes, share, 0).neighbours != nodes.neighbours for share in (0.2, 0.6, 1))
    assert [each[edges].double().mean() for each in (some, more)] == pytest.approx([0.2, 0.6], abs=0.07)
    assert (some <= more).all()
    assert torch.equal(every, edges)
    assert degrees(detector, 0, 0).tolist() == [int((before == node).sum()) for node in range(len(before))]
    assert degrees(detector, 1, 0).sum() == (before != NO_EDGE).sum()
    ((none, all_edges),) = rewired_logits(detector, ROWS, [0, 1], 0)
    np.testing.assert_allclose(none, detector.logits(ROWS), atol=1e-5)
    assert all_edges.abs().mean() < none.abs().mean()
    assert torch.equal(before, detector.featurizer.training.neighbours)


@given(st.text(st.characters(codec="utf-8"), max_size=40), st.integers(0, 9))
def test_strength_0_edits_nothing_and_a_seed_repeats(text, seed):
    for edit in (edits.typos, edits.case, edits.lookalikes, edits.truncation):
        same, half = edited(edit, text, 0, 0.5, seed=seed)
        assert same == text
        assert [half] == edited(edit, text, 0.5, seed=seed)


@pytest.mark.parametrize("edit", [edits.typos, edits.case, edits.lookalikes])
def test_a_strength_is_the_share_of_the_words_that_change(edit):
    some, more, every = (
        np.array(text.split()) != "peace" for text in edited(edit, "peace " * 1000, 0.2, 0.6, 1)
    )
    assert [some.mean(), more.mean(), every.mean()] == pytest.approx([0.2, 0.6, 1], abs=0.04)
    assert (some <= more).all()


def test_what_each_edit_does():
    assert edited(edits.case, "Fake NEWS, 政府!", 1) == ["FAKE news, 政府!"]
    assert edited(edits.lookalikes, "but not 人 的", 1) == ["but n\u043et \u2f08 旳"]
    assert {edited(edits.typos, "政府", 1, seed=seed)[0] for seed in range(30)} == {
        "政",
        "府",
        "府政",
        "政政府",
        "政府府",
    }
    half, most = edits.edited(edits.truncation, table("c d e f", title="a b"), [0.5, 0.8], Random(0))
    assert [rows.iloc[0, :2].tolist() for rows in (half, most)] == [["a b", "c "], ["a ", ""]]


def test_igsm_is_left_out_where_a_users_vectors_have_no_gradient():
    stepwise = copy(tally())
    stepwise.forward = lambda inputs: tally()(inputs).detach()
    assert "igsm" in robustness(stepwise, ROWS[:2], strengths=[0]).skipped


def test_what_does_not_apply_is_said():
    found = robustness(trained("tfidf"), table(CHINESE, CHINESE[3:], label=[1, 0]), strengths=[0.5])
    assert found.table["attack"].unique().tolist() == ["typos", "lookalikes", "truncation"]
    assert list(found.skipped) == ["igsm", "rewiring", "case"]
    for name in ("tree", "ensemble"):
        with pytest.raises(
            FndError, match=r"igsm does not apply.*Choose from: typos, case, lookalikes, truncation"
        ):
            robustness(trained(name), ROWS, ["igsm"])
    with pytest.raises(FndError, match="label"):
        robustness(trained("tfidf"), table("text", label="fake"))
