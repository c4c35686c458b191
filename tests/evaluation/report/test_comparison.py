import json

import numpy as np
import pandas as pd

from fnd.cli import main
from fnd.evaluation.compare import results
from fnd.evaluation.report import building, trials

NAME = "<i>线性</i> $x$"
ACCURACIES = {"none": [0.7, 0.8, 0.6], "ihoa": [0.8, 0.85, None]}
CURVES = [[0.6, 0.8, 0.7], [0.7, 0.5]]


def write_comparison(folder):
    """A folder in which one run has failed and one search has ended early."""
    runs = []
    for search, accuracies in ACCURACIES.items():
        for seed, accuracy in enumerate(accuracies):
            run = {
                "corpus": "news",
                "detector": NAME,
                "search": search,
                "seed": seed,
                "run_dir": f"{search}/{seed}",
            }
            run |= dict.fromkeys(["fold", "folds", "error", "winner", "trials", "failed_trials"])
            done = {"state": "done", "seconds": 1.0, "test/accuracy": accuracy}
            done["transfers"] = {
                "别处": done | {"test/accuracy": 0.5 + seed / 10, "data_fingerprint": "same"}
            }
            runs.append(run | (done if accuracy else {"state": "failed", "error": "<b>out of luck</b>"}))
    record = {"format": 1, "entries": {"corpus": {"news": {"init_args": {}}}}, "runs": runs}
    record["targets"] = {"news": {"别处": "same"}}
    (folder / "comparison.json").write_text(json.dumps(record))
    for seed, scores in enumerate(CURVES):
        (run := folder / "ihoa" / str(seed)).mkdir(parents=True)
        pd.DataFrame({"state": "complete", "score": scores}).to_csv(run / "trials.csv", index_label="trial")


def test_the_page_shows_the_tables_notes_failures_and_bands(tmp_path, visit, monkeypatch):
    write_comparison(tmp_path)
    identity = {"monitor": "val/accuracy", "mode": "max", "space": {}, "order of the space": []}
    monkeypatch.setattr(trials, "_read", lambda _: (identity, []))
    drawn, write = {}, building.write_page
    monkeypatch.setattr(
        building, "write_page", lambda *given, **values: drawn.update(values) or write(*given, **values)
    )
    assert main(["report", str(tmp_path)]) == 0
    page, found = visit(tmp_path / "report.html"), results(tmp_path)
    for number, table in enumerate(found.tables().values(), 1):
        assert page.locator(f"#table-{number} td").all_inner_texts() == table.to_numpy().ravel().tolist()
    assert NAME in page.inner_text("#table-1")
    assert sorted(page.locator(".note").all_inner_texts()) == sorted(found.notes)
    assert "FAILED" in page.inner_text(".warning")
    assert "<b>out of luck</b>" in page.inner_text("#failed")

    score, difference, _ = drawn["charts"]["scores"][0].axes
    np.testing.assert_allclose(score.lines[1].get_xdata(), [0.7, 0.825])
    np.testing.assert_allclose(difference.collections[1].get_offsets()[1], [0.075, 1])
    assert [text.get_text() for text in drawn["charts"]["transfer"][0].axes.texts] == ["0.600", "0.550"]
    axes = drawn["charts"]["convergence"][0].axes
    np.testing.assert_allclose(axes.lines[0].get_ydata(), [0.65, 0.75, 0.75])
    edges = np.unique(axes.collections[0].get_paths()[0].vertices[:, 1].round(4))
    np.testing.assert_allclose(edges, [0.5793, 0.6793, 0.7207, 0.8207])
