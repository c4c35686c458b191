from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fnd import load


def posts(seed, count, fake_share):
    """Each word leans a little to one class."""
    rng = np.random.default_rng(seed)
    fake = rng.random(count) < fake_share
    words = np.rint(rng.normal(100 + 12 * fake[:, None], 20, (count, 12))).astype(int)
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    return pd.DataFrame({"text": texts, "label": np.where(fake, "fake", "real")})


@pytest.fixture
def fitted(fnd):
    posts(0, 600, 0.5).to_csv("posts.csv", index=False)
    fnd("fit --model LogisticRegression --data Files --data.path posts.csv --data.split random --run_dir r")
    return fnd


def test_another_base_rate_and_a_target_hold_on_new_rows(fitted):
    posts(1, 2000, 0.1).to_csv("live.csv", index=False)
    before = Path("r/best.ckpt").read_bytes()
    fitted("calibrate --ckpt_path r/best.ckpt --input live.csv --false_positive_rate 0.05")
    assert Path("r/best.ckpt").read_bytes() == before
    new = posts(2, 2000, 0.1)
    judged = load("r/calibrated.ckpt").judge(new["text"])
    assert load("r/best.ckpt").predict(new["text"]).mean() > 0.2
    assert judged["p_fake"].mean() == pytest.approx(0.1, abs=0.02)
    assert 0.02 < (judged["prediction"][new["label"] == "real"] == "fake").mean() <= 0.055
    assert "calibrated on" in fitted("test --ckpt_path r/calibrated.ckpt --input live.csv", status=2).err
    assert "exists" in fitted("calibrate --ckpt_path r/best.ckpt --input live.csv", status=2).err


def test_the_validation_split_moves_the_threshold_alone(fitted):
    chosen = fitted(
        "calibrate --ckpt_path r/best.ckpt --false_positive_rate 0.15 --output strict.ckpt"
    ).json()
    assert chosen["n"] == 60
    assert load("strict.ckpt").calibration == load("r/best.ckpt").calibration
    assert load("strict.ckpt").threshold == chosen["threshold"] != 0.5


def test_rows_that_calibrated_are_no_test(fitted):
    assert fitted("calibrate --ckpt_path r/best.ckpt --input posts.csv").json()["seen_in_training"] == 480
    assert "all the test rows" in fitted("test --ckpt_path r/calibrated.ckpt", status=2).err


def test_refusals_write_nothing(fitted):
    posts(1, 12, 0.5).to_csv("few.csv", index=False)
    posts(1, 200, 0.5).to_csv("live.csv", index=False)
    for words, cause in {
        "": "Give --input",
        "--precision 95": "between 0 and 1",
        "--precision 0.999": "cannot support",
        "--precision 0.8 --false_positive_rate 0.1": "one target",
        "--input few.csv": "at least 10",
        "--input live.csv --data.fake_label real --data.real_label fake": "swapped",
        "--precision 0.6 --output posts.csv": "exists",
    }.items():
        assert cause in fitted(f"calibrate --ckpt_path r/best.ckpt {words}", status=2).err
    assert not Path("r/calibrated.ckpt").exists()


def test_test_rows_that_calibrated_are_left_out(fnd):
    posts(0, 200, 0.5).to_csv("posts.csv", index=False)
    fnd("fit --model NBSVM --data Files --data.path posts.csv --data.split random --run_dir r")
    known = posts(0, 200, 0.5)
    tested = known[~load("r/best.ckpt").trained_on.has(known)]
    pd.concat([posts(1, 200, 0.5), tested.head(3)]).to_csv("live.csv", index=False)
    fnd("calibrate --ckpt_path r/best.ckpt --input live.csv")
    assert fnd("test --ckpt_path r/calibrated.ckpt").json()["n"] == len(tested) - 3
