from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fnd.models.mt5.ppo import advantages, clipped_loss, rouge1
from fnd.models.mt5.sampling import LanguageBatches, RolloutBatches


@pytest.mark.parametrize(
    ("output", "reference", "recall"),
    [
        ("a a a b", "a b c a", 0.75),
        ("a", "", 0),
        ("", "a", 0),
        ("Cure!", "cure.", 1),
        ("今晚停水", "全市停水", 0.5),
    ],
)
def test_rouge1_is_clipped_recall(output, reference, recall):
    assert rouge1(output, reference) == recall


def test_advantages_and_clipping_match_hand_worked_values():
    # The surprises are 0.1, -0.3 and 0.8.
    gains = advantages(torch.tensor([0.0, -0.1, 1.0]), torch.tensor([0.3, 0.4, 0.2]))
    assert gains.tolist() == pytest.approx([0.1 + 0.95 * 0.46, -0.3 + 0.95 * 0.8, 0.8])
    ratios, gains = torch.tensor([2.0, 0.5, 2.0, 0.5]), torch.tensor([1.0, 1.0, -1.0, -1.0])
    assert clipped_loss(ratios.log(), gains, 0.2).item() == pytest.approx(-(1.2 + 0.5 - 2 - 0.8) / 4)


@pytest.mark.parametrize(("alpha", "share"), [(0.3, 0.201), (1, 10 / 1010), (0, 0.5)])
def test_languages_are_drawn_by_a_power_of_their_counts(alpha, share):
    languages = np.array(["en"] * 1000 + ["es"] * 10)
    drawn = np.concatenate(list(LanguageBatches(np.ones(1010), 16, 0, languages, alpha)))
    assert len(drawn) == 1010 and np.mean(languages[drawn] == "es") == pytest.approx(share, abs=0.001)
    times = np.bincount(drawn, minlength=1010)
    assert times[:1000].max() == 1 and np.ptp(times[1000:]) <= 1


@given(rows=st.integers(1, 70), size=st.integers(1, 9), rollouts=st.integers(1, 30), passes=st.integers(1, 3))
def test_each_group_of_rollouts_is_passed_over_before_the_next(rows, size, rollouts, passes):
    batches = RolloutBatches(LanguageBatches(np.ones(rows), size, 0, np.zeros(rows), 0.3), rollouts, passes)
    assert Counter(np.concatenate(list(batches)).tolist()) == dict.fromkeys(range(rows), passes)
    assert [number for number, _ in batches.steps] == sorted(number for number, _ in batches.steps)
    assert all(
        set(batch) <= set(batches.groups[number]) and len(batch) <= size for number, batch in batches.steps
    )
