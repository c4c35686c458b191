"""The callbacks that keep a run's folder current."""

from collections.abc import Sequence
from typing import Any

from lightning.pytorch import Callback, Trainer
from lightning.pytorch.loggers import Logger

from fnd.data import Corpus
from fnd.models import Detector
from fnd.optim.resuming import EpochSaver
from fnd.runs.config import RunConfig
from fnd.runs.folder import RunFolder


class RunHook(Callback):
    """Follows a run's own training, but no trial of its search."""

    def finished(
        self, folder: RunFolder, corpus: Corpus, detector: Detector | None, loggers: Sequence[Logger]
    ) -> None:
        """Called once the run is safe on disk. There is no detector if it had finished before."""


class Keeper(EpochSaver):
    """Comes after any search among the callbacks, so its `setup` sees the winner."""

    def __init__(self, config: RunConfig, folder: RunFolder, resumed: bool) -> None:
        super().__init__(folder.last)
        self.config, self.folder, self.resumed = config, folder, resumed

    def setup(self, trainer: Trainer, pl_module: Any, stage: str) -> None:
        if not self.resumed:  # an extended search trains its winner afresh
            self.folder.last.unlink(missing_ok=True)
        for outdated in (self.folder.report, *map(self.folder.predictions, ("val", "test"))):
            outdated.unlink(missing_ok=True)
        self.folder.update_record(settings=self.config.settings, finished=False)
        settings = self.config.winner_settings(trainer.max_epochs)
        self.folder.write_config(settings)
        if self.config.search:
            self.folder.write_config(self.config.settings, "search.yaml")
        described = {"detector": type(pl_module).__name__, "seed": settings["seed_everything"]}
        described |= {"data": settings["data"], "trainer": self.config.settings["trainer"]}
        for logger in trainer.loggers:
            logger.log_hyperparams(described)
