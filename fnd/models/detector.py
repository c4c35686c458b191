"""The LightningModule that every detector extends."""

import logging
from collections.abc import Callable, Iterable, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import torch
from lightning.pytorch import Callback
from lightning.pytorch.trainer.states import TrainerFn
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.data import DataLoader

from fnd.data import Corpus
from fnd.errors import FndError, unknown
from fnd.features import DEFAULT_CLEANING, Cleaner, Encoded, Featurizer, WordSequences
from fnd.models import checkpoint as checkpoints
from fnd.models.arguments import argument_names, require_positive
from fnd.models.batches import Batch, LengthBatches, batches
from fnd.models.calibration import Calibration, best_threshold
from fnd.models.collectives import from_each, from_first
from fnd.models.metrics import MONITORS, scores
from fnd.models.optimizer import LazyAdam, clip_gradients
from fnd.models.predicting import Predicting
from fnd.models.ranks import Ranks, Shares, require_divisible, share_weight
from fnd.models.seen import SeenTexts
from fnd.models.stopping import BestEpoch

log = logging.getLogger(__name__)

SKEWED = 0.2  # the rarer class's share below which accuracy says little


class Detector(Predicting):
    """Raw text to P(fake). A subclass implements `build_network`, and its arguments are saved for it.

    Args:
        lr: Adam's learning rate.
        weight_decay: L2 penalty.
        batch_size: Texts per training step.
        patience: Stop after this many epochs with no better `monitor`.
        monitor: The metric for early stopping, the best checkpoint and a search. By default `val/accuracy`,
            or `val/average_precision` where under 20% of the rows are fake (`val/auc` where so few are real).
        class_weight: `balanced` weighs both classes equally in the loss. `auto` does so where one class has
            under 20% of the rows.
        threshold: The P(fake) from which a text is called fake. By default 0.5, or where one class is that
            rare, the one with the best macro-F1 on the validation split.
        cleaning: Steps applied to each text, in order.
        ignore_words: Words or phrases removed from each text, such as shortcuts that `fnd audit` found.
        max_tokens: Words read of each text.
        min_count: A word seen less often in training is unknown.
        embedding_size: Width of the Word2Vec vectors.
        word2vec_epochs: Passes of Word2Vec over the training texts.
        vectors: A GloVe or word2vec file to start from in place of Word2Vec, or `hub:NAME` for an encoder's
            embedding table. It sets the width.
    """

    search_space: dict[str, Any] = {}
    default_epochs = 10  # of `fnd fit`, where the trainer is given no `max_epochs`
    defaults_follow: Sequence[str] = ()  # the arguments on which `settle` and `default_epochs` depend
    monitors = MONITORS
    several_devices = True  # whether they can share its training
    network: nn.Module

    def __init__(
        self,
        lr: float = 1e-3,
        weight_decay: float = 1e-4,
        batch_size: int = 64,
        patience: int = 2,
        monitor: str | None = None,
        class_weight: Literal["auto", "balanced", "none"] = "auto",
        threshold: float | None = None,
        cleaning: Sequence[str] = DEFAULT_CLEANING,
        ignore_words: Sequence[str] = (),
        max_tokens: int = 256,
        min_count: int = 2,
        embedding_size: int = 300,
        word2vec_epochs: int = 5,
        vectors: str | None = None,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        kind: type = type(self)  # its saved arguments must be those that build it again
        self.save_hyperparameters(ignore=list(self.hparams.keys() - argument_names(kind)))
        require_positive(lr=lr, batch_size=batch_size, patience=patience, max_tokens=max_tokens)
        require_positive(embedding_size=embedding_size, word2vec_epochs=word2vec_epochs)
        if weight_decay < 0:
            raise FndError(f"`weight_decay` cannot be negative, as {weight_decay} is.")
        if monitor not in (None, *self.monitors):
            raise unknown("metric", monitor, self.monitors)
        if class_weight not in (weightings := ("auto", "balanced", "none")):
            raise unknown("class_weight", class_weight, weightings)
        if threshold is not None and not 0 < threshold < 1:
            raise FndError(f"`threshold` must lie between 0 and 1, not {threshold}.")
        self.lr, self.weight_decay, self.batch_size, self.patience = lr, weight_decay, batch_size, patience
        self.class_weight, self._monitor = class_weight, monitor
        self.threshold, self._fixed_threshold = threshold or 0.5, threshold is not None
        self.cleaner = Cleaner(cleaning, ignore_words)
        self._words = max_tokens, min_count, embedding_size, vectors, word2vec_epochs
        self.featurizer: Any = None
        self.fake_weight = 1.0
        self.one_answer = False  # whether the network, before calibration, gave one to all validation rows
        self.trained_on = SeenTexts()  # the training and validation rows
        self.data_record: dict[str, Any] = {}
        self.scores: dict[str, dict[str, float]] = {}
        self.outputs: list[tuple[Tensor, Tensor]] = []
        self._encoded: dict[str, Encoded] = {}

    # What a subclass may override

    def build_featurizer(self) -> Featurizer:
        return WordSequences(self.cleaner, *self._words)

    def build_network(self) -> nn.Module:
        """A module from the fitted `self.featurizer`'s output to one logit per text."""
        raise FndError(f"{type(self).__name__} builds no network. Choose a detector from `fnd list`.")

    def loss(self, batch: Batch) -> Tensor:
        return self.label_loss(self(batch.inputs), batch.labels)

    def label_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Cross-entropy with the class weights."""
        return F.binary_cross_entropy_with_logits(
            logits, labels, pos_weight=labels.new_tensor(self.fake_weight)
        )

    def configure_optimizers(self) -> Any:
        fused = self.device.type == "cpu"  # on a GPU, fusing would hide fp16's loss scale from clipping
        return LazyAdam(self.parameters(), lr=self.lr, weight_decay=self.weight_decay, fused=fused or None)

    def settle(self, corpus: Corpus) -> dict[str, Any]:
        """Choose the arguments that were left to the data, and return them for the saved config."""
        return {}

    def precompute(self, rows: pd.DataFrame) -> None:
        """Do and keep the work on a corpus's rows that other trainings can use too."""

    # Data and features

    def record_arguments(self, **arguments: Any) -> dict[str, Any]:
        """Save these in place of the arguments that were given, and return those that the class takes."""
        taken = {name: value for name, value in arguments.items() if name in self.hparams}
        self.hparams.update(taken)
        vars(self)["_hparams_initial"].update(taken)  # what loggers get
        return taken

    @property
    def training_columns(self) -> Sequence[str]:
        """The extra columns of training and validation rows. Beside the inputs, they may hold targets."""
        return self.extra_columns

    @property
    def corpus(self) -> Corpus:
        corpus = getattr(self._trainer, "datamodule", None)
        if not isinstance(corpus, Corpus):
            raise FndError("A detector trains on a corpus: `trainer.fit(detector, datamodule=Files(path))`.")
        return corpus

    @property
    def fake_share(self) -> float:
        counts = self.corpus.record()["rows"]["train"]
        return counts["fake"] / (counts["fake"] + counts["real"])

    @property
    def skewed(self) -> bool:
        return not SKEWED <= self.fake_share <= 1 - SKEWED

    @property
    def monitor(self) -> str:
        if self._monitor or not self.skewed:
            return self._monitor or "val/accuracy"
        return "val/average_precision" if self.fake_share < SKEWED else "val/auc"

    @property
    def validates(self) -> bool:
        return self.trainer.limit_val_batches != 0 and len(self.corpus.rows("val")) > 0

    @property
    def ranks(self) -> int:
        """The number of processes that the trainer is running, one on each device."""
        return self.trainer.world_size if self._trainer and torch.distributed.is_initialized() else 1

    def agreed(self, compute: Callable[[], Any]) -> Any:
        """What the first rank computes, on every rank."""
        return from_first(compute) if self.ranks > 1 else compute()

    def gathered(self, value: Any) -> list[Any]:
        """Every rank's value, on every rank."""
        return from_each(value) if self.ranks > 1 else [value]

    def share_work(self, datamodule: Corpus, once: Callable[[str, Callable[[], Any]], Any]) -> None:
        """Fit the featurizer and encode the rows. A search does so once for all trials with the same key."""
        train, val = (datamodule.rows(part, self.training_columns) for part in ("train", "val"))
        featurizer, train_key, val_key = self.build_featurizer(), _digest(train), _digest(val)

        def fit() -> tuple[Featurizer, dict[str, Encoded]]:
            encoded = {train_key: featurizer.fit(train, torch.initial_seed())}
            return featurizer, encoded | ({val_key: featurizer.transform(val)} if len(val) else {})

        self.featurizer, self._encoded = once(f"{featurizer!r} {train_key} {val_key}", fit)

    def setup(self, stage: str) -> None:
        if stage != "fit":
            return
        if self.featurizer is None:
            log.info("Fitting the featurizer on the training split.")
            self.share_work(self.corpus, lambda key, compute: self.agreed(compute))
        balanced = self.class_weight == "balanced" or (self.class_weight == "auto" and self.skewed)
        self.fake_weight = (1 - self.fake_share) / self.fake_share if balanced else 1.0
        if self.skewed:
            message = "%.1f%% of the training rows are fake: following %s, with a fake weighing %.3g reals."
            log.info(message, 100 * self.fake_share, self.monitor, self.fake_weight)
            if self.threshold == 0.5 and not (self._fixed_threshold or self.validates):
                raise FndError(
                    "With a rare class the threshold is chosen on validation rows, and there are none. "
                    "Keep a validation share in the data's `ratios`, or set the detector's `threshold`."
                )
        self.data_record, self.calibration = self.corpus.record(), Calibration()
        for part in ("train", "val"):
            self.trained_on.add(self.corpus.rows(part))

    def configure_model(self) -> None:
        if self.featurizer is not None and "network" not in self._modules:
            self.network = self.build_network()

    def loader(self, rows: pd.DataFrame, train: bool = False) -> DataLoader:
        if "network" not in self._modules:
            raise FndError("This detector is not trained. Fit it, or open a checkpoint with `fnd.load`.")
        labels = rows["label"].to_numpy() if "label" in rows else np.zeros(len(rows))
        features = self.encoded(rows)
        sampler = self.batch_sampler(rows, features.lengths, train)
        if train and self.ranks > 1:
            sampler = Shares(sampler, self.global_rank, self.ranks)
        return batches(features, labels, sampler)

    def batch_sampler(self, rows: pd.DataFrame, lengths: np.ndarray, train: bool) -> Iterable[list[int]]:
        return LengthBatches(
            lengths, self.rows_per_batch(rows, train), torch.initial_seed() if train else None
        )

    def encoded(self, rows: pd.DataFrame) -> Any:
        known = self._encoded.get(_digest(rows)) if self._encoded else None
        return self.featurizer.transform(rows) if known is None else known

    def rows_per_batch(self, rows: pd.DataFrame, train: bool) -> int:
        return self.batch_size

    # Training and scoring

    def forward(self, inputs: Any) -> Tensor:
        return self.network(inputs).flatten()

    def configure_callbacks(self) -> list[Callback]:
        if not self._trainer or self.trainer.world_size == 1:
            return [BestEpoch()]
        if self.trainer.state.fn == TrainerFn.FITTING:
            require_divisible(self.trainer, self)
        return [Ranks(), BestEpoch()]

    def configure_gradient_clipping(
        self,
        optimizer: Any,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: str | None = None,
    ) -> None:
        if limit := 1.0 if gradient_clip_val is None else gradient_clip_val:
            for parameters in self.clipped_together():
                clip_gradients(parameters, limit, by_value=gradient_clip_algorithm == "value")

    def clipped_together(self) -> Iterable[Iterable[Tensor]]:
        return [self.parameters()]

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor | None:
        loss = self.loss(batch)
        rows = len(batch.rows) if share_weight(self.trainer) else 0
        self.log(
            "train/loss", loss, on_step=False, on_epoch=True, prog_bar=True, batch_size=rows, sync_dist=True
        )
        return loss

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        if batch_idx == 0:
            self.outputs = []
        if self.ranks == 1 or batch_idx % self.ranks == self.global_rank:
            self.outputs.append((self(batch.inputs), batch.labels))
        else:  # the ranks take the batches in turn
            self.outputs.append((batch.labels[:0], batch.labels[:0]))

    test_step = validation_step

    def on_validation_epoch_end(self) -> None:
        self._score("val")

    def on_test_epoch_end(self) -> None:
        self._score("test")

    def _score(self, part: str) -> None:
        own = [torch.cat(tensors).cpu() for tensors in zip(*self.outputs, strict=True)]
        logits, labels = map(torch.cat, zip(*self.gathered(own), strict=True))
        fitting = self.trainer.state.fn == TrainerFn.FITTING
        raw = self._calibrate(logits, labels) if fitting else {}
        self.scores[part] = scores(self.calibration(logits), labels, self.threshold) | raw
        for name, value in self.scores[part].items():
            self.log(f"{part}/{name}", float(value), prog_bar=name == "accuracy")

    def _calibrate(self, logits: Tensor, labels: Tensor) -> dict[str, float]:
        """Fit the calibration and the threshold. Returns the network's own loss, and its own threshold."""
        even = not self.skewed and self.fake_weight == 1
        self.calibration = Calibration.fit(logits, labels, centred=even)
        threshold = self.threshold
        if not self._fixed_threshold:
            # A rare class seldom reaches 0.5, however it is weighted: its few rows are learned by heart.
            threshold = best_threshold(logits, labels) if self.skewed else 0.5
            self.threshold = 0.5 if even else self.calibration.moved(threshold)
        said = logits.cpu().double().sigmoid() >= threshold
        self.one_answer = bool(said.all() or not said.any())
        loss = F.binary_cross_entropy_with_logits(logits.cpu().double(), labels.cpu().double())
        return {"raw_loss": round(loss.item(), 6), "raw_threshold": threshold}

    # Checkpoints

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint |= checkpoints.describe(self)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self._encoded = {}
        checkpoints.restore(self, checkpoint["fnd"])

    def save(self, path: str | Path) -> None:
        """Write what prediction needs, without the optimiser's state."""
        checkpoints.save(self, Path(path))

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, map_location: Any = None, **changes: Any) -> Self:  # type: ignore[override]
        """Open a checkpoint of this class or a subclass, ready to predict. No code in the file is run.

        `changes` replace stored arguments, such as a `backbone` folder that has moved.
        """
        return checkpoints.load(cls, checkpoint_path, changes).to(map_location or "cpu").eval()


def _digest(rows: pd.DataFrame) -> str:
    return blake2b(
        pd.util.hash_pandas_object(rows, index=False, categorize=False).to_numpy().tobytes()
    ).hexdigest()
