import pytest

from fnd.data import Files
from fnd.evaluation.report.baseline import baseline_of
from fnd.models import Ensemble, TfidfLinear


def test_the_baseline_of_a_refitted_ensemble_learns_the_same_rows(train, news):
    whole, data = TfidfLinear(), Files(news, split="random")
    train(whole, Files(news, split="random", fit_on_validation=True))
    baseline, rows = baseline_of(Ensemble(), data, refit=True), data.rows("test")
    assert baseline.raw_logits(rows) == pytest.approx(whole.raw_logits(rows), abs=1e-5)
    assert baseline.calibration.rows == len(data.rows("val"))
