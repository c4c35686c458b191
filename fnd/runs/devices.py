"""A run's training, on one device or several. Only the first rank searches, logs and writes."""

import logging
import os
import pickle
import warnings
from typing import Any
from unittest.mock import patch

import torch
from lightning.pytorch.loggers.logger import DummyLogger
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.strategies.launchers.multiprocessing import _GlobalStateSnapshot

from fnd.errors import FndError
from fnd.models.ranks import require_divisible
from fnd.optim.resuming import EpochSaver
from fnd.optim.workers.shipping import pack
from fnd.runs.config import RunConfig
from fnd.runs.keeper import Keeper, RunHook
from fnd.runs.processes import first_of

log = logging.getLogger(__name__)

DEVICE_SETTINGS = {"devices", "strategy"}  # a run may resume with others, since its steps stay the same


def train(trainer: Any, config: RunConfig, **arguments: Any) -> None:
    """As `trainer.fit`, for the config's detector and corpus."""
    arguments |= {"model": config.model, "datamodule": config.datamodule}
    if trainer.num_devices == trainer.num_nodes == 1:
        trainer.fit(**arguments)
        return
    strategy = trainer.strategy
    if trainer.num_nodes > 1 or (
        strategy.cluster_environment.creates_processes_externally and trainer.world_size > 1
    ):
        raise FndError(
            "`fnd fit` starts its own processes, on one machine: run it once, with no launcher such as "
            "torchrun. For several machines, use a Trainer in a script of your own."
        )
    strategy._launcher, strategy.cluster_environment = None, LightningEnvironment()
    require_divisible(trainer, config.model)
    strategy.set_world_ranks()
    if config.search:
        config.search.apply(trainer, config.model, config.datamodule)
    log.info("Training on %d devices, which share each batch.", trainer.num_devices)

    # The others get the detector and corpus as they are now, and save checkpoints in step with the keeper.
    callbacks = [
        EpochSaver(each.path) if isinstance(each, Keeper) else each
        for each in trainer.callbacks
        if not isinstance(each, RunHook)
    ]
    with patch.multiple(trainer, callbacks=callbacks, _loggers=[DummyLogger() for _ in trainer.loggers]):
        work = pack((trainer, arguments))
    state = _GlobalStateSnapshot.capture(), torch.get_float32_matmul_precision()
    join = {"backend": strategy._get_process_group_backend(), "timeout": strategy._timeout}
    # Lightning seeds each rank again from this variable, and a search may have set a seed of its own.
    with (
        patch.dict(os.environ, PL_GLOBAL_SEED=str(torch.initial_seed() % 2**32)),
        first_of(trainer.num_devices, join, _train_along, work, *state),
    ):
        trainer.fit(**arguments)


def _train_along(work: bytes, snapshot: _GlobalStateSnapshot, matmul_precision: str) -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    trainer, arguments = pickle.loads(work)
    snapshot.restore()
    torch.set_float32_matmul_precision(matmul_precision)
    trainer.fit(**arguments)
