"""Run folders that release 0.1.0 wrote with the commands below, their data's path then made relative. The
one named `finished` was also tested, and `stopped` is the same training, ended in its third epoch."""

import json
import shutil
from pathlib import Path

import pytest
import torch

STORED = Path(__file__).with_name("format_1")
FIT = (
    "fit --model CNNBiLSTM --data Files --data.path news.csv --model.embedding_size 4 --model.filters 2 "
    "--model.lstm_units 2 --model.dense_units 4 --model.batch_size 8 --model.lr 0.03 --model.patience 9 "
    "--trainer.max_epochs 4"
)
SEARCH = (
    " --trainer.callbacks+=MetaheuristicSearch --trainer.callbacks.workers=0 --trainer.callbacks.budget=2"
    ' --trainer.callbacks.space={"dropout":[0.1,0.2,0.3]}'
)
SCORES = json.loads((STORED / "finished/metrics.json").read_text())


def scores_then(part):
    return {name.removeprefix(f"{part}/"): value for name, value in SCORES.items() if name.startswith(part)}


def test_a_finished_run_is_kept_and_gives_the_scores_it_gave(fnd):
    shutil.copytree(STORED / "finished", "run")
    for command in (FIT, "fit --config run/config.yaml"):
        assert fnd(f"{command} --run_dir run").json()["val/loss"] == SCORES["val/loss"]
    assert Path("run/best.ckpt").read_bytes() == (STORED / "finished/best.ckpt").read_bytes()

    now, then = fnd("test --ckpt_path run/best.ckpt").json(), scores_then("test")
    assert {name: now[name] for name in then} == pytest.approx(then, abs=1e-5)


def test_a_finished_run_gets_a_report(fnd):
    shutil.copytree(STORED / "finished", "run")
    fnd("report run")
    page = Path("run/report.html").read_text()
    assert "CNNBiLSTM" in page
    assert f"{SCORES['test/auc']:.3f}" in page


def test_a_finished_search_is_kept_and_gets_a_report(fnd):
    shutil.copytree(STORED / "searched", "run")
    fnd(f"{FIT}{SEARCH} --run_dir run")
    for name in ("best.ckpt", "metrics.json", "trials.csv"):
        assert Path("run", name).read_bytes() == (STORED / "searched" / name).read_bytes()
    fnd("report run")
    assert "RandomSearch" in Path("run/report.html").read_text()


def test_a_stopped_run_resumes_to_the_weights_that_the_release_reached(fnd, caplog):
    shutil.copytree(STORED / "stopped", "run")
    assert torch.load("run/last.ckpt")["epoch"] == 1
    result = fnd(f"{FIT} --run_dir run").json()
    assert "Epoch 2:" not in caplog.text
    assert "Epoch 3:" in caplog.text
    now, then = (torch.load(run / "last.ckpt")["state_dict"] for run in (Path("run"), STORED / "finished"))
    torch.testing.assert_close(now, then, atol=1e-3, rtol=0)
    assert result["val/accuracy"] == SCORES["val/accuracy"]
