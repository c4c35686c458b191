import re

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.calibration import _sigmoid_calibration

import fnd
from fnd.data import Files
from fnd.errors import FndError
from fnd.models import CNN, TfidfLinear
from fnd.models.calibration import (
    Calibration,
    threshold_for_false_positive_rate,
    threshold_for_precision,
)
from fnd.models.stopping import WARM_UP


def overconfident(seed, count, offset=0.0):
    """Logits three times as large as the true ones."""
    rng = np.random.default_rng(seed)
    true = rng.normal(0, 3, count)
    return torch.tensor(3 * (true - offset)), torch.tensor(rng.random(count) < 1 / (1 + np.exp(-true))).long()


@given(st.integers(0, 1000), st.floats(-2, 2))
def test_equals_the_platt_scaling_of_scikit_learn(seed, offset):
    logits, labels = overconfident(seed, 200, offset)
    slope, intercept = _sigmoid_calibration(logits.numpy(), labels.numpy())
    assert Calibration.fit(logits, labels) == pytest.approx((-slope, -intercept, 200), abs=2e-3)


def test_many_rows_overcome_the_prior_on_the_offset_and_few_do_not():
    many, few = overconfident(0, 20_000, offset=1), overconfident(1, 20, offset=4)
    assert Calibration.fit(*many, centred=True)[:2] == pytest.approx((1 / 3, 1), abs=0.06)
    assert abs(Calibration.fit(*few, centred=True).offset) < Calibration.fit(*few).offset / 2


def test_four_separated_rows_claim_no_certainty():
    logits = torch.tensor([9.0, 9, -9, -9])
    assert Calibration.fit(logits, logits > 0)(logits).sigmoid()[0] == pytest.approx(3 / 4, abs=1e-4)


def test_a_reversed_or_one_sided_split_keeps_the_order():
    logits = torch.tensor([2.0, 1, -1, -2])
    assert Calibration.fit(logits, logits < 0).slope > 0
    assert Calibration.fit(logits, torch.ones(4)) == Calibration()


@pytest.mark.parametrize("seed", range(3))
def test_a_target_takes_the_cut_that_finds_most_within_scipys_bound(seed):
    logits, labels = overconfident(seed, 150)
    p, fake = logits.sigmoid().numpy(), labels.numpy() == 1

    def at_most(errors, trials):
        return binomtest(int(errors), int(trials), alternative="less").proportion_ci(0.95).high

    for choose, target, holds in (
        (threshold_for_precision, 0.8, lambda said: at_most((said & ~fake).sum(), said.sum()) <= 0.2),
        (
            threshold_for_false_positive_rate,
            0.2,
            lambda said: at_most((said & ~fake).sum(), (~fake).sum()) <= 0.2,
        ),
    ):
        said = p >= choose(logits, labels, target)
        assert holds(said)
        assert not any(holds(p >= cut) for cut in p[fake & ~said])


def test_a_target_beyond_the_counts_is_refused():
    logits = torch.linspace(-1, 1, 100)
    # With no error in 50 rows, the 95% bound is 1 - 0.05 ** (1 / 50) = 0.0582.
    with pytest.raises(FndError, match=r"50 fake and 50 real rows cannot support .* 0\.0582"):
        threshold_for_false_positive_rate(logits, logits > 0, 0.01)
    with pytest.raises(FndError, match=r"0\.941"):
        threshold_for_precision(logits, logits > 0, 0.99)
    with pytest.raises(FndError, match="cannot support"):
        threshold_for_precision(torch.zeros(100), logits > 0, 0.6)


def test_fit_calibrates_on_validation_and_the_checkpoint_keeps_it(train, news, tmp_path):
    detector, data = TfidfLinear(), Files(news, split="random", ratios=(2, 1, 1))
    train(detector, data)
    val = data.rows("val")
    raw = detector.raw_logits(val)
    wanted = Calibration.fit(raw, torch.tensor(val["label"].to_numpy()), centred=True)
    assert detector.calibration == pytest.approx(wanted, abs=1e-4)
    assert wanted.slope != 1
    detector.save(tmp_path / "best.ckpt")
    assert fnd.load(tmp_path / "best.ckpt").predict(val) == pytest.approx(wanted(raw).sigmoid(), abs=1e-4)


@pytest.mark.parametrize(
    ("choose", "target"), [(threshold_for_precision, 0.9999), (threshold_for_false_positive_rate, 1e-4)]
)
def test_the_best_that_a_refusal_names_is_granted(choose, target):
    for count in range(20, 40):
        logits = torch.tensor(np.linspace(-1, 1, count))
        with pytest.raises(FndError) as refusal:
            choose(logits, logits > 0, target)
        assert 0 < choose(logits, logits > 0, float(re.search(r"is (0\.\d+)", str(refusal.value))[1])) < 1


def test_a_network_that_only_calibration_lifts_over_chance_uses_no_patience(train, news):
    class Stuck(CNN):
        def forward(self, inputs):
            """Always above 0, and never better."""
            return 0 * super().forward(inputs) + 0.01 * inputs.lengths

    rows = news.assign(text=news["text"].where(news["label"] == "real", news["text"] * 3))
    detector = Stuck(embedding_size=4, units=2, patience=1)
    trainer = train(detector, Files(rows, split="random", ratios=(2, 1, 1)), max_epochs=10)
    assert detector.scores["val"]["kappa"] > 0
    assert trainer.current_epoch == WARM_UP + 1
