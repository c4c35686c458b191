import csv
import json
import logging
import multiprocessing
import os
import shutil
import signal
import statistics
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, roc_auc_score

import fnd
from fnd.cli import main
from fnd.data import Files
from fnd.errors import FndError
from fnd.evaluation.compare import Design, Hardware, compare, render, runner, summarise
from fnd.evaluation.compare.cell import Cell, ComparisonFolder, folder_name
from fnd.evaluation.compare.job import run_cell
from fnd.models import TfidfLinear
from fnd.optim.workers import open_workers
from fnd.runs.parsing import CONFIGS
from tests.data.invented import texts

ODD = "=../[red]x\x1b[2J"
FAST = {"class_path": "TfidfLinear", "init_args": {"char_ngrams": 0}}


class Faulty(TfidfLinear):
    """Goes wrong on seed 1, in the way that FAULT says."""

    def fit_network(self, batch):
        super().fit_network(batch)
        fault = os.environ.get("FAULT") if self.corpus.record()["split_seed"] == 1 else None
        if fault == "raise":
            raise RuntimeError("out of memory")
        if fault == "nan":
            self.network.bias.fill_(np.nan)
        if fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)


FAULTY = FAST | {"class_path": f"{__name__}.Faulty"}


def write_news(path, seed=0):
    random = np.random.default_rng(seed)
    labels = np.arange(80) % 2
    cues = np.where(labels ^ (random.random(80) < 0.25), "hoax", "report")
    rows = [f"{cue} {text}" for cue, text in zip(cues, texts(80, seed, words=5), strict=True)]
    pd.DataFrame({"text": rows, "label": np.where(labels, "fake", "real")}).to_csv(path, index=False)


def design(folder, **sections):
    """Write a comparison on a small corpus, and return the file's name."""
    if not (folder / "news.csv").exists():
        write_news(folder / "news.csv")
    news = {"class_path": "Files", "init_args": {"path": str(folder / "news.csv"), "split": "random"}}
    sections = {"detectors": {"a": FAST}, "corpora": {"news": news}} | sections
    (folder / "c.yaml").write_text(yaml.safe_dump(sections, sort_keys=False))
    return str(folder / "c.yaml")


def command(folder, *flags, **sections):
    config = design(folder, **sections)
    return main(["compare", "--config", config, "--run_dir", str(folder / "out"), "--workers=0", *flags])


def rows(folder, name="runs.csv"):
    with (folder / "out" / name).open(newline="") as file:
        return list(csv.DictReader(file))


def contents(folder, pattern="*"):
    return {path: path.stat().st_mtime_ns for path in (folder / "out").rglob(pattern) if path.name != ".lock"}


BASE = {"detectors": {"a": FAST, ODD: {"class_path": "TfidfLinear", "init_args": {"c": "1e-2"}}}}
BASE |= {"seeds": [0, 1]}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    assert command(folder, **BASE) == 0
    return folder


@pytest.fixture
def finished(original, tmp_path):
    """A finished comparison that has moved, data and all."""
    return Path(shutil.copytree(original, tmp_path / "moved"))


def test_rivals_share_splits_and_scores_are_those_of_the_checkpoints(original, capsys):
    runs = rows(original)
    assert [(row["seed"], row["state"]) for row in runs] == [("0", "done")] * 2 + [("1", "done")] * 2
    first, second, third, fourth = (row["data_fingerprint"] for row in runs)
    assert first == second != third == fourth

    row, run = runs[2], original / "out" / runs[2]["run_dir"]
    test = Files(original / "news.csv", split="random", split_seed=1).rows("test")
    p_fake = fnd.load(run / "best.ckpt").predict(test["text"])
    assert float(row["test/accuracy"]) == pytest.approx(accuracy_score(test["label"], p_fake >= 0.5))
    assert float(row["test/auc"]) == pytest.approx(roc_auc_score(test["label"], p_fake))
    assert row["test/n"] == str(len(test))
    assert yaml.safe_load((run / "config.yaml").read_text())["seed_everything"] == 1
    assert main(["test", "--ckpt_path", str(run / "best.ckpt")]) == 0
    assert json.loads(capsys.readouterr().out)["loss"] == float(row["test/loss"])

    losses, mean = [float(row["test/loss"]) for row in runs[::2]], rows(original, "summary.csv")[0]
    assert float(mean["test/loss_mean"]) == pytest.approx(statistics.mean(losses))
    assert float(mean["test/loss_std"]) == pytest.approx(statistics.stdev(losses))
    assert mean["test/unleaked_accuracy_mean"] == mean["test/accuracy_mean"]


def test_only_new_cells_run_removed_ones_stay_and_names_stay_text(finished, capsys):
    before = contents(finished, "*.ckpt")
    assert command(finished, seeds=[1, 2]) == 0
    assert [(row["detector"], row["seed"]) for row in rows(finished)] == [("a", "1"), ("a", "2")]
    assert command(finished, **BASE) == 0
    after = contents(finished, "*.ckpt")
    assert after.items() >= before.items()
    assert {path.parent.name for path in after.keys() - before.keys()} == {"seed2"}

    printed = capsys.readouterr().out
    assert "=../[red]x" in printed
    assert "\x1b" not in printed
    assert rows(finished)[1]["detector"] == rows(finished, "summary.csv")[1]["detector"] == f"'{ODD}"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"detectors": {"a": "TfidfLinear"}, "seeds": [5]}, "char_ngrams was 0 and is now 4"),
        ({"trainer": {"max_epochs": 3}}, "max_epochs was 10 and is now 3"),
        ({"trainer": {"max_epochs": 10}}, "max_epochs was None and is now 10"),
        ({"detectors": {"a": FAST | {"trainer": {"max_epochs": 3}}}}, "'a' has changed"),
        ({"detectors": {"A": FAST}}, "would share a folder"),
        ("data", "The data of the corpus 'news' has changed"),
        ("format", "Upgrade fnd"),
    ],
)
def test_what_would_mix_results_is_refused_and_leaves_the_folder_whole(finished, capsys, change, message):
    if change == "data":
        write_news(finished / "news.csv", seed=1)
    if change == "format":
        ComparisonFolder(finished / "out").update_record(format=2)
    before = contents(finished)
    assert command(finished, **(change if isinstance(change, dict) else {"seeds": [7]})) == 2
    assert message in capsys.readouterr().err
    assert contents(finished) == before


def test_a_second_process_is_refused(finished, capsys):
    with ComparisonFolder(finished / "out").claimed():
        assert command(finished) == 2
    assert "Another process" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:.*fork")
def test_kills_and_failures_lose_nothing_and_are_retried(original, tmp_path, monkeypatch, capsys):
    sections = {"detectors": {"a": FAULTY}, "seeds": [0, 1]}
    monkeypatch.setenv("FAULT", "kill")
    child = multiprocessing.get_context("fork").Process(target=command, args=(tmp_path,), kwargs=sections)
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL
    assert [row["state"] for row in rows(tmp_path)] == ["done", "pending"]
    assert not (tmp_path / "out" / "table.md").exists()
    before = contents(tmp_path, "*.ckpt")

    monkeypatch.setenv("FAULT", "raise")
    assert command(tmp_path, **sections) == 2
    done, failed = rows(tmp_path)
    assert (failed["state"], failed["error"]) == ("failed", "RuntimeError: out of memory")
    assert rows(tmp_path, "summary.csv")[0]["test/loss_mean"] == done["test/loss"]
    written = [(tmp_path / "out" / name).read_text() for name in ("table.md", "table.tex")]
    for text in (capsys.readouterr().out, *written):
        assert "1 done, 1 failed" in text
        assert "1 of 2 runs FAILED" in text
    assert "fit_network" in (tmp_path / "out" / "errors.log").read_text()

    assert command(tmp_path, "--only=seed=0", **sections) == 0
    assert rows(tmp_path)[1]["state"] == "failed"

    monkeypatch.delenv("FAULT")
    assert command(tmp_path, **sections) == 0
    assert contents(tmp_path, "*.ckpt").items() > before.items()
    assert [row["test/loss"] for row in rows(tmp_path)] == [row["test/loss"] for row in rows(original)[::2]]


def test_a_diverged_run_is_a_failure(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULT", "nan")
    assert command(tmp_path, detectors={"a": FAULTY}, seeds=[1]) == 2
    assert [row["state"] for row in rows(tmp_path)] == ["failed"]


@pytest.mark.slow
def test_searches_over_folds_get_the_workers_only_if_they_cannot_fill_them(tmp_path, monkeypatch):
    def in_process(count, *arguments):
        workers = open_workers(0)
        workers.run, workers.count = open_workers(0).run, count
        return workers

    asked = []
    monkeypatch.setattr(runner, "open_workers", in_process)
    monkeypatch.setattr(
        "fnd.optim.search.open_workers", lambda count, *_: asked.append(count) or open_workers(0)
    )
    search = {"algorithm": "RandomSearch", "budget": 2, "space": {"c": [30.0, 0.5]}}
    made = Design.read(design(tmp_path, searches={"rs": search}, folds=2))
    runs = compare(made, tmp_path / "out", Hardware(workers=2))
    assert asked == [0, 0]
    assert runs[["fold", "trials", "failed_trials"]].to_numpy().tolist() == [[0, 2, 0], [1, 2, 0]]
    assert runs["test/n"].sum() == 80
    for row in runs.itertuples():
        winner = fnd.load(tmp_path / "out" / row.run_dir / "best.ckpt").c
        assert json.loads(row.winner) == {"c": winner}

    shutil.rmtree(tmp_path / "out" / runs["run_dir"][1])
    again = compare(made, tmp_path / "out", Hardware(workers=2))
    assert asked == [0, 0, 2]
    assert again["test/loss"].tolist() == runs["test/loss"].tolist()


def test_a_worker_that_sees_no_folder_or_a_copy_trains_nothing(finished, tmp_path):
    for root in (tmp_path / "absent", finished / "out"):
        with pytest.raises(FndError, match="all nodes mount"):
            run_cell(root, "this command", None)


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"seed": [0]}, "Did you mean 'seeds'"),
        ({"seeds": 3}, "takes a list"),
        ({"seeds": [1, 1]}, "given 2 times"),
        ({"folds": 10**6}, "the limit is 10,000"),
        ({"workers": 2}, "--workers"),
        ({"detectors": {}}, "at least one detector"),
        ({"detectors": {False: FAST}}, "in quotes"),
        ({"detectors": {"b": {"class_path": "TfidfLinear", "c": 1}}}, "under `init_args`"),
        ({"detectors": {"b": "configs/data/isot.yaml"}}, "no `model` section"),
        ({"detectors": {"b": {"class_path": "CNNBiLSTM", "init_args": {"dropout": 2}}}}, "'b': `dropout`"),
        ({"searches": {"s": {"space": {"dropout": [0.1, 0.2]}}}}, "Unknown hyperparameter 'dropout'"),
        ({"searches": {"s": {"monitor": "test/accuracy"}}}, "Unknown metric"),
        ({"searches": {"s": {"space": {"c": [1, -1]}}}}, "`c` must be above 0"),
        ({"searches": {"s": {"seed": 0}}}, "use `seeds`"),
        ({"corpora": {"n": {"class_path": "Files", "init_args": {"split_seed": 0}}}}, "use `seeds`"),
        ({"corpora": {"n": {"class_path": "Files", "init_args": {"path": "absent.csv"}}}}, "absent.csv"),
        ({"trainer": {"max_epoch": 1}}, "max_epoch"),
        ({"detectors": {"b": FAST | {"trainer": {"max_epoch": 1}}}}, "the detector 'b'"),
        ({"trainer": {"callbacks+": ["MetaheuristicSearch"]}}, "belongs under `searches`"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(tmp_path, capsys, sections, message):
    assert command(tmp_path, **sections) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_name_given_twice_is_refused_but_a_merge_is_not(tmp_path):
    path = tmp_path / "c.yaml"
    path.write_text("detectors:\n  a: TfidfLinear\n  a: CNNBiLSTM\ncorpora: [LIAR]")
    with pytest.raises(FndError, match="'a' is given 2 times"):
        Design.read(str(path))
    path.write_text(
        "detectors: TfidfLinear\ncorpora:\n  a: &a {class_path: LIAR, init_args: {path: x}}\n  b: *a"
    )
    corpora = Design.read(str(path), ["b=y=z"]).corpora
    assert [each["init_args"]["path"] for each in corpora.values()] == ["x", "y=z"]


def test_every_form_of_an_entry(tmp_path, caplog):
    long = {"class_path": "fnd.optim.MetaheuristicSearch", "init_args": {"algorithm": "TPE", "budget": 30}}
    searches = {"file": "configs/search/tpe.yaml", "short": long["init_args"], "long": long, "bare": "TPE"}
    corpora = {"both": {"class_path": "Joined", "init_args": {"corpora": [{"class_path": "fnd.data.LIAR"}]}}}
    made = Design.read(design(tmp_path, searches=searches | {"off": "none"}, corpora=corpora), ["LIAR=here"])
    assert list(made.searches.values()) == [long] * 3 + [long | {"init_args": {"algorithm": "TPE"}}, None]
    assert made.corpora["both"]["init_args"]["corpora"][0]["init_args"] == {"path": "here"}
    with pytest.raises(FndError, match="Did you mean 'both'"):
        Design.read(str(tmp_path / "c.yaml"), ["boht=here"])

    (tmp_path / "mine.yaml").write_text("model: CNNBiLSTM\ntrainer: {max_epochs: 1}")
    with caplog.at_level(logging.INFO):
        made = Design.read(design(tmp_path, detectors=[str(tmp_path / "mine.yaml")]))
    assert made.detectors == {"mine": {"class_path": "CNNBiLSTM", "init_args": {}}}
    assert "not ['trainer']" in caplog.text


def test_the_shipped_baselines():
    made = Design.read(str(CONFIGS / "compare" / "baselines.yaml"), ["Weibo21=elsewhere"])
    expected = [{"path": "elsewhere", "split": split} for split in ("random", "grouped")]
    assert [each["init_args"] for each in made.corpora.values()] == expected


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_name_gets_a_folder_of_its_own_inside_the_comparison(one, other):
    parts = Path(Cell(one, "..", other * 100, 0).run_dir).parts
    assert len(parts) == 5
    assert all(part.isprintable() and part[0] != "." and len(part.encode()) < 255 for part in parts)
    assert (folder_name(one) == folder_name(other)) == (one == other)


def test_means_by_hand():
    runs = pd.DataFrame({"corpus": "c", "detector": list("zzza"), "search": "none"})
    runs["state"] = ["done", "done", "failed", "failed"]
    runs["test/accuracy"], runs["test/auc"] = [0.5, 0.7, 0.0, 0.0], [0.9, np.nan, 0.0, 0.0]
    *_, first, second = (" ".join(line.split()) for line in render(summarise(runs)).splitlines())
    assert first == "c z none 2 done, 1 failed 0.6000 ± 0.1414 -0.6706 to 1.8706 - -"  # t is 12.706
    assert second == "c a none 1 failed - - - -"
