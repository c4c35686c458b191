"""Training on several devices, with one process, or rank, on each.

The ranks draw the batches that one device would draw, and each trains on its share of every batch. So
`batch_size`, the rates and the number of steps mean the same on any number of devices.
"""

import logging
import signal
import threading
import warnings
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
import torch
from lightning.pytorch import Callback
from lightning.pytorch.strategies import DDPStrategy, DeepSpeedStrategy
from lightning.pytorch.strategies.launchers import _MultiProcessingLauncher
from lightning.pytorch.trainer.states import TrainerFn
from lightning.pytorch.utilities.exceptions import SIGTERMException
from torch import distributed as dist

from fnd.errors import FndError
from fnd.models.collectives import average_gradients, copy_from_first, from_each


def require_divisible(trainer: Any, detector: Any) -> None:
    """Refuse a training that several ranks cannot share."""
    if not detector.several_devices:
        raise FndError(
            f"{type(detector).__name__} is fitted on one device. Set the trainer's `devices` to 1."
        )
    strategy = trainer.strategy
    # A spawning strategy hands back only weights, and the caller's detector would have no network for them.
    other = isinstance(strategy, DeepSpeedStrategy) or isinstance(strategy.launcher, _MultiProcessingLauncher)
    if other or not isinstance(strategy, DDPStrategy):
        raise FndError(
            "On several devices, detectors train with the trainer's `strategy` set to `ddp`. In a notebook, "
            "which cannot use that, call `fnd.runs.fit`, or set `devices` to 1."
        )


class Shares:
    """One rank's rows of each of the `whole` batches. `weight` turns the mean loss on the latest share into
    this rank's part of the mean on the batch."""

    def __init__(self, whole: Any, rank: int, ranks: int) -> None:
        self.whole, self.rank, self.ranks, self.weight = whole, rank, ranks, 1.0
        self.sampler = getattr(whole, "sampler", None)  # Lightning calls its `set_epoch`

    def __len__(self) -> int:
        return len(self.whole)

    def __iter__(self) -> Iterator[list[int]]:
        for batch in self.whole:
            share = batch[self.rank :: self.ranks]
            self.weight = len(share) * self.ranks / len(batch)
            yield share if len(share) else batch[:1]  # a rank with no row still takes part, with no weight


class Ranks(Callback):
    """Keeps the ranks' detectors identical.

    It averages the gradients itself. DistributedDataParallel fixes at the start which weights are trained and
    which have sparse gradients, and by default demands that each step uses them all.
    """

    def setup(self, trainer: Any, pl_module: Any, stage: str) -> None:
        trainer._accelerator_connector.use_distributed_sampler = False  # it would repeat validation rows
        # These are pooled already, and the same on every rank.
        warnings.filterwarnings("ignore", r"It is recommended to use `self.log\('(val/|test/|train/reward)")
        if not trainer.is_global_zero:
            logging.getLogger("fnd").setLevel(logging.ERROR)
        if stage != TrainerFn.FITTING:
            return
        strategy = trainer.strategy
        strategy.configure_ddp = lambda: delattr(strategy, "configure_ddp")  # no wrapper, this once
        seeds, data = zip(
            *from_each((torch.initial_seed(), pl_module.corpus.record()["fingerprint"])), strict=True
        )
        if len(set(data)) > 1:
            raise FndError("The processes read different rows. Give each the same data and `split_seed`.")
        if torch.initial_seed() != seeds[0]:  # it orders the batches
            torch.manual_seed(seeds[0])

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        if threading.current_thread() is threading.main_thread():
            # Lightning's handler broadcasts at once, into whatever the other ranks are exchanging.
            signal.signal(signal.SIGTERM, _terminate)

    def on_train_epoch_start(self, trainer: Any, pl_module: Any) -> None:
        """After `on_train_start`, in which a detector may have pre-trained."""
        copy_from_first([*pl_module.parameters(), *pl_module.buffers()])

    def on_train_batch_start(self, trainer: Any, pl_module: Any, batch: Any, batch_idx: int) -> None:
        """Each rank has dropout of its own, which a resumed run draws again."""
        self.random_state = torch.get_rng_state()
        place = [torch.initial_seed(), trainer.current_epoch, batch_idx, trainer.global_rank]
        torch.manual_seed(np.random.default_rng(place).integers(2**63))

    def on_before_backward(self, trainer: Any, pl_module: Any, loss: torch.Tensor) -> None:
        weight = share_weight(trainer)
        loss.register_hook(lambda gradient: gradient * weight)

    def on_after_backward(self, trainer: Any, pl_module: Any) -> None:
        if not trainer.fit_loop._should_accumulate():
            average_gradients(pl_module.parameters())

    def on_train_batch_end(self, trainer: Any, *_: Any) -> None:
        torch.set_rng_state(self.random_state)

    def on_validation_start(self, trainer: Any, pl_module: Any) -> None:
        copy_from_first(pl_module.buffers())  # such as a batch norm's running means

    on_train_end = on_validation_start

    def on_exception(self, trainer: Any, pl_module: Any, exception: BaseException) -> None:
        if trainer.strategy.launcher and dist.is_initialized() and dist.get_backend() != "gloo":
            trainer.strategy.launcher.kill(signal.SIGKILL)  # only gloo notices that a rank has ended


def share_weight(trainer: Any) -> float:
    """1 for a subclass's own loader, whose batches every rank trains on whole."""
    sampler = getattr(trainer.train_dataloader, "batch_sampler", None)
    return sampler.weight if isinstance(sampler, Shares) else 1.0


def _terminate(number: int, _: Any) -> NoReturn:
    raise SIGTERMException(128 + number)
