import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml
from filelock import FileLock
from lightning.pytorch import Callback

from fnd import load
from fnd.models import CNNBiLSTM, TfidfLinear
from fnd.optim.fingerprint import fingerprint
from fnd.runs.config import RunConfig
from fnd.runs.parsing import CONFIGS

DATA = "--data Files --data.path news.csv"
TFIDF = f"fit --model TfidfLinear {DATA}"
CNN = f"fit --model CNNBiLSTM {DATA} --model.embedding_size 8 --model.lstm_units 4 --model.batch_size 8"
CNN += " --trainer.max_epochs 4 --model.patience 9 --trainer.enable_progress_bar false"
SEARCH = (
    " --trainer.callbacks+=MetaheuristicSearch --trainer.callbacks.workers=0 --trainer.callbacks.budget=4"
)
SEARCH += ' --model.lr 1e-6 --trainer.callbacks.space={"filters":[3,5],"lr":{"log_uniform":[0.003,0.03]}}'


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def same_weights(*runs, name="best.ckpt"):
    one, other = (torch.load(f"{run}/{name}")["state_dict"] for run in runs)
    return all(one[key].equal(other[key]) for key in one)


@pytest.mark.parametrize("command", [TFIDF, CNN], ids=["tfidf", "cnn"])
def test_a_saved_config_repeats_its_run_from_any_folder(fnd, command, monkeypatch, tmp_path):
    printed = fnd(f"{command} --run_dir a").json()
    assert {"config.yaml", "best.ckpt", "last.ckpt", "metrics.json"} <= {path.name for path in contents("a")}
    assert printed == {"run_dir": "a"} | json.loads(Path("a/metrics.json").read_text())
    assert not any(name.startswith("test") for name in printed)
    monkeypatch.chdir(tmp_path / "a")
    again = fnd("fit --config config.yaml").json()["run_dir"]
    assert again.startswith("runs/")
    assert same_weights(".", again)


def test_the_winner_is_the_same_everywhere(fnd, monkeypatch):
    fnd(f"{CNN}{SEARCH} --config configs/logger/wandb.yaml --run_dir a")
    trials = pd.read_csv("a/trials.csv", float_precision="round_trip")
    config = yaml.safe_load(Path("a/config.yaml").read_text())
    winner = {name: config["model"]["init_args"][name] for name in ("filters", "lr")}
    (row,) = trials[trials["lr"] == winner["lr"]].itertuples()
    assert len(trials) == 4
    assert (row.filters, row.score) == (winner["filters"], trials["score"].max())
    assert row.trial != 0
    detector = load("a/best.ckpt")
    assert winner.items() <= detector.hparams.items()
    assert detector.network.convolutions[0].out_channels == winner["filters"]
    assert torch.load("a/last.ckpt")["optimizer_states"][0]["param_groups"][0]["lr"] == winner["lr"]
    assert winner.items() <= yaml.full_load(Path("a/logs/version_0/hparams.yaml").read_text()).items()
    assert json.loads(Path("a/metrics.json").read_text())["val/accuracy"] == pytest.approx(row.score)

    (offline,) = Path("a/wandb").glob("offline-run-*")
    logged, history = wandb_records(offline)
    assert winner.items() <= logged.items()
    assert {"val/accuracy", "train/loss", "search/score"} <= history
    tables = {path.name.split("_")[0]: json.loads(path.read_text()) for path in offline.rglob("*.table.json")}
    assert len(tables["trials"]["data"]) == 4
    assert sum(count for *_, count in tables["confusion"]["data"]) == 8

    fnd("fit --config a/config.yaml --run_dir b")
    assert same_weights("a", "b")
    assert not Path("b/trials.csv").exists()
    assert next(Path("b/wandb").glob("offline-run-*")).name[-8:] != offline.name[-8:]


def wandb_records(run):
    """The config and the history's keys in an offline run, a LevelDB log of protocol buffers."""
    from wandb.proto.wandb_internal_pb2 import Record

    raw, at, pending = next(run.glob("*.wandb")).read_bytes(), 7, b""
    config, history = {}, set()
    while at + 7 <= len(raw):
        if (room := 32768 - at % 32768) < 7:
            at += room
            continue
        size, kind = int.from_bytes(raw[at + 4 : at + 6], "little"), raw[at + 6]
        pending, at = pending + raw[at + 7 : at + 7 + size], at + 7 + size
        if kind in (1, 4):  # a whole record, or its last piece
            record, pending = Record.FromString(pending), b""
            config |= {item.key: json.loads(item.value_json) for item in record.config.update}
            history |= {item.key or item.nested_key[0] for item in record.history.item}
    return config, history


def test_a_larger_budget_extends_and_drops_stale_test_scores(fnd):
    fnd(f"{CNN}{SEARCH} --run_dir a")
    fnd("test --ckpt_path a/best.ckpt")
    before = pd.read_csv("a/trials.csv")
    kept = contents("a")
    assert "cannot shrink" in fnd(f"{CNN}{SEARCH} --trainer.callbacks.budget=2 --run_dir a", status=2).err
    assert all(contents("a")[Path("a", name)] == kept[Path("a", name)] for name in ("best.ckpt", "last.ckpt"))
    fnd("fit --config a/search.yaml --trainer.callbacks.budget=6 --run_dir a")
    after = pd.read_csv("a/trials.csv")
    assert len(after) == 6
    pd.testing.assert_frame_equal(after[:4], before, check_dtype=False)
    assert "test/" not in Path("a/metrics.json").read_text()


@pytest.mark.slow
def test_a_new_process_knows_our_detectors_as_unedited():
    code = "from fnd.models import *; from fnd.optim.fingerprint import *\n"
    code += "print(fingerprint([CNNBiLSTM, TfidfLinear]))"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == fingerprint([CNNBiLSTM, TfidfLinear])


def test_refit_reruns_from_its_config(fnd):
    assert fnd(f"{CNN}{SEARCH} --trainer.callbacks.refit=true --run_dir a").json()["val/n"] == 8
    fnd("fit --config a/config.yaml --run_dir b")
    assert same_weights("a", "b")
    assert fnd("test --ckpt_path a/best.ckpt").json()["n"] == 16


class Interrupt(Callback):
    armed = None

    def on_train_batch_end(self, trainer, module, outputs, batch, index):
        if self.armed and (trainer.current_epoch, index) == (2, 1):
            os.kill(os.getpid(), self.armed)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_training_resumes_to_the_same_weights(fnd, monkeypatch, stop):
    monkeypatch.setitem(sys.modules, "interrupting", sys.modules[__name__])
    monkeypatch.setattr(Interrupt, "__module__", "interrupting")
    command = f"{CNN} --trainer.callbacks+=interrupting.Interrupt"
    fnd(f"{command} --run_dir whole")
    monkeypatch.setattr(Interrupt, "armed", stop)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(SystemExit) as stopped:
        fnd(f"{command} --run_dir cut")
    signal.signal(signal.SIGINT, handler)
    assert stopped.value.code == 128 + stop
    assert "unfinished" in fnd("test --ckpt_path cut/best.ckpt", status=2).err
    assert torch.load("cut/last.ckpt")["epoch"] == 1
    monkeypatch.setattr(Interrupt, "armed", None)
    fnd("fit --config cut/config.yaml --run_dir cut")
    assert same_weights("whole", "cut", name="last.ckpt")
    assert same_weights("whole", "cut")


def test_no_run_overwrites_another(fnd, news):
    assert fnd(TFIDF).json()["run_dir"] != fnd(TFIDF).json()["run_dir"]
    fnd(f"{TFIDF} --run_dir a")
    before = contents("a")
    fnd(f"{TFIDF} --run_dir a")
    assert "c was 100.0 and is now 2.0" in fnd(f"{TFIDF} --model.c 2 --run_dir a", status=2).err
    assert "another run" in fnd(f"{CNN} --run_dir a", status=2).err
    assert "no run folder" in fnd(f"{TFIDF} --run_dir .", status=2).err
    with FileLock("a/.lock"):
        assert "Another process" in fnd(f"{TFIDF} --run_dir a", status=2).err
    news[2:].to_csv("news.csv", index=False)
    for command in (f"{TFIDF} --run_dir a", "fit --config a/config.yaml"):
        assert "data has changed" in fnd(command, status=2).err
    assert {path: data for path, data in contents("a").items() if data} == {
        p: d for p, d in before.items() if d
    }
    fnd("fit --config a/config.yaml --data_fingerprint null")
    fnd("fit --config a/config.yaml --data.split_seed 1")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fti", "Did you mean 'fit'"),
        ("fit", "Give --data and --model"),
        (f"fit --model CnnBilstm {DATA}", "Did you mean 'CNNBiLSTM'"),
        (f"fit --model absent.Net {DATA}", "No module named 'absent'"),
        ("fit --model TfidfLinear --data Weibo", "Did you mean 'Weibo21'"),
        ("fit --model TfidfLinear --data ISOT --data.path nowhere", "nowhere"),
        (f"{CNN} --model.filter 3", "Did you mean 'filters'"),
        (f"{CNN} --model.filters x", "model.filters: Expected a int"),
        (f"{CNN} --model.monitor val/acuracy", "Did you mean 'val/accuracy'"),
        (f"{CNN} --model.vectors absent.txt", "does not exist"),
        (f"{CNN} --trainer.max_epoch 3", "Did you mean 'max_epochs'"),
        (f"{CNN} --trainer.accelerator abacus", "abacus"),
        ("fit --model KNN --data Files --data.path news.csv --trainer.devices 2", "one device"),
        (f"{CNN} --trainer.devices 2 --trainer.num_nodes 2", "on one machine"),
        (f"{CNN} --trainer.max_epochs 0", "no training step"),
        (f"{CNN} --data.text_column body", "body"),
        ("fit --model TfidfLinear --data news.csv", "--data Files --data.path news.csv"),
        (f"{CNN} --model.ignore_words x", "[a, b]"),
        (f"{CNN} --trainer.logger.project x", "Choose a logger"),
        (f"{CNN}{SEARCH} --data.ratios [8,0,2]", "ratios"),
        (
            f"{CNN} --trainer.callbacks+=EarlyStopping --trainer.callbacks.monitor val_loss --run_dir a",
            "val/loss",
        ),
        (f"{CNN} --run-dir a", "Did you mean 'run_dir'"),
        (f"{CNN} --config absent.yaml", "no config file"),
        (f"{CNN} --config news.csv", "news.csv is no"),
        (f"{CNN} --trainer.callbacks.budget=3", "Add a callback"),
        (f"{CNN}{SEARCH} --trainer.callbacks.budgt=3", "Did you mean 'budget'"),
        (f"{CNN}{SEARCH} --trainer.callbacks.algorithm=IHO", "Did you mean 'IHOA'"),
        (f"{CNN}{SEARCH} --trainer.callbacks.monitor=val/acuracy", "Did you mean 'val/accuracy'"),
        (f'{CNN}{SEARCH} --trainer.callbacks.space={{"filtrs":[1]}}', "Did you mean 'filters'"),
    ],
)
def test_a_mistake_gets_one_line(fnd, command, message):
    result = fnd(command, status=2)
    assert message in result.err.splitlines()[-1]
    assert result.err.splitlines()[-1].startswith("error: ")
    assert not result.out
    assert not list(Path().glob("runs/*"))


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(CONFIGS.rglob("*.yaml")) if path.parent.name != "compare"],
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_every_shipped_config_builds(path):
    given = yaml.safe_load(path.read_text())
    config = RunConfig(["--model=TfidfLinear", "--data=Files", f"--config={path}"])
    assert (config.search is not None) == ("callbacks+" in given.get("trainer", {}))
    for section in given.keys() & {"model", "data"}:
        assert config.settings[section]["class_path"] == given[section]["class_path"]


def test_a_later_search_replaces_an_earlier_one():
    config = RunConfig(["-c", "configs/papers/ihoa_cnn_bilstm_weibo21.yaml", "-c", "configs/search/gwo.yaml"])
    assert [(type(each.algorithm).__name__, each.budget) for each in config.callbacks] == [("GWO", 30)]


@pytest.mark.parametrize("name", ["fnd", "lightning"])
def test_help_loads_no_heavy_library(name):
    command = [sys.executable, "-X", "importtime", Path(sys.executable).with_name(name), "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "predict" in done.stdout
    assert not any(library in done.stderr for library in ("torch", "numpy", "pandas"))
