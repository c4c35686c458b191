import re

import numpy as np
import pandas as pd
import pytest
import torch

from fnd import load
from fnd.data import Files
from fnd.errors import FndError
from fnd.evaluation.report.baseline import baseline_of
from fnd.models import CNN, NBSVM, Ensemble, TfidfLinear
from fnd.models.calibration import threshold_for_false_positive_rate, threshold_for_precision
from fnd.models.stopping import WARM_UP
from tests.cli.test_calibrate import posts


def test_the_baseline_of_a_refitted_ensemble_learns_the_same_rows(train, news):
    whole, data = TfidfLinear(), Files(news, split="random")
    train(whole, Files(news, split="random", fit_on_validation=True))
    baseline, rows = baseline_of(Ensemble(), data, refit=True), data.rows("test")
    assert baseline.raw_logits(rows) == pytest.approx(whole.raw_logits(rows), abs=1e-5)
    assert baseline.calibration.rows == len(data.rows("val"))


def test_good_members_on_rare_fakes_get_no_warning_and_one_that_knows_a_text_suffices(train, caplog):
    ensemble = Ensemble([NBSVM(word_ngrams=0), NBSVM(char_ngrams=0)])
    train(ensemble, Files(posts(0, 1000, 0.05), split="random", ratios=(2, 1, 1)))
    assert "no better than chance" not in caplog.text
    assert list(ensemble.members[1].judge(["ww1 ww2"])["warning"]) == ["unknown_words"]
    assert list(ensemble.judge(["ww1 ww2", "市议会"])["warning"]) == ["", "unknown_words"]


def test_test_rows_that_calibrated_are_left_out(fnd):
    posts(0, 200, 0.5).to_csv("posts.csv", index=False)
    fnd("fit --model NBSVM --data Files --data.path posts.csv --data.split random --run_dir r")
    known = posts(0, 200, 0.5)
    tested = known[~load("r/best.ckpt").trained_on.has(known)]
    pd.concat([posts(1, 200, 0.5), tested.head(3)]).to_csv("live.csv", index=False)
    fnd("calibrate --ckpt_path r/best.ckpt --input live.csv")
    assert fnd("test --ckpt_path r/calibrated.ckpt").json()["n"] == len(tested) - 3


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
