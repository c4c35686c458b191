import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import accuracy_score, log_loss

import fnd
from fnd.cli import main
from fnd.data import Files
from fnd.errors import FndError
from fnd.evaluation.compare import results, transfer
from fnd.evaluation.compare.cell import ComparisonFolder
from fnd.evaluation.report import building
from tests.data.invented import texts
from tests.models.pretrained.tiny import save_encoder

FAST = {"class_path": "TfidfLinear", "init_args": {"char_ngrams": 0}}


def stories(count, seed, sources="ab"):
    labels = np.arange(count) % 2
    rows = [f"{('report', 'hoax')[y]} {text}" for y, text in zip(labels, texts(count, seed, 12), strict=True)]
    names = [sources[row // 2 % len(sources)] for row in range(count)]
    return pd.DataFrame({"text": rows, "label": np.where(labels, "fake", "real"), "source": names})


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*flags, **sections):
        if sections:
            Path("c.yaml").write_text(yaml.safe_dump(sections, sort_keys=False))
        return main(["compare", "--config=c.yaml", "--run_dir=out", "--workers=0", *flags])

    return run


@pytest.fixture
def reported(monkeypatch):
    """The names of the folders whose report was asked for."""
    names = []
    monkeypatch.setenv("FND_REPORT", "1")
    monkeypatch.setattr(building, "build_report", lambda folder, **_: names.append(Path(folder).name))
    return names


def files(path, **arguments):
    return {"class_path": "Files", "init_args": {"path": path, "split": "random"} | arguments}


def test_another_corpus_is_scored_without_overlap_and_without_training_again(command, reported, capsys):
    stories(40, 0).to_csv("home.csv", index=False)
    home = Files("home.csv", split="random")
    seen, unseen = home.rows("train")["text"], stories(20, 1)
    copies = [seen[0], seen[1].upper(), f"{seen[2]} wow", home.rows("val")["text"][0]]
    pd.concat([unseen, pd.DataFrame({"text": copies, "label": "fake"})]).to_csv("away.csv", index=False)

    corpora = {"home": files("home.csv"), "absent": files("absent.csv")}
    assert command("--only=home", detectors={"a": FAST}, corpora=corpora) == 0
    assert results("out").runs["state"].tolist() == ["done", "pending"]
    assert reported == ["seed0", "out"]
    best = Path("out/cells/home/a/none/seed0/best.ckpt")
    trained = best.stat().st_mtime_ns

    corpora = {
        "home": files("home.csv") | {"test_on": "others"},
        "away": files("away.csv") | {"train": False},
    }
    assert command(detectors={"a": FAST}, corpora=corpora) == 0
    assert best.stat().st_mtime_ns == trained
    [row] = pd.read_csv("out/transfer.csv").to_dict("records")
    p_fake, fake = fnd.load(best).predict(unseen["text"]), unseen["label"] == "fake"
    assert (row["tested_on"], row["test/overlap"], row["test/n"]) == ("away", 4, 20)
    assert row["test/accuracy"] == pytest.approx(accuracy_score(fake, p_fake >= row["test/threshold"]))
    assert row["test/loss"] == pytest.approx(log_loss(fake, p_fake), abs=1e-5)
    assert "home → away" in capsys.readouterr().out

    pd.DataFrame({"text": copies, "label": ["fake", "real"] * 2}).to_csv("away.csv", index=False)
    assert command() == 2
    assert "none of the 4 rows of 'away' is left" in capsys.readouterr().err


def test_the_other_sources_are_test_sets_and_small_ones_are_pooled(monkeypatch):
    monkeypatch.setattr(transfer, "LARGEST", 1)
    corpus = Files(stories(60, 0, "AbccDe"), only_sources="a", split="random")
    assert set(corpus.table["source"]) == {"A"}
    found = transfer.other_slices(corpus, "sources")
    assert {name: sorted(set(rows["source"])) for name, rows in found.items()} == {
        "c": ["c"],
        "all other sources": ["D", "b", "e"],
    }
    assert corpus.only_sources == ["a"]
    with pytest.raises(FndError, match="needs `only_domains`"):
        transfer.other_slices(corpus, "domains")
    for wrong, message in [({"only_sources": "z"}, "Unknown source"), ({"only_domains": "z"}, "no domains")]:
        with pytest.raises(FndError, match=message):
            Files(stories(20, 0), **wrong).setup()


def test_shuffling_keeps_the_split_and_its_class_counts():
    true, shuffled = (Files(stories(200, 0), split="random", shuffle_labels=each) for each in (False, True))
    assert shuffled.table.drop(columns="label").equals(true.table.drop(columns="label"))
    assert shuffled.record()["rows"] == true.record()["rows"]
    assert shuffled.record()["fingerprint"] != true.record()["fingerprint"]
    kept = (shuffled.table["label"] == true.table["label"]).groupby(true.table["part"]).mean()
    assert kept.between(0.25, 0.75).all()


def test_a_scaled_run_is_capped_labelled_everywhere_and_kept_apart(command, capsys):
    stories(60, 0).to_csv("home.csv", index=False)
    sections = {"detectors": {"a": FAST | {"trainer": {"max_epochs": 7}}}, "seeds": [0, 1]}
    sections |= {
        "searches": ["RandomSearch"],
        "corpora": {"home": files("home.csv") | {"test_on": "sources"}},
    }
    sections["corpora"]["home"]["init_args"]["only_sources"] = "a"
    assert command("--scale_down=rows=20,seeds=1,budget=1", **sections) == 0
    found = results("out")
    assert found.runs[["trials", "test/n"]].to_numpy().tolist() == [[1, 4]]
    assert found.transfers[["tested_on", "test/n"]].to_numpy().tolist() == [["b", 20]]
    config = yaml.safe_load(Path("out", found.runs["run_dir"][0], "config.yaml").read_text())
    assert config["trainer"]["max_epochs"] == 2
    for text in (capsys.readouterr().out, *(path.read_text() for path in Path("out").glob("table.*"))):
        assert "SCALED DOWN" in text
    assert sum("scaled_down" in pd.read_csv(path) for path in Path("out").glob("*.csv")) == 4
    assert command() == 2
    assert "holds runs with --scale_down rows=20," in capsys.readouterr().err


def test_a_folder_of_the_first_release_opens_and_resumes(command, reported, news):
    shutil.copytree(Path(__file__).with_name("format_1"), "out")
    shutil.copy(Path(__file__).with_name("format_1.yaml"), "c.yaml")
    news.to_csv("news.csv", index=False)
    before = results("out")
    assert before.summary["done"].tolist() == [2, 2]
    assert "too few pairs" in before.render()

    runs = (folder := ComparisonFolder("out")).record()["runs"]
    runs[2]["state"] = "pending"  # as if killed after the last epoch
    folder.update_record(runs=runs)
    stopped = Path("out", runs[2]["run_dir"])
    (stopped / "metrics.json").unlink()
    (stopped / "run.json").write_text(
        (stopped / "run.json").read_text().replace('ished": true', 'ished": false')
    )
    assert command() == 0
    assert reported == ["out"]  # of a row, only the first split gets its own
    after = results("out").runs
    assert after["test/auc"].equals(before.runs["test/auc"])
    assert after["parameters"].notna().tolist() == [False, False, True, False]


def test_a_backbone_for_another_language_is_refused_before_any_training(command, tmp_path, capsys):
    stories(20, 0).to_csv("home.csv", index=False)
    bert = {"class_path": "BERT", "init_args": {"backbone": save_encoder(tmp_path / "bert", ["other words"])}}
    assert command(detectors={"b": bert}, corpora={"home": files("home.csv")}) == 2
    assert "unknown tokens" in capsys.readouterr().err
    assert not Path("out").exists()
