"""The cells of a design, checked as far as they can be without training."""

import logging
from contextlib import nullcontext
from copy import deepcopy
from itertools import product
from pathlib import Path
from typing import Any

from fnd.errors import FndError
from fnd.evaluation.compare.cell import Cell, corpus_of
from fnd.evaluation.compare.design import Design, about, is_search
from fnd.evaluation.compare.spaces import check_search
from fnd.models import Detector
from fnd.optim.trial import quiet
from fnd.runs.config import RunConfig

log = logging.getLogger(__name__)


class Grid:
    """`entries` holds each entry as `fit` parses it, defaults included, so equal settings are equal."""

    def __init__(self, design: Design) -> None:
        self.entries: dict[str, dict[str, Any]] = {"detector": {}, "search": {}, "corpus": {}}
        self.searched: dict[tuple[str, str], list[str]] = {}  # by detector and search
        self._detectors: dict[str, Detector] = {}
        self._fingerprints: dict[tuple[str, str], str] = {}
        with about("`trainer`"):
            self._add_trainer(design.trainer, searching=any(design.searches.values()))
        for name, entry in design.detectors.items():
            with about(f"the detector {name!r}"):
                self._add_detector(name, entry)
        for name, entry in design.searches.items():
            self._add_search(name, entry)
        for name, entry in design.corpora.items():
            with about(f"the corpus {name!r}"):
                self.entries["corpus"][name] = _parsed(data=entry).settings["data"]
        # Rivals on one split stand together, so an unfinished comparison is already paired.
        folds = range(design.folds) if design.folds else [None]
        axes = product(design.corpora, design.seeds, folds, design.detectors, design.searches)
        self.cells = [
            Cell(corpus, detector, search, seed, fold, design.folds)
            for corpus, seed, fold, detector, search in axes
        ]

    def config(self, cell: Cell, root: Path, hardware: dict[str, Any]) -> dict[str, Any]:
        """What `fit` gets for a cell. Its search, if any, runs on `hardware`."""
        trainer, search = deepcopy((self.trainer, self.entries["search"][cell.search]))
        trainer["max_epochs"] = self._max_epochs or self._detectors[cell.detector].default_epochs
        if search:
            search["init_args"] |= hardware
            trainer["callbacks"].append(search)
        return {
            "seed_everything": cell.seed,
            "model": self.entries["detector"][cell.detector],
            "data": self._data(cell),
            "trainer": trainer | {"enable_progress_bar": False},
            "run_dir": str(root / cell.run_dir),
        }

    def fingerprint(self, cell: Cell) -> str:
        """Of the cell's data and split as they are now. The first call for a split reads and checks it."""
        key = cell.corpus, cell.split
        if key not in self._fingerprints:
            described = any(corpus == cell.corpus for corpus, _ in self._fingerprints)
            with about(f"the corpus {cell.corpus!r}, {cell.split}"), quiet() if described else nullcontext():
                corpus = corpus_of(self._data(cell))
                extra = [column for detector in self._detectors.values() for column in detector.extra_columns]
                if corpus.rows("test", extra).empty:
                    raise FndError("there are no test rows. Give a test file, or a test share in `ratios`.")
                if self.searched and corpus.rows("val").empty:
                    raise FndError("a search needs validation rows. Check `ratios` and `fit_on_validation`.")
                if not described:  # a backbone, for one, may not suit the corpus
                    for name, entry in self.entries["detector"].items():
                        with about(f"the detector {name!r}"):
                            _parsed(model=entry).model.settle(corpus)
                self._fingerprints[key] = corpus.record()["fingerprint"]
        return self._fingerprints[key]

    def _data(self, cell: Cell) -> dict[str, Any]:
        data = deepcopy(self.entries["corpus"][cell.corpus])
        folds = {"folds": cell.folds, "fold": cell.fold} if cell.folds else {}
        return data | {"init_args": data.get("init_args", {}) | {"split_seed": cell.seed} | folds}

    def _add_trainer(self, settings: dict[str, Any], searching: bool) -> None:
        config = _parsed(trainer=settings)
        self.trainer: dict[str, Any] = config.settings["trainer"]
        self._max_epochs = settings.get("max_epochs") and self.trainer["max_epochs"]
        if any(map(is_search, self.trainer["callbacks"])):
            raise FndError("a search belongs under `searches`.")
        trainer = config.build_trainer(logger=False)
        if trainer.world_size > 1:
            raise FndError("a run takes one device. Remove `devices`: the workers share out the GPUs.")
        if searching and trainer.limit_val_batches == 0:
            raise FndError("a search needs validation, so `limit_val_batches` must be above 0.")
        self.on_gpu = trainer.strategy.root_device.type == "cuda"

    def _add_detector(self, name: str, entry: dict[str, Any]) -> None:
        config = _parsed(model=entry)
        self._detectors[name], self.entries["detector"][name] = config.model, config.settings["model"]
        if (
            "phase_epochs" in config.model.hparams
            and 0 < (self._max_epochs or 0) < config.model.default_epochs
        ):
            log.warning("`max_epochs` ends the training of %r before its last stage.", name)
        vectors = config.settings["model"].get("init_args", {}).get("vectors")
        if vectors and not Path(vectors).is_file():
            raise FndError(f"there is no file of vectors at {vectors}.")

    def _add_search(self, name: str, entry: dict[str, Any] | None) -> None:
        self.entries["search"][name] = None
        if entry:
            with about(f"the search {name!r}"):
                config = _parsed(trainer={"callbacks": [entry]})
            [self.entries["search"][name]] = config.settings["trainer"]["callbacks"]
            assert config.search
            for detector, module in self._detectors.items():
                with about(f"the search {name!r} on the detector {detector!r}"):
                    self.searched[detector, name] = check_search(config.search, module)


def _parsed(**sections: Any) -> RunConfig:
    """One section through `fit`'s own parser and constructors. The stand-ins for the others read nothing."""
    return RunConfig({"model": "fnd.models.TfidfLinear", "data": "fnd.data.Files"} | sections)
