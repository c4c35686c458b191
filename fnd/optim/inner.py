"""A Trainer for a training that is part of another job."""

from typing import Any

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment


def inner_trainer(device: torch.device, **settings: Any) -> Trainer:
    """On that one device. It writes and shows nothing."""
    return Trainer(
        accelerator=device.type,
        devices=[device.index or 0] if device.type == "cuda" else 1,
        plugins=[LightningEnvironment()],  # It is no SLURM or MPI job of its own.
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        num_sanity_val_steps=0,
        **settings,
    )
