"""One searched CNN-BiLSTM, reported after `fit` and after `test`."""

import json
import shutil
from base64 import b64decode
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.dummy import DummyClassifier

import fnd
from fnd.cli import main
from fnd.evaluation.pages import Chart
from fnd.evaluation.report import building
from fnd.evaluation.report.outputs import Outputs, ValidationRecorder
from fnd.models import CNNBiLSTM
from fnd.runs import RunFolder

FIT = "fit --model CNNBiLSTM --data Files --data.split random --data.ratios [2,1,1] --model.embedding_size 8"
FIT += " --model.lstm_units 4 --model.batch_size 32 --model.lr 0.03 --trainer.max_epochs 3 --model.filters 4"
FIT += " --model.class_weight balanced --model.threshold 0.37"
FIT += " --trainer.callbacks+=MetaheuristicSearch --trainer.callbacks.workers=0 --trainer.callbacks.budget=4"
FIT += ' --trainer.callbacks.space={"filters":[3,4,5],"lr":{"log_uniform":[0.003,0.05]}}'
FIGURES = "loss learning confusion roc precision_recall calibration p_fake tsne domains convergence"
FIGURES += " initial_population diversity"


def spy(patch, owner, name):
    """The list to which each call's arguments and result are added."""
    calls, original = [], getattr(owner, name)
    patch.setattr(
        owner, name, lambda *given, **more: calls.append((given, got := original(*given, **more))) or got
    )
    return calls


@pytest.fixture(scope="module")
def run(noisy, tmp_path_factory, reports_are_on):
    folder = RunFolder(tmp_path_factory.mktemp("report") / "run")
    with pytest.MonkeyPatch.context() as patch:
        pages, passes = spy(patch, building, "describe_run"), spy(patch, CNNBiLSTM, "map_rows")
        recorded = spy(patch, ValidationRecorder, "on_validation_end")
        outputs = spy(patch, ValidationRecorder, "outputs_of")
        with pytest.MonkeyPatch.context() as undrawn:
            undrawn.setattr(Chart, "svg", b"")
            assert main([*FIT.split(), f"--data.path={noisy}", f"--run_dir={folder.path}"]) == 0
        untested, files = folder.report.read_text(), {path.name for path in folder.path.iterdir()}
        assert main(["test", f"--ckpt_path={folder.best}"]) == 0
    corpus, detector = folder.corpus(), fnd.load(folder.best)
    rows = corpus.rows("test")
    rows = rows.assign(p=(p := detector.predict(rows)), said=(p >= detector.threshold).astype(int))
    page = pages[-1][1]
    axes = {chart.name: chart.axes for group in page["charts"].values() for chart in group}
    return SimpleNamespace(**locals())


def cells(page, table):
    rows = page.locator(f"#{table} tbody tr").all_inner_texts()
    return {name: values for name, *values in (row.split("\t") for row in rows)}


def test_the_report_runs_the_network_on_no_row_again_and_follows_no_trial(run):
    assert [len(rows) for (_, _, rows), _ in run.passes] == [len(run.rows)]
    assert len(run.recorded) == len(run.axes["loss"].lines[0].get_xdata()) == 3
    again, (_, recorded) = Outputs.of(run.detector, run.corpus.rows("val")), run.outputs[0]
    torch.testing.assert_close(recorded.logits, again.logits, atol=1e-4, rtol=0)
    np.testing.assert_allclose(recorded.features, again.features, atol=1e-5)
    head = run.detector.network.head(torch.from_numpy(again.features)).flatten()
    torch.testing.assert_close(run.detector.calibration(head), again.logits, atol=1e-4, rtol=0)


def test_nothing_of_the_test_split_is_shown_before_it_is_tested(run):
    assert "Validation accuracy" in run.untested
    assert "Test accuracy" not in run.untested
    assert "test_predictions.parquet" not in run.files
    assert not any(f"{text[-30:]}</div>" in run.untested for text in run.rows["text"])
    assert any(f"{text[-30:]}</div>" in run.untested for text in run.corpus.rows("val")["text"])


def test_every_score_on_the_page_is_scikit_learns(run, visit, noisy, tmp_path):
    train, rows = run.corpus.rows("train"), run.rows
    assert metrics.confusion_matrix(rows["label"], rows["said"]).all()
    rival = (
        f"fit --model TfidfLinear --data Files --data.split random --data.ratios [2,1,1] --run_dir {tmp_path}"
    )
    fnd.runs.fit([*rival.split()[1:], f"--data.path={noisy}"])
    rival_p = fnd.load(tmp_path / "best.ckpt").predict(rows)
    majority = DummyClassifier().fit(train, train["label"]).predict(rows)
    clean = ~run.corpus.leaked()
    page = visit(run.folder.report)
    shown = cells(page, "scores")
    for column, (y, p) in enumerate(
        [(rows["label"], p) for p in (rows["p"], rival_p, majority)]
        + [(rows["label"][clean], rows["p"][clean])]
    ):
        said = (p >= (0.5 if p is rival_p else 0.37)).astype(int)
        expected = {
            "Rows": len(y),
            "Accuracy": metrics.accuracy_score(y, said),
            "Balanced accuracy": metrics.balanced_accuracy_score(y, said),
            "Macro-F1": metrics.f1_score(y, said, average="macro"),
            "Precision": metrics.precision_score(y, said, zero_division=0),
            "Recall": metrics.recall_score(y, said),
            "F1": metrics.f1_score(y, said),
            "Specificity": metrics.recall_score(y, said, pos_label=0),
            "AUC": metrics.roc_auc_score(y, p),
            "Average precision": metrics.average_precision_score(y, p),
            "Cohen's kappa": metrics.cohen_kappa_score(y, said),
            "MCC": metrics.matthews_corrcoef(y, said),
            "Jaccard": metrics.jaccard_score(y, said),
        }
        if p is not majority:
            share, mean = calibration_curve(y, p, n_bins=10)
            sizes = np.histogram(p, 10, (0, 1))[0]
            expected["Calibration error"] = np.average(abs(share - mean), weights=sizes[sizes > 0])
            expected |= {"Log loss": metrics.log_loss(y, p), "Brier score": metrics.brier_score_loss(y, p)}
        assert {name: float(shown[name][column]) for name in expected} == pytest.approx(
            expected, abs=2e-3 if p is rival_p else 1e-4
        )

    per_class = np.transpose(metrics.precision_recall_fscore_support(rows["label"], rows["said"]))
    for name, (precision, recall, f1, count) in zip(("real", "fake"), per_class, strict=True):
        found = cells(page, "classes")[name]
        assert [float(found[at]) for at in (0, 1, 2, 4)] == pytest.approx(
            [count, precision, recall, f1], abs=6e-4
        )
    for name, part in rows.groupby("domain"):
        found, y, said = cells(page, "domains")[name], part["label"], part["said"]
        expected = [len(part), metrics.accuracy_score(y, said), metrics.f1_score(y, said, average="macro")]
        assert [float(found[at]) for at in (0, 2, 4)] == pytest.approx(expected, abs=6e-4)

    low, high = binomtest((rows["label"] == rows["said"]).sum(), len(rows)).proportion_ci(method="wilson")
    assert page.locator(".tile").first.inner_text().endswith(f"95% interval {low:.3f} to {high:.3f}")
    assert f"Leak: {(~clean).sum()} of {len(rows)} test rows" in page.inner_text("#leak")
    assert float(shown["Accuracy"][-1]) == pytest.approx(run.folder.metrics("val")["val/accuracy"], abs=1e-4)


def test_every_curve_is_scikit_learns(run):
    y, p = run.rows["label"], run.rows["p"]
    precision, recall, _ = metrics.precision_recall_curve(y, p, drop_intermediate=True)
    for name, expected in {
        "roc": metrics.roc_curve(y, p)[:2],
        "precision_recall": (recall, precision),
        "calibration": calibration_curve(y, p, n_bins=10)[::-1],
    }.items():
        np.testing.assert_allclose(run.axes[name].lines[0].get_data(), expected, atol=1e-6)
    counts = [int(text.get_text().split()[0]) for text in run.axes["confusion"].texts]
    assert counts == metrics.confusion_matrix(y, run.rows["said"], labels=[1, 0]).ravel().tolist()

    logged = pd.read_csv(run.folder.path / "logs/version_0/metrics.csv").dropna(subset="val/accuracy")
    accuracy, *_, kept = run.axes["learning"].lines
    np.testing.assert_allclose(accuracy.get_data(), [logged["epoch"] + 1, logged["val/accuracy"]])
    assert accuracy.get_ydata()[int(kept.get_xdata()[0]) - 1] == logged["val/accuracy"].max()
    trials = pd.read_csv(run.folder.path / "trials.csv")
    best = [trials[: end + 1].query("state == 'complete'")["score"].max() for end in trials["trial"]]
    np.testing.assert_allclose(run.axes["convergence"].lines[0].get_ydata(), best)


def test_the_page_holds_each_figure_and_the_news_as_text(run, visit):
    page = visit(run.folder.report)
    figures = page.locator("figure:has(img)").evaluate_all("all => all.map(each => each.id.slice(7))")
    assert figures == FIGURES.split()
    assert page.locator("img").count() == len(figures)
    assert page.locator("script").count() == 0
    svg = b64decode(page.get_attribute("#figure-domains img", "src").partition(",")[2]).decode()
    assert ">社会生活<" in svg
    assert ">$\\bad{ and $<" in svg
    wrong = run.rows[run.rows["said"] != run.rows["label"]].sort_values("p")
    expected = [*wrong.query("label == 0")["text"][::-1][:5], *wrong.query("label == 1")["text"][:5]]
    assert page.locator("#mistakes div.news").all_inner_texts() == expected
    assert expected[0].startswith("<script>")
    page.set_viewport_size({"width": 400, "height": 800})
    visit(run.folder.report)


@pytest.fixture
def copy(run, tmp_path, undrawn):
    return RunFolder(shutil.copytree(run.folder.path, tmp_path / "copy"))


def test_stored_predictions_need_neither_checkpoint_nor_data(run, copy, capsys):
    for path in (copy.best, copy.config, copy.report):
        path.unlink()
    assert main(["report", str(copy.path)]) == 0
    assert capsys.readouterr().out.strip() == str(copy.report)
    tables = [
        page.read_text().partition("<h2>By class")[2].partition("<h2>Search")[0]
        for page in (copy.report, run.folder.report)
    ]
    assert tables[0] == tables[1] != ""


def test_a_folder_from_before_reports_whose_data_has_moved(run, copy, noisy, caplog):
    for path in (*copy.path.glob("*.parquet"), copy.path / "search.db"):
        path.unlink()
    scores = json.loads((copy.path / "metrics.json").read_text())
    old = {name: value for name, value in scores.items() if not name.endswith(("ece", "brier", "raw_loss"))}
    (copy.path / "metrics.json").write_text(json.dumps(old))
    copy.config.write_text(copy.config.read_text().replace(str(noisy), "gone.csv"))

    assert main(["report", str(copy.path)]) == 0
    page = copy.report.read_text()
    assert f"<b>{scores['test/accuracy']:.3f}</b>" in page
    assert "figure-confusion" in page
    assert "figure-roc" not in page
    assert "gone.csv" in caplog.text

    assert main(["report", str(copy.path), f"--data.path={noisy}"]) == 0
    made, first = (pd.read_parquet(each.predictions("test")) for each in (copy, run.folder))
    pd.testing.assert_frame_equal(made, first)


def test_a_refit_is_never_scored_on_the_rows_that_it_has_learned(copy):
    settings = copy.record()["settings"]
    settings["trainer"]["callbacks"][0]["init_args"]["refit"] = True
    copy.update_record(settings=settings)
    copy.add_metrics("val", {name[4:]: value for name, value in copy.metrics("val").items()})
    assert main(["report", str(copy.path)]) == 0
    assert "the winning trial's scores" in copy.report.read_text()
    assert "figure-roc" not in copy.report.read_text()


def test_macro_f1_leads_where_a_class_is_rare(copy):
    data = copy.record()["data"]
    data["rows"]["train"] = {"fake": 90, "real": 10}
    copy.update_record(data=data)
    assert main(["report", str(copy.path)]) == 0
    page, labels = copy.report.read_text(), pd.read_parquet(copy.predictions("test"))["label"]
    assert page.index("Test macro-F1") < page.index("Test accuracy")
    always_fake = metrics.f1_score(labels, np.ones(len(labels)), average="macro")
    assert f"<b>{always_fake:.3f}</b><small>macro-F1 of always “fake”" in page


def test_other_data_and_a_newer_format_are_never_used(copy, caplog):
    stored = pd.read_parquet(copy.predictions("test"))
    stored.attrs["format"] = 2
    stored.to_parquet(copy.predictions("test"))
    (copy.path / "search.db").write_text("no database" * 20)
    assert main(["report", str(copy.path)]) == 0
    assert "Upgrade fnd" in caplog.text
    assert "search.db is damaged" in caplog.text
    copy.predictions("test").write_text("damaged")
    assert main(["report", str(copy.path), "--data.split_seed=1"]) == 0
    assert "no longer what the run was trained with" in copy.report.read_text()
    assert "figure-roc" not in copy.report.read_text()


@pytest.mark.parametrize(("more", "message"), [([], "no folder of `fnd fit`"), (["--pfd"], "'--pdf'")])
def test_the_command_refuses_bad_arguments(tmp_path, capsys, more, message):
    assert main(["report", str(tmp_path), *more]) == 2
    assert message in capsys.readouterr().err
