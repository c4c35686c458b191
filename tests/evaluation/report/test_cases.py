"""Runs that lack something that a report usually shows."""

from pathlib import Path

import pandas as pd
import pytest
from torch import nn

from fnd.cli import main
from fnd.evaluation.pages import Chart
from fnd.evaluation.report import building
from fnd.evaluation.report.learning import curve, history
from fnd.models import Detector
from fnd.models.layers import Embedding, MaxConv
from fnd.runs import RunFolder


class Bare(Detector):
    """No `features`, and a validation whose batches the report cannot follow."""

    def build_network(self):
        return nn.Sequential(Embedding(self.featurizer.vectors), MaxConv(8, 4, width=2), nn.Linear(4, 1))

    def validation_step(self, batch, batch_idx):
        super().validation_step(batch, batch_idx)
        self.outputs += [(self.outputs[-1][0][:0], batch.labels[:0])]


@pytest.fixture
def fit(noisy, tmp_path, undrawn):
    def run(*more, model="TfidfLinear", path=noisy):
        folder = RunFolder(tmp_path / "run")
        assert (
            main(
                [
                    "fit",
                    f"--model={model}",
                    "--data=Files",
                    f"--data.path={path}",
                    f"--run_dir={folder.path}",
                    *more,
                ]
            )
            == 0
        )
        return folder

    return run


def figures(folder):
    return [each.partition('"')[0] for each in folder.report.read_text().split('id="figure-')[1:]]


def test_a_subclass_without_features(fit):
    folder = fit("--model.embedding_size=8", "--trainer.max_epochs=2", model="Bare")
    assert {"loss", "roc", "calibration"} <= set(figures(folder))
    assert "tsne" not in figures(folder)
    assert f"<b>{folder.metrics('val')['val/accuracy']:.3f}</b>" in folder.report.read_text()


def test_no_validation_rows_and_one_class_to_test(fit, news, tmp_path):
    (data := tmp_path / "data").mkdir()
    news[:60].to_csv(data / "train.csv", index=False)
    news[60:].query("label == 'fake'").to_csv(data / "test.csv", index=False)
    folder = fit("--data.split=official", "--data.fit_on_validation=true", path=data)
    assert "No scores yet" in folder.report.read_text()
    assert main(["test", f"--ckpt_path={folder.best}"]) == 0
    assert "All test rows are of one class" in folder.report.read_text()
    assert "This detector is the TF-IDF baseline" in folder.report.read_text()
    assert figures(folder) == ["confusion", "calibration", "p_fake", "tsne"]


def test_an_ensemble_that_was_refitted_is_never_scored_on_the_validation_rows_again(fit):
    members = "[{class_path: TfidfLinear}, {class_path: TfidfLinear, init_args: {char_ngrams: 0}}]"
    folder = fit(f"--model.members={members}", "--model.refit=true", model="Ensemble")
    shown = f"<b>{folder.metrics('val')['val/auc']:.3f}</b>"
    assert shown in folder.report.read_text()
    assert "roc" in figures(folder)
    folder.predictions("val").unlink()
    assert main(["report", str(folder.path)]) == 0
    assert shown in folder.report.read_text()
    assert figures(folder) == ["confusion"]


def test_a_failing_report_loses_nothing_and_the_switch_is_no_part_of_the_run(fit, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr(building, "write_page", lambda *_, **__: 1 / 0)
        folder = fit()
        assert "ZeroDivisionError" in caplog.text
        assert folder.record()["finished"]
        assert folder.metrics("val")["val/n"]
        patch.setenv("FND_REPORT", "0")
        assert not fit().report.exists()
    trained = folder.best.stat().st_mtime_ns
    assert "roc" in figures(fit())
    assert folder.best.stat().st_mtime_ns == trained


def test_figures_go_to_wandb_and_to_pdf(noisy, tmp_path, monkeypatch):
    for name in ("WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "wandb"))
    described = building.describe_run

    def two_figures(*arguments):
        page = described(*arguments)
        with Chart("unknown", "A script that no font has") as unknown:
            unknown.axes.set_xlabel("\U00017000")
        return page | {"charts": {"run": [page["charts"]["run"][0], unknown], "search": []}}

    monkeypatch.setattr(building, "describe_run", two_figures)
    run = tmp_path / "run"
    command = f"fit --model TfidfLinear --data Files --data.path {noisy} --config configs/logger/wandb.yaml"
    assert main([*command.split(), f"--run_dir={run}"]) == 0
    sent = run.glob("wandb/offline-run-*/files/media/*/report/*")
    assert {(path.name.split("_")[0], path.suffix) for path in sent} == {
        ("confusion", ".png"),
        ("unknown", ".html"),
    }
    assert main(["report", str(run), "--pdf"]) == 0
    assert {path.name for path in (run / "figures").iterdir()} == {"confusion.pdf", "unknown.svg"}


def test_a_resumed_training_replaces_the_epochs_that_it_repeats(tmp_path):
    for version, epochs in {0: [0, 1, 2], 2: [2, 3], 10: [3, 3], 11: []}.items():
        (folder := Path(tmp_path, f"logs/version_{version}")).mkdir(parents=True)
        pd.DataFrame({"epoch": epochs, "val/loss": version}).to_csv(folder / "metrics.csv", index=False)
    assert curve(history(tmp_path), "val/loss").to_dict() == {1: 0, 2: 0, 3: 2, 3.5: 10, 4: 10}
