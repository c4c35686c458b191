"""The cells of a design, checked as far as they can be without training."""

import logging
from contextlib import nullcontext
from copy import deepcopy
from pathlib import Path
from typing import Any

from fnd.data import Corpus
from fnd.data.extra import with_columns
from fnd.errors import FndError
from fnd.evaluation.compare.cell import Cell
from fnd.evaluation.compare.design import Design
from fnd.evaluation.compare.entries import about, is_search, trainer_of
from fnd.evaluation.compare.job import Task, TestOn, corpus_of, other_tests
from fnd.evaluation.compare.spaces import check_search
from fnd.evaluation.compare.transfer import mark, overlap
from fnd.features.vectors import find_vectors
from fnd.models import Detector
from fnd.models.pretrained.base import Pretrained
from fnd.optim.trial import quiet
from fnd.runs.config import RunConfig

log = logging.getLogger(__name__)


class Grid:
    """`entries` holds each entry as `fit` parses it, defaults included, so equal settings are equal. Every
    entry is checked, but only the data of the `selected` cells is read."""

    def __init__(self, design: Design) -> None:
        self.design, self.cells = design, list(design.cells())
        self.selected = list(filter(design.selects, self.cells))
        self.entries: dict[str, dict[str, Any]] = {"detector": {}, "search": {}, "corpus": {}}
        self.targets: dict[str, dict[str, str]] = {}  # by corpus: the fingerprints of its other test sets
        self.on_gpu = False
        self._searched: dict[tuple[str, str], list[str]] = {}  # by detector and search
        self._detectors: dict[str, Detector] = {}
        self._trainers: dict[str, dict[str, Any]] = {}  # by detector
        self._fingerprints: dict[tuple[str, str], str] = {}
        with about("`trainer`"):
            self.trainer = self._trainer(design.trainer, self.cells)
        for name, entry in design.detectors.items():
            with about(f"the detector {name!r}"):
                self._add_detector(name, entry)
        for name, entry in design.searches.items():
            self._add_search(name, entry)
        for name, entry in design.corpora.items():
            with about(f"the corpus {name!r}"):
                self.entries["corpus"][name] = data = _parsed(data=entry).settings["data"]
                if design.scale:
                    _cap(data.setdefault("init_args", {}), "max_rows", design.scale.rows)

    def task(self, cell: Cell, root: Path, hardware: dict[str, Any]) -> Task:
        """What a worker gets for a cell. Its search, if any, runs on `hardware`."""
        trainer, search = deepcopy((self._trainers[cell.detector], self.entries["search"][cell.search]))
        if search:
            search["init_args"] |= hardware
            trainer["callbacks"].append(search)
        config = {
            "seed_everything": cell.seed,
            "model": self.entries["detector"][cell.detector],
            "data": self._data(cell),
            "trainer": trainer | {"enable_progress_bar": False},
            "run_dir": str(root / cell.run_dir),
        }
        searched = self._searched.get((cell.detector, cell.search), [])
        first = cell.seed == self.design.seeds[0] and not cell.fold
        report = self.design.reports == "all" or (self.design.reports == "first" and first)
        return Task(config, self.fingerprint(cell), searched, self._test_on(cell.corpus), report)

    def fingerprint(self, cell: Cell) -> str:
        """Of the cell's data and split as they are now. The first call for a split reads and checks it."""
        key = cell.corpus, cell.split
        if key not in self._fingerprints:
            described = cell.corpus in self.targets
            with about(f"the corpus {cell.corpus!r}, {cell.split}"), quiet() if described else nullcontext():
                corpus = corpus_of(self._data(cell))
                cells = [each for each in self.selected if each.corpus == cell.corpus]
                if corpus.rows("test").empty:
                    raise FndError("there are no test rows. Give a test file, or a test share in `ratios`.")
                if self._any_search(cells) and corpus.rows("val").empty:
                    raise FndError("a search needs validation rows. Check `ratios` and `fit_on_validation`.")
                if not described:
                    self._add_corpus(cell.corpus, corpus, dict.fromkeys(each.detector for each in cells))
                self._fingerprints[key] = corpus.record()["fingerprint"]
        return self._fingerprints[key]

    def _add_corpus(self, name: str, corpus: Corpus, detectors: dict[str, None]) -> None:
        """A backbone, for one, may not suit the corpus, and another test set may lack a column."""
        test_on = self._test_on(name)
        with about("`test_on`"):
            others = other_tests(corpus, test_on)
            for other, rows in others.items():
                overlap(corpus, other, rows, same_corpus=isinstance(test_on, str))
        for detector in detectors:
            with about(f"the detector {detector!r}"):
                for rows in (corpus.table, *others.values()):
                    with_columns(rows, self._detectors[detector].extra_columns)
                (trial := deepcopy(self._detectors[detector])).settle(corpus)
                if isinstance(
                    trial, Pretrained
                ):  # its tokenizer must know the language, and images must open
                    trial.share_work(corpus, lambda key, compute: compute())
        self.targets[name] = {other: mark(rows) for other, rows in others.items()}

    def _test_on(self, corpus: str) -> TestOn:
        wanted = self.design.test_on.get(corpus, [])
        return wanted if isinstance(wanted, str) else {name: self.entries["corpus"][name] for name in wanted}

    def _data(self, cell: Cell) -> dict[str, Any]:
        data = deepcopy(self.entries["corpus"][cell.corpus])
        folds = {"folds": cell.folds, "fold": cell.fold} if cell.folds else {}
        return data | {"init_args": data.get("init_args", {}) | {"split_seed": cell.seed} | folds}

    def _any_search(self, cells: list[Cell]) -> bool:
        return any(self.design.searches[cell.search] for cell in cells)

    def _trainer(self, settings: dict[str, Any], cells: list[Cell]) -> dict[str, Any]:
        config = _parsed(trainer=settings)
        if any(map(is_search, config.settings["trainer"]["callbacks"])):
            raise FndError("a search belongs under `searches`.")
        trainer = config.build_trainer(logger=False)
        if trainer.world_size > 1:
            raise FndError("a run takes one device. Remove `devices`: the workers share out the GPUs.")
        if self._any_search(cells) and trainer.limit_val_batches == 0:
            raise FndError("a search needs validation, so `limit_val_batches` must be above 0.")
        self.on_gpu |= trainer.strategy.root_device.type == "cuda"
        return config.settings["trainer"]

    def _add_detector(self, name: str, entry: dict[str, Any]) -> None:
        config, scale = _parsed(model=entry), self.design.scale
        phases = config.model.hparams.get("phase_epochs")
        if scale and phases:  # Cutting its epochs off would leave the later stages out.
            shorter = {"phase_epochs": [min(epochs, 1) for epochs in phases]}
            config = _parsed(model=entry | {"init_args": entry["init_args"] | shorter})
        self._detectors[name], self.entries["detector"][name] = config.model, config.settings["model"]
        for detector in getattr(config.model, "members", [config.model]):
            if vectors := detector.hparams.get("vectors"):
                find_vectors(vectors)

        settings, trainer = (
            trainer_of(self.design.trainer, self.design.trainers.get(name)),
            dict(self.trainer),
        )
        if name in self.design.trainers:
            trainer = self._trainer(settings, [cell for cell in self.cells if cell.detector == name])
        if not settings.get("max_epochs"):
            trainer["max_epochs"] = config.model.default_epochs
        if phases and 0 < trainer["max_epochs"] < config.model.default_epochs:
            log.warning("`max_epochs` ends the training of %r before its last stage.", name)
        if scale:
            _cap(trainer, "max_epochs", config.model.default_epochs if phases else scale.epochs)
        self._trainers[name] = trainer

    def _add_search(self, name: str, entry: dict[str, Any] | None) -> None:
        self.entries["search"][name] = None
        if entry:
            with about(f"the search {name!r}"):
                config = _parsed(trainer={"callbacks": [entry]})
            [self.entries["search"][name]] = config.settings["trainer"]["callbacks"]
            if self.design.scale:
                _cap(self.entries["search"][name]["init_args"], "budget", self.design.scale.budget)
            assert config.search
            for detector in dict.fromkeys(cell.detector for cell in self.cells if cell.search == name):
                with about(f"the search {name!r} on the detector {detector!r}"):
                    self._searched[detector, name] = check_search(config.search, self._detectors[detector])


def _cap(settings: dict[str, Any], name: str, most: int) -> None:
    """None and -1 stand for no limit."""
    if not 0 < (settings.get(name) or 0) <= most:
        settings[name] = most


def _parsed(**sections: Any) -> RunConfig:
    """One section through `fit`'s own parser and constructors. The stand-ins for the others read nothing."""
    return RunConfig({"model": "fnd.models.TfidfLinear", "data": "fnd.data.Files"} | sections)
