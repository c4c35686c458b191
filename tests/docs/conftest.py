"""The folder in which the manual's examples run: invented stand-ins for the files that they name."""

import shutil
import sys

import numpy as np
import pandas as pd
import pytest

from fnd.cli import main
from tests.docs.manual import ROOT


def remixed(news, count, seed):
    """New texts, each of words drawn from one class of the sample."""
    rng = np.random.default_rng(seed)
    words = {label: " ".join(rows["text"]).split() for label, rows in news.groupby("label")}
    labels = ["fake", "real"] * (count // 2)
    texts = [" ".join(rng.choice(words[label], 14)) for label in labels]
    return pd.DataFrame({"id": range(count), "text": texts, "label": labels})


@pytest.fixture(scope="session")
def stand_ins(tmp_path_factory, news):
    folder = tmp_path_factory.mktemp("stand_ins")
    news.to_csv(folder / "news.csv", index=False)
    remixed(news, 80, seed=1).to_csv(folder / "sample.csv", index=False)
    labelled = remixed(news, 12, seed=2)
    labelled.to_csv(folder / "labelled.csv", index=False)

    new = labelled[["id", "text"]]
    for name in ("new.csv", "posts.csv", "test.csv"):
        new.to_csv(folder / name, index=False)
    new.to_excel(folder / "posts.xlsx", index=False)
    new.to_json(folder / "posts.jsonl.gz", orient="records", lines=True)

    fake = news["label"] == "fake"
    news[["text"]].assign(verdict=fake.astype(int)).to_excel(folder / "export.xlsx", index=False)
    ratings = np.resize(["pants-fire", "true", "false", "half-true"], len(news))
    news[["text"]].assign(rating=ratings).to_csv(folder / "checks_2024.csv", index=False)
    (politifact := folder / "data" / "politifact").mkdir(parents=True)
    for label, rows in news.groupby("label"):
        titles = pd.DataFrame({"id": rows.index, "news_url": "", "title": rows["text"], "tweet_ids": ""})
        titles.to_csv(politifact / f"politifact_{label}.csv", index=False)

    shutil.copytree(ROOT / "examples", folder / "examples")
    for path in ROOT.glob("examples/*.py"):
        shutil.copy(path, folder)
    return folder


@pytest.fixture(scope="session")
def trained(tmp_path_factory, news):
    """A tiny run of a network that every command takes, with validation rows enough to choose a threshold."""
    folder = tmp_path_factory.mktemp("trained")
    remixed(news, 120, seed=3).to_csv(folder / "rows.csv", index=False)
    model = (
        "--model CNN --model.embedding_size 16 --model.lr 0.03 --model.batch_size 8 --trainer.max_epochs 3"
    )
    data = "--data=Files", f"--data.path={folder / 'rows.csv'}", "--data.ratios=[7,4,1]"
    assert main(["fit", *model.split(), *data, f"--run_dir={folder / 'run'}"]) == 0
    return folder / "run"


@pytest.fixture
def workspace(stand_ins, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / "work"))
    monkeypatch.setattr("sys.path", [*sys.path, str(tmp_path / "work")])
    yield
    for path in tmp_path.glob("work/*.py"):
        sys.modules.pop(path.stem, None)
