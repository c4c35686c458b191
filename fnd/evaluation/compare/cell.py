"""One run of a comparison: its place on disk, and the job that trains and tests it."""

import json
import re
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from fnd.data import Corpus
from fnd.errors import FndError
from fnd.models import Detector
from fnd.optim.trial import quiet
from fnd.runs import RunFolder, fit, score_test_split
from fnd.runs.parsing import corpus_from, read_config
from fnd.runs.scoring import UNLEAKED

NAME_LENGTH = 40  # characters of up to four bytes, where a file's name may have 255


class Cell(NamedTuple):
    """Cells with the same corpus, seed and fold share their split."""

    corpus: str
    detector: str
    search: str
    seed: int
    fold: int | None = None
    folds: int | None = None

    @property
    def split(self) -> str:
        return f"seed{self.seed}" + (f"-fold{self.fold}of{self.folds}" if self.folds else "")

    @property
    def run_dir(self) -> str:
        """Relative to the comparison's folder, so that it can move."""
        return "/".join(["cells", *map(folder_name, (self.corpus, self.detector, self.search)), self.split])

    def __str__(self) -> str:
        return f"{self.corpus} / {self.detector} / {self.search} / {self.split}"


class ComparisonFolder(RunFolder):
    """Claimed and versioned as a run is, with `comparison.json` for its record."""

    kind, format = "comparison", 1


def folder_name(name: str) -> str:
    """The name if it is safe in a path, else its safe characters and a hash that keeps names apart."""
    safe = re.sub(r"[^\w-]+", "_", name)[:NAME_LENGTH]
    return name if safe == name else f"{safe}.{blake2b(ascii(name).encode(), digest_size=4).hexdigest()}"


def corpus_of(section: dict[str, Any]) -> Corpus:
    return corpus_from([f"--data={json.dumps(section, ensure_ascii=False)}"])


def run_cell(
    root: Path, visit: str, config: dict[str, Any], fingerprint: str, searched: list[str]
) -> dict[str, Any]:
    """Train or resume the run, test it once, and return its columns of runs.csv."""
    # `visit` is new with each command, so that a copy of the folder on another disk does not pass for it.
    if ComparisonFolder(root).record().get("visit") != visit:
        raise FndError(
            f"This worker does not see the comparison's folder {root}, so its run would be lost. "
            "Put --run_dir and the data on a disk that all nodes mount at the same path."
        )
    with quiet():
        corpus = corpus_of(config["data"])
        if corpus.record()["fingerprint"] != fingerprint:
            raise FndError("The data here is not the data that the comparison began with. Restore it.")
        folder = fit(config)
        if not folder.metrics("test"):
            folder.add_metrics("test", score_test_split(Detector.load_from_checkpoint(folder.best), corpus))
    test = folder.metrics("test")
    if test["test/loss"] is None:  # as JSON holds NaN and infinity
        raise FndError("The training diverged: the detector's output is not a number. Try a lower `lr`.")
    if "test/leaked" not in test:  # so that a mean of these is over all runs, not only the leaky ones
        test |= {"test/leaked": 0} | {f"test/unleaked_{name}": test[f"test/{name}"] for name in UNLEAKED}
    found = _search_columns(folder, searched) if searched else {}
    return found | {"seconds": folder.record()["seconds"]} | folder.metrics("val") | test


def _search_columns(folder: RunFolder, searched: list[str]) -> dict[str, Any]:
    arguments = read_config(str(folder.config))["model"]["init_args"]
    states = pd.read_csv(folder.path / "trials.csv", usecols=["state"])["state"]
    winner = json.dumps({name: arguments[name] for name in searched}, ensure_ascii=False)
    return {"winner": winner, "trials": len(states), "failed_trials": int((states == "failed").sum())}
