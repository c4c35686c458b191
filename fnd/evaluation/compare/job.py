"""The job that trains and tests one run of a comparison."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from fnd.data import Corpus
from fnd.errors import FndError
from fnd.evaluation.compare.cell import ComparisonFolder
from fnd.evaluation.compare.costs import flops, parameters, peak_memory
from fnd.evaluation.compare.transfer import other_slices, score_transfers
from fnd.evaluation.report import ScoringReporter
from fnd.models import Detector
from fnd.optim.trial import quiet
from fnd.runs import RunFolder, fit, score_test_split
from fnd.runs.parsing import corpus_from, read_config
from fnd.runs.scoring import UNLEAKED

TestOn = dict[str, dict[str, Any]] | str  # other corpora's `data` sections by name, or a kind of slice


class Task(NamedTuple):
    config: dict[str, Any]  # for `fit`
    fingerprint: str
    searched: list[str]
    test_on: TestOn
    report: bool


def corpus_of(section: dict[str, Any]) -> Corpus:
    return corpus_from([f"--data={json.dumps(section, ensure_ascii=False)}"])


def other_tests(corpus: Corpus, test_on: TestOn) -> dict[str, pd.DataFrame]:
    """The test sets beside the corpus's own."""
    if isinstance(test_on, str):
        return other_slices(corpus, test_on)
    others = {name: corpus_of(section) for name, section in test_on.items()}
    return {name: other.usable(other.published()) for name, other in others.items()}


def run_cell(root: Path, visit: str, task: Task) -> dict[str, Any]:
    """Train or resume the run, test it once, and return its columns of runs.csv, with its `transfers`."""
    # `visit` is new with each command, so that a copy of the folder on another disk does not pass for it.
    comparison = ComparisonFolder(root).record()
    if comparison.get("visit") != visit:
        raise FndError(
            f"This worker does not see the comparison's folder {root}, so its run would be lost. "
            "Put --run_dir and the data on a disk that all nodes mount at the same path."
        )
    with quiet():
        corpus, folder = corpus_of(task.config["data"]), RunFolder(task.config["run_dir"])
        if corpus.record()["fingerprint"] != task.fingerprint:
            raise FndError("The data here is not the data that the comparison began with. Restore it.")
        _train(folder, task.config, comparison["scaled_down"])
        detector = Detector.load_from_checkpoint(folder.best)
        if not folder.metrics("test"):
            reporter = ScoringReporter(detector, corpus) if task.report else None
            folder.add_metrics("test", score_test_split(detector, corpus, reporter))
            if reporter:
                reporter.finished(folder)
        test = folder.metrics("test")
        if test["test/loss"] is None:  # as JSON holds NaN and infinity
            raise FndError("The training diverged: the detector's output is not a number. Try a lower `lr`.")
        others = other_tests(corpus, task.test_on)
        transfers = score_transfers(detector, corpus, others, same_corpus=isinstance(task.test_on, str))
        size = {"parameters": parameters(detector)}
        size["flops"] = flops(detector, corpus.rows("test", detector.extra_columns))
    if "test/leaked" not in test:  # so that a mean of these is over all runs, not only the leaky ones
        test |= {"test/leaked": 0} | {f"test/unleaked_{name}": test[f"test/{name}"] for name in UNLEAKED}
    record = folder.record()
    columns = _search_columns(folder, task.searched) if task.searched else {}
    columns |= {"seconds": record["seconds"]} | size | record.get("memory", {})
    return columns | folder.metrics("val") | test | {"transfers": transfers}


def _train(folder: RunFolder, config: dict[str, Any], scaled_down: str | None) -> None:
    if not folder.best.exists() and folder.record().get("finished"):  # deleted, and now needed for a test
        folder.update_record(finished=False)
    trained_before = folder.record().get("finished")
    with peak_memory() as memory:
        fit(config)
    folder.update_record(scaled_down=scaled_down, **{} if trained_before else {"memory": memory})


def _search_columns(folder: RunFolder, searched: list[str]) -> dict[str, Any]:
    arguments = read_config(str(folder.config))["model"]["init_args"]
    states = pd.read_csv(folder.path / "trials.csv", usecols=["state"])["state"]
    winner = json.dumps({name: arguments[name] for name in searched}, ensure_ascii=False)
    return {"winner": winner, "trials": len(states), "failed_trials": int((states == "failed").sum())}
