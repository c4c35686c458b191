"""The base of the detectors that fine-tune a pretrained transformer."""

import logging
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import pandas as pd
import torch
from lightning.pytorch import Callback
from torch import Tensor

from fnd.data import Corpus
from fnd.errors import FndError
from fnd.features.hub import Backbone
from fnd.models.arguments import require_share
from fnd.models.batches import Batch
from fnd.models.detector import Detector
from fnd.models.pretrained.memory import ExplainMemory

log = logging.getLogger(__name__)

ENDLESS = (None, -1, 1000)  # Lightning's `max_epochs` where the user gave none


class Pretrained(Detector):
    """A detector on a backbone, whose name and revision it stores in place of the weights that stay frozen.

    Args:
        backbone: A model on the Hugging Face hub, or a folder that holds one.
        revision: The backbone's commit, branch or tag. The one that was used is saved.
        cache_gb: Limit of the disk cache of frozen layers' outputs, which all runs share; 0 turns it off.
        warm_up: The share of the steps over which the learning rate rises, before it decays.
        mixed_precision: On a GPU that has bfloat16, train in it, unless the trainer's `precision` is set.
        weight_decay: AdamW's decay of the weight matrices.
        batch_size: Texts per step. The trainer's `accumulate_grad_batches` joins steps.
        cleaning: Steps applied to each text, in order.
        max_tokens: Tokens read of each text.
    """

    default_epochs = 3
    int8 = False  # see `to_int8`
    memory_advice = "Lower `batch_size` (and raise the trainer's `accumulate_grad_batches`) or `max_tokens`."

    def __init__(
        self,
        backbone: str | None = None,
        revision: str | None = None,
        cache_gb: float = 20.0,
        warm_up: float = 0.1,
        mixed_precision: bool = True,
        weight_decay: float = 0.01,
        batch_size: int = 16,
        cleaning: Sequence[str] = ("unicode", "publisher_marks", "typography"),
        max_tokens: int = 256,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            weight_decay=weight_decay,
            batch_size=batch_size,
            cleaning=cleaning,
            max_tokens=max_tokens,
            min_count=1,  # these four are Word2Vec's, and fixing them hides them
            embedding_size=1,
            word2vec_epochs=1,
            vectors=None,
            **kwargs,
        )
        require_share(warm_up=warm_up)
        if not cache_gb >= 0:
            raise FndError(f"`cache_gb` cannot be negative, as {cache_gb} is. 0 turns the cache off.")
        self._backbone = backbone and str(backbone), revision
        self.cache_gb, self.warm_up, self.mixed_precision = cache_gb, warm_up, mixed_precision
        self.max_tokens = max_tokens

    def default_backbone(self, rows: pd.DataFrame) -> str:
        raise FndError(f"{type(self).__name__} needs a `backbone`.")

    @property
    def backbone(self) -> Backbone:
        name, revision = self._backbone
        return Backbone.find(str(name), revision)

    def settle(self, corpus: Corpus) -> dict[str, Any]:
        name, revision = self._backbone
        if not name:
            name = self.default_backbone(corpus.rows("train"))
            log.info("The backbone is %s.", name)
        found = Backbone.find(name, revision)
        self._backbone = found.name, found.revision
        return self.record_arguments(backbone=found.name, revision=found.revision)

    def check_space(self, searched: Collection[str]) -> None:
        if fixed := [name for name in searched if name.endswith("backbone")]:
            raise FndError(f"A search keeps to one `{fixed[0]}`. `fnd compare` sets several side by side.")

    def share_work(self, datamodule: Corpus, once: Callable[[str, Callable[[], Any]], Any]) -> None:
        self.settle(datamodule)
        super().share_work(datamodule, once)

    def setup(self, stage: str) -> None:
        if self.int8 and stage == "fit":
            raise only_predicts()
        super().setup(stage)

    def configure_callbacks(self) -> list[Callback]:
        return [*super().configure_callbacks(), ExplainMemory()]

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor | None:
        with self.autocast():
            return super().training_step(batch, batch_idx)

    def autocast(self) -> AbstractContextManager[Any]:
        wanted = self.mixed_precision and self.trainer.precision == "32-true" and self.device.type == "cuda"
        if wanted and torch.cuda.is_bf16_supported(including_emulation=False):
            return torch.autocast("cuda", torch.bfloat16)
        return nullcontext()

    def adamw(self, *groups: tuple[Iterable[Tensor], float]) -> torch.optim.AdamW:
        """For pairs of parameters and their rate. Biases and norms' scales do not decay."""
        listed = [([weight for weight in weights if weight.requires_grad], lr) for weights, lr in groups]
        split = [
            {"params": part, "lr": lr, "weight_decay": self.weight_decay * matrices}
            for weights, lr in listed
            for matrices in (True, False)
            if (part := [weight for weight in weights if (weight.ndim > 1) == matrices])
        ]
        return torch.optim.AdamW(split, fused=self.device.type == "cpu" or None)


def only_predicts() -> FndError:
    return FndError("An int8 detector only predicts. To train or save it, load its checkpoint without int8.")


def rate(step: int, steps: int, warm_up: float, cosine: bool = False) -> float:
    """The share of the full learning rate at a step counted from 0. No step of the run is wasted at 0."""
    rising = math.ceil(warm_up * steps)
    if step < rising:
        return (step + 1) / rising
    done = min((step - rising) / max(steps - rising, 1), 1)
    return (1 + math.cos(math.pi * done)) / 2 if cosine else 1 - done
