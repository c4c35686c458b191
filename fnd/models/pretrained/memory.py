"""Too little memory, as a message that names the setting to change."""

from typing import Any

import numpy as np
import psutil
import torch
from lightning.pytorch import Callback, Trainer

from fnd.errors import FndError

GB = 10**9


def require_memory(detector: Any, trained_layers: int, width: int, lengths: np.ndarray) -> None:
    """Refuse a CPU training that cannot fit, since the system would end it without a word.

    A low estimate: a gradient and two moments for each trained weight, and the 16 vectors a token that a
    transformer layer keeps for its backward pass at the least.
    """
    weights = sum(weight.numel() for weight in detector.parameters() if weight.requires_grad)
    tokens = int(lengths.mean() * min(detector.batch_size, len(lengths)))
    needed = 4 * (3 * weights + 16 * trained_layers * width * tokens)
    if detector.device.type == "cpu" and needed > (free := psutil.virtual_memory().available):
        raise FndError(
            f"This training needs at least {needed / GB:.1f} GB more memory, and {free / GB:.1f} GB is free. "
            f"{detector.memory_advice}"
        )


class ExplainMemory(Callback):
    def on_exception(self, trainer: Trainer, pl_module: Any, exception: BaseException) -> None:
        on_cpu = isinstance(exception, RuntimeError) and "can't allocate memory" in str(exception)
        if on_cpu or isinstance(exception, torch.OutOfMemoryError | MemoryError):
            message = f"Memory ran out on {pl_module.device}. {pl_module.memory_advice}"
            trainer._teardown()  # raising here skips Lightning's own, which restores the signal handlers
            raise FndError(message) from exception
